//! A rule as an evidence contract names it. What each one does is in `rules`.

use serde::{Deserialize, Serialize};

use super::race::Race;

/// How trials become a verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename = "Rule", tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[serde(expecting = "a table with a `kind`")]
pub enum RuleSpec {
    /// Every eligible case must pass.
    All {},
    /// So many of a fixed number of seeds must pass. For pinned claims only.
    Count { at_least: u64, of: u64 },
    /// The pass rate must be above a bound. It stops as soon as the evidence decides.
    Rate {
        at_least: f64,
        max_trials: u64,
        /// Parameters that split the cases into groups, each of which must meet the claim.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// The mean of the metric, or of its paired difference from `other`, must meet `expect`.
    Mean {
        /// Exactly so many trials run.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        trials: Option<u64>,
        /// In place of `trials`: it stops as soon as the evidence decides.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        max_trials: Option<u64>,
        /// The range of what is averaged.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bounds: Option<[f64; 2]>,
        /// Parameters that split the cases into groups, each of which must meet the claim.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// Every case runs, and `expect` speaks of `quantities` that are computed from them all.
    Across {
        /// Parameters that split the cases into groups, each of which must meet the claim.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    #[schemars(skip)]
    #[serde(rename = "_race")]
    Race(Box<Race>),
}

impl Default for RuleSpec {
    fn default() -> Self {
        Self::All {}
    }
}

impl RuleSpec {
    /// The number of trials in each group, for a rule that draws each trial's case.
    pub fn draws(&self) -> Option<u64> {
        match self {
            Self::All {} | Self::Across { .. } => None,
            Self::Count { of: trials, .. } | Self::Rate { max_trials: trials, .. } => Some(*trials),
            Self::Mean { trials, max_trials, .. } => Some(trials.or(*max_trials).unwrap_or(0)),
            Self::Race(race) => Some(race.max_trials),
        }
    }

    pub fn by(&self) -> &[String] {
        match self {
            Self::All {} | Self::Count { .. } | Self::Race(_) => &[],
            Self::Rate { by, .. } | Self::Mean { by, .. } | Self::Across { by } => by,
        }
    }

    pub fn without_groups(&self) -> Self {
        let mut pooled = self.clone();
        if let Self::Rate { by, .. } | Self::Mean { by, .. } | Self::Across { by } = &mut pooled {
            by.clear();
        }
        pooled
    }

    pub fn race(&self) -> Option<&Race> {
        if let Self::Race(race) = self { Some(race) } else { None }
    }

    pub fn is_across(&self) -> bool {
        matches!(self, Self::Across { .. })
    }

    /// Whether it stops as soon as it is decided, and so could also go on for longer.
    pub fn is_sequential(&self) -> bool {
        matches!(self, Self::Rate { .. } | Self::Mean { max_trials: Some(_), .. })
    }

    pub fn set_max_trials(&mut self, most: u64) {
        if let Self::Rate { max_trials, .. } | Self::Mean { max_trials: Some(max_trials), .. } = self {
            *max_trials = most;
        }
    }

    /// Whether `other` is the same test, apart from its number of trials.
    pub fn same_test(&self, other: &Self) -> bool {
        self.by() == other.by()
            && match (self, other) {
                (Self::Rate { at_least: a, .. }, Self::Rate { at_least: b, .. }) => a == b,
                (Self::Mean { bounds: a, .. }, Self::Mean { bounds: b, .. }) => a == b,
                _ => self == other,
            }
    }
}

/// The id of the claim whose trials are judged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "the id of a claim")]
pub enum TrialsOf {
    Named(String),
    /// A launch adds the rule under which those trials are planned, so that the record holds it.
    #[schemars(skip)]
    Found {
        claim: String,
        rule: RuleSpec,
    },
}

impl TrialsOf {
    pub fn claim(&self) -> &str {
        match self {
            Self::Named(claim) | Self::Found { claim, .. } => claim,
        }
    }
}
