//! The two files that are written once, at launch.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::contract::{Budget, Contract};
use crate::ledger::charter::Charter;

pub const FORMAT: &str = "inquest";
pub const FORMAT_VERSION: u32 = 1;

/// The start of the hash chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub format_version: u32,
    pub campaign_id: String,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub charter: Charter,
    pub budget: Budget,
    /// The hash of each skill and capability, by its kind and name.
    pub catalog: std::collections::BTreeMap<String, Digest>,
    pub guided_commissioning: Option<Digest>,
    /// The digest of each file that launch wrote under `operator_input/`.
    pub operator_input: std::collections::BTreeMap<RelPath, Digest>,
}

/// What a runner needs beyond the manifest.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub contract: Contract,
    /// Paths outside the run that the launch used. They are named to the operator and never followed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outside: Vec<String>,
    /// The launch's command, kept only where there are such paths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Paths that would give an agent the seed or the answer. They are only ever hidden.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Origin {
    pub directory: String,
    /// What the contract's paths were relative to.
    pub folder: String,
    pub argv: Vec<String>,
}
