//! A Gaussian process: what the margins so far say of the places that have none.

use super::climb::Climb;
use super::factor::{Factor, add_scaled, dot};
use super::kernel::{Columns, Kernel, Row};
use super::space::squared_gap;
use super::warp::{Levels, Warp};

/// A value that was seen at a place, as the mean of so many trials.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub place: &'a [f64],
    pub value: f64,
    pub trials: f64,
}

pub struct Process {
    pub kernel: Kernel,
    pub warp: Warp,
    places: Columns,
    factor: Factor,
    fit: LevelFit,
    weights: Vec<f64>,
}

/// The mean and the variance that explain some values best.
struct LevelFit {
    mean: f64,
    variance: f64,
    /// The whitened values, less their mean.
    residuals: Vec<f64>,
}

impl LevelFit {
    fn new(factor: &Factor, ones: &[f64], values: &[f64]) -> Self {
        let centred: Vec<f64> = values.iter().map(|value| value - values[0]).collect();
        let mut residuals = factor.whiten(&centred);
        let shift = dot(ones, &residuals) / dot(ones, ones);
        add_scaled(&mut residuals, -shift, ones);
        let variance = (dot(&residuals, &residuals) / values.len() as f64).max(1e-100);
        Self { mean: values[0] + shift, variance, residuals }
    }

    fn log_likelihood(&self) -> f64 {
        -0.5 * self.residuals.len() as f64 * libm::log(self.variance)
    }
}

/// The settings are the logarithms of each coordinate's relevance, of the additive share and of the noise.
fn kernel_of(settings: &[f64]) -> Kernel {
    let coordinates = settings.len() - 2;
    Kernel {
        relevance: settings[..coordinates].iter().map(|setting| libm::exp(*setting)).collect(),
        additive: libm::exp(settings[coordinates]) / coordinates as f64,
        noise: libm::exp(settings[coordinates + 1]) * (1.0 + libm::exp(settings[coordinates])),
        sharp: 1.0,
    }
}

/// Places lie further apart in more dimensions.
fn usual_relevance(coordinates: usize) -> f64 {
    libm::log(8.0 / coordinates as f64)
}

/// Adds the slopes of the prior. It expects the coordinates to be alike, but lets some of them matter far less.
fn add_prior(slopes: &mut [f64], settings: &[f64]) {
    let coordinates = settings.len() - 2;
    let mean = settings[..coordinates].iter().sum::<f64>() / coordinates as f64;
    let pull = |setting: &f64| {
        let gap = setting - mean;
        -gap / (2.0 + 0.25 * gap * gap)
    };
    let common =
        settings[..coordinates].iter().map(pull).sum::<f64>() + (mean - usual_relevance(coordinates)) / 2.0;
    for (slope, setting) in slopes.iter_mut().zip(&settings[..coordinates]) {
        *slope += pull(setting) - common / coordinates as f64;
    }
    slopes[coordinates] -= (settings[coordinates] - 0.0) / 9.0;
    slopes[coordinates + 1] -= 0.1;
}

fn factorise(kernel: &Kernel, samples: &[Sample]) -> (Columns, Factor, Vec<Row>) {
    let mut places = Columns::new(kernel.relevance.len());
    let mut factor = Factor::default();
    let mut rows = Vec::new();
    for sample in samples {
        let row = kernel.row(sample.place, &places);
        let noise = kernel.noise / sample.trials + 1e-10 * kernel.variance();
        factor.push(&row.covariances, kernel.variance() + noise, noise);
        places.push(sample.place);
        rows.push(row);
    }
    (places, factor, rows)
}

impl Process {
    /// The process that explains `samples` best, or none if their values are all equal. Only the first `tuned` of them
    /// choose its settings, since that is the dear part.
    pub fn fit(samples: &[Sample], tuned: usize, target: Option<f64>) -> Option<Self> {
        let values: Vec<f64> = samples.iter().map(|sample| sample.value).collect();
        let all_levels = Levels::new(&values)?;
        let tuned = tuned.min(samples.len());
        let (samples_tuned, levels) = match Levels::new(&values[..tuned]) {
            Some(levels) => (&samples[..tuned], levels),
            None => (samples, Levels::new(&values)?),
        };
        let coordinates = samples[0].place.len();
        let mut first = vec![usual_relevance(coordinates); coordinates];
        first.extend([0.0, -6.0]);
        let mut climb = Climb::new(first, 0.7);
        let mut warp = levels.straight();
        for round in 0..14_usize {
            let kernel = kernel_of(&climb.at);
            let (places, factor, rows) = factorise(&kernel, samples_tuned);
            let ones = factor.whiten(&vec![1.0; rows.len()]);
            if round % 4 == 0 {
                warp = levels
                    .refine(warp, target, |values| LevelFit::new(&factor, &ones, values).log_likelihood());
            }
            let process = Self::new(kernel, warp, places, factor, samples_tuned);
            let mut slopes = process.likelihood_slopes(samples_tuned, &rows);
            add_prior(&mut slopes, &climb.at);
            climb.step(&slopes, |index| match index.checked_sub(coordinates) {
                None => [-10.0, 12.0],
                Some(0) => [-6.0, 10.0],
                Some(_) => [-20.0, 1.0],
            });
        }
        let kernel = kernel_of(&climb.at);
        let (places, factor, _) = factorise(&kernel, samples);
        let ones = factor.whiten(&vec![1.0; samples.len()]);
        let warp = all_levels.refine(all_levels.widen(warp), target, |values| {
            LevelFit::new(&factor, &ones, values).log_likelihood()
        });
        let mut process = Self::new(kernel, warp, places, factor, samples);
        if 0.0 > 0.0 {
            let worst = values.iter().map(|v| warp.apply(*v)).fold(f64::MIN, f64::max);
            let shift = (worst - process.fit.mean).max(0.0) * 0.0;
            process.fit.mean += shift;
            add_scaled(&mut process.fit.residuals, -shift, &ones);
            process.weights = process.factor.unwhiten(&process.fit.residuals);
        }
        Some(process)
    }

    fn new(kernel: Kernel, warp: Warp, places: Columns, factor: Factor, samples: &[Sample]) -> Self {
        let values: Vec<f64> = samples.iter().map(|sample| warp.apply(sample.value)).collect();
        let fit = LevelFit::new(&factor, &factor.whiten(&vec![1.0; values.len()]), &values);
        let weights = factor.unwhiten(&fit.residuals);
        Self { kernel, warp, places, factor, fit, weights }
    }

    /// The slope of the log likelihood by each setting.
    fn likelihood_slopes(&self, samples: &[Sample], rows: &[Row]) -> Vec<f64> {
        let coordinates = self.kernel.relevance.len();
        let mut slopes = vec![0.0; coordinates + 2];
        for (at, (sample, row)) in samples.iter().zip(rows).enumerate() {
            // The slope by each entry of the covariance matrix, negated.
            let mut by_entry = self.factor.inverse_row(at);
            add_scaled(&mut by_entry, -self.weights[at] / self.fit.variance, &self.weights);
            add_scaled(
                &mut slopes,
                -1.0,
                &self.kernel.slopes(sample.place, &self.places, row, &by_entry, squared_gap),
            );
            let own_terms = dot(&by_entry, &row.own_terms) + by_entry[at] * coordinates as f64 / 2.0;
            let by_noise = self.kernel.noise / sample.trials * by_entry[at] / 2.0;
            slopes[coordinates] -=
                self.kernel.additive * own_terms + by_noise * (1.0 - 1.0 / self.kernel.variance());
            slopes[coordinates + 1] -= by_noise;
        }
        slopes
    }

    /// Takes the value at `place` to be the expected one, so that nothing more is to be learnt there.
    pub fn believe(&mut self, place: &[f64]) {
        let noise = self.kernel.noise + 1e-10 * self.kernel.variance();
        self.factor.push(
            &self.kernel.row(place, &self.places).covariances,
            self.kernel.variance() + noise,
            noise,
        );
        self.places.push(place);
        self.weights.push(0.0);
    }

    pub fn noise(&self) -> f64 {
        (self.kernel.noise * self.fit.variance).sqrt()
    }

    /// The expected warped value.
    pub fn mean(&self, place: &[f64]) -> f64 {
        self.fit.mean + dot(&self.kernel.row(place, &self.places).covariances, &self.weights)
    }

    /// What `merit` makes of the mean and the deviation at `place`. It returns a value and its slopes by those two.
    /// The slopes by the first coordinates of `place` are added to `slopes`, unless that is empty.
    pub fn judge(&self, place: &[f64], slopes: &mut [f64], merit: impl Fn(f64, f64) -> [f64; 3]) -> f64 {
        let row = self.kernel.row(place, &self.places);
        let whitened = self.factor.whiten(&row.covariances);
        let unexplained = (self.kernel.variance() - dot(&whitened, &whitened))
            .max(1e-12 * self.kernel.variance())
            + 0.0 * self.kernel.noise;
        let deviation = (self.fit.variance * unexplained).sqrt();
        let [value, by_mean, by_deviation] =
            merit(self.fit.mean + dot(&row.covariances, &self.weights), deviation);
        if !slopes.is_empty() {
            let mut by_entry = self.factor.unwhiten(&whitened);
            by_entry.iter_mut().for_each(|entry| *entry *= -by_deviation * self.fit.variance / deviation);
            add_scaled(&mut by_entry, by_mean, &self.weights);
            add_scaled(
                slopes,
                2.0,
                &self.kernel.slopes(place, &self.places, &row, &by_entry, |here, other| here - other),
            );
        }
        value
    }
}
