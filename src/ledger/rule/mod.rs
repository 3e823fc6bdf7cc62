//! The rules that turn an attempt's trials into a verdict.

pub mod all;

use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;

/// How trials become a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
    /// Every eligible case must pass.
    All {},
}

impl Default for Rule {
    fn default() -> Self {
        Self::All {}
    }
}

named_enum! {
    /// What an attempt concludes.
    Decision { Supported = "supported", Falsified = "falsified", Inconclusive = "inconclusive" }
}

/// A decision and the reason for it, both computed from the trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub decision: Decision,
    pub reason: String,
}

impl Finding {
    pub fn new(decision: Decision, reason: String) -> Self {
        Self { decision, reason }
    }

    pub fn inconclusive(reason: impl Into<String>) -> Self {
        Self::new(Decision::Inconclusive, reason.into())
    }
}
