//! A Gaussian process: what the margins so far say of the places that have none.

use super::factor::{CholeskyFactor, add_scaled, dot};
use super::kernel::{Covariances, Kernel, Positions};
use super::warp::{Levels, Warp};

/// The share of the variance that is always noise, so that the covariances can be inverted.
const JITTER: f64 = 1e-10;

/// A value that was seen at a place, as the mean of so many trials.
#[derive(Clone, Copy)]
pub struct ModelReading<'a> {
    pub place: &'a [f64],
    pub value: f64,
    pub trials: f64,
}

/// The slopes of the log likelihood by the kernel's leans, and by the logarithms of its other settings.
pub struct Slopes {
    pub relevance: Vec<f64>,
    pub leans: Vec<f64>,
    pub additive: f64,
    pub noise: f64,
}

#[derive(Clone)]
pub struct Process {
    pub kernel: Kernel,
    pub warp: Warp,
    positions: Positions,
    factor: CholeskyFactor,
    /// The warped value that is expected far from all readings, and the unit of the kernel's variances.
    level: f64,
    scale: f64,
    weights: Vec<f64>,
}

/// The level and the scale that explain `values` best. `ones` is a whitened vector of ones.
fn level_and_scale(factor: &CholeskyFactor, ones: &[f64], values: &[f64]) -> [f64; 2] {
    let mut residuals = factor.whiten(&values.iter().map(|value| value - values[0]).collect::<Vec<_>>());
    let shift = dot(ones, &residuals) / dot(ones, ones);
    add_scaled(&mut residuals, -shift, ones);
    [values[0] + shift, (dot(&residuals, &residuals) / values.len() as f64).max(1e-100)]
}

impl Process {
    /// A process with places and no values yet, and the covariances of each place with those before it.
    pub fn new(kernel: Kernel, warp: Warp, readings: &[ModelReading]) -> (Self, Vec<Covariances>) {
        let positions = Positions { axes: vec![Vec::new(); kernel.relevance.len()] };
        let factor = CholeskyFactor::default();
        let mut process =
            Self { kernel, warp, positions, factor, level: 0.0, scale: 1.0, weights: Vec::new() };
        let rows = readings.iter().map(|reading| process.add(reading.place, reading.trials)).collect();
        (process, rows)
    }

    /// Adds a place. Unless values are learnt afterwards, its value is taken to be the expected one.
    pub fn add(&mut self, place: &[f64], trials: f64) -> Covariances {
        let row = self.kernel.covariances(place, &self.positions);
        let noise = self.kernel.noise / trials + JITTER * self.kernel.variance();
        self.factor.push(&row.values, self.kernel.variance() + noise, noise);
        self.positions.push(&row.position);
        self.weights.push(0.0);
        row
    }

    /// Chooses the warp under which the kernel explains `levels` best.
    pub fn refine_warp(&mut self, levels: &Levels, target: Option<f64>) {
        let ones = self.factor.whiten(&vec![1.0; self.weights.len()]);
        self.warp = levels.refine(self.warp, target, |values| {
            let [_, scale] = level_and_scale(&self.factor, &ones, values);
            -0.5 * values.len() as f64 * libm::log(scale)
        });
    }

    /// Takes in the values of the places, and returns their log likelihood. A wary process expects the worst of them
    /// wherever it knows nothing. Otherwise the far corners, of which there are many, would draw most of the trials.
    pub fn learn(&mut self, levels: &Levels, is_wary: bool) -> f64 {
        let (values, stretch) = levels.warped(self.warp);
        let ones = self.factor.whiten(&vec![1.0; values.len()]);
        [self.level, self.scale] = level_and_scale(&self.factor, &ones, &values);
        if is_wary {
            self.level = values.iter().copied().fold(self.level, f64::max);
        }
        let residuals: Vec<f64> = values.iter().map(|value| value - self.level).collect();
        self.weights = self.factor.unwhiten(&self.factor.whiten(&residuals));
        stretch - 0.5 * (values.len() as f64 * libm::log(self.scale) + self.factor.log_determinant())
    }

    pub fn likelihood_slopes(&self, readings: &[ModelReading], rows: &[Covariances]) -> Slopes {
        let axes = self.kernel.relevance.len();
        let ones = vec![1.0; rows.len()];
        let mut by_position = vec![vec![0.0; rows.len()]; axes];
        let mut additive = 0.0;
        let mut noise = 0.0;
        for (at, (reading, row)) in readings.iter().zip(rows).enumerate() {
            // This is the slope by each covariance of the row, negated.
            let mut by_entry = self.factor.inverse_row(at);
            add_scaled(&mut by_entry, -self.weights[at] / self.scale, &self.weights);
            for (axis, by_position) in by_position.iter_mut().enumerate() {
                let pulls = self.kernel.pulls(row, &self.positions, axis, &by_entry);
                add_scaled(by_position, 1.0, &pulls);
                by_position[at] -= dot(&pulls, &ones);
            }
            additive -=
                self.kernel.additive * (dot(&by_entry, &row.own_terms) + by_entry[at] * axes as f64 / 2.0);
            noise -= self.kernel.noise / reading.trials * by_entry[at] / 2.0;
        }
        let mut leans = vec![0.0; self.kernel.leans.len()];
        for (leans, by_position) in leans.chunks_mut(self.kernel.ranges.max(1)).zip(&by_position) {
            readings
                .iter()
                .zip(by_position)
                .for_each(|(reading, slope)| add_scaled(leans, *slope, reading.place));
        }
        let relevance =
            by_position.iter().zip(&self.positions.axes).map(|(slopes, axis)| dot(slopes, axis) / 2.0);
        Slopes { relevance: relevance.collect(), leans, additive, noise }
    }

    /// The deviation of one trial's warped value from the expected one.
    pub fn noise(&self) -> f64 {
        (self.kernel.noise * self.scale).sqrt()
    }

    /// The expected warped value.
    pub fn mean(&self, place: &[f64]) -> f64 {
        self.level + dot(&self.kernel.covariances(place, &self.positions).values, &self.weights)
    }

    /// Whether the value itself is expected to be over 0.
    pub fn is_positive(&self, place: &[f64]) -> bool {
        self.mean(place) > self.warp.apply(0.0)
    }

    /// What `merit` makes of the mean and the deviation at `place`. It returns a value and its slopes by those two.
    /// The slopes by each range's share are added to `slopes`, unless that is empty.
    pub fn judge(&self, place: &[f64], slopes: &mut [f64], merit: impl Fn(f64, f64) -> [f64; 3]) -> f64 {
        let row = self.kernel.covariances(place, &self.positions);
        let whitened = self.factor.whiten(&row.values);
        let unexplained = self.kernel.variance() - dot(&whitened, &whitened);
        let deviation = (self.scale * unexplained.max(1e-12 * self.kernel.variance())).sqrt();
        let [value, by_mean, by_deviation] = merit(self.level + dot(&row.values, &self.weights), deviation);
        if !slopes.is_empty() {
            let mut by_entry = self.factor.unwhiten(&whitened);
            by_entry.iter_mut().for_each(|entry| *entry *= -by_deviation * self.scale / deviation);
            add_scaled(&mut by_entry, by_mean, &self.weights);
            self.kernel.add_slopes(&row, &self.positions, &by_entry, slopes);
        }
        value
    }
}
