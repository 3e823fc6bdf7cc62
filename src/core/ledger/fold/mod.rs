//! How each row changes the state. A row that breaks a rule is rejected and changes nothing, so the
//! runner cannot write one and `verify` cannot miss one.

mod action;
mod approval;
mod attempt;
mod breach;
mod campaign;
mod change;
mod job;
mod review;
mod search;

use self::breach::{Breach, require};
use self::change::warn;
use super::event::{AgentEvent, Ending, Event, Pauser, Row};
use super::state::State;
use super::warning::Warning;

pub fn apply(state: &mut State, row: &Row) -> Result<(), Breach> {
    let may_follow_an_ending = match &row.event {
        Event::Forked(_) => true,
        Event::Extended(more) => state.takes(more),
        Event::Recovered(_) => state.can_be_extended() || state.needs_higher_limits(),
        _ => false,
    };
    require(state.ended.is_none() || may_follow_an_ending, Breach::AfterEnding)?;
    match &row.event {
        Event::FormatChanged(change) => campaign::format_changed(state, row.seq, change.semantics)?,
        Event::Started(_) => campaign::started(state),
        Event::Recovered(torn) => warn(state, Warning::TornLine { bytes: torn.bytes, tail: torn.tail }),
        Event::Heartbeat(beat) => state.heartbeat = Some((row.seq, beat.clone())),
        Event::Advice(advice) => campaign::advised(state, row.seq, advice),
        Event::Retry(retry) if retry.usage.is_some() || retry.estimated_tokens > 0 => {
            state.tokens.charge(retry.usage, retry.estimated_tokens, retry.cost)
        }
        Event::Retry(_) => {}
        Event::Extended(extended) => campaign::extended(state, extended),
        Event::Paused(paused) => {
            state.steering.interventions.extend(paused.intervention.clone());
            state.dialogue.in_outage = paused.by == Pauser::Outage;
            state.paused = Some(paused.clone());
        }
        Event::Stopped(stopped) => state.stopped = Some(stopped.reason.clone()),
        Event::Notice(notice) => {
            // News comes in a notice of its own, which says nothing of a reply with no action.
            state.dialogue.needs_nudge &= notice.news_through.is_some();
            action::mark_told(state, notice.news_through);
            state.dialogue.told_of_stall |= notice.about_stall;
        }
        Event::Briefed(briefing) => {
            state.dialogue.briefing = Some(briefing.clone());
            state.dialogue.briefed_at = row.seq;
        }
        Event::RuntimeUsed(used) => campaign::runtime_used(state, row.seq, &used.runtime),
        Event::Assistant(turn) => campaign::assistant(state, turn),
        Event::ProtocolChanged(change) => {
            let route = change.route.clone().unwrap_or("model".to_owned());
            state.dialogue.routes.entry(route).or_default().change_protocol(change.protocol)
        }
        Event::Learned(learned) => {
            let knowledge = state.dialogue.routes.entry(learned.route.clone()).or_default();
            knowledge.learn(learned.lesson, row.seq, learned.window)
        }
        Event::AgentNews(news) if news.usage.is_some() || news.event == AgentEvent::ExitedUncounted => {
            state.tokens.charge(news.usage, 0, None)
        }
        Event::AgentNews(_) => {}
        Event::Forked(forked) => campaign::forked(state, row.seq, forked)?,
        Event::SearchCut(cut) => search::cut(state, cut)?,
        Event::Queue(queue) => state.queue = Some(queue.clone()),
        Event::Hosts(found) => state.hosts.clone_from(&found.hosts),
        Event::Intent(intent) => action::intent(state, row, intent)?,
        Event::Acted(acted) => action::acted(state, row, acted)?,
        Event::JobStopped(stopped) => job::stopped(state, row, stopped)?,
        Event::JobEnded(ended) => job::ended(state, row, ended)?,
        Event::Approval(answer) => approval::answered(state, row.seq, answer)?,
        Event::Committed(committed) => attempt::committed(state, row, committed)?,
        Event::Seeded(seeded) => attempt::seeded(state, row, seeded)?,
        Event::Built(built) => attempt::built(state, row, built)?,
        Event::Proposed(proposed) => attempt::proposed(state, row, proposed)?,
        Event::Paced(paced) => attempt::paced(state, row, paced)?,
        Event::TrialsStarted(started) => attempt::started(state, row, started)?,
        Event::TrialsInterrupted(cut) => attempt::interrupted(state, row, cut)?,
        Event::Trial(trial) => attempt::trial(state, row, trial)?,
        Event::Decided(decided) => attempt::decided(state, row, decided)?,
        Event::ReviewPlanned(_) | Event::Answered(_) | Event::Reviewed(_) => review::apply(state, row)?,
        Event::Ended(ended) => {
            require(ended.phase != Ending::Completed || state.is_answered(), Breach::NotComplete)?;
            state.ended = Some(ended.clone());
        }
    }
    if matches!(
        row.event,
        Event::Committed(_)
            | Event::Decided(_)
            | Event::ReviewPlanned(_)
            | Event::Reviewed(_)
            | Event::Approval(_)
            | Event::Forked(_)
    ) {
        state.claims_changed_at = row.seq;
    }
    state.rows = row.seq;
    state.active_ms = row.active_ms;
    state.updated_at = Some(row.recorded_at);
    Ok(())
}
