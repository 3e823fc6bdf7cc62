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
        /// It decides nothing before so many trials. Without `bounds`, the default is `max_trials` or 300, whichever is less.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        min_trials: Option<u64>,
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

/// What the rest of Inquest knows of a rule. It asks for these facts, and never which rule it has.
#[derive(Default)]
struct RuleFacts<'a> {
    /// Whether it draws each trial's case, and does not run each case once.
    draws: bool,
    /// The number of trials in each group, where that is written.
    size: Option<u64>,
    by: &'a [String],
    is_sequential: bool,
    speaks_of_quantities: bool,
    is_pinned_only: bool,
    takes_a_counterexample: bool,
}

impl RuleSpec {
    fn facts(&self) -> RuleFacts<'_> {
        let drawn = |size: Option<u64>| RuleFacts { draws: true, size, ..RuleFacts::default() };
        match self {
            Self::All {} => RuleFacts { takes_a_counterexample: true, ..RuleFacts::default() },
            Self::Count { of, .. } => RuleFacts { is_pinned_only: true, ..drawn(Some(*of)) },
            Self::Rate { max_trials, by, .. } => {
                RuleFacts { by, is_sequential: true, ..drawn(Some(*max_trials)) }
            }
            Self::Mean { trials, max_trials, by, .. } => {
                RuleFacts { by, is_sequential: max_trials.is_some(), ..drawn(trials.or(*max_trials)) }
            }
            Self::Across { by } => RuleFacts { by, speaks_of_quantities: true, ..RuleFacts::default() },
            Self::Race(race) => drawn(Some(race.max_trials)),
        }
    }

    /// The number of trials in each group, for a rule that draws each trial's case.
    pub fn draws(&self) -> Option<u64> {
        let facts = self.facts();
        facts.draws.then(|| facts.size.unwrap_or(0))
    }

    /// The same, where the contract has not left that number out.
    pub fn size(&self) -> Option<u64> {
        self.facts().size
    }

    pub fn by(&self) -> &[String] {
        self.facts().by
    }

    /// Whether it has no error rate, so that a driver could try it until it gives the wished-for verdict.
    pub fn is_pinned_only(&self) -> bool {
        self.facts().is_pinned_only
    }

    /// Whether one violation that recurs decides, whatever the other trials give.
    pub fn takes_a_counterexample(&self) -> bool {
        self.facts().takes_a_counterexample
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

    /// Whether `expect` speaks of quantities that are computed across the trials, and not of each trial's metrics.
    pub fn is_across(&self) -> bool {
        self.facts().speaks_of_quantities
    }

    /// Whether it stops as soon as it is decided, and so could also go on for longer.
    pub fn is_sequential(&self) -> bool {
        self.facts().is_sequential
    }

    /// The trials before which it decides nothing, where that is written.
    pub fn min_trials(&self) -> Option<u64> {
        if let Self::Mean { min_trials, .. } = self { *min_trials } else { None }
    }

    pub fn is_mean(&self) -> bool {
        matches!(self, Self::Mean { .. })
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
