//! The rows about the campaign as a whole, and about its driver.

use std::collections::btree_map::Entry;

use serde_json::json;

use super::breach::{Breach, require};
use super::change::{change_claim, warn};
use crate::base::limits::{ADVICE_KEPT, QUEUED_ADVICE, TRIALS};
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::attempt::Starts;
use crate::ledger::event::{Advice, Assistant, Extended, Forked, Pauser, Runtime};
use crate::ledger::index::Index;
use crate::ledger::route::Lesson;
use crate::ledger::semantics::Semantics;
use crate::ledger::state::{Dialogue, Pending, State, Steering};
use crate::ledger::usage::Tokens;
use crate::ledger::warning::Warning;

pub fn format_changed(state: &mut State, seq: u64, new: Semantics) -> Result<(), Breach> {
    let old = state.semantics;
    let goes_forward = new.reading >= old.reading && new.gate >= old.gate && new.rules >= old.rules;
    require(new.are_known() && goes_forward, Breach::Semantics)?;
    if new.gate != old.gate {
        state.epoch = seq;
    }
    state.semantics = new;
    Ok(())
}

pub fn started(state: &mut State) {
    match state.paused.take().map(|paused| paused.by) {
        Some(Pauser::Stall) => {
            state.dialogue.idle_streak = 0;
            state.dialogue.told_of_stall = false;
        }
        // Only the operator lifts such a pause, and has then seen to the machine.
        Some(Pauser::Equipment) => state.attempts.iter_mut().for_each(|attempt| attempt.starts.setbacks = 0),
        _ => {}
    }
    // The operator may have given the server a larger window since, and a small one is soon noticed again.
    for route in state.dialogue.routes.values_mut() {
        route.lessons.remove(&Lesson::SmallerWindow);
        route.window = None;
    }
    state.hosts.clear();
    state.stopped = None;
    state.runners += 1;
}

fn remember(steering: &mut Steering, id: &str) {
    steering.ids.push_front(id.to_owned());
    steering.ids.truncate(2 * QUEUED_ADVICE);
}

pub fn advised(state: &mut State, seq: u64, advice: &Advice) {
    let steering = &mut state.steering;
    if advice.id.starts_with("intervention") {
        steering.interventions.insert(advice.id.clone());
    } else {
        remember(steering, &advice.id);
    }
    steering.latest.drain(..steering.latest.len().saturating_sub(ADVICE_KEPT - 1));
    steering.latest.push(advice.clone());
    steering.untold = Some((steering.untold.map_or(seq, |(first, _)| first), seq));
}

pub fn extended(state: &mut State, more: &Extended) {
    let extra = &mut state.extra;
    extra.wall_ms = extra.wall_ms.saturating_add(more.wall_ms);
    extra.actions = extra.actions.saturating_add(more.actions);
    extra.tokens = extra.tokens.saturating_add(more.tokens);
    extra.cost += more.cost;
    extra.budget = more.budget.clone().or(extra.budget.take());
    extra.jobs = more.jobs.or(extra.jobs);
    extra.dask = more.dask.clone().or(extra.dask.take());
    extra.command = extra.command.max(more.command);
    extra.memory = extra.memory.max(more.memory);
    state.ended = None;
    let latest = state.claims.iter().filter_map(|claim| claim.attempts.last().copied());
    for position in Vec::from_iter(latest.filter(|_| more.raises_limits)) {
        let attempt = &mut state.attempts[position];
        attempt.is_outgrown |= attempt.needs_higher_limits();
        let claim = attempt.claim.clone();
        change_claim(state, &claim, |_| {});
    }
    remember(&mut state.steering, &more.id);
}

pub fn runtime_used(state: &mut State, row: u64, new: &Runtime) {
    let folder = new.name.strip_prefix("libraries:").filter(|_| !state.runtimes.contains_key(&new.name));
    state.library_folders.extend(folder.map(str::to_owned));
    if let Some(old) = state.runtimes.insert(new.name.clone(), new.clone()) {
        warn(state, Warning::RuntimeChanged { old, new: new.clone(), row });
    }
}

pub fn assistant(state: &mut State, turn: &Assistant) {
    state.tokens.charge_exchange(&turn.exchange);
    state.steering.untold = None;
    let dialogue = &mut state.dialogue;
    dialogue.in_outage = false;
    dialogue.queued = turn.calls.iter().cloned().collect();
    dialogue.needs_nudge = turn.calls.is_empty();
    let route = dialogue.routes.entry(turn.exchange.route.clone()).or_default();
    route.has_used_tools |= turn.calls.iter().any(|call| call.id.is_some());
    if turn.calls.is_empty() {
        route.silent_turns += 1;
        dialogue.idle_streak += 1;
        state.iterations += 1;
    } else {
        route.silent_turns = 0;
    }
}

/// Gives each undecided sequential attempt `most` trials. Returns those that had run out, and are in flight again.
/// They keep their seeds, so every fork that prolongs one draws the same trials, and none gets a second chance.
fn prolong(state: &mut State, most: u64) -> Result<Vec<ActionId>, Breach> {
    let driver = if state.dialogue.has_guest { DriverKind::Agent } else { DriverKind::Model };
    let mut reopened = Vec::new();
    let positions = state.prolongable(most);
    let fits = |position: &usize| {
        let mut longer = state.attempts[*position].evidence.clone();
        longer.rule.set_max_trials(most);
        longer.planned() <= TRIALS
    };
    require(!positions.is_empty() && positions.iter().all(fits), Breach::Fork)?;
    for position in positions {
        let attempt = &mut state.attempts[position];
        attempt.evidence.rule.set_max_trials(most);
        let (rule, terms) = attempt.rule_with_terms();
        rule.prolong(terms);
        if attempt.finding.take().is_none() {
            continue;
        }
        attempt.inherited = false;
        attempt.starts = Starts {
            through: attempt.tally().trials,
            setbacks: 0,
            lost: Default::default(),
            ..attempt.starts
        };
        reopened.push(attempt.action);
        if let Entry::Vacant(vacant) = state.pending.entry(attempt.action) {
            attempt.in_background = false;
            vacant.insert(Pending {
                id: attempt.action,
                actor: if attempt.pinned { DriverKind::Plan } else { driver },
                request: Request::new(
                    "commit".to_owned(),
                    json!({"claim": attempt.claim, "evidence": attempt.evidence}),
                ),
                attempt: Some(position),
                base: None,
                job: None,
            });
        }
    }
    Ok(reopened)
}

/// Unless it prolongs an attempt, no claim and no evidence changes, so the child's digest is its parent's at that row.
pub fn forked(state: &mut State, seq: u64, forked: &Forked) -> Result<(), Breach> {
    let follows =
        forked.lineage.seq == state.rows && forked.statistical_attempts >= state.statistical_attempts;
    require(follows && (forked.continues || forked.max_trials.is_none()), Breach::Fork)?;
    let reopened = forked.max_trials.map(|most| prolong(state, most)).transpose()?.unwrap_or_default();
    for attempt in state.attempts.iter_mut().filter(|attempt| !reopened.contains(&attempt.action)) {
        attempt.inherited |= !forked.continues || !state.pending.contains_key(&attempt.action);
        let former = attempt.entropy.take_if(|_| !attempt.inherited && attempt.finding.is_none());
        // Fresh seeds for only the trials that had not finished would favour the quick ones.
        if let Some(former) = former.filter(|_| state.semantics.overlaps()) {
            attempt.former_entropy.push((attempt.starts.reached, former));
        }
        attempt.starts.setbacks = 0;
    }
    state.index = Index::build(&state.charter.plan, &state.claims, &state.attempts);
    state.search.cut_for_ms = None;
    state.lineage.push(forked.lineage.clone());
    state.provenance.retain(|name, _| !forked.lost.iter().any(|lost| lost == name.as_str()));
    if !forked.lost.is_empty() {
        warn(state, Warning::NotRestored(forked.lost.clone()));
    }
    *state = State {
        epoch: seq,
        prolonged_to: forked.max_trials,
        seed: forked.seed,
        statistical_attempts: forked.statistical_attempts,
        iterations: state.pending.len() as u64,
        plan_actions: 0,
        action_counts: Default::default(),
        tokens: Tokens::default(),
        kept_bytes: 0,
        extra: Extended::default(),
        dialogue: Dialogue::default(),
        summary: None,
        ended: None,
        paused: None,
        stopped: None,
        heartbeat: None,
        queue: None,
        hosts: Vec::new(),
        ..std::mem::take(state)
    };
    Ok(())
}
