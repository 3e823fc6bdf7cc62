//! What is allowed, and worth a reader's notice.

use serde::{Deserialize, Serialize};

use super::claim::ClaimId;
use super::event::Runtime;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Caution;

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
    /// Workspace files that a fork could not put back.
    NotRestored(Vec<String>),
}
