//! What a campaign's models have used: tokens and cost.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::text::{count, number, round};
use crate::ledger::state::State;
use crate::ledger::usage::Tokens;
use crate::store::record::Record;

/// Tokens as the providers counted them. A count is null when calls were made and none reported it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct TokenUsage {
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub cached_tokens: Option<u64>,
    pub total_tokens: Option<u64>,
    pub calls: u64,
    pub calls_without_usage: u64,
    /// What the budget is charged for those calls.
    pub estimated_tokens: u64,
}

impl TokenUsage {
    pub fn of(tokens: &Tokens) -> Self {
        let known =
            |number| (tokens.calls == 0 || tokens.calls > tokens.calls_without_usage).then_some(number);
        Self {
            prompt_tokens: known(tokens.usage.prompt_tokens),
            completion_tokens: known(tokens.usage.completion_tokens),
            cached_tokens: known(tokens.usage.cached_tokens),
            total_tokens: known(tokens.usage.total()),
            calls: tokens.calls,
            calls_without_usage: tokens.calls_without_usage,
            estimated_tokens: tokens.estimated,
        }
    }

    /// `has_model` is whether the campaign has one, which may not have been called yet.
    pub fn describe(&self, has_model: bool) -> String {
        match (self.calls, self.total_tokens, self.calls_without_usage) {
            (0, Some(_), _) if !has_model => "no model".to_owned(),
            (_, None, _) if self.estimated_tokens == 0 => "tokens unknown".to_owned(),
            (_, None, _) => format!("tokens unknown (about {})", self.estimated_tokens),
            (_, Some(total), 0) => count(total, "token"),
            (_, Some(total), unknown) => {
                format!("{}, and unknown for {}", count(total, "token"), count(unknown, "call"))
            }
        }
    }
}

/// The sum of the calls' costs, without the noise of adding them up.
pub fn cost(tokens: &Tokens) -> Option<f64> {
    tokens.known_cost().map(|cost| round(cost, 10))
}

/// " · cost 1.25 of 20", or nothing where it is unknown.
pub fn describe_cost(cost: Option<f64>, budget: Option<f64>) -> String {
    let budget = budget.map(|most| format!(" of {}", number(most))).unwrap_or_default();
    cost.map(|cost| format!(" · cost {}{budget}", number(round(cost, 4)))).unwrap_or_default()
}

/// Whether the campaign has a model or an agent. Its contract is read only if no call says so.
pub fn has_model(record: &Record, state: &State) -> bool {
    state.tokens.calls > 0
        || record
            .launch()
            .is_ok_and(|launch| launch.contract.has_free_driver() || launch.contract.reviewer.is_some())
}
