//! The two files that are written once, at launch.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::contract::{Budget, Contract};
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::improve::Improve;
use crate::ledger::charter::{AlphaSplit, Charter, CompletionPolicy, Plan};
use crate::ledger::claim::Approver;
use crate::ledger::proposal::PlannedClaim;
use crate::ledger::semantics::Semantics;

pub const FORMAT: &str = "inquest";

/// The start of the hash chain.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub format_version: u32,
    /// Those of the first row.
    #[serde(default = "first_semantics")]
    pub semantics: Semantics,
    pub campaign_id: String,
    pub created_at: Timestamp,
    pub hypothesis: String,
    pub instruction: Option<String>,
    pub completion: CompletionPolicy,
    pub seed: u64,
    pub alpha: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alpha_split: Option<AlphaSplit>,
    pub reviewed: bool,
    #[serde(default)]
    pub approval: bool,
    #[serde(default)]
    pub retractions: Approver,
    /// The inputs that are neither editable nor hidden.
    pub inputs: Files,
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub editable: Files,
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub hidden: Files,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub improve: Option<Improve>,
    /// Whether the inputs lie in a folder under their own names, where trials share them, and not among the objects.
    #[serde(default)]
    pub shared_inputs: bool,
    pub evidence: Option<Evidence>,
    pub claims: Vec<PlannedClaim>,
    pub budget: Budget,
    /// The hash of each skill and capability, by its kind and name.
    pub catalog: BTreeMap<String, Digest>,
    pub guided_commissioning: Option<Digest>,
    /// The digest of each file that launch wrote under `operator_input/`.
    pub operator_input: BTreeMap<RelPath, Digest>,
}

/// For a manifest that names none.
fn first_semantics() -> Semantics {
    Semantics::FIRST
}

impl Manifest {
    /// The inputs of every kind.
    pub fn all_inputs(&self) -> Files {
        let all = self.inputs.iter().chain(&self.editable).chain(&self.hidden);
        all.map(|(name, file)| (name.clone(), *file)).collect()
    }

    pub fn charter(&self) -> Charter {
        Charter {
            hypothesis: self.hypothesis.clone(),
            instruction: self.instruction.clone(),
            completion: self.completion,
            seed: self.seed,
            alpha: self.alpha,
            alpha_split: self.alpha_split,
            reviewed: self.reviewed,
            approval: self.approval,
            retractions: self.retractions,
            inputs: self.inputs.clone(),
            editable: self.editable.clone(),
            hidden: self.hidden.clone(),
            improve: self.improve.clone(),
            plan: Plan::new(self.evidence.clone(), self.claims.clone()),
            semantics: self.semantics,
        }
    }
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
    /// Paths that would give an agent the seed or the answer, or anyone a hidden file. They are only ever hidden.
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
