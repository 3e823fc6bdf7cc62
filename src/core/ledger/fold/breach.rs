//! The ways in which a row can break the rules.

use crate::base::error::{Error, ErrorKind};
use crate::ledger::refusal::Refusal;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Breach {
    #[error("the row comes after the campaign's ending")]
    AfterEnding,
    #[error("it names semantics that this version does not have, or goes back to earlier ones")]
    Semantics,
    #[error("an action begins before the last one has its result")]
    Overlap,
    #[error("it names no action that is under way")]
    NoAction,
    #[error("it names no attempt that is under way")]
    NoAttempt,
    #[error("the row names another attempt")]
    OtherAttempt,
    #[error("an attempt begins without a commit")]
    NoCommit,
    #[error("the action is not well formed")]
    Malformed,
    #[error("the gate refuses this action: {0:?}")]
    Refused(Refusal),
    #[error("the plan's seeds do not follow from `seed`")]
    Seeds,
    #[error("the attempt's seeds are drawn a second time")]
    Reseeded,
    #[error("the attempt does not call for a setup")]
    UncalledSetup,
    #[error("the attempt does not call for this trial")]
    UncalledTrial,
    #[error("it proposes a case that lies outside the attempt's cases and ranges")]
    OutsideDomain,
    #[error("the attempt has no trials that it could give up")]
    NothingOptional,
    #[error("the trial's outcome does not follow from its metrics")]
    Outcome,
    #[error("the trial is one that must run, and is marked as reused")]
    Reuse,
    #[error("the verdict comes before the last trial")]
    EarlyVerdict,
    #[error("the verdict does not follow from the trials")]
    Verdict,
    #[error("a commit returns before it is decided")]
    Undecided,
    #[error("no attempt awaits a review")]
    NoReview,
    #[error("the answer is out of turn, or cites nothing that exists")]
    Answer,
    #[error("the review does not follow from its plan and its answers")]
    Review,
    #[error("the row does not follow from the background jobs before it")]
    Job,
    #[error("it answers no request for approval that is its to answer")]
    Approval,
    #[error("an action begins while an approval is awaited")]
    Unapproved,
    #[error("the fork does not follow from the rows before it")]
    Fork,
    #[error("the campaign is not complete")]
    NotComplete,
}

impl From<Refusal> for Breach {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Breach> for Error {
    fn from(breach: Breach) -> Self {
        Self::caused_by(ErrorKind::Damaged, breach)
    }
}

pub fn require(condition: bool, otherwise: Breach) -> Result<(), Breach> {
    if condition { Ok(()) } else { Err(otherwise) }
}
