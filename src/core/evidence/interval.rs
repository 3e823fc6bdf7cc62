//! An interval of real or whole numbers, on a linear or a logarithmic scale.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cases::CaseValue;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::INTEGER_END;
use crate::base::text::named_enum;

named_enum! {
    /// `log` gives each order of magnitude the same chance.
    #[derive(Default)]
    Scale { #[default] Linear = "linear", Log = "log" }
}

/// Both ends belong to the range.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Range {
    pub min: f64,
    pub max: f64,
    #[serde(default)]
    pub scale: Scale,
    #[serde(default)]
    pub integer: bool,
}

impl Range {
    /// The positions in a list of `count` values.
    pub fn of_positions(count: usize) -> Self {
        Self { min: 0.0, max: count.saturating_sub(1) as f64, scale: Scale::Linear, integer: true }
    }

    pub fn scalar(self, value: f64) -> CaseValue {
        CaseValue(if self.integer { (value as i64).into() } else { value.into() })
    }

    /// The point that lies `share` of the way from `from` to `to`, on this range's scale.
    pub fn between(self, from: f64, to: f64, share: f64) -> f64 {
        match self.scale {
            Scale::Linear => from * (1.0 - share) + to * share,
            Scale::Log => libm::exp(libm::log(from) * (1.0 - share) + libm::log(to) * share),
        }
    }

    pub fn holds(self, value: f64) -> bool {
        (self.min..=self.max).contains(&value) && (!self.integer || value.fract() == 0.0)
    }

    /// The `share` at which `value` is sampled. For an integer, that is the middle of those that give it.
    pub fn share_of(self, value: f64) -> f64 {
        let on_scale = |x: f64| if self.scale == Scale::Log { libm::log(x) } else { x / 2.0 };
        let step = if self.integer { 1.0 } else { 0.0 };
        let middle = (on_scale(value) + on_scale(value + step)) / 2.0;
        (middle - on_scale(self.min)) / (on_scale(self.max + step) - on_scale(self.min))
    }

    /// The value that so large a `share` of its draws lie under.
    pub fn place_at(self, share: f64) -> f64 {
        let value = if self.integer {
            self.between(self.min, self.max + 1.0, share).floor()
        } else {
            self.between(self.min, self.max, share)
        };
        value.max(self.min).min(self.max)
    }

    pub fn contains(self, other: Self) -> bool {
        self.min <= other.min
            && self.max >= other.max
            && (self.scale, self.integer) == (other.scale, other.integer)
    }

    pub fn validate(self, name: &str) -> Result<(), Flaw> {
        let Self { min, max, scale, integer } = self;
        let key = format!("ranges.{name}");
        if min >= max || name == "seed" {
            flaw!(
                key,
                "the range `{name}` needs `min` under `max`, and a name other than `seed`",
                "put a single value in `cases`"
            );
        }
        if scale == Scale::Log && min <= 0.0 {
            flaw!(key, "the log range `{name}` reaches 0 or below", "raise `min`, or use the linear scale");
        }
        if integer && [min, max].iter().any(|end| end.fract() != 0.0 || end.abs() > INTEGER_END) {
            flaw!(
                key,
                "the ends of the integer range `{name}` must be whole and within {INTEGER_END:e}",
                "change `min` or `max`"
            );
        }
        Ok(())
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.integer { "integers " } else { "" };
        let scale = if self.scale == Scale::Log { ", log-uniform" } else { "" };
        write!(f, "{kind}[{}, {}]{scale}", self.scalar(self.min), self.scalar(self.max))
    }
}
