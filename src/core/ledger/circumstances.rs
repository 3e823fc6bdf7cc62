//! What an attempt's trials ran under, beyond their evidence contract, and where a reused trial came from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::claim::ClaimId;
use crate::base::digest::Digest;
use crate::base::endpoint::Endpoint;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Circumstances {
    /// The thread counts that Inquest chose.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// The folders of a trial whose sealed packages come before an editable install.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<String>,
    /// How many trials share this machine, where that is more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_once: Option<u64>,
    /// The runtime's installed packages and linked libraries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packages: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    /// What its commands could reach on the network.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<Endpoint>,
    /// The trials that are not begun in their turn, since an earlier attempt is running the same.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<u64>,
}

/// What the fingerprint of a runtime leaves out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unseen {
    /// The packages and libraries of the programs that this one starts.
    StartedBy(String),
    /// The machine has no `ldd`.
    Libraries,
    TooManyFiles,
    /// An executor that was plugged in may run anything.
    Executor,
}

/// The trial that really ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReusedFrom {
    pub campaign_id: String,
    pub claim: ClaimId,
    pub attempt: u32,
    pub index: u64,
}
