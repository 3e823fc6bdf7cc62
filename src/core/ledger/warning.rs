//! What is allowed, and worth a reader's notice.

use serde::{Deserialize, Serialize};

use super::claim::ClaimId;
use super::event::Runtime;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::caution::Caution;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Warning {
    TornLine {
        bytes: u64,
        tail: Digest,
    },
    RuntimeChanged {
        old: Runtime,
        new: Runtime,
        row: u64,
    },
    Caution(ClaimId, Caution),
    /// A repeat of this case gave other values.
    Drift(ClaimId, Case),
    /// A trial named files to keep for which there was no room.
    Unkept(ClaimId),
    /// Its trials are timed while so many run at once.
    SharedMachine(ClaimId, u64),
    /// The runtime's packages or libraries changed between two of its trials.
    PackagesChanged(ClaimId),
    /// Workspace files that a fork could not put back.
    NotRestored(Vec<String>),
}
