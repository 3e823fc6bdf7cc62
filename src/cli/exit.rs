//! The exit codes, named once.

use crate::base::error::ErrorKind;
use crate::view::campaign::snapshot::Phase;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitStatus {
    Success = 0,
    /// A failed campaign, or a difference that an audit found.
    Failure = 1,
    /// Bad usage or input, or a refused request.
    Refused = 2,
    Unresolved = 3,
    Resumable = 4,
    /// Completed, with another verdict than `--expect` gave.
    Unexpected = 5,
    Locked = 75,
    Cancelled = 130,
}

impl ExitStatus {
    /// Whether another process of this program has exited so.
    pub fn is(self, status: std::process::ExitStatus) -> bool {
        status.code() == Some(self as i32)
    }
}

impl From<ErrorKind> for ExitStatus {
    fn from(kind: ErrorKind) -> Self {
        match kind {
            ErrorKind::Input | ErrorKind::Damaged => Self::Refused,
            ErrorKind::Locked => Self::Locked,
            ErrorKind::ClosedPipe => Self::Success,
            _ => Self::Failure,
        }
    }
}

impl From<Phase> for ExitStatus {
    fn from(phase: Phase) -> Self {
        match phase {
            Phase::Completed => Self::Success,
            Phase::Failed => Self::Failure,
            Phase::Unresolved | Phase::BudgetExhausted => Self::Unresolved,
            Phase::Cancelled => Self::Cancelled,
            _ => Self::Resumable,
        }
    }
}
