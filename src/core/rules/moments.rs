//! A running mean and variance, and the intervals for a mean that follow from those alone.

use serde::{Deserialize, Serialize};

use super::stats;

/// Few values of a skewed metric often look alike, so the sequential t test waits for so many.
pub const FEWEST_FOR_SEQUENTIAL_T: u64 = 10;

/// How much a long tail widens its side. With this the levels in `docs/statistics.md` hold.
const SKEW_WEIGHT: f64 = 12.0;
/// Under so many values, a skewness counts only above this over the root of their number, as few normal samples' does.
const FEW_VALUES: u64 = 20;
const SHOWN_SKEW: f64 = 3.4;

/// A running mean and sums of squared and of cubed deviations, by Welford's method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub count: u64,
    pub mean: f64,
    pub squares: f64,
    pub cubes: f64,
    pub has_positive: bool,
    pub has_negative: bool,
    pub last: f64,
    /// The sum of the squared steps from each value to the next.
    pub steps: f64,
}

impl Moments {
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut moments = Self::default();
        values.for_each(|value| moments.add(value));
        moments
    }

    pub fn add(&mut self, value: f64) {
        self.has_positive |= value > 0.0;
        self.has_negative |= value < 0.0;
        let from = if self.count == 0 { value } else { self.last };
        self.steps = (self.steps + (value - from) * (value - from)).min(f64::MAX);
        self.last = value;
        self.count += 1;
        let step = value - self.mean;
        let n = self.count as f64;
        let gain = step * step * step * ((n - 1.0) * (n - 2.0) / (n * n)) - 3.0 * step / n * self.squares;
        self.cubes = (self.cubes + gain).clamp(-f64::MAX, f64::MAX);
        self.mean += step / n;
        self.squares += step * (value - self.mean);
    }

    /// Those of `count` values with the same mean and spread.
    pub fn grown_to(self, count: u64) -> Self {
        let times = count as f64 / self.count.max(1) as f64;
        Self {
            count,
            squares: self.squares * times,
            cubes: self.cubes * times,
            steps: self.steps * times,
            ..self
        }
    }

    fn variance(self) -> f64 {
        self.squares.max(0.0) / (self.count as f64 - 1.0)
    }

    /// It needs two values.
    pub fn deviation(self) -> f64 {
        self.variance().sqrt()
    }

    /// The standard error of the mean. It needs two values.
    pub fn error(self) -> f64 {
        (self.variance() / self.count as f64).sqrt()
    }

    pub fn skewness(self) -> f64 {
        (self.count as f64).sqrt() * self.cubes / libm::pow(self.squares, 1.5)
    }

    /// How far Student's interval reaches, with `tail` on each side. It needs two values.
    pub fn student_reach(self, tail: f64) -> f64 {
        stats::t_quantile(tail, self.count as f64 - 1.0) * self.error()
    }

    pub fn student(self, tail: f64) -> [f64; 2] {
        let reach = self.student_reach(tail);
        [self.mean - reach, self.mean + reach]
    }

    /// Student's interval, with room for skew.
    pub fn interval(self, tail: f64) -> [f64; 2] {
        self.allowing_for_skew(self.student_reach(tail))
    }

    /// The same for values in the order in which they ran, where each may follow the one before.
    pub fn interval_in_order(self, tail: f64) -> [f64; 2] {
        self.allowing_for_skew(self.student_reach(tail) * self.neighbour_factor())
    }

    /// The reach of Lai's sequential t test, once it is finite. For normal values it holds at every count at once.
    pub fn sequential_reach(self, tail: f64) -> Option<f64> {
        let n = self.count as f64;
        let root = libm::pow(4.0 * tail * tail / (n + 1.0), 1.0 / n);
        let room = root * (n + 1.0) - 1.0;
        let reach = (self.squares.max(0.0) / n * (n + 1.0) * (1.0 - root) / room).sqrt();
        (self.count >= FEWEST_FOR_SEQUENTIAL_T && room > 0.0).then_some(reach)
    }

    /// The skewness towards `side`, which is 1 or -1. Values that cannot pass 0, and still spread about as far as they
    /// lie from it, have a tail on the other side, whether or not these few show it.
    fn skew_towards(self, side: f64) -> f64 {
        let shown = Some(side * self.skewness())
            .filter(|skew| self.count >= FEW_VALUES || *skew > SHOWN_SKEW / (self.count as f64).sqrt());
        let has_floor = if side > 0.0 { !self.has_negative } else { !self.has_positive };
        let variation = self.deviation() / self.mean.abs();
        let implied = has_floor.then(|| (3.0 * variation * variation).min(2.0 * variation));
        shown.into_iter().chain(implied).filter(|skew| skew.is_finite()).fold(0.0, f64::max)
    }

    /// Values that have missed most of a long tail have a mean and a spread that are both too small. So `reach` grows on
    /// the side of the tail, with the square of the skewness.
    pub fn allowing_for_skew(self, reach: f64) -> [f64; 2] {
        let errors = if reach > 0.0 { reach / self.error() } else { 0.0 };
        let count = (self.count as f64).max(SKEW_WEIGHT);
        [-1.0, 1.0].map(|side| {
            self.mean + side * reach * (1.0 + SKEW_WEIGHT * errors * self.skew_towards(side).powi(2) / count)
        })
    }

    /// How much less sure the mean is because each value follows the one before, beyond what chance would give.
    pub fn neighbour_factor(self) -> f64 {
        let count = self.count as f64;
        // Few values understate it, since they share the mean that it is measured from.
        let correlation =
            (1.0 - self.steps / (2.0 * self.squares)) * (1.0 + 4.0 / count) - 0.5 / count.sqrt();
        let correlation = if correlation > 0.0 { correlation.min(0.9) } else { 0.0 };
        ((1.0 + correlation) / (1.0 - correlation)).sqrt()
    }

    /// An interval for values within `[low, high]`, which misses on each side with a chance of at most `tail`.
    pub fn bounded(self, [low, high]: [f64; 2], tail: f64) -> [f64; 2] {
        let n = self.count as f64;
        // Two bounds share the tail, and the tighter one counts. The empirical Bernstein bound of Maurer and
        // Pontil gains from a small variance, and Hoeffding's relative-entropy bound from a mean near an end.
        let width = high - low;
        let log = libm::log(4.0 / tail);
        let reach = (2.0 * self.variance() * log / n).sqrt() + 7.0 * width * log / (3.0 * (n - 1.0));
        let term = |p: f64, q: f64| if p > 0.0 { p * libm::log(p / q) } else { 0.0 };
        let lower = |p: f64| {
            stats::boundary(0.0, p, |q| n * (term(p, q) + term(1.0 - p, 1.0 - q)) > libm::log(2.0 / tail))
        };
        let share = ((self.mean - low) / width).clamp(0.0, 1.0);
        [
            (self.mean - reach).max(low + width * lower(share)),
            (self.mean + reach).min(high - width * lower(1.0 - share)),
        ]
    }
}
