//! The two files that are written once, at launch.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::json::is_default;
use crate::base::path::RelPath;
use crate::base::text::named_enum;
use crate::contract::{Budget, Contract};
use crate::evidence::contract::Evidence;
use crate::evidence::files::{Files, Layout};
use crate::evidence::improve::Improve;
use crate::ledger::charter::{AlphaSplit, Charter, CompletionPolicy, Plan};
use crate::ledger::claim::{Approver, ClaimId, Status};
use crate::ledger::earlier_search::EarlierSearch;
use crate::ledger::forerunner::Forerunner;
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
    /// The first revision has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<Revision>,
    /// Identifies the way from the run directory to the contract's file, if it had one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contract_file: Option<Digest>,
    pub hypothesis: String,
    pub instruction: Option<String>,
    pub completion: CompletionPolicy,
    pub seed: u64,
    pub alpha: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alpha_split: Option<AlphaSplit>,
    /// How many levels of `alpha` the campaigns that it reuses had spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spent_levels: u64,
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
    /// What the revisions before it had found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub earlier_search: Option<EarlierSearch>,
    /// The campaign that `ask` has followed up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forerunner: Option<Forerunner>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drafted_by: Option<String>,
    /// Whether it is the passing campaign in which `draft` has a driver write a contract.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_a_draft: bool,
    /// Whether the inputs lie in a folder under their own names, where trials share them, and not among the objects.
    #[serde(default)]
    pub shared_inputs: bool,
    /// A manifest of format 1 or 2 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch_state: Option<LaunchState>,
    /// The installed programs that its commands run, as the launch found them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub software: Vec<Software>,
    pub evidence: Option<Evidence>,
    pub claims: Vec<PlannedClaim>,
    pub budget: Budget,
    /// The hash of each skill and capability, by its kind and name.
    pub catalog: BTreeMap<String, Digest>,
    pub guided_commissioning: Option<Digest>,
    /// The digest of each file that launch wrote under `operator_input/`.
    pub operator_input: BTreeMap<RelPath, Digest>,
}

named_enum! {
    /// The kind of installer that knows a package by its name.
    Installer { Debian = "debian", Conda = "conda", Pip = "pip", R = "r", Npm = "npm" }
}

/// The version of each package, by its installer and its name.
pub type PackageVersions = BTreeMap<Installer, BTreeMap<String, String>>;

/// An installed program, and what a co-author must install to have the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Software {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Where it was found, unless it is the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: PackageVersions,
}

impl Software {
    /// Whether `word` can be a package's name or version. An installer would take others for options or addresses.
    pub fn is_plain(word: &str) -> bool {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-+~:!".contains(c))
    }
}

/// How a campaign follows those that its directory held before.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Revision {
    pub number: u64,
    /// What had changed, in words.
    pub change: String,
    pub earlier_verdicts: Vec<EarlierVerdict>,
    /// The claims whose checks were written when an earlier revision had run.
    pub later_checks: BTreeSet<ClaimId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EarlierVerdict {
    pub revision: u64,
    pub statement: Digest,
    pub status: Status,
}

/// What a run by hand would have met at the launch, beside the content of the inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchState {
    #[serde(skip_serializing_if = "Layout::is_empty")]
    pub layout: Layout,
    /// The time of a file that a driver wrote. It is later than that of any input.
    pub sealed_at: Timestamp,
    /// Identifies the order of the inputs' times, if the program shows a sign of comparing them, as `make` does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order: Option<Digest>,
    /// The empty folders that the program names.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub named_folders: BTreeSet<RelPath>,
    /// The variables of the operator's shell that trials get.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// The programs outside the system's that scripts call by name, with their paths.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub named: NamedByProgram,
    /// The inputs that git tracks, where some evidence has `commits`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub tracked: BTreeSet<RelPath>,
}

/// What the program's texts name of the machine. Another machine must have the same.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NamedByProgram {
    /// The installed programs that it seems to start.
    pub programs: BTreeSet<String>,
    /// The modules and packages that it seems to load.
    pub modules: BTreeSet<String>,
    /// The files and folders among the system's.
    pub paths: BTreeSet<String>,
}

impl LaunchState {
    /// Identifies what a result can depend on in the layout, apart from the order of the times.
    pub fn layout_digest(&self) -> Digest {
        Digest::of_json(&self.named_folders)
    }
}

/// For a manifest that names none.
fn first_semantics() -> Semantics {
    Semantics::FIRST
}

impl Manifest {
    pub fn revision_number(&self) -> u64 {
        self.revision.as_ref().map_or(1, |revision| revision.number)
    }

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
            spent_levels: self.spent_levels,
            reviewed: self.reviewed,
            approval: self.approval,
            retractions: self.retractions,
            inputs: self.inputs.clone(),
            editable: self.editable.clone(),
            hidden: self.hidden.clone(),
            improve: self.improve.clone(),
            earlier_search: self.earlier_search.clone(),
            forerunner: self.forerunner.clone(),
            drafted_by: self.drafted_by.clone(),
            is_a_draft: self.is_a_draft,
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
