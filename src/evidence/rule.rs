//! A rule as an evidence contract names it. What each one does is in `rules`.

use serde::{Deserialize, Serialize};

/// How trials become a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename = "Rule", tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[serde(expecting = "a table with a `kind`")]
pub enum RuleSpec {
    /// Every eligible case must pass.
    All {},
    /// So many of a fixed number of seeds must pass. For pinned claims only.
    Count { at_least: u64, of: u64 },
    /// The pass rate must be above a bound. It stops as soon as the evidence decides.
    Rate { at_least: f64, max_trials: u64 },
    /// The mean of the metric, or of its paired difference from `other`, must meet `expect`.
    Mean {
        trials: u64,
        /// The range of what is averaged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bounds: Option<[f64; 2]>,
    },
}

impl Default for RuleSpec {
    fn default() -> Self {
        Self::All {}
    }
}

impl RuleSpec {
    /// The number of trials, for a rule that draws each trial's case.
    pub fn draws(self) -> Option<u64> {
        match self {
            Self::All {} => None,
            Self::Count { of: trials, .. }
            | Self::Rate { max_trials: trials, .. }
            | Self::Mean { trials, .. } => Some(trials),
        }
    }

    /// Whether `other` is the same test, apart from its number of trials.
    pub fn same_test(self, other: Self) -> bool {
        match (self, other) {
            (Self::Rate { at_least: a, .. }, Self::Rate { at_least: b, .. }) => a == b,
            (Self::Mean { bounds: a, .. }, Self::Mean { bounds: b, .. }) => a == b,
            _ => self == other,
        }
    }
}
