//! What one entry of an evidence contract's `ranges` is drawn from.

use std::fmt;

use serde::{Deserialize, Serialize};
use statrs::function::erf::erfc_inv;

use super::cases::CaseValue;
use super::interval::{Range, Scale};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CHOICES, MEAN_VALUE};
use crate::base::text::{named_enum, round};

/// No draw from a bell lies further from its centre, in deviations.
const FURTHEST: f64 = 9.0;
/// The last digits of a normal quantile depend on the machine's maths library.
const DEVIATION_DIGITS: usize = 8;

named_enum! {
    /// A bell-shaped distribution.
    Bell { Normal = "normal", Lognormal = "lognormal" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, try_from = "WrittenRange")]
#[schemars(with = "WrittenRange")]
pub enum Distribution {
    Interval(Range),
    Choices { choices: Vec<CaseValue> },
    Bell { distribution: Bell, mean: f64, sd: f64 },
}

/// `min` and `max`, or `choices`, or a `distribution` with the `mean` and the `sd` of the value itself.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `min` and `max`, `choices` or a `distribution`")]
struct WrittenRange {
    min: Option<f64>,
    max: Option<f64>,
    scale: Option<Scale>,
    integer: Option<bool>,
    choices: Option<Vec<CaseValue>>,
    distribution: Option<Bell>,
    mean: Option<f64>,
    sd: Option<f64>,
}

impl TryFrom<WrittenRange> for Distribution {
    type Error = &'static str;

    fn try_from(written: WrittenRange) -> Result<Self, Self::Error> {
        let WrittenRange { min, max, scale, integer, choices, distribution, mean, sd } = written;
        let is_plain = scale.is_none() && integer.is_none();
        match (min, max, choices, distribution, mean, sd) {
            (Some(min), Some(max), None, None, None, None) => Ok(Self::Interval(Range {
                min,
                max,
                scale: scale.unwrap_or_default(),
                integer: integer.unwrap_or_default(),
            })),
            (None, None, Some(choices), None, None, None) if is_plain => Ok(Self::Choices { choices }),
            (None, None, None, Some(distribution), Some(mean), Some(sd)) if is_plain => {
                Ok(Self::Bell { distribution, mean, sd })
            }
            _ => Err(
                "not a range; write `min` and `max`, or only `choices`, or only a `distribution` with its `mean` and `sd`",
            ),
        }
    }
}

/// The mean and the deviation of the logarithm of a log-normal value with this `mean` and `sd`.
fn of_logarithm(mean: f64, sd: f64) -> [f64; 2] {
    let variance = libm::log1p((sd / mean) * (sd / mean));
    [libm::log(mean) - variance / 2.0, variance.sqrt()]
}

fn bell_value(bell: Bell, mean: f64, sd: f64, deviations: f64) -> f64 {
    match bell {
        Bell::Normal => mean + sd * deviations,
        Bell::Lognormal => {
            let [centre, spread] = of_logarithm(mean, sd);
            libm::exp(centre + spread * deviations)
        }
    }
}

impl Distribution {
    pub fn interval(&self) -> Option<Range> {
        if let Self::Interval(range) = self { Some(*range) } else { None }
    }

    pub fn choices(&self) -> Option<&[CaseValue]> {
        if let Self::Choices { choices } = self { Some(choices) } else { None }
    }

    pub fn has_ends(&self) -> bool {
        !matches!(self, Self::Bell { .. })
    }

    /// The numbers that stand for its values, which are their places. Those of choices are their positions.
    pub fn places(&self) -> Range {
        match self {
            Self::Interval(range) => *range,
            Self::Choices { choices } => Range::of_positions(choices.len()),
            Self::Bell { distribution, mean, sd } => {
                let [min, max] = [-FURTHEST, FURTHEST].map(|end| bell_value(*distribution, *mean, *sd, end));
                Range { min, max, scale: Scale::Linear, integer: false }
            }
        }
    }

    pub fn value_at(&self, place: f64) -> CaseValue {
        let chosen = self.choices().and_then(|choices| choices.get(place as usize));
        chosen.cloned().unwrap_or_else(|| self.places().scalar(place))
    }

    /// The place of `value`, if it can be drawn.
    pub fn place_of(&self, value: &CaseValue) -> Option<f64> {
        match self.choices() {
            Some(choices) => choices.iter().position(|choice| choice == value).map(|at| at as f64),
            None => value.0.as_f64().filter(|number| self.places().holds(*number)),
        }
    }

    /// The value that so large a `share` of its draws lie under.
    pub fn sample(&self, share: f64) -> CaseValue {
        let Self::Bell { distribution, mean, sd } = *self else {
            return self.value_at(self.places().place_at(share));
        };
        let deviations = -std::f64::consts::SQRT_2 * erfc_inv(2.0 * share.max(f64::EPSILON / 2.0));
        self.value_at(bell_value(distribution, mean, sd, round(deviations, DEVIATION_DIGITS)))
    }

    /// `place` on a scale that has no unit: in deviations for a bell, and otherwise from 0 to 1.
    pub fn standardised(&self, place: f64) -> f64 {
        match *self {
            Self::Bell { distribution: Bell::Normal, mean, sd } => (place - mean) / sd,
            Self::Bell { distribution: Bell::Lognormal, mean, sd } => {
                let [centre, spread] = of_logarithm(mean, sd);
                (libm::log(place) - centre) / spread
            }
            _ => self.places().share_of(place),
        }
    }

    pub fn contains(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Interval(own), Self::Interval(other)) => own.contains(*other),
            (Self::Choices { choices: own }, Self::Choices { choices }) => {
                choices.iter().all(|choice| own.contains(choice))
            }
            _ => self == other,
        }
    }

    pub fn validate(&self, name: &str) -> Result<(), Flaw> {
        let key = format!("ranges.{name}");
        match self {
            Self::Interval(_) => {}
            Self::Choices { choices } => {
                let is_twice = |(at, choice): (usize, &CaseValue)| choices[..at].contains(choice);
                if !(2..=CHOICES).contains(&choices.len()) || choices.iter().enumerate().any(is_twice) {
                    flaw!(
                        key,
                        "`{name}` needs from 2 to {CHOICES} `choices`, all different",
                        "put a single value, or a longer list, in `cases`"
                    );
                }
                if choices.iter().any(|choice| choice.0.is_array()) {
                    flaw!(key, "one of the `choices` of `{name}` is a list", "put such values in `cases`");
                }
            }
            Self::Bell { distribution: Bell::Lognormal, mean, .. } if *mean <= 0.0 => flaw!(
                key,
                "`mean` and `sd` are those of `{name}` itself, and a log-normal value is positive",
                "for a logarithm of mean m and deviation s, write mean = exp(m + s²/2) and sd = mean · sqrt(exp(s²) - 1)"
            ),
            Self::Bell { mean, sd, .. } => {
                let Range { min, max, .. } = self.places();
                if !(*sd > 0.0 && min < *mean && min >= -MEAN_VALUE && max <= MEAN_VALUE) {
                    flaw!(
                        key,
                        "`{name}` needs an `sd` above 0, and values within {MEAN_VALUE:e}",
                        "put a single value in `cases`, or use other units"
                    );
                }
            }
        }
        self.places().validate(name)
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Interval(range) => range.fmt(f),
            Self::Choices { choices } => {
                write!(f, "{{{}}}", Vec::from_iter(choices.iter().map(ToString::to_string)).join(", "))
            }
            Self::Bell { distribution, mean, sd } => write!(f, "{distribution}(mean {mean}, sd {sd})"),
        }
    }
}
