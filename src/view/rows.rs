//! A row of the transcript as one line.

use crate::base::text::{clip, count, literal};
use crate::base::units::millis;
use crate::ledger::event::{Event, Row};
use crate::ledger::trial::Outcome;
use crate::ledger::{cases, metrics};

pub fn line(row: &Row) -> String {
    format!("{} {:>4}  {}", row.recorded_at.strftime("%H:%M:%S"), row.seq, describe(&row.event))
}

/// Inert text, whatever the row holds.
pub fn describe(event: &Event) -> String {
    let text = match event {
        Event::Started(started) => format!("runner started, sandbox {}", started.sandbox),
        Event::RuntimeUsed(used) => format!("runtime {}", used.runtime.label()),
        Event::Briefed(briefing) => format!("model briefed, with the rows from {} on", briefing.from_seq),
        Event::Assistant(turn) => {
            let tokens = turn
                .exchange
                .usage
                .map_or("tokens unknown".to_owned(), |usage| count(usage.total(), "token"));
            let said = if turn.text.trim().is_empty() {
                String::new()
            } else {
                format!("; its words: {}", turn.text.trim())
            };
            format!(
                "model replied in {}, {tokens}, {}{said}",
                millis(turn.exchange.latency_ms),
                count(turn.calls.len() as u64, "action")
            )
        }
        Event::Notice(notice) => format!("model told: {}", notice.text),
        Event::ProtocolChanged(change) => {
            format!("actions are now asked for as {}: {}", change.protocol, change.reason)
        }
        Event::Intent(intent) => format!("{}: {}", intent.actor, intent.request.describe()),
        Event::Acted(acted) => format!("result: {}", acted.text.lines().next().unwrap_or_default()),
        Event::Committed(committed) => format!("sealed attempt {} on {}", committed.attempt, committed.claim),
        Event::Seeded(_) => "seeds drawn".to_owned(),
        Event::TrialsStarted(started) => format!("trials started, up to number {}", started.through),
        Event::Trial(trial) => {
            let found =
                trial.metrics.as_ref().filter(|_| trial.outcome != Outcome::Invalid).map(metrics::describe);
            let found = found.or(trial.reason.clone()).unwrap_or_default();
            format!(
                "{} {} {}: {}, {found}",
                trial.claim,
                trial.role,
                cases::describe(&trial.case),
                trial.outcome
            )
        }
        Event::Decided(decided) => {
            format!("{} attempt {} {}: {}", decided.claim, decided.attempt, decided.decision, decided.reason)
        }
        Event::Ended(ended) => format!("{}: {}", ended.phase, ended.reason),
    };
    literal(&clip(&text, 240))
}
