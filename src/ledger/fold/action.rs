//! The rows of an action: its intent and its result.

use super::breach::{Breach, require};
use super::change::{change_claim, close};
use crate::base::limits::PROVENANCE_FILES;
use crate::ledger::action::{self, Action, ActionId, DriverKind, Propose};
use crate::ledger::claim::{Claim, Closure, Grade, Order, Status};
use crate::ledger::event::{Acted, Intent, Row};
use crate::ledger::gate;
use crate::ledger::refusal::Refusal;
use crate::ledger::state::{FileOrigin, Pending, State};

pub fn pending<'a>(state: &'a State, row: &Row) -> Result<&'a Pending, Breach> {
    row.action.and_then(|id| state.pending.get(&id)).ok_or(Breach::NoAction)
}

pub fn parse(pending: &Pending) -> Result<Action, Breach> {
    pending.request.parse().map_err(|error| Refusal::Malformed(error).into())
}

pub fn intent(state: &mut State, row: &Row, intent: &Intent) -> Result<(), Breach> {
    let id = ActionId(row.seq);
    require(row.action == Some(id), Breach::NoAction)?;
    // Only attempts stay in flight while another action begins.
    let may_overlap =
        state.semantics.overlaps() && state.pending.values().all(|other| other.attempt.is_some());
    require(state.pending.is_empty() || may_overlap, Breach::Overlap)?;
    if intent.actor == DriverKind::Model {
        state.dialogue.queued.pop_front();
    }
    if intent.actor != DriverKind::Plan || !state.semantics.overlaps() {
        state.epoch = row.seq;
    }
    state.dialogue.has_guest |= intent.actor == DriverKind::Agent;
    let name = action::NAMES.into_iter().find(|name| *name == intent.request.action).unwrap_or("unknown");
    *state.action_counts.entry(name.to_owned()).or_default() += 1;
    state.iterations += 1;
    state.plan_actions += u64::from(intent.actor == DriverKind::Plan);
    let request = intent.request.clone();
    state.pending.insert(id, Pending { id, actor: intent.actor, request, attempt: None, base: intent.base });
    Ok(())
}

pub fn acted(state: &mut State, row: &Row, acted: &Acted) -> Result<(), Breach> {
    let pending = pending(state, row)?;
    let id = pending.id;
    let is_decided =
        state.attempt(id).is_none_or(|attempt| attempt.finding.is_some() && !attempt.awaits_review());
    require(is_decided, Breach::Undecided)?;
    if acted.ok && matches!(pending.request.action.as_str(), "propose" | "withdraw" | "finish") {
        take_effect(state, id, pending.actor, parse(pending)?)?;
        state.claims_changed_at = row.seq;
    }
    let pending = state.pending.remove(&id).ok_or(Breach::NoAction)?;
    if acted.ok && !acted.idle {
        state.dialogue.idle_streak = 0;
        state.dialogue.told_of_stall = false;
    } else if !acted.interrupted {
        state.dialogue.idle_streak += 1;
    }
    if let Some(through) = acted.advice_through {
        let rest = state.steering.untold.filter(|(_, last)| *last > through);
        state.steering.untold = rest.map(|(_, last)| (through + 1, last));
    }
    for (path, file) in &acted.changes {
        state.provenance.remove(path);
        if let Some(file) = file.filter(|_| state.provenance.len() < PROVENANCE_FILES) {
            let origin = FileOrigin { file, action: pending.request.action.clone(), seq: id.0 };
            state.provenance.insert(path.clone(), origin);
        }
    }
    Ok(())
}

fn take_effect(state: &mut State, id: ActionId, actor: DriverKind, action: Action) -> Result<(), Breach> {
    match action {
        Action::Propose(proposal) => add_claim(state, id, actor, proposal)?,
        Action::Withdraw(withdrawal) => {
            gate::withdraw(state, actor, &withdrawal)?;
            close(state, &withdrawal.claim, Status::Withdrawn, None, Closure::Withdrawal(withdrawal.reason));
        }
        Action::Finish(finish) => {
            gate::finish(state, &finish)?;
            state.summary = Some(finish.summary);
        }
        _ => {}
    }
    Ok(())
}

fn add_claim(
    state: &mut State,
    action: ActionId,
    actor: DriverKind,
    proposal: Propose,
) -> Result<(), Breach> {
    let kind = gate::propose(state, actor, &proposal)?;
    let plan = &state.charter.plan;
    let step = plan.order.steps.get(&proposal.id).filter(|_| state.epoch < action.0);
    let claim = Claim {
        id: proposal.id.clone(),
        statement: proposal.statement,
        kind,
        relation: proposal.relation,
        parent: Some(proposal.parent),
        status: Status::Open,
        grade: plan.pinned(&proposal.id).map(|_| Grade::Pinned),
        closure: None,
        proposed_at: action.0,
        order: Order { epoch: state.epoch, rank: step.map_or(0, |step| step.proposal_rank) },
        attempts: Vec::new(),
    };
    state.index.add_claim(plan, state.claims.len(), &claim);
    state.claims.push(claim);
    change_claim(state, &proposal.id, |_| {});
    Ok(())
}
