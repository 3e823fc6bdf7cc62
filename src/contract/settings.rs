//! The tables of a launch contract, and their defaults.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::base::text::named_enum;
use crate::base::units::{Size, Span};
use crate::ledger::cases::Case;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    /// Active time, summed over every resume.
    pub wall: Span,
    /// An absolute time, with its offset; a pause does not move it.
    #[serde(deserialize_with = "deadline")]
    #[schemars(with = "Option<String>")]
    pub deadline: Option<Timestamp>,
    /// Actions, and model turns that hold none.
    pub actions: u64,
    /// Prompt and completion tokens together.
    pub tokens: u64,
    /// The time of one run or trial.
    pub command: Span,
    /// The memory of one run or trial, over all its processes and temporary files.
    pub memory: Size,
    /// The size of the workspace, or of one trial's directory.
    pub workspace: Size,
    /// The size of one file.
    pub file: Size,
    /// What one run or trial prints, and the size of a result file.
    pub output: Size,
    /// The size of all files that trials keep, over the whole campaign.
    pub kept: Size,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            wall: Span::seconds(6 * 3600),
            deadline: None,
            actions: 5000,
            tokens: 20_000_000,
            command: Span::seconds(600),
            memory: Size::mib(4096),
            workspace: Size::mib(2048),
            file: Size::mib(512),
            output: Size::mib(16),
            kept: Size::mib(4096),
        }
    }
}

fn deadline<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
    let parse = |text: String| {
        text.parse().map_err(|_| {
            serde::de::Error::custom(format!(
                "{text} is not a time with an offset; write it like \"2027-01-31T06:00:00Z\""
            ))
        })
    };
    Option::<String>::deserialize(deserializer)?.map(parse).transpose()
}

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
    #[schemars(with = "BTreeMap<String, crate::ledger::cases::Scalar>")]
    pub env: BTreeMap<String, String>,
    pub backend: BackendChoice,
    /// Trials at once: by default 1 on this machine, and 100 tasks in a cluster's queue.
    pub jobs: Option<u64>,
    /// GPUs for each trial.
    pub gpus: u32,
    /// Data sets by name, mounted read-only and not copied. `{data.NAME}` in a command is the path.
    pub data: BTreeMap<String, String>,
    pub slurm: Cluster,
}

impl Execution {
    pub fn jobs(&self) -> u64 {
        self.jobs.unwrap_or(if self.backend == BackendChoice::Slurm { 100 } else { 1 })
    }
}

named_enum! {
    /// Where trials run.
    #[derive(Default)]
    BackendChoice { #[default] Local = "local", Slurm = "slurm" }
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
            backend: BackendChoice::Local,
            jobs: None,
            gpus: 0,
            data: BTreeMap::new(),
            slurm: Cluster::default(),
        }
    }
}

/// People write `OMP_NUM_THREADS = 1` as often as `"1"`.
pub fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let table = Case::deserialize(deserializer)?;
    if let Some(name) = table.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        return Err(serde::de::Error::custom(format!(
            "`{name}` is not a variable's name; use letters, digits and `_`"
        )));
    }
    Ok(table.into_iter().map(|(name, value)| (name, value.to_string())).collect())
}

named_enum! {
    /// The protocol that a model's server speaks.
    #[derive(Default)]
    ProviderKind { #[default] OpenAi = "openai", Anthropic = "anthropic" }
}

/// Where a model is, and how to talk to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    #[serde(default)]
    pub provider: ProviderKind,
    pub base_url: String,
    pub name: String,
    /// The variable that holds the key. The name is recorded, the value never.
    pub api_key_env: Option<String>,
    /// The model's window.
    #[serde(default = "Route::default_context")]
    pub context_tokens: u64,
    /// The longest reply. The default is a quarter of the window, and at most 16,384.
    pub max_output_tokens: Option<u64>,
    pub temperature: Option<f64>,
    /// How long one request may take.
    #[serde(default = "Route::default_timeout")]
    pub timeout: Span,
    /// How often a failed request is tried again before the campaign pauses.
    #[serde(default = "Route::default_retries")]
    pub retries: u32,
    /// The first wait between tries. It doubles, up to a minute.
    #[serde(default = "Route::default_retry_wait")]
    pub retry_wait: Span,
    /// How many failures in a row send requests to the other route, where there is one.
    #[serde(default = "Route::default_failover")]
    pub failover_after: u32,
}

impl Route {
    fn default_context() -> u64 {
        128_000
    }

    fn default_retries() -> u32 {
        6
    }

    fn default_retry_wait() -> Span {
        Span::seconds(1)
    }

    fn default_failover() -> u32 {
        2
    }
    fn default_timeout() -> Span {
        Span::seconds(600)
    }

    pub fn output_tokens(&self) -> u64 {
        self.max_output_tokens.unwrap_or((self.context_tokens / 4).min(16_384))
    }
}

named_enum! {
    /// An agent whose flags are known.
    Preset { Claude = "claude", Codex = "codex" }
}

/// An agent's command line, which is started and given the actions as MCP tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Agent {
    pub preset: Option<Preset>,
    /// An argv, in which `{prompt}` and `{mcp_config}` are replaced. A preset's flags follow its first word.
    pub command: Vec<String>,
    /// Variables beyond the runner's own. Their values are recorded.
    #[serde(deserialize_with = "variables")]
    #[schemars(with = "BTreeMap<String, crate::ledger::cases::Scalar>")]
    pub env: BTreeMap<String, String>,
    /// Paths, absolute or from `~`, that it may write to beside its own.
    pub writable: Vec<String>,
    /// How often in a row it is started again after getting nothing done.
    pub restarts: u32,
    /// How long it may take no action before it is started again.
    pub timeout: Span,
}

impl Default for Agent {
    fn default() -> Self {
        Self {
            preset: None,
            command: Vec::new(),
            env: BTreeMap::new(),
            writable: Vec::new(),
            restarts: 3,
            timeout: Span::seconds(1800),
        }
    }
}

impl Agent {
    pub fn program(&self) -> &str {
        self.command.first().map(String::as_str).or(self.preset.map(Preset::name)).unwrap_or_default()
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
