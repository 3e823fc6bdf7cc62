//! The tables that name a model: where it is, how to talk to it, and what it costs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::base::units::Span;
use crate::evidence::cases::Scalar;
use crate::ledger::route::ProviderKind;
use crate::ledger::usage::Usage;

/// Stands for the key in `extra` and `query`, so that the contract need not hold it.
pub const KEY_PLACEHOLDER: &str = "{key}";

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
    /// The header that carries the bare key, in place of the protocol's own.
    pub api_key_header: Option<String>,
    /// Added to each request's address. `{key}` stands for the key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub query: BTreeMap<String, Scalar>,
    /// Laid over each request. `{key}` stands for the key.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub extra: Map<String, Value>,
    /// Passed in the protocol's own form, such as "low" or "high".
    pub reasoning_effort: Option<String>,
    /// Whether replies are asked for as streams.
    #[serde(default = "Route::default_stream")]
    pub stream: bool,
    pub price: Option<Price>,
    /// The model's window.
    #[serde(default = "Route::default_context")]
    pub context_tokens: u64,
    /// The longest reply, with its reasoning. The default is a quarter of the window, and at most 16,384.
    pub max_output_tokens: Option<u64>,
    pub temperature: Option<f64>,
    /// How long the server may stay silent during a request.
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

/// What a million tokens cost, in any one currency.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    /// Tokens read from a cache. The default is `input`.
    pub cached: Option<f64>,
    /// Tokens written to a cache. The default is `input`.
    pub cache_write: Option<f64>,
    pub output: f64,
}

impl Price {
    pub fn of(&self, usage: Usage) -> f64 {
        let cached = usage.cached_tokens.min(usage.prompt_tokens);
        let written = usage.cache_write_tokens.min(usage.prompt_tokens - cached);
        let parts = [
            (usage.prompt_tokens - cached - written, self.input),
            (cached, self.cached.unwrap_or(self.input)),
            (written, self.cache_write.unwrap_or(self.input)),
            (usage.completion_tokens, self.output),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price).sum::<f64>() / 1e6
    }
}

impl Route {
    fn default_stream() -> bool {
        true
    }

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

    /// Each text in `extra` and `query`, by its dotted key.
    pub fn added_texts(&self) -> Vec<(String, String)> {
        let additions = json!({"extra": self.extra, "query": self.query});
        let mut waiting = vec![(String::new(), &additions)];
        let mut texts = Vec::new();
        while let Some((key, value)) = waiting.pop() {
            match value {
                Value::String(text) => texts.push((key.trim_start_matches('.').to_owned(), text.clone())),
                Value::Array(items) => waiting.extend(items.iter().map(|item| (key.clone(), item))),
                Value::Object(table) => {
                    waiting.extend(table.iter().map(|(name, inner)| (format!("{key}.{name}"), inner)))
                }
                _ => {}
            }
        }
        texts
    }

    /// Whether `extra` or `query` says where the key goes.
    pub fn places_the_key(&self) -> bool {
        self.added_texts().iter().any(|(_, text)| text.contains(KEY_PLACEHOLDER))
    }
}
