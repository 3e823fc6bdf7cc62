//! What requests to a model cost.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json::is_default;

/// Tokens as a provider counted them. The cached ones are among the prompt's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub cached_tokens: u64,
    /// Those of the prompt that were written to a cache, which can cost more.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write_tokens: u64,
}

impl Usage {
    /// Reads a `usage` object, under whichever names its provider gave the counts. It needs the prompt's.
    pub fn read(counts: &Value) -> Option<Self> {
        let first = |keys: &[&str]| keys.iter().find_map(|key| counts.pointer(key)?.as_u64());
        // Anthropic's `input_tokens` leaves out what was read from the cache and written to it.
        let apart =
            ["cache_read_input_tokens", "cache_creation_input_tokens"].map(|key| counts[key].as_u64());
        let input =
            || Some(apart.into_iter().flatten().fold(first(&["/input_tokens"])?, u64::saturating_add));
        let cached = [
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/prompt_cache_hit_tokens",
            "/cache_read_input_tokens",
            "/cached_input_tokens",
            "/cached_tokens",
        ];
        let written = [
            "/cache_creation_input_tokens",
            "/prompt_tokens_details/cache_write_tokens",
            "/input_tokens_details/cache_write_tokens",
        ];
        let prompt_tokens = first(&["/prompt_tokens"]).or_else(input)?;
        let completion = first(&["/completion_tokens", "/output_tokens"]).unwrap_or(0);
        // Some count reasoning beside the completion. It shows in the total, or in being more than it is a part of.
        let inner = first(&[
            "/completion_tokens_details/reasoning_tokens",
            "/output_tokens_details/reasoning_tokens",
        ]);
        let outer = first(&["/reasoning_tokens"]);
        let total = first(&["/total_tokens"]);
        let beside =
            inner.or(outer).filter(|reasoning| *reasoning > completion || inner.is_none() && total.is_none());
        let by_total = total.unwrap_or(0).saturating_sub(prompt_tokens);
        Some(Self {
            prompt_tokens,
            completion_tokens: completion.saturating_add(beside.unwrap_or(0)).max(by_total),
            cached_tokens: first(&cached).unwrap_or(0),
            cache_write_tokens: first(&written).unwrap_or(0),
        })
    }

    /// Like `read`, where a count of only the prompt would let the reply go uncharged.
    pub fn read_whole(counts: &Value) -> Option<Self> {
        Self::read(counts)
            .filter(|_| counts["completion_tokens"].is_u64() || counts["output_tokens"].is_u64())
    }

    /// Combines each count with the same of `other`.
    pub fn join(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            prompt_tokens: combine(self.prompt_tokens, other.prompt_tokens),
            completion_tokens: combine(self.completion_tokens, other.completion_tokens),
            cached_tokens: combine(self.cached_tokens, other.cached_tokens),
            cache_write_tokens: combine(self.cache_write_tokens, other.cache_write_tokens),
        }
    }

    pub fn total(self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

/// What one request to a model cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub model: String,
    pub usage: Option<Usage>,
    /// Charged to the budget when the provider gives no usage.
    pub estimated_tokens: u64,
    pub latency_ms: u64,
    pub route: String,
    pub retries: u32,
    /// By the route's `price`, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// All that a campaign has been charged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub usage: Usage,
    pub calls: u64,
    pub calls_without_usage: u64,
    pub estimated: u64,
    /// The sum over the calls that have a price.
    pub cost: f64,
    pub calls_without_price: u64,
}

impl Tokens {
    pub fn charge_exchange(&mut self, exchange: &Exchange) {
        self.charge(exchange.usage, exchange.estimated_tokens, exchange.cost);
    }

    pub fn charge(&mut self, usage: Option<Usage>, estimate: u64, cost: Option<f64>) {
        self.calls += 1;
        self.cost += cost.unwrap_or(0.0);
        self.calls_without_price += u64::from(cost.is_none());
        match usage {
            Some(usage) => self.usage = self.usage.join(usage, u64::saturating_add),
            None => {
                self.calls_without_usage += 1;
                self.estimated = self.estimated.saturating_add(estimate);
            }
        }
    }

    /// The whole cost, where every call had a price.
    pub fn known_cost(&self) -> Option<f64> {
        (self.calls > 0 && self.calls_without_price == 0).then_some(self.cost)
    }

    /// What counts against the budget.
    pub fn spent(&self) -> u64 {
        self.usage.total().saturating_add(self.estimated)
    }
}
