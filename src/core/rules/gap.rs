//! Why a group has no value for a quantity, and what would give it one.

use serde::{Deserialize, Serialize};

use crate::base::text::number;
use crate::evidence::quantity::Quantity;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Gap {
    TooFewPoints {
        found: usize,
        needed: usize,
    },
    /// This variable has this value, where only a positive one will do.
    NotPositive(String, f64),
    /// Two points have this `x`.
    RepeatedX(f64),
    /// So many eligible cases are `of`, or else `to`, and there must be one.
    Pick {
        is_of: bool,
        found: usize,
    },
    ZeroDivisor,
    Oscillates,
    /// The finest values are equal.
    Flat,
    /// The values move further apart as the step shrinks.
    Diverges,
    /// It crosses its level so many times, and not once.
    Crossings(usize),
    /// It is too large for a float.
    Overflow,
    /// The rounds are too few for the noise.
    TooNoisy,
    AnalysisFailed,
    /// An analysis gave only one end of an interval, or ends that are not numbers around its value.
    BadInterval,
    /// A fit's formula has no value at this `x`, with the values of `start`.
    NoValueAtTheStart(f64),
    NoConvergence,
    /// The best fit that was found leaves a clear pattern, and much of the variance.
    PoorFit,
    /// These parameters of a fit cannot be told from the data.
    Untold(Vec<String>),
}

impl Gap {
    /// Its cause and its remedy. `quantity` is none for a metric of an analysis.
    pub fn explain(&self, quantity: Option<&Quantity>) -> (String, String) {
        let x = quantity.and_then(Quantity::x).unwrap_or("x");
        let y = quantity.map_or("y", Quantity::y);
        let (cause, remedy) = match self {
            Self::TooFewPoints { found, needed } => {
                (format!("it needs {needed} points, and has {found}"), "add cases, or widen `given`")
            }
            Self::NotPositive(name, value) => (
                format!("`{name}` is {}, which has no logarithm", number(*value)),
                "leave that case out, or use another scale",
            ),
            Self::RepeatedX(value) => (
                format!("`{x}` is {} in more than one case", number(*value)),
                "name the parameter that tells them apart in `by`, or keep one of them",
            ),
            Self::Pick { is_of, found } => (
                format!(
                    "`{}` picks {found} eligible cases, and must pick one",
                    if *is_of { "of" } else { "to" }
                ),
                "give it the values of one case, or name the other parameters in `by`",
            ),
            Self::ZeroDivisor => (format!("`{y}` is 0 in the case `to`"), "use a `difference`"),
            Self::Oscillates => (format!("the three finest values of `{y}` oscillate"), "add finer cases"),
            Self::Flat => (
                format!("two of the three finest values of `{y}` are equal"),
                "print more digits, or use coarser cases",
            ),
            Self::Diverges => (
                format!("`{y}` does not converge as `{x}` shrinks"),
                "`x` must be the step size, and not the number of steps; if it is, add finer cases",
            ),
            Self::Crossings(0) => {
                (format!("`{y}` does not cross its level among the cases"), "widen the cases")
            }
            Self::Crossings(times) => {
                (format!("`{y}` crosses its level {times} times"), "narrow the cases to one crossing")
            }
            Self::Overflow => ("it is too large for a float".to_owned(), "use other units"),
            Self::TooNoisy => (
                format!("`{y}` is too noisy for so few rounds"),
                "raise `samples`, or set the cases further apart",
            ),
            Self::AnalysisFailed => ("the analysis gave no value for it".to_owned(), "mend the analysis"),
            Self::NoValueAtTheStart(value) => (
                format!(
                    "with the values of `start`, the model has no finite value where `{x}` is {}",
                    number(*value)
                ),
                "change `start`, or leave that case out",
            ),
            Self::NoConvergence => (
                "the fit does not converge".to_owned(),
                "give a `start` nearer to the answer, or a model that suits the data",
            ),
            Self::PoorFit => (
                format!("the best fit that was found does not follow `{y}`"),
                "give a `start` nearer to the answer, or another model",
            ),
            Self::Untold(names) => (
                format!("`{}` cannot be told from the data", names.join("` and `")),
                "give a `start` nearer to the answer, fix a parameter that others make up for, or add cases where it shapes the curve",
            ),
            Self::BadInterval => (
                "its `_low` and `_high` are not two numbers around its value".to_owned(),
                "print both ends of its interval, or neither",
            ),
        };
        (cause, remedy.to_owned())
    }
}
