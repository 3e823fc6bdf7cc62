//! The domain as the models see it, and the way back to points that can be run.
//!
//! A *place* starts with each range's share. Each listed parameter that has a choice then adds two coordinates: the
//! number of its value, which only tells values apart, and that number as a share, since lists are often sorted.

use std::collections::BTreeSet;

use super::dice::RandomStream;
use super::search::{Branch, DomainPoint, SteeringInput};
use crate::base::text::round;
use crate::evidence::interval::Range;

/// A value loses the digits that move it by less than this share of its range.
const RESOLUTION: f64 = 1e-6;
/// So many listed cases are counted through in search of a new point, beside those that are taken.
const CASES_COUNTED: u64 = 100_000;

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
    branch_of: Option<&'a dyn Fn(u64) -> Branch>,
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
            branch_of: search.branch_of,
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

    pub fn coordinates_of(&self, parameter: usize) -> std::ops::Range<usize> {
        match parameter.checked_sub(self.ranges.len()) {
            None => parameter..parameter + 1,
            Some(factor) => parameter + factor..parameter + factor + 2,
        }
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

    fn set_listed(&self, place: &mut [f64], mut listed: u64) {
        for (factor, count) in self.factors.iter().enumerate().rev() {
            self.set_level(place, factor, listed % count);
            listed /= count;
        }
    }

    fn listed_at(&self, place: &[f64]) -> u64 {
        let levels = place[self.ranges.len()..].iter().step_by(2);
        self.factors.iter().zip(levels).fold(0, |listed: u64, (count, level)| {
            listed.saturating_mul(*count).saturating_add(*level as u64)
        })
    }

    fn branch(&self, listed: u64) -> Branch {
        let whole = || Branch { listed, fixed: vec![None; self.ranges.len()] };
        self.branch_of.map_or_else(whole, |branch_of| branch_of(listed))
    }

    pub fn place_of(&self, point: &DomainPoint) -> UnitPlace {
        let mut place: UnitPlace =
            self.ranges.iter().zip(&point.values).map(|(range, value)| share_of(*range, *value)).collect();
        place.resize(self.coordinates(), 0.0);
        self.set_listed(&mut place, point.listed);
        place
    }

    pub fn point_at(&self, place: &[f64]) -> DomainPoint {
        let Branch { listed, fixed } = self.branch(self.listed_at(place));
        let value = |((range, share), fixed): ((&Range, &f64), Option<f64>)| {
            fixed.unwrap_or_else(|| shortened(*range, value_at(*range, *share)))
        };
        DomainPoint { listed, values: self.ranges.iter().zip(place).zip(fixed).map(value).collect() }
    }

    /// Moves each integer's share to that of its whole value, and each parameter that does not count to the value that
    /// it keeps. A model then judges what would really run.
    pub fn snap(&self, place: &mut [f64]) {
        let Branch { listed, fixed } = self.branch(self.listed_at(place));
        self.set_listed(place, listed);
        for ((range, share), fixed) in self.ranges.iter().zip(place).zip(fixed) {
            if let Some(value) = fixed.or_else(|| range.integer.then(|| value_at(*range, *share))) {
                *share = share_of(*range, value);
            }
        }
    }

    pub fn anywhere(&self, dice: &mut RandomStream) -> UnitPlace {
        self.anywhere_within(|_| [0.0, 1.0], dice)
    }

    /// A place of any listed case, within the `bounds` of each range.
    pub fn anywhere_within(&self, bounds: impl Fn(usize) -> [f64; 2], dice: &mut RandomStream) -> UnitPlace {
        let mut place = self.drawn_within(bounds, dice);
        self.snap(&mut place);
        place
    }

    /// The same, before it is snapped.
    pub fn drawn_within(&self, bounds: impl Fn(usize) -> [f64; 2], dice: &mut RandomStream) -> UnitPlace {
        let mut place = vec![0.0; self.coordinates()];
        for (range, share) in place.iter_mut().enumerate().take(self.ranges.len()) {
            let [low, high] = bounds(range);
            *share = low + (high - low) * dice.share();
        }
        for (factor, count) in self.factors.iter().enumerate() {
            self.set_level(&mut place, factor, dice.below(*count));
        }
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

    /// The first new point in the order of counting.
    pub fn first_new(&self) -> Option<DomainPoint> {
        let cases = self.factors.iter().fold(1, |cases: u64, count| cases.saturating_mul(*count));
        (0..cases.min(CASES_COUNTED + self.taken.len() as u64))
            .find_map(|listed| self.first_new_of(self.branch(listed)))
    }

    /// It is found within one step more than there are taken points.
    fn first_new_of(&self, Branch { listed, fixed }: Branch) -> Option<DomainPoint> {
        let ends =
            |(range, fixed): (&Range, Option<f64>)| fixed.map_or([range.min, range.max], |own| [own; 2]);
        let (lows, highs): (Vec<f64>, Vec<f64>) =
            self.ranges.iter().zip(fixed).map(ends).map(|[low, high]| (low, high)).unzip();
        let mut point = DomainPoint { listed, values: lows.clone() };
        while !self.is_new(&point) {
            let at = point.values.iter().zip(&highs).position(|(value, high)| value < high)?;
            let value = point.values[at];
            let step = if self.ranges[at].integer { value + 1.0 } else { value };
            point.values[at] = step.max(value.next_up());
            point.values[..at].copy_from_slice(&lows[..at]);
        }
        Some(point)
    }
}
