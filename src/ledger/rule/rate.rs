//! The rule `rate`: a test of the pass rate that is valid at any stopping time.
//!
//! The evidence against "the rate is at most p" is the likelihood ratio of the trials, averaged over a
//! fixed grid of higher rates. While that hypothesis holds, the average is a nonnegative supermartingale
//! that starts at 1, so by Ville's inequality it ever reaches 1/a with a chance of at most a.

use super::{Assurance, Decision, Estimate, Finding, stats};
use crate::ledger::attempt::Tally;

/// The grid is denser near the bound, where small differences need many trials.
const GRID: u32 = 24;

/// Whether the rate of successes is shown to be above `p`, with an error of at most `tail`.
fn shown_above(p: f64, successes: u64, failures: u64, tail: f64) -> bool {
    let ratio = |step: u32| {
        let share = f64::from(step * step) / f64::from(GRID * GRID);
        let gain = successes as f64 * libm::log1p(share * (1.0 - p) / p);
        libm::exp(if failures == 0 { gain } else { gain + failures as f64 * libm::log1p(-share) })
    };
    (1..=GRID).map(ratio).sum::<f64>() / f64::from(GRID) >= 1.0 / tail
}

/// An invalid trial counts against whichever verdict is being drawn. Each direction has half the level.
pub fn decision(bound: f64, tally: &Tally, level: f64) -> Decision {
    if shown_above(bound, tally.passes, tally.violations + tally.invalid, level / 2.0) {
        Decision::Supported
    } else if shown_above(1.0 - bound, tally.violations, tally.passes + tally.invalid, level / 2.0) {
        Decision::Falsified
    } else {
        Decision::Inconclusive
    }
}

/// The fewest trials that could support the claim, if all of them passed.
pub fn fewest_to_support(bound: f64, level: f64) -> u64 {
    stats::boundary(0.0, 1e12, |trials| !shown_above(bound, trials.ceil() as u64, 0, level / 2.0)).round()
        as u64
        + 1
}
pub fn can_decide(bound: f64, trials: u64, level: f64) -> bool {
    shown_above(bound.min(1.0 - bound), trials, 0, level / 2.0)
}

pub fn decide(bound: f64, tally: &Tally, level: f64) -> Finding {
    let (decision, counted) = (decision(bound, tally, level), tally.eligible() + tally.invalid);
    if tally.eligible() == 0 {
        return Finding::inconclusive(tally.invalid_reason().unwrap_or("no trial is eligible".to_owned()));
    }
    let verdict = match decision {
        Decision::Supported => "is above",
        Decision::Falsified => "is below",
        Decision::Inconclusive => "cannot be told from",
    };
    let invalid = if tally.invalid > 0 { format!(", {} invalid", tally.invalid) } else { String::new() };
    // The interval holds every bound that the same test leaves standing.
    let lower = |wins| {
        if wins == 0 {
            0.0
        } else {
            stats::boundary(0.0, 1.0, |p| shown_above(p, wins, counted - wins, level / 2.0))
        }
    };
    let (value, interval) =
        (tally.passes as f64 / tally.eligible() as f64, [lower(tally.passes), 1.0 - lower(tally.violations)]);
    Finding::new(
        decision,
        format!(
            "the rate {verdict} {bound}: {} of {counted} trials pass{invalid}{}",
            tally.passes,
            tally.left_out()
        ),
    )
    .with(Estimate::new("pass rate", value, interval, level, Assurance::Guaranteed))
}
