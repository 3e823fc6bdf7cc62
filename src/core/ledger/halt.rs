//! Why a runner leaves.

use jiff::Timestamp;

use super::claim::ClaimId;
use super::event::{Ending, Pauser, Runtime};
use super::refusal::Refusal;
use crate::base::error::Error;
use crate::base::units::Span;
use crate::evidence::trial::Interruption;

/// Why a cluster cannot run the trials. The texts are the scheduler's own.
#[derive(Clone, Debug, PartialEq)]
pub enum ClusterTrouble {
    Refused(String),
    OutOfReach(String),
    /// A task pends for a reason that waiting will not mend.
    Stuck(String),
    TaskFailed(String),
    /// No worker can run the trials, for this reason.
    NoFitWorker(String),
    /// A trial's tasks keep getting lost, perhaps before the scheduler has even listed them.
    Losses {
        /// The trial, unless it is a stage.
        index: Option<u64>,
        times: u32,
        were_seen: bool,
        /// What is known of the last loss.
        cause: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Answered,
    GaveUp,
    /// The plan has no further step, perhaps because the gate refuses one, and there is no other driver.
    PlanOver(Option<Refusal>),
    /// What the plan was told when its action was refused.
    PlanRefused(String),
    /// The start of an improvement campaign gave no score, or broke `expect`.
    StartFailed,
    /// An improvement campaign is over with no answer, perhaps because of this.
    NoGain(Box<Halt>),
    Cancelled,
    /// The next revision has taken its place.
    Revised,
    WallSpent(Span),
    DeadlinePassed(Timestamp),
    ActionsSpent(u64),
    TokensSpent(u64),
    CostSpent(f64),

    Operator,
    /// A retraction or a verdict waits for `approve`.
    Approval,
    /// The intervention with this number, from 1.
    Intervention(usize),
    ModelStalled(u32),
    AgentStalled(u32),
    AgentLeft {
        times: u32,
        code: i32,
        last_words: String,
    },
    /// No route to a model is left. `status` is that of the last answer, if there was one.
    Provider {
        by: Pauser,
        status: Option<u16>,
        message: String,
    },
    DataChanged(Box<[Runtime; 2]>),
    DataUnreadable(Error),
    /// The machine keeps failing this claim's attempt, or has failed a driver's command.
    Machine {
        claim: Option<ClaimId>,
        cause: Interruption,
        detail: String,
    },
    /// The record itself has run out of room.
    DiskFull,
    /// With the name of its scheduler.
    Cluster(&'static str, ClusterTrouble),

    Signal(&'static str),
    /// Its driver is outside the runner, and is not there.
    DriverAbsent,
    ClientLeft,
    OwnerLeft,
}

/// Which row says that the runner left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    End(Ending),
    Pause(Pauser),
    Stop,
}

impl Halt {
    /// Running out of budget, or a stall, after the answer is in takes nothing from it.
    pub fn departure(&self, is_answered: bool) -> Departure {
        match self.own_departure() {
            Departure::End(Ending::Cancelled) => Departure::End(Ending::Cancelled),
            Departure::End(_) | Departure::Pause(Pauser::Stall) if is_answered => {
                Departure::End(Ending::Completed)
            }
            other => other,
        }
    }

    fn own_departure(&self) -> Departure {
        match self {
            Self::Answered => Departure::End(Ending::Completed),
            Self::GaveUp | Self::PlanOver(_) | Self::NoGain(_) => Departure::End(Ending::Unresolved),
            Self::PlanRefused(_) | Self::StartFailed => Departure::End(Ending::Failed),
            Self::Cancelled | Self::Revised => Departure::End(Ending::Cancelled),
            Self::WallSpent(_)
            | Self::DeadlinePassed(_)
            | Self::ActionsSpent(_)
            | Self::TokensSpent(_)
            | Self::CostSpent(_) => Departure::End(Ending::BudgetExhausted),
            Self::Operator => Departure::Pause(Pauser::Operator),
            Self::Approval => Departure::Pause(Pauser::Approval),
            Self::Intervention(_) => Departure::Pause(Pauser::Intervention),
            Self::ModelStalled(_) | Self::AgentStalled(_) | Self::AgentLeft { code: 0, .. } => {
                Departure::Pause(Pauser::Stall)
            }
            Self::AgentLeft { .. } | Self::Cluster(_, ClusterTrouble::OutOfReach(_)) => {
                Departure::Pause(Pauser::Outage)
            }
            Self::Provider { by, .. } => Departure::Pause(*by),
            Self::DataChanged(_)
            | Self::DataUnreadable(_)
            | Self::Machine { .. }
            | Self::DiskFull
            | Self::Cluster(..) => Departure::Pause(Pauser::Equipment),
            Self::Signal(_) | Self::DriverAbsent | Self::ClientLeft | Self::OwnerLeft => Departure::Stop,
        }
    }
}
