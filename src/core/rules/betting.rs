//! A confidence sequence for a bounded mean, by betting. The method is Waudby-Smith and Ramdas's.
//!
//! To show that the mean of values in [0, 1] is above m, a capital of 1 is split evenly over a grid of stakes c, and
//! each part is multiplied by 1 + c (x/m - 1) for each value x. While the mean is at most m, the capital is a
//! nonnegative supermartingale, so by Ville's inequality it ever reaches 1/a with a chance of at most a. No stake
//! depends on how many values are planned, so a test that has run out can go on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::stats;

/// The grid is denser at small stakes, which a mean near the bound needs.
const GRID: usize = 24;
/// Stands for an infinite logarithm, which JSON cannot hold.
const VAST: f64 = 1e300;
const BINS: usize = 1024;
const UNITS: f64 = (1u64 << 52) as f64;

/// The logarithm of each part of the capital.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Capital([f64; GRID]);

const STAKES: [f64; GRID] = {
    let mut stakes = [0.0; GRID];
    let mut step = 0;
    while step < GRID {
        stakes[step] = ((step + 1) * (step + 1)) as f64 / (GRID * GRID) as f64;
        step += 1;
    }
    stakes
};

/// What each part of a bet on a mean above `bound` is multiplied by, when `value` comes.
fn growth(value: f64, bound: f64) -> [f64; GRID] {
    if bound > 0.0 {
        let gain = value / bound - 1.0;
        return STAKES.map(|stake| (1.0 + stake * gain).min(1e100));
    }
    [if value == 0.0 && bound == 0.0 { 1.0 } else { 1e100 }; GRID]
}

impl Capital {
    /// That of a bet on a mean above `bound`, after each of `values` has come so many times.
    pub fn after(values: &[(f64, u64)], bound: f64) -> Self {
        // A product is much cheaper than a logarithm, so one is taken only when the product nears a float's limits.
        let mut logarithms = [0.0; GRID];
        let mut products = [1.0; GRID];
        for (value, times) in values {
            let factors = growth(*value, bound);
            for step in 0..GRID {
                if *times == 1 {
                    products[step] *= factors[step];
                } else {
                    logarithms[step] += *times as f64 * libm::log(factors[step]);
                }
                if !(1e-100..1e100).contains(&products[step]) {
                    logarithms[step] += libm::log(std::mem::replace(&mut products[step], 1.0));
                }
            }
        }
        Self(std::array::from_fn(|step| (logarithms[step] + libm::log(products[step])).max(-VAST)))
    }

    fn add(&mut self, value: f64, bound: f64) {
        for (part, factor) in self.0.iter_mut().zip(growth(value, bound)) {
            *part = (*part + libm::log(factor)).max(-VAST);
        }
    }

    /// Whether the bet would be won, with an error of at most `tail`, if its values had come `times` as often.
    pub fn has_won(&self, tail: f64, times: f64) -> bool {
        // The capital is the mean of its parts, so it is under 1 / tail while each part is.
        let goal = -libm::log(tail);
        self.0.iter().any(|part| part * times > goal - 1e-9)
            && self.0.iter().map(|part| libm::exp(part * times)).sum::<f64>() / GRID as f64 >= 1.0 / tail
    }
}

/// The bets on either side of one threshold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Wager {
    threshold: f64,
    above: Capital,
    below: Capital,
}

/// The values so far. With too many different ones, neighbours are merged, so that the state stays small.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Histogram {
    /// A bin is 2 to this power units wide.
    shift: u32,
    bins: BTreeMap<u64, u64>,
}

impl Histogram {
    fn add(&mut self, share: f64) {
        *self.bins.entry((share * UNITS) as u64 >> self.shift).or_default() += 1;
        while self.bins.len() > BINS {
            self.shift += 1;
            for (bin, count) in std::mem::take(&mut self.bins) {
                *self.bins.entry(bin >> 1).or_default() += count;
            }
        }
    }

    /// The lower end of the interval for the values or, `mirrored`, for 1 less each. Each is rounded against the bet.
    fn lower_end(&self, mirrored: bool, tail: f64) -> f64 {
        let edge = |bin: u64| ((bin << self.shift) as f64 / UNITS).min(1.0);
        let least = |bin: u64| if mirrored { 1.0 - edge(bin + 1) } else { edge(bin) };
        let values: Vec<(f64, u64)> = self.bins.iter().map(|(bin, count)| (least(*bin), *count)).collect();
        let highest = values.iter().map(|(value, _)| *value).fold(0.0, f64::max);
        stats::boundary(0.0, highest, |bound| Capital::after(&values, bound).has_won(tail, 1.0))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Betting {
    bounds: [f64; 2],
    wagers: Vec<Wager>,
    histogram: Histogram,
}

impl Betting {
    pub fn new(bounds: [f64; 2], thresholds: impl Iterator<Item = f64>) -> Self {
        let wager = |threshold| Wager { threshold, above: Capital::default(), below: Capital::default() };
        Self { bounds, wagers: thresholds.map(wager).collect(), histogram: Histogram::default() }
    }

    pub fn add(&mut self, value: f64) {
        let [low, high] = self.bounds;
        let width = high - low;
        for wager in &mut self.wagers {
            wager.above.add((value - low) / width, (wager.threshold - low) / width);
            wager.below.add((high - value) / width, (high - wager.threshold) / width);
        }
        self.histogram.add((value - low) / width);
    }

    /// The narrowest interval between thresholds that would be shown if the values had come `times` as often.
    /// It is open, since a bet that is won rules out its threshold too.
    pub fn shown(&self, tail: f64, times: f64) -> [f64; 2] {
        let above = self.wagers.iter().filter(|wager| wager.above.has_won(tail, times));
        let below = self.wagers.iter().filter(|wager| wager.below.has_won(tail, times));
        [
            above.map(|wager| wager.threshold.next_up()).fold(f64::MIN, f64::max),
            below.map(|wager| wager.threshold.next_down()).fold(f64::MAX, f64::min),
        ]
    }

    /// Every mean that the bets leave standing. It misses on each side with a chance of at most `tail`, at any time.
    pub fn interval(&self, tail: f64) -> [f64; 2] {
        let [low, high] = self.bounds;
        let [from, to] = self.shown(tail, 1.0);
        [
            (low + (high - low) * self.histogram.lower_end(false, tail)).max(from),
            (high - (high - low) * self.histogram.lower_end(true, tail)).min(to),
        ]
    }
}
