//! A rule as an evidence contract names it. What each one does is in `rules`.

use serde::{Deserialize, Serialize};

use super::check::Check;
use super::race::Race;
use crate::base::limits::{DEFAULT_MAX_TRIALS, TRIALS};

fn default_max_trials() -> u64 {
    DEFAULT_MAX_TRIALS
}

/// How trials become a verdict. `by` splits the cases into groups, each of which is judged by itself.
/// With no `expect`, a rule runs until the half-width of its interval is at most `precision`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename = "Rule", tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
#[serde(expecting = "a table with a `kind`")]
pub enum RuleSpec {
    /// Every eligible case must pass.
    All {},
    /// So many of a fixed number of seeds must pass. For pinned claims only.
    Count { at_least: u64, of: u64 },
    /// The pass rate must be above `at_least`, or else is estimated. It stops as soon as the evidence decides.
    Rate {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        at_least: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        precision: Option<f64>,
        #[serde(default = "default_max_trials")]
        max_trials: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// The mean of the metric, or of its paired difference from `other`, must meet `expect`.
    Mean {
        /// The metric, where there is no `expect`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        y: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        precision: Option<f64>,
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
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// A quantile of the metric must meet `expect`. Nothing is assumed of its distribution.
    Quantile {
        /// 0.95 for the 95th percentile.
        p: f64,
        /// The metric, where there is no `expect`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        y: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        precision: Option<f64>,
        #[serde(default = "default_max_trials")]
        max_trials: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// Finds the `x` at which `where` begins or ceases to hold. `expect` speaks of `threshold`.
    Threshold {
        /// A range, a parameter of the cases, or "commit".
        x: String,
        #[serde(rename = "where")]
        conditions: Vec<Check>,
        /// For a noisy program: the chance of `where` at the threshold. The default is 0.5.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        level: Option<f64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        precision: Option<f64>,
        #[serde(default = "default_max_trials")]
        max_trials: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// Finds the value of `among` with the best mean of a metric. `expect` speaks of `best`.
    Best {
        among: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        minimize: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        maximize: Option<String>,
        /// Means that are no further apart are a tie.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        margin: Option<f64>,
        #[serde(default = "default_max_trials")]
        max_trials: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// Finds Sobol's indices of each range for the metric `y`. `expect` speaks of `first.NAME` and `total.NAME`.
    Sensitivity {
        y: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        precision: Option<f64>,
        #[serde(default = "default_max_trials")]
        max_trials: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        by: Vec<String>,
    },
    /// Every case runs, and `expect` speaks of `quantities` that are computed from them all.
    Across {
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
    /// Whether it draws or chooses each trial's case, and does not run each case once.
    draws: bool,
    /// Whether outcomes lead it to its trials.
    chooses: bool,
    /// The number of trials in each group, where that is written.
    size: Option<u64>,
    by: &'a [String],
    is_sequential: bool,
    speaks_of_quantities: bool,
    /// The checks on each trial, where `expect` speaks of something else.
    conditions: Option<&'a [Check]>,
    /// The metric that it reads although no check names it, and the parameter whose value it seeks.
    metric: Option<&'a String>,
    sought: Option<&'a String>,
    precision: Option<f64>,
    /// Whether it has something to find where there is no `expect`.
    finds: bool,
    needs_numbers: bool,
    is_pinned_only: bool,
    takes_a_counterexample: bool,
}

impl RuleSpec {
    fn facts<'a>(&'a self) -> RuleFacts<'a> {
        let drawn = |size: Option<u64>| RuleFacts { draws: true, size, ..RuleFacts::default() };
        let sequential = |most: &u64, precision: &Option<f64>, by: &'a [String]| RuleFacts {
            by,
            is_sequential: true,
            precision: *precision,
            ..drawn(Some(*most))
        };
        let choosing =
            |facts: RuleFacts<'a>| RuleFacts { chooses: true, finds: true, conditions: Some(&[]), ..facts };
        match self {
            Self::All {} => RuleFacts { takes_a_counterexample: true, ..RuleFacts::default() },
            Self::Count { of, .. } => RuleFacts { is_pinned_only: true, ..drawn(Some(*of)) },
            Self::Rate { max_trials, precision, by, .. } => sequential(max_trials, precision, by),
            Self::Mean { y, precision, trials, max_trials, by, .. } => RuleFacts {
                size: trials.or(*max_trials).or(precision.map(|_| DEFAULT_MAX_TRIALS)),
                is_sequential: max_trials.is_some() || trials.is_none() && precision.is_some(),
                metric: y.as_ref(),
                finds: y.is_some(),
                needs_numbers: true,
                ..sequential(&0, precision, by)
            },
            Self::Quantile { y, precision, max_trials, by, .. } => RuleFacts {
                metric: y.as_ref(),
                finds: y.is_some(),
                needs_numbers: true,
                ..sequential(max_trials, precision, by)
            },
            Self::Threshold { x, conditions, precision, max_trials, by, .. } => RuleFacts {
                conditions: Some(conditions),
                sought: Some(x),
                ..choosing(sequential(max_trials, precision, by))
            },
            Self::Best { among, minimize, maximize, max_trials, by, .. } => RuleFacts {
                metric: minimize.as_ref().or(maximize.as_ref()),
                sought: Some(among),
                ..choosing(sequential(max_trials, &None, by))
            },
            Self::Sensitivity { y, precision, max_trials, by } => RuleFacts {
                metric: Some(y),
                needs_numbers: true,
                ..choosing(sequential(max_trials, precision, by))
            },
            Self::Across { by } => RuleFacts {
                by,
                speaks_of_quantities: true,
                conditions: Some(&[]),
                needs_numbers: true,
                ..RuleFacts::default()
            },
            Self::Race(race) => drawn(Some(race.max_trials)),
        }
    }

    /// The number of trials in each group, for a rule that draws or chooses each trial's case.
    pub fn draws(&self) -> Option<u64> {
        let facts = self.facts();
        facts.draws.then(|| facts.size.unwrap_or(0))
    }

    /// The same, where the contract has not left that number out.
    pub fn size(&self) -> Option<u64> {
        self.facts().size
    }

    /// Lowers a `max_trials` that is the default, where so many `groups` would together pass the limit of an attempt.
    pub fn share_trials_among(&mut self, groups: u64) {
        let each = TRIALS / groups.max(1);
        if each >= DEFAULT_MAX_TRIALS || self.size() != Some(DEFAULT_MAX_TRIALS) {
            return;
        }
        match self {
            Self::Rate { max_trials, .. }
            | Self::Quantile { max_trials, .. }
            | Self::Threshold { max_trials, .. }
            | Self::Best { max_trials, .. }
            | Self::Sensitivity { max_trials, .. } => *max_trials = each,
            Self::Mean { trials: None, max_trials, .. } => *max_trials = Some(each),
            _ => {}
        }
    }

    /// Whether outcomes lead it to its trials.
    pub fn chooses(&self) -> bool {
        self.facts().chooses
    }

    pub fn by(&self) -> &[String] {
        self.facts().by
    }

    /// The checks on each trial, under a rule whose `expect` speaks of something else.
    pub fn conditions(&self) -> Option<&[Check]> {
        self.facts().conditions
    }

    /// The metric that it reads although no check names it.
    pub fn metric(&self) -> Option<&String> {
        self.facts().metric
    }

    /// The parameter whose value it seeks.
    pub fn sought(&self) -> Option<&String> {
        self.facts().sought
    }

    pub fn precision(&self) -> Option<f64> {
        self.facts().precision
    }

    /// Whether it has something to find where there is no `expect`.
    pub fn finds(&self) -> bool {
        self.facts().finds
    }

    /// Whether it has no use for a trial that fails, since that has no number.
    pub fn needs_numbers(&self) -> bool {
        self.facts().needs_numbers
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
        match &mut pooled {
            Self::Rate { by, .. }
            | Self::Mean { by, .. }
            | Self::Quantile { by, .. }
            | Self::Threshold { by, .. }
            | Self::Best { by, .. }
            | Self::Sensitivity { by, .. }
            | Self::Across { by } => by.clear(),
            Self::All {} | Self::Count { .. } | Self::Race(_) => {}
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

    /// The difference up to which two values tie.
    pub fn margin(&self) -> Option<f64> {
        if let Self::Best { margin, .. } = self { *margin } else { None }
    }

    /// The bound to which it holds the chance of a pass.
    pub fn least_rate(&self) -> Option<f64> {
        if let Self::Rate { at_least, .. } = self { *at_least } else { None }
    }

    pub fn is_mean(&self) -> bool {
        matches!(self, Self::Mean { .. })
    }

    /// Whether it estimates the chance of a pass, and holds that to no bound.
    pub fn estimates_a_rate(&self) -> bool {
        matches!(self, Self::Rate { at_least: None, .. })
    }

    pub fn set_max_trials(&mut self, most: u64) {
        let is_sequential = self.is_sequential();
        match self {
            Self::Rate { max_trials, .. }
            | Self::Quantile { max_trials, .. }
            | Self::Threshold { max_trials, .. }
            | Self::Best { max_trials, .. }
            | Self::Sensitivity { max_trials, .. } => *max_trials = most,
            Self::Mean { max_trials, .. } if is_sequential => *max_trials = Some(most),
            Self::Mean { .. } | Self::All {} | Self::Count { .. } | Self::Across { .. } | Self::Race(_) => {}
        }
    }

    /// Whether `other` is the same test, apart from its number of trials and its precision.
    pub fn same_test(&self, other: &Self) -> bool {
        let unsized_test = |rule: &Self| {
            let mut rule = rule.clone();
            rule.set_max_trials(0);
            match &mut rule {
                Self::Mean { precision, trials, max_trials, min_trials, .. } => {
                    *precision = None;
                    for size in [trials, max_trials, min_trials] {
                        *size = None;
                    }
                }
                Self::Rate { precision, .. }
                | Self::Quantile { precision, .. }
                | Self::Threshold { precision, .. }
                | Self::Sensitivity { precision, .. } => *precision = None,
                Self::All {}
                | Self::Count { .. }
                | Self::Best { .. }
                | Self::Across { .. }
                | Self::Race(_) => {}
            }
            rule
        };
        unsized_test(self) == unsized_test(other)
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
