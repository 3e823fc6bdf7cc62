//! What waits for the operator's word: a retraction, or a verdict under `approval = true`.

use serde::{Deserialize, Serialize};

use super::claim::{Approver, ClaimId};
use crate::base::text::named_enum;

named_enum! {
    /// An answer. A reviewer that cannot tell leaves the matter to the operator.
    Consent { Granted = "granted", Denied = "denied", Referred = "referred" }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Matter {
    /// The claim's latest retraction.
    Retraction,
    /// The verdict of the attempt at this position.
    Verdict(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalRequest {
    /// The row that made it, by which an answer names it.
    pub row: u64,
    pub claim: ClaimId,
    pub matter: Matter,
    pub approver: Approver,
}

/// What the operator's word has made of an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fate {
    AwaitsApproval,
    /// Its verdict was not approved, and it binds no later attempt.
    Denied,
    /// It binds no later attempt.
    Retracted,
    /// Its verdict rested on one that was retracted. It still binds.
    Reopened,
}
