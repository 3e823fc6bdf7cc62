//! A check: one comparison of a metric with a value or with another metric.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cases::{Case, Scalar};
use super::metrics::{self, Metrics};
use crate::base::document::{Flaw, flaw};
use crate::base::text::{named_enum, round};

/// Differences of larger margins would overflow.
const LARGEST_MARGIN: f64 = 1e300;

named_enum! {
    /// A comparison.
    Op { Less = "<", AtMost = "<=", Greater = ">", AtLeast = ">=", Equal = "==", Unequal = "!=" }
}

impl Op {
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
            Self::Equal => ordering.is_eq(),
            Self::Unequal => ordering.is_ne(),
        }
    }

    pub fn orders(self) -> bool {
        !matches!(self, Self::Equal | Self::Unequal)
    }
}

/// One comparison of a trial's metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// A key of the result, or a dotted path into it.
    pub metric: String,
    pub op: Op,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<Scalar>,
    /// A second metric, in place of `value`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other: Option<String>,
    /// With `other`, the metric is compared with `factor * other + margin`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub factor: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
}

impl Check {
    /// One that reads `metric` as a number, for evidence that must have a check in order to be examined.
    pub fn stand_in(metric: &str) -> Self {
        let value = Some(Scalar(0.into()));
        Self { metric: metric.to_owned(), op: Op::Less, value, other: None, factor: None, margin: None }
    }

    pub fn validate(&self) -> Result<(), Flaw> {
        let metric = &self.metric;
        match (&self.value, &self.other) {
            _ if metric.is_empty() => {
                flaw!("metric", "a check has no metric", "name a key of the program's result")
            }
            (Some(_), Some(_)) | (None, None) => flaw!(
                "value",
                "the check on `{metric}` needs exactly one of `value` and `other`",
                "give a finite number as `value`, or a second metric as `other`"
            ),
            (Some(value), _) if self.op.orders() && !value.0.is_number() => flaw!(
                "value",
                "the check on `{metric}` orders it against `{value}`, which is not a number",
                "write the number without quotes, or compare a text with == or !="
            ),
            (_, Some(other)) if other == metric => {
                flaw!("other", "the check compares `{metric}` with itself", "name a second metric as `other`")
            }
            (_, None) if self.is_scaled() => flaw!(
                "value",
                "`factor` and `margin` apply to `other`, which the check on `{metric}` lacks",
                "work them into `value`"
            ),
            _ if !(self.factor().is_finite()
                && self.factor() != 0.0
                && self.margin.is_none_or(f64::is_finite)) =>
            {
                flaw!(
                    "factor",
                    "the check on `{metric}` needs a finite `margin`, and a finite `factor` that is not 0",
                    "write factor = 0.9 for nine tenths of `other`"
                )
            }
            _ => Ok(()),
        }
    }

    pub fn is_scaled(&self) -> bool {
        self.factor.is_some() || self.margin.is_some()
    }

    pub fn factor(&self) -> f64 {
        self.factor.unwrap_or(1.0)
    }

    /// What it bounds: "error", "new - old" or "new - 0.9 * old".
    pub fn subject(&self) -> String {
        match (&self.other, self.factor) {
            (None, _) => self.metric.clone(),
            (Some(other), None) => format!("{} - {other}", self.metric),
            (Some(other), Some(factor)) => format!("{} - {factor} * {other}", self.metric),
        }
    }

    /// The value of its subject, given each metric's.
    pub fn measure(&self, number: impl Fn(&str) -> Option<f64>) -> Option<f64> {
        let other = self.other.as_deref().map_or(Some(0.0), &number)?;
        Some(number(&self.metric)? - self.factor() * other)
    }

    /// The number with which its subject is compared.
    pub fn threshold(&self) -> Option<f64> {
        self.value.as_ref().map_or(Some(self.margin.unwrap_or(0.0)), |value| value.0.as_f64())
    }

    /// Whether it holds where its subject is `value`.
    pub fn is_met_by(&self, value: f64) -> bool {
        let threshold = self.threshold().unwrap_or(0.0);
        value.partial_cmp(&threshold).is_some_and(|ordering| self.op.accepts(ordering))
    }

    /// How far its subject would have to move to fail it, if that is a matter of degree. It is negative past the bound.
    pub fn distance_from_failing(&self, metrics: &Metrics) -> Option<f64> {
        let above = self.measure(|name| metrics::lookup(metrics, name)?.as_f64())? - self.threshold()?;
        let distance = match self.op {
            Op::Less | Op::AtMost => -above,
            Op::Greater | Op::AtLeast => above,
            Op::Unequal => above.abs(),
            Op::Equal => Some(-above.abs()).filter(|distance| *distance < 0.0)?,
        };
        Some(distance.clamp(-LARGEST_MARGIN, LARGEST_MARGIN)).filter(|distance| !distance.is_nan())
    }

    /// The same for any check: it is over 0 exactly where the check holds.
    pub fn signed_margin(&self, metrics: &Metrics) -> f64 {
        let distance = self.distance_from_failing(metrics);
        match self.holds(metrics) {
            Ok(true) => distance.unwrap_or(1.0).max(f64::MIN_POSITIVE),
            _ => distance.unwrap_or(-1.0).min(0.0),
        }
    }

    /// Whether no value meets both this check and `second`.
    pub fn excludes(&self, second: &Self) -> bool {
        if self.subject() != second.subject() {
            return false;
        }
        // Only the place of a value among the two thresholds matters, so a few values stand for all.
        let own = 1;
        let theirs = match (self.threshold(), second.threshold()) {
            (Some(first), Some(second)) if first == second => own,
            (Some(first), Some(second)) if first > second => own - 2,
            (None, _) | (_, None) if self.value == second.value => own,
            _ => own + 2,
        };
        !(-2..=4).any(|value: i8| self.op.accepts(value.cmp(&own)) && second.op.accepts(value.cmp(&theirs)))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.metric).chain(&self.other)
    }

    /// Whether the check holds, or why it cannot be made.
    pub fn holds(&self, metrics: &Metrics) -> Result<bool, Unusable> {
        let measured = |name: &str| usable(metrics, name);
        let is_on_a_truth = self.value.as_ref().is_some_and(|value| value.0.is_boolean());
        let truth =
            is_on_a_truth.then(|| metrics.get(&format!("{}{}", self.metric, metrics::TRUTH))).flatten();
        let left = truth.map_or_else(|| measured(&self.metric), Ok)?;
        let right = match (&self.other, &self.value) {
            (Some(other), _) => measured(other)?,
            (None, value) => value.as_ref().map_or(&Value::Null, |value| &value.0),
        };
        let ordering = match (left, right) {
            _ if self.is_scaled() => left.as_f64().zip(right.as_f64()).and_then(|(left, right)| {
                // Without the noise of binary fractions, 0.3 is 0.1 + 0.2.
                left.partial_cmp(&round(self.factor() * right + self.margin.unwrap_or(0.0), 15))
            }),
            (Value::Number(a), Value::Number(b)) => match (a.as_i128(), b.as_i128()) {
                (Some(a), Some(b)) => Some(a.cmp(&b)),
                _ => a.as_f64().partial_cmp(&b.as_f64()),
            },
            (Value::Bool(a), Value::Bool(b)) if !self.op.orders() => Some(a.cmp(b)),
            (Value::String(a), Value::String(b)) if !self.op.orders() => Some(a.cmp(b)),
            _ => None,
        };
        ordering
            .map(|ordering| self.op.accepts(ordering))
            .ok_or_else(|| Unusable::Incomparable { check: Box::new(self.clone()), value: left.clone() })
    }
}

pub fn usable<'a>(metrics: &'a Metrics, name: &str) -> Result<&'a Value, Unusable> {
    match metrics::lookup(metrics, name) {
        None | Some(Value::Null) => Err(Unusable::Missing(name.to_owned())),
        Some(Value::String(text)) if metrics::NOT_FINITE.contains(&text.as_str()) => {
            Err(Unusable::NotFinite { metric: name.to_owned(), value: text.clone() })
        }
        Some(value) => Ok(value),
    }
}

/// Why a check cannot be made.
#[derive(Clone, Debug, PartialEq)]
pub enum Unusable {
    Missing(String),
    NotFinite {
        metric: String,
        value: String,
    },
    Incomparable {
        check: Box<Check>,
        value: Value,
    },
    NoNumber {
        metric: String,
        value: Value,
    },
    /// Two metrics that are compared or combined, each with its unit.
    Units(Box<[(String, Option<String>); 2]>),
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.metric, self.op)?;
        match (&self.value, &self.other) {
            (Some(value), _) => value.0.fmt(f),
            (None, other) => {
                if let Some(factor) = self.factor {
                    write!(f, "{factor} * ")?;
                }
                f.write_str(other.as_deref().unwrap_or_default())?;
                let Some(margin) = self.margin else { return Ok(()) };
                let sign = if margin < 0.0 { '-' } else { '+' };
                write!(f, " {sign} {}", margin.abs())
            }
        }
    }
}

/// "a < 1 and b > 2".
pub fn describe(checks: &[Check]) -> String {
    checks.iter().map(Check::to_string).collect::<Vec<_>>().join(" and ")
}

/// A case whose result is known. It is exempt from `given`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    #[serde(default)]
    pub case: Case,
    pub expect: Vec<Check>,
}
