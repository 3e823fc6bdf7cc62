//! Retractions and approvals, in words, for the operator and for the driver.

use schemars::JsonSchema;
use serde::Serialize;

use super::verdict;
use crate::base::phrase::{Operation, Phrase, phrase};
use crate::base::text::{clip, command_line, count, named_enum};
use crate::evidence::check;
use crate::ledger::approval::{ApprovalRequest, Consent, Matter};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Approver, Claim, ClaimId, Retraction, Status};
use crate::ledger::retraction;
use crate::ledger::state::State;

/// So much of a driver's reason, or of an answer's message, stands in a line.
const QUOTED: usize = 600;
const REOPENED_NAMED: usize = 10;

named_enum! {
    /// What is to be approved.
    Subject { Retraction = "retraction", Verdict = "verdict" }
}

/// What `inquest approve` would answer.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ApprovalView {
    /// The row that asked for it.
    pub row: u64,
    pub subject: Subject,
    pub claim: String,
    /// All that the answer turns on, in words.
    pub question: String,
}

named_enum! {
    /// What came of a retraction.
    RetractionState { Waiting = "waiting", Granted = "granted", Denied = "denied" }
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RetractionView {
    pub state: RetractionState,
    /// The driver's own words.
    pub reason: String,
    pub answered_by: Option<Approver>,
    pub message: Option<String>,
}

impl RetractionView {
    pub fn of(retraction: &Retraction) -> Self {
        let resolution = retraction.resolution.as_ref();
        Self {
            state: match resolution.map(|resolution| resolution.is_granted) {
                None => RetractionState::Waiting,
                Some(true) => RetractionState::Granted,
                Some(false) => RetractionState::Denied,
            },
            reason: retraction.reason.clone(),
            answered_by: resolution.map(|resolution| resolution.by),
            message: resolution.and_then(|resolution| resolution.message.clone()),
        }
    }

    /// "retraction denied by the operator (its message); the driver's reason: a typo".
    pub fn describe(&self) -> String {
        let by = self.answered_by.map(|by| format!(" by the {by}")).unwrap_or_default();
        let message =
            self.message.as_ref().map(|text| format!(" ({})", clip(text, QUOTED))).unwrap_or_default();
        format!("retraction {}{by}{message}; the driver's reason: {}", self.state, clip(&self.reason, QUOTED))
    }
}

/// "retraction granted", "2 retractions denied": a mark for each state that some of them have.
pub fn marks(retractions: &[RetractionView]) -> Vec<String> {
    let mark = |state: RetractionState| match retractions.iter().filter(|one| one.state == state).count() {
        0 => None,
        1 => Some(format!("retraction {state}")),
        several => Some(format!("{several} retractions {state}")),
    };
    [RetractionState::Granted, RetractionState::Denied, RetractionState::Waiting]
        .into_iter()
        .filter_map(mark)
        .collect()
}

impl ApprovalView {
    pub fn waiting(state: &State) -> Option<Self> {
        let request = state.approvals.front()?;
        let subject =
            if request.matter == Matter::Retraction { Subject::Retraction } else { Subject::Verdict };
        let question = question(state, state.claim(&request.claim)?, request.matter);
        Some(Self { row: request.row, subject, claim: request.claim.to_string(), question })
    }
}

fn tested(attempt: &Attempt) -> String {
    let evidence = &attempt.evidence;
    let given = (!evidence.given.is_empty()).then(|| format!(", given {}", check::describe(&evidence.given)));
    let found = attempt.finding.as_ref().map(|finding| verdict::reason(attempt, finding)).unwrap_or_default();
    let expected =
        (!evidence.expect.is_empty()).then(|| format!(" and expected {}", check::describe(&evidence.expect)));
    format!(
        "attempt {} ran `{}`{}{}: {found}",
        attempt.number,
        clip(&command_line(&evidence.command), 200),
        expected.unwrap_or_default(),
        given.unwrap_or_default()
    )
}

pub fn question(state: &State, claim: &Claim, matter: Matter) -> String {
    let id = &claim.id;
    let statement = clip(&claim.statement, QUOTED);
    if let Matter::Verdict(position) = matter {
        let attempt = &state.attempts[position];
        let decision = attempt.decision().map(|decision| decision.name()).unwrap_or_default();
        return format!("the driver's evidence has {decision} `{id}` ({statement}); {}", tested(attempt));
    }
    let reason =
        claim.retractions.last().map(|retraction| clip(&retraction.reason, QUOTED)).unwrap_or_default();
    let mut parts =
        vec![format!("the driver asks to retract `{id}` ({statement}), which is {}", claim.status)];
    parts.extend(state.attempts_of(claim).next_back().map(tested));
    let reopened = retraction::reopened(state, claim);
    if !reopened.is_empty() {
        let names: Vec<String> =
            reopened.iter().take(REOPENED_NAMED).map(|other| format!("`{}`", other.id)).collect();
        parts.push(format!(
            "it would also reopen {}: {}",
            count(reopened.len() as u64, "verdict"),
            names.join(", ")
        ));
    }
    parts.push(format!("its reason: {reason}"));
    parts.join("; ")
}

/// Why a campaign is paused by `approval`.
pub fn pause_reason(state: &State) -> Phrase {
    match ApprovalView::waiting(state) {
        Some(waiting) => {
            format!("{}; answer with `inquest approve`, or `inquest approve --deny`", waiting.question).into()
        }
        None => phrase!["it has its answer; ", way_on(state, Operation::Resume)],
    }
}

/// What takes a campaign on once nothing waits for approval. `resume` names what resumes it.
pub fn way_on(state: &State, resume: impl Into<Phrase>) -> Phrase {
    if state.dialogue.has_guest && state.summary.is_none() && state.is_open() {
        "its driver must take it up again: repeat the launch, or `open` it in `inquest serve`".into()
    } else {
        phrase![resume, ", or the launch again, goes on"]
    }
}

/// What a driver is told of its `retract`.
pub fn asked(state: &State, claim: &ClaimId) -> String {
    let how = match state.charter.retractions {
        Approver::Operator => "The campaign pauses until the operator answers",
        Approver::Reviewer => "The reviewer answers",
    };
    format!(
        "the retraction of `{claim}` is asked for. {how}, and you are then told. Until it is granted, nothing changes."
    )
}

/// What a driver is told of an answer. `state` does not hold that answer yet.
pub fn told(
    state: &State,
    request: &ApprovalRequest,
    consent: Consent,
    by: Approver,
    message: Option<&str>,
) -> String {
    let id = &request.claim;
    let claim = state.claim(id);
    let effect = match (request.matter, consent) {
        (_, Consent::Referred) => format!("left the retraction of `{id}` to the operator."),
        (Matter::Verdict(_), Consent::Granted) => {
            format!("approved the verdict on `{id}`, which now stands.")
        }
        (Matter::Verdict(_), Consent::Denied) => {
            format!("denied the verdict on `{id}`. The claim is open, and that attempt binds no later one.")
        }
        (Matter::Retraction, Consent::Granted) => {
            let reopened = claim.into_iter().flat_map(|claim| retraction::reopened(state, claim));
            let others: String = reopened
                .take(REOPENED_NAMED)
                .map(|other| format!(" `{}` is open again too.", other.id))
                .collect();
            format!(
                "granted the retraction of `{id}`. It is open, and its attempts bind no later one.{others}"
            )
        }
        (Matter::Retraction, Consent::Denied) => match claim.map(|claim| claim.status) {
            Some(Status::Open) | None => format!("denied the retraction of `{id}`. Its attempts still bind."),
            Some(status) => format!(
                "denied the retraction of `{id}`, which stays {status}. If you still hold that to be wrong, `finish` with `give_up`, which marks the answer as disputed."
            ),
        },
    };
    let message = message.map(|text| format!(" The message: {text}")).unwrap_or_default();
    format!("The {by} has {effect}{message}")
}
