//! The tables of a launch contract, and their defaults.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::endpoint::Endpoint;
use crate::base::json::is_default;
use crate::base::limits::JOBS;
use crate::base::text::named_enum;
use crate::base::units::{Size, Span};
use crate::evidence::cases::variables;
pub use crate::ledger::budget::{Budget, Jobs};
pub use crate::ledger::cluster::DaskCluster;

named_enum! {
    /// `auto` takes bubblewrap where it works, else Landlock, and else refuses.
    #[derive(Default)]
    SandboxChoice { #[default] Auto = "auto", Bubblewrap = "bubblewrap", Landlock = "landlock", None = "none" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Execution {
    /// How much of a file or of a command's output a driver is shown at once.
    pub tool_output: Size,
    pub sandbox: SandboxChoice,
    /// The time between heartbeats, which is also the most active time that a crash can leave uncharged.
    pub heartbeat: Span,
    /// Variables that experiments see. Their values are recorded.
    #[serde(deserialize_with = "variables")]
    #[schemars(with = "BTreeMap<String, crate::evidence::cases::Scalar>")]
    pub env: BTreeMap<String, String>,
    /// The names of variables that pinned evidence gets from your shell. Their values are never stored.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// The only endpoints that pinned evidence may reach, such as "127.0.0.1:8000". Its trials are then never reused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub connect: Vec<Endpoint>,
    pub backend: BackendChoice,
    /// Trials at once: by default 1 on this machine, 100 tasks in Slurm's queue, and all of Dask's threads. "auto" fills this machine.
    pub jobs: Option<Jobs>,
    /// GPUs for each trial.
    pub gpus: u32,
    /// Data sets by name, mounted read-only and not copied. `{data.NAME}` in a command is the path.
    pub data: BTreeMap<String, String>,
    pub slurm: Cluster,
    #[serde(skip_serializing_if = "is_default")]
    pub dask: DaskCluster,
}

impl Execution {
    /// Whether the devices that trials use are this machine's. A cluster's are on its nodes.
    pub fn has_devices_here(&self) -> bool {
        self.backend == BackendChoice::Local
    }

    /// Whether a scheduler ends each trial at a time that was asked for, which by default is the usual limit.
    pub fn has_default_time_limit(&self) -> bool {
        self.backend == BackendChoice::Slurm && self.slurm.time.is_none()
    }

    /// Whether Dask's workers are to say how many trials run at once.
    pub fn fills_the_cluster(&self) -> bool {
        self.backend == BackendChoice::Dask && !matches!(self.jobs, Some(Jobs::Count(_)))
    }

    /// "auto" counts as the default, until a machine has put its own number in.
    pub fn jobs(&self) -> u64 {
        match (self.jobs, self.backend) {
            (Some(Jobs::Count(count)), _) => count,
            (_, BackendChoice::Slurm) => 100,
            (_, BackendChoice::Dask) => JOBS,
            (_, BackendChoice::Local) => 1,
        }
    }
}

named_enum! {
    /// Where trials run.
    #[derive(Default)]
    BackendChoice { #[default] Local = "local", Slurm = "slurm", Dask = "dask" }
}

impl BackendChoice {
    /// What a sentence calls it.
    pub fn title(self) -> &'static str {
        match self {
            Self::Local => "this machine",
            Self::Slurm => "Slurm",
            Self::Dask => "Dask",
        }
    }
}

/// What each Slurm task asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Cluster {
    pub partition: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub cpus: u32,
    /// The default is `budget.memory` if that is set, and else the site's.
    pub memory: Option<Size>,
    /// The default is `budget.command` and five minutes.
    pub time: Option<Span>,
    /// The longest time between two queries.
    pub poll: Span,
    /// Further arguments of `sbatch`.
    pub options: Vec<String>,
}

impl Default for Cluster {
    fn default() -> Self {
        Self {
            partition: None,
            account: None,
            qos: None,
            cpus: 1,
            memory: None,
            time: None,
            poll: Span::seconds(30),
            options: Vec::new(),
        }
    }
}

impl Default for Execution {
    fn default() -> Self {
        Self {
            tool_output: Size(8192),
            sandbox: SandboxChoice::Auto,
            heartbeat: Span::seconds(2),
            env: BTreeMap::new(),
            secrets: Vec::new(),
            connect: Vec::new(),
            backend: BackendChoice::Local,
            jobs: None,
            gpus: 0,
            data: BTreeMap::new(),
            slurm: Cluster::default(),
            dask: DaskCluster::default(),
        }
    }
}

/// A command that gets the status JSON on stdin when the campaign ends or pauses itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Notify {
    pub command: Vec<String>,
}

/// Advice or a pause, at the first boundary after an action count or an active time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intervention {
    pub at_action: Option<u64>,
    pub at_elapsed: Option<Span>,
    pub advice: Option<String>,
    #[serde(default)]
    pub pause: bool,
}
