//! Requests for approval, and their answers.

use super::breach::{Breach, require};
use super::change::{change_claim, close, settle_wholes};
use crate::ledger::action::Retract;
use crate::ledger::approval::{ApprovalRequest, Consent, Fate, Matter};
use crate::ledger::claim::{Approver, ClaimId, Closure, Grade, Resolution, Retraction, Status};
use crate::ledger::event::Approval;
use crate::ledger::state::{News, State};
use crate::ledger::{gate, refusal, retraction};
use crate::rules::finding::Decision;

/// Lets the verdict of the attempt at `position` close its claim, if it has one, or has it wait for the operator.
pub fn let_stand(state: &mut State, row: u64, position: usize, grade: Grade) {
    let Some(attempt) = state.attempts.get_mut(position) else { return };
    let status = match attempt.decision() {
        Some(Decision::Supported) => Status::Supported,
        Some(Decision::Falsified) => Status::Falsified,
        Some(Decision::Measured) => Status::Measured,
        Some(Decision::Inconclusive) | None => return,
    };
    let claim = attempt.claim.clone();
    if state.charter.approval && !attempt.pinned && grade != Grade::Approved {
        attempt.fate = Some(Fate::AwaitsApproval);
        let matter = Matter::Verdict(position);
        state.approvals.push_back(ApprovalRequest { row, claim, matter, approver: Approver::Operator });
    } else {
        attempt.fate = None;
        close(state, &claim, status, Some(grade), Closure::Verdict);
    }
}

pub fn retract(state: &mut State, row: u64, retract: Retract) -> Result<(), Breach> {
    refusal::first(retraction::against(state, &retract))?;
    let Retract { claim, reason } = retract;
    change_claim(state, &claim, |claim| claim.retractions.push(Retraction { reason, resolution: None }));
    let approver = state.charter.retractions;
    state.approvals.push_back(ApprovalRequest { row, claim, matter: Matter::Retraction, approver });
    Ok(())
}

pub fn answered(state: &mut State, row: u64, answer: &Approval) -> Result<(), Breach> {
    let request = state
        .approvals
        .front_mut()
        .filter(|request| request.row == answer.request)
        .ok_or(Breach::Approval)?;
    // The operator may answer in the reviewer's place, and never the other way round.
    let may_answer = match answer.by {
        Approver::Operator => answer.consent != Consent::Referred,
        Approver::Reviewer => request.approver == Approver::Reviewer,
    };
    require(may_answer, Breach::Approval)?;
    if let Some(exchange) = &answer.exchange {
        state.tokens.charge_exchange(exchange);
    }
    if answer.consent == Consent::Referred {
        request.approver = Approver::Operator;
        return Ok(());
    }
    let ApprovalRequest { claim, matter, .. } = state.approvals.pop_front().ok_or(Breach::Approval)?;
    let is_granted = answer.consent == Consent::Granted;
    match matter {
        Matter::Verdict(position) if is_granted => let_stand(state, row, position, Grade::Approved),
        Matter::Verdict(position) => state.attempts[position].fate = Some(Fate::Denied),
        Matter::Retraction => {
            let resolution = Resolution { is_granted, by: answer.by, message: answer.message.clone() };
            change_claim(state, &claim, |claim| {
                if let Some(latest) = claim.retractions.last_mut() {
                    latest.resolution = Some(resolution);
                }
            });
            if is_granted {
                set_aside(state, &claim);
            }
        }
    }
    let is_denial = matter == Matter::Retraction && !is_granted;
    if let Matter::Verdict(position) = matter {
        state.attempts[position].operators_message.clone_from(&answer.message);
    }
    state.news.push(News { row, text: answer.text.clone(), is_denial });
    Ok(())
}

fn set_aside(state: &mut State, id: &ClaimId) {
    let Some(claim) = state.claim(id) else { return };
    let own: Vec<usize> = gate::own_attempts(state, claim).map(|(position, _)| position).collect();
    let fallen = retraction::reopened(state, claim).into_iter();
    let fallen: Vec<_> =
        fallen.filter_map(|other| Some((other.id.clone(), *other.attempts.last()?))).collect();
    for position in own {
        state.attempts[position].fate = Some(Fate::Retracted);
    }
    reopen(state, id);
    for (id, position) in fallen {
        state.attempts[position].fate = Some(Fate::Reopened);
        reopen(state, &id);
    }
    state.is_disputed &= state.answer().is_some();
}

fn reopen(state: &mut State, id: &ClaimId) {
    change_claim(state, id, |claim| {
        claim.status = Status::Open;
        claim.grade = claim.grade.filter(|grade| *grade == Grade::Pinned);
        claim.closure = None;
    });
    settle_wholes(state, id);
}
