//! A check: one comparison of a metric with a value or with another metric.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cases::Scalar;
use super::metrics::{self, Metrics};
use crate::base::document::{Flaw, flaw};
use crate::base::text::named_enum;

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
}

impl Check {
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
                "write the number without quotes"
            ),
            (_, Some(other)) if other == metric => {
                flaw!("other", "the check compares `{metric}` with itself", "name a second metric as `other`")
            }
            _ => Ok(()),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.metric).chain(&self.other)
    }

    /// Whether the check holds, or why it cannot be made.
    pub fn holds(&self, metrics: &Metrics) -> Result<bool, Unusable> {
        let measured = |name: &str| match metrics::lookup(metrics, name) {
            None | Some(Value::Null) => Err(Unusable::Missing(name.to_owned())),
            Some(Value::String(text)) if metrics::NOT_FINITE.contains(&text.as_str()) => {
                Err(Unusable::NotFinite { metric: name.to_owned(), value: text.clone() })
            }
            Some(value) => Ok(value),
        };
        let left = measured(&self.metric)?;
        let right = match (&self.other, &self.value) {
            (Some(other), _) => measured(other)?,
            (None, value) => value.as_ref().map_or(&Value::Null, |value| &value.0),
        };
        let ordering = match (left, right) {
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
            .ok_or_else(|| Unusable::Incomparable { check: self.clone(), value: left.clone() })
    }
}

/// Why a check cannot be made.
#[derive(Clone, Debug, PartialEq)]
pub enum Unusable {
    Missing(String),
    NotFinite { metric: String, value: String },
    Incomparable { check: Check, value: Value },
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ", self.metric, self.op)?;
        match (&self.value, &self.other) {
            (Some(value), _) => value.0.fmt(f),
            (None, other) => f.write_str(other.as_deref().unwrap_or_default()),
        }
    }
}

/// "a < 1 and b > 2".
pub fn describe(checks: &[Check]) -> String {
    checks.iter().map(Check::to_string).collect::<Vec<_>>().join(" and ")
}
