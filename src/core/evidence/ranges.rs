//! Parameters that the controller samples.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::cases::{Case, CaseValue};
use crate::base::digest::Digest;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CORNER_BITS, INTEGER_END, RANGES};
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

pub type Ranges = BTreeMap<String, Range>;

impl Range {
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

    pub fn sample(self, share: f64) -> CaseValue {
        let value = if self.integer {
            self.between(self.min, self.max + 1.0, share).floor()
        } else {
            self.between(self.min, self.max, share)
        };
        self.scalar(value.max(self.min).min(self.max))
    }

    pub fn contains(self, other: Self) -> bool {
        self.min <= other.min
            && self.max >= other.max
            && (self.scale, self.integer) == (other.scale, other.integer)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.integer { "integers " } else { "" };
        let scale = if self.scale == Scale::Log { ", log-uniform" } else { "" };
        write!(f, "{kind}[{}, {}]{scale}", self.scalar(self.min), self.scalar(self.max))
    }
}

pub fn validate(ranges: &Ranges) -> Result<(), Flaw> {
    if ranges.len() > RANGES {
        flaw!(
            "ranges",
            "there are more than {RANGES} ranges",
            "draw the rest from `{{seed}}` in the program"
        );
    }
    validate_each(ranges)
}

pub fn validate_each(ranges: &Ranges) -> Result<(), Flaw> {
    for (name, Range { min, max, scale, integer }) in ranges {
        let key = format!("ranges.{name}");
        if min >= max || name == "seed" {
            flaw!(
                key,
                "the range `{name}` needs `min` under `max`, and a name other than `seed`",
                "put a single value in `cases`"
            );
        }
        if *scale == Scale::Log && *min <= 0.0 {
            flaw!(key, "the log range `{name}` reaches 0 or below", "raise `min`, or use the linear scale");
        }
        if *integer && [min, max].iter().any(|end| end.fract() != 0.0 || end.abs() > INTEGER_END) {
            flaw!(
                key,
                "the ends of the integer range `{name}` must be whole and within {INTEGER_END:e}",
                "change `min` or `max`"
            );
        }
    }
    Ok(())
}

/// Each range at its one of `values`, which are in the order of the names.
pub fn at(ranges: &Ranges, values: &[f64]) -> Case {
    ranges.iter().zip(values).map(|((name, range), value)| (name.clone(), range.scalar(*value))).collect()
}

/// Each range at one of its ends. `is_high` is asked with the range's position.
pub fn ends(ranges: &Ranges, is_high: impl Fn(usize) -> bool) -> Case {
    let end = |axis: usize, range: &Range| range.scalar(if is_high(axis) { range.max } else { range.min });
    ranges.iter().enumerate().map(|(axis, (name, range))| (name.clone(), end(axis, range))).collect()
}

/// How many corners run.
pub fn corners(ranges: &Ranges) -> u64 {
    1 << ranges.len().min(CORNER_BITS)
}

/// The corner with this `number`. The first has every range low, and each odd one is opposite the one before it.
///
/// Each range is high where an odd number of its own bits are set in a code. With up to [`CORNER_BITS`] ranges each has
/// one bit, which gives every corner. Further ones have an odd number of bits, so no three ranges cancel, and any three
/// meet in all eight ways.
pub fn corner(ranges: &Ranges, number: u64) -> Case {
    let code = if number.is_multiple_of(2) { number / 2 } else { corners(ranges) - 1 - number / 2 };
    let with_bits = |bits: u32| (0..1u64 << CORNER_BITS).filter(move |mask| mask.count_ones() == bits);
    let masks: Vec<u64> = with_bits(1).chain(with_bits(5)).chain(with_bits(3)).take(ranges.len()).collect();
    ends(ranges, |axis| masks.get(axis).is_some_and(|mask| (code & mask).count_ones() % 2 == 1))
}

pub fn sample(ranges: &Ranges, entropy: Digest, position: u64) -> Case {
    let share = |name: &str| entropy.draw_share(&format!("range {name}"), position);
    ranges.iter().map(|(name, range)| (name.clone(), range.sample(share(name)))).collect()
}

/// "n in integers [1, 100], x in [0.0, 1.0]".
pub fn describe(ranges: &Ranges) -> String {
    ranges.iter().map(|(name, range)| format!("{name} in {range}")).collect::<Vec<_>>().join(" and ")
}
