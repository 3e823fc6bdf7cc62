//! The levels of `effort` at which candidates are measured.

use super::cases::{Case, CaseValue};
use super::interval::{Range, Scale};
use crate::base::text::round;

/// Each rung has about so many times the effort of the one below, and one in so many candidates gets there.
pub const RUNG_RATIO: usize = 3;
/// A lower rung than the last of so many would save next to nothing, and tell less.
const MOST_RUNGS: usize = 5;

/// The parameter that buys accuracy with time.
#[derive(Clone, Copy)]
pub struct EffortLadder<'a> {
    pub name: &'a String,
    range: Range,
}

impl<'a> EffortLadder<'a> {
    /// With whole ends, it counts something such as epochs.
    pub fn new(name: &'a String, range: Range) -> Self {
        let integer = range.integer || range.min.fract() == 0.0 && range.max.fract() == 0.0;
        Self { name, range: Range { integer, scale: Scale::Log, ..range } }
    }

    pub fn range(self) -> Range {
        self.range
    }

    /// Its values, from the least to `max`.
    pub fn rungs(self) -> Vec<CaseValue> {
        let Range { min, max, integer, .. } = self.range;
        let below = std::iter::successors(Some(max), |value| Some(value / RUNG_RATIO as f64));
        // The last rung may be `min`, if that is still well under the one above.
        let mut values: Vec<f64> = below.take_while(|value| value * 1.5 >= min).take(MOST_RUNGS).collect();
        values.extend((values.len() == 1).then_some(min));
        for value in values.iter_mut().skip(1) {
            *value = if integer { value.round() } else { round(*value, 3) }.max(min);
        }
        values.dedup();
        values.into_iter().rev().map(|value| self.range.scalar(value)).collect()
    }

    pub fn rung_of(self, values: &Case) -> Option<usize> {
        self.rungs().iter().position(|rung| Some(rung) == values.get(self.name))
    }
}
