//! Claims, in the shape that `status`, the ledger file and the report share.

use schemars::JsonSchema;
use serde::Serialize;

use super::claim_status::ClaimStatus;
use super::progress;
use crate::base::text::count;
use crate::evidence::cases::Case;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, ClaimId, Closure, Grade, Status};
use crate::ledger::state::State;
use crate::rules::finding::Estimate;
use crate::view::campaign::gain;
use crate::view::words::approval::{self, RetractionView};
use crate::view::words::{estimate, verdict};

/// The cases of a claim's latest attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct TrialCounts {
    pub planned: u64,
    pub done: u64,
    /// Passes and violations.
    pub eligible: u64,
    pub violating: u64,
    pub invalid: u64,
    #[serde(skip)]
    pub seeks_an_answer: bool,
}

/// One claim. Its words are plain strings, since an imported record has some of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct ClaimView {
    pub id: String,
    pub statement: String,
    pub kind: String,
    pub relation: String,
    pub parent_id: Option<String>,
    #[schemars(with = "String")]
    pub status: ClaimStatus,
    /// Null until a claim that is not pinned has a verdict.
    pub grade: Option<Grade>,
    pub closed_reason: Option<String>,
    /// Attempts.
    pub contract_count: u64,
    /// Trials of every role, over all attempts.
    pub evidence_count: u64,
    pub trials: TrialCounts,
    /// Why the latest attempt left the claim open.
    pub open_reason: Option<String>,
    /// Trials of the latest attempt that were interrupted and ran again.
    pub interrupted_trials: u64,
    /// Attempts before the latest one on the same statement or program.
    pub earlier_attempts: u64,
    /// Those of them that are on its statement.
    #[serde(skip)]
    pub earlier_on_statement: u64,
    /// The latest attempt's estimate, under a rule that makes one. A rule that may stop at any time has one as it runs.
    pub estimate: Option<Estimate>,
    /// Those of each of its groups and quantities. `estimate` is the one that decided.
    #[serde(serialize_with = "crate::rules::finding::with_groups")]
    pub estimates: Vec<Estimate>,
    /// The parameter values that were found: those that the rule sought, or the case of a counterexample.
    pub answer: Option<Case>,
    /// Under `by`: those of each group that has found them, beside that group's own values.
    pub answers: Vec<Case>,
    /// How far an attempt that runs has narrowed its answer down.
    #[serde(skip)]
    pub so_far: Option<String>,
    /// The numbers with which its estimates are compared.
    #[serde(skip)]
    pub bounds: Vec<f64>,
    /// Each time that the driver asked to set its attempts aside.
    pub retractions: Vec<RetractionView>,
}

/// Where the parts stand that decide `claim`, if it has any.
fn by_its_parts(state: &State, claim: &Claim) -> Option<String> {
    const NAMED: usize = 10;
    let parts: Vec<&ClaimId> = state.charter.plan.parts(&claim.id).map(|part| &part.id).collect();
    if parts.is_empty() {
        return None;
    }
    let with = |status: Status| {
        let is_so = |id: &&&ClaimId| state.claim(id).map_or(Status::Open, |part| part.status) == status;
        parts.iter().filter(is_so).map(|id| id.as_str()).collect::<Vec<_>>()
    };
    let named = |ids: Vec<&str>| {
        ids[..ids.len().min(NAMED)].join(", ") + if ids.len() > NAMED { ", and more" } else { "" }
    };
    let all = count(parts.len() as u64, "part");

    Some(match claim.status {
        Status::Supported => format!("{} of {all} supported", parts.len()),
        Status::Falsified => format!(
            "{} of {all} falsified: {}",
            with(Status::Falsified).len(),
            named(with(Status::Falsified))
        ),
        _ => format!(
            "{} of {all} supported; open: {}",
            with(Status::Supported).len(),
            named(with(Status::Open))
        ),
    })
}

pub fn closed_reason(state: &State, claim: &Claim) -> Option<String> {
    match claim.closure.as_ref()? {
        Closure::Withdrawal(reason) => Some(format!("the driver's reason: {reason}")),
        Closure::Parts => by_its_parts(state, claim),
        Closure::Verdict => {
            let attempt = state.attempts_of(claim).next_back()?;
            Some(verdict::reason(attempt, attempt.finding.as_ref()?))
        }
    }
}

impl ClaimView {
    pub fn of(state: &State, claim: &Claim) -> Self {
        let latest = state.attempts_of(claim).next_back();
        let trials = latest.map(|attempt| TrialCounts {
            planned: attempt.rule.size(),
            done: attempt.cases().total(),
            eligible: attempt.cases().eligible(),
            violating: attempt.cases().violations,
            invalid: attempt.cases().invalid,
            seeks_an_answer: progress::seeks_an_answer(attempt),
        });
        let of_search = gain::standing(state).filter(|_| claim.parent.is_none());
        // A race's estimate is about two candidates, and says nothing of the claim.
        let latest = latest.filter(|_| of_search.is_none());
        let standing = latest.filter(|_| claim.status == Status::Open).and_then(verdict::standing);
        let finding = latest.and_then(Attempt::finding_so_far);
        let counterexample = latest
            .filter(|_| claim.status == Status::Falsified)
            .and_then(|attempt| attempt.rule.counterexample());
        let is_grouped = latest.is_some_and(|attempt| !attempt.evidence.rule.by().is_empty());
        let tuned = state
            .candidate(state.search.best)
            .filter(|_| claim.id.is_root() && claim.status == Status::Supported);
        let stands = is_grouped || claim.status != Status::Open;
        let answers =
            finding.iter().filter(|_| stands).flat_map(|finding| finding.answers.clone()).collect::<Vec<_>>();
        Self {
            id: claim.id.to_string(),
            statement: claim.statement.clone(),
            kind: claim.kind.to_string(),
            relation: claim.relation.to_string(),
            parent_id: claim.parent.as_ref().map(ToString::to_string),
            status: claim.status.into(),
            grade: claim.grade,
            closed_reason: closed_reason(state, claim),
            contract_count: claim.attempts.len() as u64,
            evidence_count: state.attempts_of(claim).map(Attempt::trials).sum(),
            trials: trials.unwrap_or_default(),
            open_reason: standing
                .map(|(word, reason)| format!("{word}: {reason}"))
                .or(of_search)
                .or_else(|| verdict::so_far(latest.filter(|_| state.ended.is_some())?))
                .or_else(|| by_its_parts(state, claim).filter(|_| claim.status == Status::Open)),
            estimate: finding.as_ref().and_then(|finding| finding.estimate.clone()),
            estimates: finding.as_ref().map(|finding| finding.estimates.clone()).unwrap_or_default(),
            answer: counterexample
                .map(|found| &found.spec.case)
                .or(answers.first().filter(|_| !is_grouped))
                .or(tuned.map(|(best, _)| &best.values).filter(|values| !values.is_empty()))
                .cloned(),
            answers: if is_grouped { answers } else { Vec::new() },
            so_far: latest
                .filter(|attempt| attempt.finding.is_none())
                .zip(finding.as_deref())
                .and_then(|(attempt, finding)| verdict::progress(attempt, finding)),
            bounds: latest.map(estimate::bounds).unwrap_or_default(),
            interrupted_trials: latest.map_or(0, |attempt| attempt.starts.interrupted),
            earlier_attempts: latest.map_or(0, |attempt| attempt.earlier.into()),
            earlier_on_statement: latest.map_or(0, |attempt| {
                let twins = state.stating(&claim.statement).flat_map(|twin| state.attempts_of(twin));
                twins.filter(|other| other.action < attempt.action).count() as u64
            }),
            retractions: claim.retractions.iter().map(RetractionView::of).collect(),
        }
    }

    pub fn all(state: &State) -> Vec<Self> {
        state.claims_in_order().into_iter().map(|claim| Self::of(state, claim)).collect()
    }

    /// "falsified (pinned)". An open claim shows no grade.
    pub fn graded_status(&self) -> String {
        match self.grade.filter(|_| self.status != ClaimStatus::Open) {
            Some(grade) => format!("{} ({grade})", self.status),
            None => self.status.to_string(),
        }
    }

    /// Why the claim has its status, in a line.
    pub fn detail(&self) -> String {
        // A line may be cut at its end, so the retractions come first.
        let mut parts = approval::marks(&self.retractions);
        parts.push(match (&self.closed_reason, &self.open_reason) {
            (Some(reason), _) | (None, Some(reason)) => reason.clone(),
            (None, None) if self.trials.planned > 0 => {
                let so_far = self.so_far.as_ref().map(|found| format!("; so far {found}"));
                format!(
                    "{} trials done{}",
                    progress::share(self.trials.done, self.trials.planned, self.trials.seeks_an_answer),
                    so_far.unwrap_or_default()
                )
            }
            (None, None) => "no attempt yet".to_owned(),
        });
        parts.extend(self.history());
        parts.join("; ")
    }

    /// The attempts before its latest, and the trials that ran again.
    pub fn history(&self) -> Vec<String> {
        let mut parts = Vec::new();
        if self.earlier_on_statement > 0 && self.grade != Some(Grade::Pinned) {
            parts.push(count(self.earlier_on_statement, "earlier attempt"));
        }
        if self.interrupted_trials > 0 {
            parts.push(count(self.interrupted_trials, "interrupted trial"));
        }
        parts
    }
}
