//! The rules that turn an attempt's trials into a verdict.

pub mod all;
pub mod count;
pub mod mean;
pub mod rate;
pub mod shrink;
pub mod stats;

use std::fmt;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::base::document::{Flaw, flaw};
use crate::base::text::{named_enum, number};

/// How trials become a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Rule {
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

impl Default for Rule {
    fn default() -> Self {
        Self::All {}
    }
}

/// The error budget of the `k`-th statistical attempt, from 1. Over all `k` these sum to `alpha`.
pub fn level(alpha: f64, k: u64) -> f64 {
    alpha / (k as f64 * (k as f64 + 1.0))
}

impl Rule {
    /// The number of trials, for a rule that draws each trial's case.
    pub fn draws(self) -> Option<u64> {
        match self {
            Self::All {} => None,
            Self::Count { of: trials, .. }
            | Self::Rate { max_trials: trials, .. }
            | Self::Mean { trials, .. } => Some(trials),
        }
    }

    pub fn spends_alpha(self) -> bool {
        matches!(self, Self::Rate { .. } | Self::Mean { .. })
    }

    /// Whether `other` is the same test, apart from its number of trials.
    pub fn same_test(self, other: Self) -> bool {
        match (self, other) {
            (Self::Rate { at_least: a, .. }, Self::Rate { at_least: b, .. }) => a == b,
            (Self::Mean { bounds: a, .. }, Self::Mean { bounds: b, .. }) => a == b,
            _ => self == other,
        }
    }

    pub fn validate(self, evidence: &Evidence) -> Result<(), Flaw> {
        match self {
            _ if self.draws() == Some(0) => {
                flaw!("rule", "the rule allows no trial", "raise its number of trials")
            }
            _ if self.draws().is_some() && evidence.cases.names().iter().any(|name| *name == "seed") => {
                flaw!(
                    "cases",
                    "under this rule the controller draws the seeds",
                    "remove `seed` from `cases`, and keep `{{seed}}` in the command"
                )
            }
            Self::Count { at_least, of } if !(1..=of).contains(&at_least) => {
                flaw!(
                    "rule.at_least",
                    "`at_least` must be from 1 to `of`, which is {of}",
                    "change one of them"
                )
            }
            Self::Rate { at_least, .. } if !(at_least > 0.0 && at_least < 1.0) => {
                flaw!(
                    "rule.at_least",
                    "a rate's bound lies strictly between 0 and 1",
                    "write 0.8 for 80%; for every case, use the rule `all`"
                )
            }
            Self::Mean { bounds, .. } => mean::validate(evidence, bounds),
            _ => Ok(()),
        }
    }

    /// Warns of a rate that has enough trials to be falsified at `level`, and too few to be supported.
    pub fn caution(self, level: f64) -> Option<String> {
        let Self::Rate { at_least, max_trials } = self else { return None };
        let fewest = rate::fewest_to_support(at_least, level);
        (max_trials < fewest)
            .then(|| format!("support needs {fewest} trials or more, and `max_trials` is {max_trials}"))
    }
    /// Refuses a rule whose trials could not decide anything at `level`, however they came out.
    pub fn can_decide(self, evidence: &Evidence, level: f64) -> Result<(), Flaw> {
        let decides = |trials: u64| match self {
            Self::Rate { at_least, .. } => rate::can_decide(at_least, trials, level),
            Self::Mean { bounds, .. } => mean::can_decide(evidence, bounds, trials, level),
            _ => true,
        };
        match self.draws().filter(|trials| !decides(*trials)) {
            None => Ok(()),
            Some(trials) => {
                let enough = (1..=20).map(|doubling| 1 << doubling).find(|more| decides(*more));
                let remedy = enough.map_or("this bound cannot be decided; choose another".to_owned(), |n| {
                    format!("plan {n} or, for real data, many more")
                });
                let level = number(level);
                flaw!(
                    "rule",
                    "{trials} trials are too few to decide anything at the level {level}",
                    "{remedy}"
                )
            }
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All {} => {
                write!(f, "all: every eligible case must pass, and a repeat confirms the deciding trial")
            }
            Self::Count { at_least, of } => write!(f, "count: at least {at_least} of {of} seeds must pass"),
            Self::Rate { at_least, max_trials } => {
                write!(f, "rate: the pass rate must be above {at_least}, within {max_trials} trials")
            }
            Self::Mean { trials, bounds: None } => write!(f, "mean: of {trials} trials, with Student's t"),
            Self::Mean { trials, bounds: Some([low, high]) } => {
                write!(f, "mean: of {trials} trials, each from {low} to {high}")
            }
        }
    }
}

named_enum! {
    /// What an attempt concludes.
    Decision { Supported = "supported", Falsified = "falsified", Inconclusive = "inconclusive" }
}

named_enum! {
    /// How far an interval can be trusted. Only `guaranteed` falls under the campaign's `alpha`.
    Assurance { Guaranteed = "guaranteed", Approximate = "approximate", Descriptive = "descriptive" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Estimate {
    pub quantity: String,
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub confidence: f64,
    pub label: Assurance,
}

impl Estimate {
    /// The figures are rounded to ten digits, so that every machine's maths library gives the same record.
    pub fn new(
        quantity: impl Into<String>,
        value: f64,
        [low, high]: [f64; 2],
        level: f64,
        label: Assurance,
    ) -> Self {
        let [value, low, high, confidence] = [value, low, high, 1.0 - level].map(|x| stats::round(x, 10));
        Self { quantity: quantity.into(), value, low, high, confidence, label }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [value, low, high] = [self.value, self.low, self.high].map(number);
        write!(
            f,
            "{} {value}, {}% interval {low} to {high}",
            self.quantity,
            number(100.0 * self.confidence)
        )?;
        if self.label == Assurance::Guaranteed { Ok(()) } else { write!(f, " ({})", self.label) }
    }
}

/// A decision and the reason for it, all computed from the trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub decision: Decision,
    pub reason: String,
    pub estimate: Option<Estimate>,
}

impl Finding {
    pub fn new(decision: Decision, reason: String) -> Self {
        Self { decision, reason, estimate: None }
    }

    pub fn inconclusive(reason: impl Into<String>) -> Self {
        Self::new(Decision::Inconclusive, reason.into())
    }

    pub fn with(self, estimate: Estimate) -> Self {
        Self { reason: format!("{}; {estimate}", self.reason), estimate: Some(estimate), ..self }
    }
}
