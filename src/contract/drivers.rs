//! The tables that name a model or an agent, and their defaults.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;
use crate::base::units::Span;
use crate::evidence::cases::variables;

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
    #[schemars(with = "BTreeMap<String, crate::evidence::cases::Scalar>")]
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
