//! Whether values depend on the order in which their trials ran. Such values are no independent sample.

use serde::{Deserialize, Serialize};

use super::quantities::{self, Point};
use super::stats;

/// With more values than this, neighbours are merged, so that the state stays small.
const BLOCKS: usize = 512;
const FEWEST: usize = 8;
/// Independent values fail each of the three tests with this chance.
const FALSE_ALARM: f64 = 0.002;
const FALSE_ALARM_DEVIATIONS: f64 = 2.88;
const MOST_STRETCHES: usize = 10;
/// A drift decides nothing of a bound that is so many times its whole span away.
const FAR: f64 = 10.0;

/// The values in their order, as the means of blocks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    means: Vec<f64>,
    /// A block has 2 to this power values.
    shift: u32,
    /// The sum and the number of the values that fill no block yet.
    rest: (f64, u64),
}

/// Each value's rank, less the mean rank. Equal values share theirs.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        let ends =
            sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value);
        (ends as f64 - values.len() as f64) / 2.0
    };
    values.iter().map(rank).collect()
}

fn has_trend(ranks: &[f64]) -> bool {
    let points: Vec<Point> = (0..).zip(ranks).map(|(at, rank)| [f64::from(at), *rank]).collect();
    let line = quantities::fit(&points, [false; 2]);
    stats::f_tail((line.slope / line.standard_error).powi(2), 1, ranks.len() - 2) < FALSE_ALARM
}

/// Whether stretches of the series differ more than their values do.
fn has_unlike_stretches(ranks: &[f64], squares: f64) -> bool {
    let stretches = (ranks.len() / 5).clamp(2, MOST_STRETCHES);
    let of_stretch = |number: usize| {
        let stretch = &ranks[number * ranks.len() / stretches..(number + 1) * ranks.len() / stretches];
        stretch.iter().sum::<f64>().powi(2) / stretch.len() as f64
    };
    let between: f64 = (0..stretches).map(of_stretch).sum();
    stats::is_better_fit(squares, squares - between, stretches - 1, ranks.len() - stretches, FALSE_ALARM)
}

/// Two rare values side by side would pass for that, so it is not asked where most values are equal.
fn has_like_neighbours(ranks: &[f64], squares: f64) -> bool {
    let count = ranks.len() as f64;
    let correlation = ranks.windows(2).map(|pair| pair[0] * pair[1]).sum::<f64>() / squares;
    let without_ties = (count * count - 1.0) * count / 12.0;
    squares > without_ties / 2.0 && (correlation + 1.0 / count) * count.sqrt() > FALSE_ALARM_DEVIATIONS
}

impl Series {
    pub fn add(&mut self, value: f64) {
        let (sum, count) = (self.rest.0 + value, self.rest.1 + 1);
        self.rest = (sum, count);
        if count < 1 << self.shift {
            return;
        }
        self.means.push(sum / count as f64);
        self.rest = (0.0, 0);
        if self.means.len() == BLOCKS {
            self.means = self.means.chunks_exact(2).map(|pair| pair[0].midpoint(pair[1])).collect();
            self.shift += 1;
        }
    }

    /// Whether the values drift, and that matters: there are no `bounds`, or one is near. Ranks are tested, so that no
    /// one large value hides a drift or passes for one.
    pub fn drifts_near(&self, bounds: &[f64]) -> bool {
        let least = self.means.iter().copied().fold(f64::MAX, f64::min);
        let greatest = self.means.iter().copied().fold(f64::MIN, f64::max);
        let reach = FAR * (greatest - least);
        let is_near = |bound: &f64| least - reach < *bound && *bound < greatest + reach;
        if self.means.len() < FEWEST || !(bounds.is_empty() || bounds.iter().any(is_near)) {
            return false;
        }
        let ranks = centred_ranks(&self.means);
        let squares: f64 = ranks.iter().map(|rank| rank * rank).sum();
        has_trend(&ranks) || has_unlike_stretches(&ranks, squares) || has_like_neighbours(&ranks, squares)
    }
}
