//! Student's t, Fisher's F and exact binomial bounds.

use statrs::function::beta::checked_beta_reg;

const LARGEST_QUANTILE: f64 = 1e18;

/// Where in `low..high` a condition turns from true to false.
pub fn boundary(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..200 {
        let middle = low.midpoint(high);
        if middle == low || middle == high {
            break;
        }
        if holds(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low.midpoint(high)
}

pub fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(own, theirs)| own * theirs).sum()
}

/// The greatest size among `values`, or 0.
pub fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |largest, value| value.abs().max(largest))
}

fn beta(a: f64, b: f64, x: f64) -> f64 {
    checked_beta_reg(a, b, x.clamp(0.0, 1.0)).unwrap_or(f64::NAN)
}

/// The chance of `successes` or more in `trials`.
pub fn binomial_tail(successes: u64, trials: u64, p: f64) -> f64 {
    if successes == 0 { 1.0 } else { beta(successes as f64, (trials - successes + 1) as f64, p) }
}

/// The Clopper-Pearson interval, which misses on each side with a chance of at most `tail`.
pub fn exact_interval(successes: u64, trials: u64, tail: f64) -> [f64; 2] {
    let lower =
        |count| if count == 0 { 0.0 } else { boundary(0.0, 1.0, |p| binomial_tail(count, trials, p) < tail) };
    [lower(successes), 1.0 - lower(trials - successes)]
}

/// The value that Student's t exceeds with the chance `tail`.
pub fn t_quantile(tail: f64, freedom: f64) -> f64 {
    let is_below = |t: f64| beta(freedom / 2.0, 0.5, freedom / (freedom + t * t)) / 2.0 > tail;
    // Halving from the largest quantile would take sixty steps to reach the usual ones.
    let mut high = LARGEST_QUANTILE / (1u64 << 58) as f64;
    while high < LARGEST_QUANTILE && is_below(high) {
        high *= 2.0;
    }
    boundary(0.0, high, is_below)
}

/// The chance that Fisher's F with these degrees of freedom exceeds `f`. It is 1 where `f` is no number.
pub fn f_tail(f: f64, first: usize, second: usize) -> f64 {
    let [first, second] = [first, second].map(|freedom| freedom as f64);
    let tail = if f >= 0.0 { beta(second / 2.0, first / 2.0, second / (second + first * f)) } else { 1.0 };
    if tail.is_nan() { 1.0 } else { tail }
}

/// Whether `added` terms lower the squares of a fit from `before` to `after`, by more than they would with `chance`.
/// The fit with them has `left` degrees of freedom.
pub fn is_better_fit(before: f64, after: f64, added: usize, left: usize, chance: f64) -> bool {
    f_tail((before - after) / added as f64 / (after.max(0.0) / left as f64), added, left) < chance
}

/// The share of trials in which an event could occur, and still be in none of `trials` with the chance `tail`.
pub fn unseen_share(trials: u64, tail: f64) -> f64 {
    -libm::expm1(libm::log(tail) / trials as f64)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_figures_agree_with_scipy() {
        let reference: Value =
            serde_json::from_str(include_str!("../../../tests/reference/scipy.json")).unwrap();
        let rows = |key: &str| serde_json::from_value::<Vec<Vec<f64>>>(reference[key].clone()).unwrap();
        let close = |found: f64, expected: f64, row: &[f64]| {
            assert!((found - expected).abs() <= 1e-9, "{found} for {row:?}")
        };
        assert!(rows("t").len() > 20 && rows("binomial").len() > 20);
        for row in rows("t") {
            close(t_quantile(row[0], row[1]), row[2], &row);
        }
        for row in rows("binomial") {
            let successes = row[0] as u64;
            let trials = row[1] as u64;
            let [low, high] = exact_interval(successes, trials, row[2]);
            for (found, expected) in
                [(low, row[3]), (high, row[4]), (binomial_tail(successes, trials, 0.8), row[5])]
            {
                close(found, expected, &row);
            }
        }
    }
}
