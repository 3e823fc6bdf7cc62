//! A Gaussian process over the unit cube: what the scores so far say of the points that have none.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

/// Each setting is tried so much larger and smaller, as a logarithm, in this order.
const STEPS: [f64; 4] = [1.5, 1.0, 0.5, 0.25];
/// How far the logarithm of a length is expected to lie from the usual one.
const LENGTH_DOUBT: f64 = 1.0;
/// The least noise, which keeps the matrix invertible, and where the search for it begins. Both are logarithms of
/// a share of the variance.
const LEAST_NOISE: f64 = -16.0;
const FIRST_NOISE: f64 = -6.0;

pub struct ScoredPlace {
    pub place: Vec<f64>,
    pub loss: f64,
    /// The trials of which `loss` is the mean.
    pub weight: f64,
}

pub struct Surrogate<'a> {
    seen: &'a [ScoredPlace],
    /// The logarithm of each dimension's length, and then that of the noise.
    settings: Vec<f64>,
    inverse_lengths: Vec<f64>,
    factor: Cholesky<f64, Dyn>,
    weights: DVector<f64>,
    mean: f64,
    variance: f64,
    /// How well the settings explain what was seen, as a logarithm.
    fitness: f64,
}

/// Points lie further apart in more dimensions.
fn usual_length(dimensions: usize) -> f64 {
    libm::log(0.3 * (dimensions as f64).sqrt())
}

/// Matérn's correlation of order 5/2.
fn correlation(a: &[f64], b: &[f64], inverse_lengths: &[f64]) -> f64 {
    let steps = a.iter().zip(b).zip(inverse_lengths).map(|((a, b), inverse)| (a - b) * inverse);
    let distance = (5.0 * steps.map(|step| step * step).sum::<f64>()).sqrt();
    (1.0 + distance + distance * distance / 3.0) * libm::exp(-distance)
}

impl<'a> Surrogate<'a> {
    fn with(seen: &'a [ScoredPlace], settings: Vec<f64>) -> Option<Self> {
        let (noise, lengths) = settings.split_last()?;
        let inverse_lengths: Vec<f64> = lengths.iter().map(|length| libm::exp(-length)).collect();
        let count = seen.len();
        // The factorisation reads only the lower half.
        let covariance = DMatrix::from_fn(count, count, |row, column| match row.cmp(&column) {
            std::cmp::Ordering::Less => 0.0,
            std::cmp::Ordering::Equal => 1.0 + libm::exp(noise.max(LEAST_NOISE)) / seen[row].weight,
            std::cmp::Ordering::Greater => {
                correlation(&seen[row].place, &seen[column].place, &inverse_lengths)
            }
        });
        let factor = Cholesky::new(covariance)?;
        let losses = DVector::from_iterator(count, seen.iter().map(|one| one.loss));
        let shares = factor.solve(&DVector::from_element(count, 1.0));
        let mean = shares.dot(&losses) / shares.sum();
        let residuals = losses.add_scalar(-mean);
        let weights = factor.solve(&residuals);
        let variance = (residuals.dot(&weights) / count as f64).max(f64::MIN_POSITIVE);
        let surprise =
            lengths.iter().map(|length| ((length - usual_length(lengths.len())) / LENGTH_DOUBT).powi(2));
        let fitness = -(count as f64 * libm::log(variance) + factor.ln_determinant() + surprise.sum::<f64>());
        fitness.is_finite().then_some(Self {
            seen,
            settings,
            inverse_lengths,
            factor,
            weights,
            mean,
            variance,
            fitness,
        })
    }

    /// The process whose lengths and noise explain `seen` best, found by changing one at a time.
    pub fn fit(seen: &'a [ScoredPlace]) -> Option<Self> {
        let dimensions = seen.first()?.place.len();
        let first = std::iter::repeat_n(usual_length(dimensions), dimensions).chain([FIRST_NOISE]);
        let mut best = Self::with(seen, first.collect())?;
        for step in STEPS {
            for at in (0..=dimensions).rev() {
                let step = if at == dimensions { 3.0 * step } else { step };
                let moved = |by: f64| {
                    let mut settings = best.settings.clone();
                    settings[at] += by;
                    Self::with(seen, settings).filter(|other| other.fitness > best.fitness)
                };
                best = moved(step).or_else(|| moved(-step)).unwrap_or(best);
            }
        }
        Some(best)
    }

    /// The expected loss at `place`, and the deviation of that.
    pub fn predict(&self, place: &[f64]) -> [f64; 2] {
        let near = self.seen.iter().map(|one| correlation(&one.place, place, &self.inverse_lengths));
        let mut near = DVector::from_iterator(self.seen.len(), near);
        let loss = self.mean + near.dot(&self.weights);
        self.factor.l_dirty().solve_lower_triangular_unchecked_mut(&mut near);
        [loss, (self.variance * (1.0 - near.norm_squared()).max(1e-12)).sqrt()]
    }

    /// By how much the loss at `place` is expected to fall below `bar`.
    pub fn expected_improvement(&self, place: &[f64], bar: f64) -> f64 {
        let [loss, deviation] = self.predict(place);
        let z = (bar - loss) / deviation;
        let chance = libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0;
        deviation * (z * chance + libm::exp(-z * z / 2.0) / std::f64::consts::TAU.sqrt())
    }
}
