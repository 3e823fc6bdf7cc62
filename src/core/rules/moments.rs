//! A running mean and variance, and the intervals for a mean that follow from those alone.

use serde::{Deserialize, Serialize};

use super::stats;

/// Few values of a skewed metric often look alike, so the sequential t test waits for so many.
const FEWEST_FOR_SEQUENTIAL_T: u64 = 10;

/// A running mean and sums of squared and of cubed deviations, by Welford's method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    pub count: u64,
    pub mean: f64,
    pub squares: f64,
    pub cubes: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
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
        Self { count, squares: self.squares * times, cubes: self.cubes * times, ..self }
    }

    fn variance(self) -> f64 {
        self.squares.max(0.0) / (self.count as f64 - 1.0)
    }

    /// It needs two values.
    pub fn deviation(self) -> f64 {
        self.variance().sqrt()
    }

    fn around(self, reach: f64) -> [f64; 2] {
        [self.mean - reach, self.mean + reach]
    }

    /// Student's interval, with `tail` on each side. It needs two values.
    pub fn student(self, tail: f64) -> [f64; 2] {
        let n = self.count as f64;
        self.around(stats::t_quantile(tail, n - 1.0) * (self.variance() / n).sqrt())
    }

    /// The interval of Lai's sequential t test, once it is finite. For normal values it holds at every count at once.
    pub fn sequential_student(self, tail: f64) -> Option<[f64; 2]> {
        let n = self.count as f64;
        let root = libm::pow(4.0 * tail * tail / (n + 1.0), 1.0 / n);
        let room = root * (n + 1.0) - 1.0;
        let reach = (self.squares.max(0.0) / n * (n + 1.0) * (1.0 - root) / room).sqrt();
        (self.count >= FEWEST_FOR_SEQUENTIAL_T && room > 0.0).then(|| self.allowing_for_skew(reach))
    }

    /// Values that have missed most of a long tail have a mean and a spread that are both too small. So the
    /// interval is widened on the side of the tail, by the first term of Cornish and Fisher's expansion.
    fn allowing_for_skew(self, reach: f64) -> [f64; 2] {
        let n = self.count as f64;
        let error = (self.variance() / n).sqrt();
        let skewness = n.sqrt() * self.cubes / libm::pow(self.squares, 1.5);
        let shift = skewness * (2.0 * reach * reach / error + error) / (6.0 * n.sqrt());
        let shift = if shift.is_finite() { shift } else { 0.0 };
        let [low, high] = self.around(reach);
        [low + shift.min(0.0), high + shift.max(0.0)]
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
