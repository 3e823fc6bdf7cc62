//! Why the gate refuses an action.

use super::claim::{ClaimId, Status};
use super::job::JobNumber;
use crate::base::document::Flaw;
use crate::base::error::Error;
use crate::evidence::cases::Case;

/// What an attempt with a valid trial has fixed for the later ones.
#[derive(Clone, Debug, PartialEq)]
pub enum Fixed {
    Given,
    Expect,
    Rule,
    /// The cases and ranges that a rate or a mean is drawn from.
    Population,
    Search,
    /// One that must stay as it is, by its key.
    Key(&'static str),
    Case(Case),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The arguments are not well formed.
    Malformed(Error),
    NoSuchClaim(ClaimId),
    Closed(ClaimId, Status),
    /// Only the plan acts on this claim.
    Pinned(ClaimId),
    IdTaken(ClaimId),
    /// The plan asks for something that the contract does not hold.
    NotPlanned(ClaimId),
    TooManyClaims,
    ParentNotFalsified(ClaimId, Status),
    ParentOpen(ClaimId),
    /// This claim has the same statement.
    Restated(ClaimId, Status),
    RootWithdrawn,
    NotComplete,
    /// An attempt on this claim, which has the same statement, is in flight.
    InFlight(ClaimId),
    Unvalidated {
        claim: ClaimId,
        blocker: ClaimId,
        status: Status,
    },
    CountNotPinned,
    TrialsOfNotPinned,
    /// The claim whose trials it judges does not have them yet.
    SourceUndecided(ClaimId),
    /// The plan's parts decide this claim.
    DecidedByParts(ClaimId),
    /// The plan makes this claim a part of its parent.
    PlannedPart(ClaimId),
    /// This claim has had a driver's attempts under `across`.
    SweepsSpent(ClaimId),
    ReviewsSpent(ClaimId),
    /// It changes what the attempt at this position has fixed.
    Changed {
        attempt: usize,
        fixed: Fixed,
    },
    /// A repair of this pinned claim runs another program.
    OtherProgram(ClaimId),
    /// An answer on this claim is awaited.
    AwaitsApproval(ClaimId),
    NothingToRetract(ClaimId),
    RetractionsSpent(ClaimId),
    TooManyJobs,
    NoSuchJob(JobNumber),
    /// Only repeats or a review are left of it.
    TooLateToStop(JobNumber),
    /// This job's attempt has no verdict yet.
    JobRuns(JobNumber),
    Search(SearchRefusal),
}

/// Why an action has no place in the search of an improvement campaign.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SearchRefusal {
    NoImprove,
    /// The final test cannot take this candidate.
    NoFinalist(usize),
    NoStart,
    /// The candidates or the time have run out, or the final test has begun.
    Closed,
    /// Only the final test decides the root.
    Root,
    /// They are not the editable ones, or pass a limit.
    Files,
}

impl From<Flaw> for Refusal {
    fn from(flaw: Flaw) -> Self {
        Self::Malformed(flaw.error)
    }
}

pub fn first(refusals: Vec<Refusal>) -> Result<(), Refusal> {
    refusals.into_iter().next().map_or(Ok(()), Err)
}
