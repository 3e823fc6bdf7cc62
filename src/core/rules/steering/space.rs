//! The domain as the models see it, and the way back to points that can be run.
//!
//! A *place* starts with each range's share. Each listed parameter that has a choice then adds two coordinates: the
//! number of its value, which only tells values apart, and that number as a share, since lists are often sorted.

use std::collections::BTreeSet;

use super::dice::RandomStream;
use super::search::{DomainPoint, SteeringInput};
use crate::base::text::round;
use crate::evidence::interval::Range;

/// A value loses the digits that move it by less than this share of its range.
const RESOLUTION: f64 = 1e-6;

pub type UnitPlace = Vec<f64>;

/// The square of the gap along one coordinate. The cap makes all values of a listed parameter equally far apart.
fn squared_gap(a: f64, b: f64) -> f64 {
    let square = (a - b) * (a - b);
    if square < 1.0 { square } else { 1.0 }
}

/// The squared distance, where each coordinate counts by its `relevance`.
pub fn squared_distance(a: &[f64], b: &[f64], relevance: &[f64]) -> f64 {
    a.iter().zip(b).zip(relevance).map(|((a, b), relevance)| relevance * squared_gap(*a, *b)).sum()
}

pub struct Space<'a> {
    pub ranges: &'a [Range],
    /// How many values each listed parameter has, for those that have several.
    factors: Vec<u64>,
    taken: BTreeSet<(u64, Vec<u64>)>,
}

/// Adding 0 makes -0 and 0 one key.
fn key(point: &DomainPoint) -> (u64, Vec<u64>) {
    (point.listed, point.values.iter().map(|value| (value + 0.0).to_bits()).collect())
}

fn value_at(range: Range, share: f64) -> f64 {
    match share {
        ..=0.0 => range.min,
        1.0.. => range.max,
        _ => range.place_at(share),
    }
}

fn share_of(range: Range, value: f64) -> f64 {
    let share = range.share_of(value);
    if share.is_finite() { share.clamp(0.0, 1.0) } else { 0.5 }
}

fn shortened(range: Range, exact: f64) -> f64 {
    if range.integer || exact == range.min || exact == range.max {
        return exact;
    }
    let share = share_of(range, exact);
    let is_close = |short: &f64| range.holds(*short) && (share_of(range, *short) - share).abs() < RESOLUTION;
    (1..17).map(|digits| round(exact, digits)).find(is_close).unwrap_or(exact)
}

impl<'a> Space<'a> {
    pub fn new(search: &SteeringInput<'a>) -> Self {
        let points = search.seen.iter().map(|one| &one.point).chain(search.pending);
        Self {
            ranges: search.ranges,
            factors: search.factors.iter().copied().filter(|count| *count > 1).collect(),
            taken: points.map(key).collect(),
        }
    }

    /// The number of parameters that can vary.
    pub fn parameters(&self) -> usize {
        self.ranges.len() + self.factors.len()
    }

    pub fn coordinates(&self) -> usize {
        self.ranges.len() + 2 * self.factors.len()
    }

    /// Whether some parameter moves in steps.
    pub fn has_steps(&self) -> bool {
        !self.factors.is_empty() || self.ranges.iter().any(|range| range.integer)
    }

    pub fn is_new(&self, point: &DomainPoint) -> bool {
        !self.taken.contains(&key(point))
    }

    fn set_level(&self, place: &mut [f64], factor: usize, level: u64) {
        let at = self.ranges.len() + 2 * factor;
        place[at] = level as f64;
        place[at + 1] = level as f64 / (self.factors[factor] - 1) as f64;
    }

    pub fn place_of(&self, point: &DomainPoint) -> UnitPlace {
        let mut place: UnitPlace =
            self.ranges.iter().zip(&point.values).map(|(range, value)| share_of(*range, *value)).collect();
        place.resize(self.coordinates(), 0.0);
        let mut rest = point.listed;
        for (factor, count) in self.factors.iter().enumerate().rev() {
            self.set_level(&mut place, factor, rest % count);
            rest /= count;
        }
        place
    }

    pub fn point_at(&self, place: &[f64]) -> DomainPoint {
        let levels = place[self.ranges.len()..].iter().step_by(2);
        let listed = self.factors.iter().zip(levels).fold(0, |listed: u64, (count, level)| {
            listed.saturating_mul(*count).saturating_add(*level as u64)
        });
        let values =
            self.ranges.iter().zip(place).map(|(range, share)| shortened(*range, value_at(*range, *share)));
        DomainPoint { listed, values: values.collect() }
    }

    /// Moves each integer's share to that of its whole value, so that a model judges what would really run.
    pub fn snap(&self, place: &mut [f64]) {
        for (range, share) in self.ranges.iter().zip(place).filter(|(range, _)| range.integer) {
            *share = share_of(*range, value_at(*range, *share));
        }
    }

    pub fn anywhere(&self, dice: &mut RandomStream) -> UnitPlace {
        self.anywhere_within(|_| [0.0, 1.0], dice)
    }

    /// A place of any listed case, within the `bounds` of each range.
    pub fn anywhere_within(&self, bounds: impl Fn(usize) -> [f64; 2], dice: &mut RandomStream) -> UnitPlace {
        let mut place = vec![0.0; self.coordinates()];
        for (range, share) in place.iter_mut().enumerate().take(self.ranges.len()) {
            let [low, high] = bounds(range);
            *share = low + (high - low) * dice.share();
        }
        for (factor, count) in self.factors.iter().enumerate() {
            self.set_level(&mut place, factor, dice.below(*count));
        }
        self.snap(&mut place);
        place
    }

    /// `from`, with some of its parameters moved by up to `reach`.
    pub fn near(&self, from: &[f64], reach: f64, dice: &mut RandomStream) -> UnitPlace {
        let mut place = from.to_vec();
        let chance = dice.share().max(1.0 / self.parameters() as f64);
        for (range, share) in self.ranges.iter().zip(&mut place) {
            if dice.chance(chance) {
                let step = if range.integer { 1.0 / (range.max - range.min) } else { 0.0 };
                *share = (*share + reach.max(step) * (2.0 * dice.share() - 1.0)).clamp(0.0, 1.0);
            }
        }
        for (factor, count) in self.factors.iter().enumerate() {
            if dice.chance(chance / 2.0) {
                let level = place[self.ranges.len() + 2 * factor];
                let nearby = level + (reach * *count as f64).max(1.5) * (2.0 * dice.share() - 1.0);
                let level = if dice.chance(0.5) { dice.below(*count) } else { (nearby + 0.5) as u64 };
                self.set_level(&mut place, factor, level.min(count - 1));
            }
        }
        self.snap(&mut place);
        place
    }

    /// The first new point in the order of counting. It is found within one step more than there are taken points.
    pub fn first_new(&self) -> Option<DomainPoint> {
        let cases = self.factors.iter().fold(1, |cases: u64, count| cases.saturating_mul(*count));
        let mut point =
            DomainPoint { listed: 0, values: self.ranges.iter().map(|range| range.min).collect() };
        while !self.is_new(&point) {
            match self.ranges.iter().zip(&point.values).position(|(range, value)| *value < range.max) {
                Some(at) => {
                    let value = point.values[at];
                    let step = if self.ranges[at].integer { value + 1.0 } else { value };
                    point.values[at] = step.max(value.next_up());
                    point
                        .values
                        .iter_mut()
                        .zip(self.ranges)
                        .take(at)
                        .for_each(|(value, range)| *value = range.min);
                }
                None if point.listed + 1 < cases => {
                    point.listed += 1;
                    point.values = self.ranges.iter().map(|range| range.min).collect();
                }
                None => return None,
            }
        }
        Some(point)
    }
}
