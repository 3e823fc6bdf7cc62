//! The rows of an action: its intent and its result.

use std::collections::BTreeMap;

use super::approval;
use super::breach::{Breach, require};
use super::change::{change_claim, close, forget_warnings};
use crate::base::limits::{NOTEBOOK_BYTES, PROVENANCE_FILES};
use crate::base::path::RelPath;
use crate::evidence::files::FileRef;
use crate::ledger::action::{self, Action, ActionId, Commit, DriverKind, Propose, Submit};
use crate::ledger::claim::{Claim, Closure, Grade, Order, Status};
use crate::ledger::event::{Acted, Intent, Row};
use crate::ledger::gate;
use crate::ledger::job::{BackgroundJob, JobNumber};
use crate::ledger::state::{FileOrigin, Pending, State};

pub fn pending<'a>(state: &'a State, row: &Row) -> Result<&'a Pending, Breach> {
    row.action.and_then(|id| state.pending.get(&id)).ok_or(Breach::NoAction)
}

pub fn parse(pending: &Pending) -> Result<Action, Breach> {
    pending.request.parse().map_err(|_| Breach::Malformed)
}

pub fn intent(state: &mut State, row: &Row, intent: &Intent) -> Result<(), Breach> {
    let id = ActionId(row.seq);
    require(row.action == Some(id), Breach::NoAction)?;
    // Only attempts and background jobs stay in flight while another action begins.
    let may_overlap = state.semantics.overlaps() && state.foreground().all(|other| other.attempt.is_some());
    require(state.approvals.is_empty(), Breach::Unapproved)?;
    require(state.pending.is_empty() || may_overlap, Breach::Overlap)?;
    if intent.actor == DriverKind::Model {
        state.dialogue.queued.pop_front();
    }
    if intent.actor != DriverKind::Plan || !state.semantics.overlaps() {
        state.epoch = row.seq;
    }
    state.dialogue.has_guest |= intent.actor == DriverKind::Agent;
    let name = action::names(state.semantics)
        .iter()
        .find(|name| **name == intent.request.action)
        .unwrap_or(&"unknown");
    *state.action_counts.entry((*name).to_owned()).or_default() += 1;
    state.iterations += 1;
    state.plan_actions += u64::from(intent.actor == DriverKind::Plan);
    let request = intent.request.clone();
    state.pending.insert(
        id,
        Pending { id, actor: intent.actor, request, attempt: None, base: intent.base, job: None },
    );
    Ok(())
}

pub fn require_decided(state: &State, id: ActionId) -> Result<(), Breach> {
    let is_decided =
        state.attempt(id).is_none_or(|attempt| attempt.finding.is_some() && !attempt.awaits_review());
    require(is_decided, Breach::Undecided)
}

pub fn acted(state: &mut State, row: &Row, acted: &Acted) -> Result<(), Breach> {
    let pending = pending(state, row)?;
    let id = pending.id;
    require(pending.job.is_none(), Breach::Job)?;
    if let Some(number) = acted.job {
        start_job(state, row, number)?;
    } else {
        require_decided(state, id)?;
        let name = pending.request.action.as_str();
        if acted.ok && matches!(name, "propose" | "withdraw" | "note" | "retract" | "finish" | "draft") {
            let changes_claims = name != "note";
            take_effect(state, row.seq, id, pending.actor, parse(pending)?)?;
            if changes_claims {
                state.claims_changed_at = row.seq;
            }
        }
        note_changes(state, id, &acted.changes);
        state.pending.remove(&id);
    }
    mark_told(state, acted.news_through);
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
    Ok(())
}

fn start_job(state: &mut State, row: &Row, number: JobNumber) -> Result<(), Breach> {
    let pending = pending(state, row)?;
    let id = pending.id;
    let is_asked_for = match parse(pending)? {
        Action::Run(run) => run.background,
        Action::Commit(Commit { background, .. }) | Action::Submit(Submit { background, .. }) => {
            background && pending.attempt.is_some()
        }
        _ => false,
    };
    require(is_asked_for && number == state.job_history.next_number(), Breach::Job)?;
    gate::background(state)?;
    state.job_history.started = number.0;
    let job = BackgroundJob { number, is_stopped: false, runners: state.runners };
    state.pending.entry(id).and_modify(|pending| pending.job = Some(job));
    Ok(())
}

pub fn mark_told(state: &mut State, news_through: Option<u64>) {
    state.news.retain(|news| Some(news.row) > news_through);
}

pub fn note_changes(state: &mut State, id: ActionId, changes: &BTreeMap<RelPath, Option<FileRef>>) {
    let Some(pending) = state.pending.get(&id) else { return };
    for (path, file) in changes {
        state.provenance.remove(path);
        if let Some(file) = file.filter(|_| state.provenance.len() < PROVENANCE_FILES) {
            let origin = FileOrigin { file, action: pending.request.action.clone(), seq: id.0 };
            state.provenance.insert(path.clone(), origin);
        }
    }
}

fn take_effect(
    state: &mut State,
    row: u64,
    id: ActionId,
    actor: DriverKind,
    action: Action,
) -> Result<(), Breach> {
    match action {
        Action::Propose(proposal) => add_claim(state, id, actor, proposal)?,
        Action::Withdraw(withdrawal) => {
            gate::withdraw(state, actor, &withdrawal)?;
            forget_warnings(state, &withdrawal.claim);
            close(state, &withdrawal.claim, Status::Withdrawn, None, Closure::Withdrawal(withdrawal.reason));
        }
        Action::Finish(finish) => {
            // One that ran the final test passed the gate before that, and knew of no answer to dispute.
            if state.attempt(id).is_none() {
                gate::finish(state, &finish)?;
                state.search.named = finish.candidate;
                state.is_disputed |= finish.give_up && state.answer().is_some() && state.semantics.has_jobs();
            }
            state.summary = Some(finish.summary);
        }
        Action::Draft(draft) => {
            require(state.charter.is_a_draft, Breach::Malformed)?;
            state.summary = Some(draft.explanation);
        }
        Action::Retract(retract) => approval::retract(state, row, retract)?,
        Action::Note(note) => {
            gate::note(&note.text)?;
            state.notebook.push_back(note.text);
            while state.notebook.iter().map(String::len).sum::<usize>() > NOTEBOOK_BYTES {
                state.notebook.pop_front();
            }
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
        retractions: Vec::new(),
    };
    state.index.add_claim(plan, state.claims.len(), &claim);
    state.claims.push(claim);
    change_claim(state, &proposal.id, |_| {});
    Ok(())
}
