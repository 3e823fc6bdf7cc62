//! What the driver did and why, what came of it, and what the operator said.

use std::path::Path;

use serde_json::{Value, json};

use super::fields::Fields;
use super::selection::Selections;
use super::site::{PAGE_ROWS, ServedFolder};
use crate::base::error::{Result, refuse};
use crate::base::text::{count, ends};
use crate::base::units::millis;
use crate::ledger::event::{Event, Row};
use crate::store::transcript::Cursor;
use crate::view::words::{action, rows};

/// The table has the trials, and the rest of these is bookkeeping.
const LEFT_OUT: [&str; 5] = ["trial", "trials_started", "seeded", "heartbeat", "runtime"];
/// The arguments in which a driver gives its reasons.
const REASONS: [&str; 5] = ["statement", "reason", "note", "summary", "text"];
const TEXT_BYTES: usize = 8000;

pub type Timelines = Selections<Vec<Cursor>>;

/// `words` are a model's or a person's. `more` is folded away.
fn entry(row: &Row) -> Value {
    let mut entry = match &row.event {
        Event::Assistant(turn) => {
            let actions = count(turn.calls.len() as u64, "action");
            let title = format!("replied in {}, with {actions}", millis(turn.exchange.latency_ms));
            json!({"who": "model", "title": title, "words": turn.text.trim()})
        }
        Event::Intent(intent) => {
            let arguments = &intent.request.arguments;
            let reasons = REASONS.iter().filter_map(|key| arguments.get(*key)?.as_str());
            let words = Vec::from_iter(reasons).join("\n");
            json!({
                "who": intent.actor.to_string(),
                "title": action::describe(&intent.request),
                "words": words,
                "more": format!("{arguments:#}"),
                "is_action": true,
            })
        }
        Event::Acted(acted) => {
            let (first, rest) = acted.text.split_once('\n').unwrap_or((&acted.text, ""));
            json!({"who": if acted.ok { "result" } else { "refused" }, "title": first, "more": rest.trim()})
        }
        Event::JobEnded(ended) => {
            json!({"who": "result", "title": rows::describe(&row.event), "more": ended.text})
        }
        Event::Advice(advice) => json!({"who": "operator", "title": "advice", "words": advice.text}),
        Event::Approval(answer) => json!({"who": answer.by, "title": answer.text}),
        Event::Extended(_) => json!({"who": "operator", "title": rows::describe(&row.event)}),
        Event::Decided(decided) => {
            json!({"who": "verdict", "title": rows::decision(decided), "is_action": true})
        }
        Event::Answered(said) => {
            let title = format!("{} question {}: {}", said.skill, said.question + 1, said.answer);
            json!({"who": "reviewer", "title": title, "words": said.reason})
        }
        Event::Briefed(briefing) => {
            json!({"who": "runner", "title": rows::describe(&row.event), "more": briefing.text})
        }
        other => json!({"who": "runner", "title": rows::describe(other)}),
    };
    for key in ["title", "words", "more"] {
        entry[key] = ends(entry[key].as_str().unwrap_or_default(), TEXT_BYTES).into_owned().into();
    }
    entry["seq"] = row.seq.into();
    entry["time"] = row.recorded_at.strftime("%F %T").to_string().into();
    entry
}

/// The newest entries, or those before the row in the field `before`.
pub fn page(site: &ServedFolder, dir: &Path, timelines: &Timelines, query: &Fields) -> Result<String> {
    let subject = site.open(dir)?;
    let Some((record, state)) = &subject.own else {
        refuse!(
            "Simjecture's records have no timeline here",
            "the overview has the latest rows, and `inquest watch` all"
        );
    };
    let page = timelines.with(record, &[], |selection| -> Result<Value> {
        let is_wanted = |kind: &[u8]| LEFT_OUT.iter().all(|other| other.as_bytes() != kind);
        let reader = selection.catch_up(record, state.rows, is_wanted, |all, _, cursor| all.push(cursor))?;
        let all = &selection.picked;
        let end =
            all.partition_point(|cursor| query.number("before").is_none_or(|seq: u64| cursor.seq < seq));
        let start = end.saturating_sub(PAGE_ROWS);
        let entries = all[start..end].iter().rev().map(|cursor| Ok(entry(&reader.row_before(*cursor)?)));
        let before = |at: usize| {
            query.link(&[("before", &all.get(at).map(|cursor| cursor.seq.to_string()).unwrap_or_default())])
        };
        let links = [
            ("Newest", (end < all.len()).then(|| before(all.len()))),
            ("Newer", (end < all.len()).then(|| before(end + PAGE_ROWS))),
            ("Older", (start > 0).then(|| before(start))),
            ("Oldest", (start > 0).then(|| before(PAGE_ROWS))),
        ];
        let paging = json!({"from": start + 1, "to": end, "total": all.len(), "links": links});
        Ok(json!({"tab": "timeline", "entries": entries.collect::<Result<Value>>()?, "paging": paging}))
    })?;
    site.render_about(&subject, "timeline.html", [page])
}
