//! A test of a chance that is valid at any stopping time.
//!
//! The evidence against "the chance is at most p" is the likelihood ratio of the trials, averaged over a
//! fixed grid of higher chances. While that hypothesis holds, the average is a nonnegative supermartingale
//! that starts at 1, so by Ville's inequality it ever reaches 1/a with a chance of at most a.

use super::stats;
use super::tally::Counts;

/// The grid is denser near the bound, where small differences need many trials.
const GRID: u32 = 24;

/// How the higher chances are weighted.
#[derive(Clone, Copy, PartialEq)]
pub enum Mixture {
    /// As the grid has them, for an answer that may lie near the bound.
    NearTheBound,
    /// About evenly, for a bound in a tail, which the truth seldom lies near.
    Even,
}

impl Mixture {
    /// Whether the chance of a success is shown to be above `p`, with an error of at most `tail`.
    pub fn shows_above(self, p: f64, successes: u64, failures: u64, tail: f64) -> bool {
        // While the share of successes is under `p`, no higher chance fits the trials better than `p` does.
        if (successes as f64) < p * (successes as f64 + failures as f64) {
            return false;
        }
        let weight = |step: u32| if self == Self::Even { f64::from(step + 1) } else { 1.0 };
        let ratio = |step: u32| {
            let share = f64::from(step * step) / f64::from(GRID * GRID);
            let gain = successes as f64 * libm::log1p(share * (1.0 - p) / p);
            weight(step)
                * libm::exp(if failures == 0 { gain } else { gain + failures as f64 * libm::log1p(-share) })
        };
        (1..=GRID).map(ratio).sum::<f64>() / (1..=GRID).map(weight).sum::<f64>() >= 1.0 / tail
    }

    /// The fewest successes in `trials` that show the chance to be above `p`, if any number does.
    pub fn fewest_successes(self, p: f64, trials: u64, tail: f64) -> Option<u64> {
        let is_shown = |wins: u64| self.shows_above(p, wins, trials - wins, tail);
        let wins =
            || stats::boundary(0.0, trials as f64, |wins| !is_shown(wins.ceil() as u64)).round() as u64 + 1;
        is_shown(trials).then(wins)
    }

    /// The fewest trials that show the chance to be above `p`, if all succeed.
    pub fn fewest_trials(self, p: f64, tail: f64) -> u64 {
        stats::boundary(0.0, 1e12, |trials| !self.shows_above(p, trials.ceil() as u64, 0, tail)).round()
            as u64
            + 1
    }
}

pub fn shown_above(p: f64, successes: u64, failures: u64, tail: f64) -> bool {
    Mixture::NearTheBound.shows_above(p, successes, failures, tail)
}

/// Every chance of a pass that the test leaves standing. An invalid trial counts against either end.
pub fn interval(counts: Counts, tail: f64) -> [f64; 2] {
    let counted = counts.eligible() + counts.invalid;
    let lower = |wins| match wins {
        0 => 0.0,
        _ => stats::boundary(0.0, 1.0, |p| shown_above(p, wins, counted - wins, tail)),
    };
    [lower(counts.passes), 1.0 - lower(counts.violations)]
}
