//! Intervals for Sobol's indices from trials that the surrogate was not fitted to.
//!
//! The metric is the surrogate g plus a residual r. The part of its variance that an index speaks of is that of g, which
//! is known, plus twice the mean of r times that part of g, plus that part of r's own variance. Plain draws estimate the
//! second term, and bound the third by all of r's variance. Blocks of trials that share all but one range estimate the
//! third too, as Saltelli and Jansen do. Either way the interval needs nothing of the surrogate to be true.

use super::basis::Basis;
use super::surrogate::{InputSample, Parts, Surrogate};
use crate::rules::moments::Moments;

/// The orthonormality of the polynomials holds to about this.
const ROUNDING: f64 = 1e-6;
/// Fewer draws or blocks than this give no interval.
const FEWEST: usize = 40;

const CONTROLS: usize = 3;

/// A base, an independent draw, and then for each range the base with that draw's value. Each is there if it was valid.
pub type Block = Vec<Option<InputSample>>;

/// What one draw or block says of one index: unbiased values for two bounds on its numerator, and for its denominator.
#[derive(Clone, Copy)]
struct Observation {
    numerator: [f64; 2],
    denominator: f64,
    /// Values whose mean is known to be 0. What goes with them in the others is luck, and is taken out.
    controls: [f64; CONTROLS],
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Indices {
    /// The value and the two ends of each first-order index, and then of each total one.
    pub each: Vec<[f64; 3]>,
    /// The share of the variance that the surrogates miss.
    pub unexplained: f64,
}

pub struct Estimator<'a> {
    pub bases: &'a [Basis],
    /// The draw or the block with the number n is judged by the one at n modulo their count.
    pub surrogates: &'a [Surrogate],
    /// How far an interval for the mean of such values reaches.
    pub reach: &'a dyn Fn(Moments) -> f64,
}

/// `errors` less what the controls of `observations` explain of them.
fn without_luck(observations: &[Observation], mut errors: Vec<f64>) -> Vec<f64> {
    let take_out = |from: &mut [f64], control: &[f64]| {
        let moments = Moments::of(control.iter().copied());
        let shared: f64 = from.iter().zip(control).map(|(own, value)| own * (value - moments.mean)).sum();
        let slope = if moments.squares > 0.0 { shared / moments.squares } else { 0.0 };
        from.iter_mut().zip(control).for_each(|(own, value)| *own -= slope * value);
    };
    let mut controls = Vec::from_iter(
        (0..CONTROLS).map(|at| Vec::from_iter(observations.iter().map(|one| one.controls[at]))),
    );
    while let Some(control) = controls.pop() {
        controls.iter_mut().chain([&mut errors]).for_each(|other| take_out(other, &control));
    }
    errors
}

impl Estimator<'_> {
    /// The parts of its surrogate at `sample`, and what that misses.
    fn miss(&self, number: usize, sample: &InputSample) -> (Parts, f64) {
        let surrogate = &self.surrogates[number % self.surrogates.len()];
        let parts = surrogate.at(self.bases, sample);
        let residual = sample.y - surrogate.mean - parts.whole;
        (parts, residual)
    }

    fn index(&self, observations: &[Observation]) -> Option<[f64; 3]> {
        if observations.len() < FEWEST {
            return None;
        }
        let count = observations.len() as f64;
        let denominator = observations.iter().map(|one| one.denominator / count).sum::<f64>();
        let ratio =
            |end: usize| observations.iter().map(|one| one.numerator[end] / count).sum::<f64>() / denominator;
        let ratios = [ratio(0), ratio(1)];
        let mut shift = 0.0;
        let [low, high] = [0, 1].map(|end| {
            let error =
                |one: &Observation| (one.numerator[end] - ratios[end] * one.denominator) / denominator;
            let errors =
                Moments::of(without_luck(observations, observations.iter().map(error).collect()).into_iter());
            shift = errors.mean;
            ratios[end] + errors.allowing_for_skew((self.reach)(errors))[end]
        });
        // What the surrogate misses is taken to be shared out as the rest is.
        let value = ratios[0] / (1.0 - (ratios[1] - ratios[0])).max(ROUNDING);
        let found = [value.min(ratios[1]) + shift, low - ROUNDING, high + ROUNDING];
        let is_known = denominator > 0.0 && found.iter().all(|one| one.is_finite());
        is_known.then(|| found.map(|one| one.clamp(0.0, 1.0)))
    }

    /// `units` are the draws or the blocks. `own_part` is what one says of an index for the residual alone, given the
    /// residuals of its trials.
    fn indices(
        &self,
        units: &[&[Option<InputSample>]],
        own_part: impl Fn(&[Option<f64>], usize) -> Option<Observation>,
    ) -> Option<Indices> {
        let ranges = self.bases.len();
        let folds = self.surrogates.len();
        let variances = Vec::from_iter(self.surrogates.iter().map(|surrogate| surrogate.variance(ranges)));
        let mut offsets = vec![Moments::default(); folds];
        for (number, unit) in units.iter().enumerate() {
            unit.iter().flatten().for_each(|sample| offsets[number % folds].add(self.miss(number, sample).1));
        }
        let mut observations = vec![Vec::new(); 2 * ranges];
        let mut sums = [0.0; 2];
        for (number, unit) in units.iter().enumerate() {
            let variance = &variances[number % folds];
            let offset = offsets[number % folds].mean;
            let misses = Vec::from_iter(unit.iter().map(|sample| Some(self.miss(number, sample.as_ref()?))));
            let residuals = Vec::from_iter(misses.iter().map(|miss| Some(miss.as_ref()?.1 - offset)));
            let valid = residuals.iter().flatten().count().max(1) as f64;
            let mean = |of: &dyn Fn(&Parts, f64) -> f64| {
                misses.iter().flatten().map(|(parts, residual)| of(parts, residual - offset)).sum::<f64>()
                    / valid
            };
            let missed = mean(&|_, residual| residual * residual);
            let explained = variance.whole + mean(&|parts, residual| 2.0 * residual * parts.whole);
            sums = [sums[0] + missed, sums[1] + explained + missed];
            for (index, own) in observations.iter_mut().enumerate() {
                let known = variance.by_index[index]
                    + mean(&|parts, residual| 2.0 * residual * parts.by_index[index]);
                own.extend(own_part(&residuals, index).map(|part| Observation {
                    numerator: part.numerator.map(|end| known + end),
                    denominator: explained + part.denominator,
                    ..part
                }));
            }
        }
        let each = observations.iter().map(|own| self.index(own)).collect::<Option<_>>()?;
        Some(Indices { each, unexplained: (sums[0] / sums[1]).clamp(0.0, 1.0) })
    }

    pub fn of_draws(&self, draws: &[Option<InputSample>]) -> Option<Indices> {
        self.indices(&Vec::from_iter(draws.chunks(1)), |residuals, _| {
            let square = residuals[0]?.powi(2);
            Some(Observation { numerator: [0.0, square], denominator: square, controls: [0.0; CONTROLS] })
        })
    }

    pub fn of_blocks(&self, blocks: &[Block]) -> Option<Indices> {
        let ranges = self.bases.len();
        self.indices(&Vec::from_iter(blocks.iter().map(Vec::as_slice)), |residuals, index| {
            let [base, other, mixed] =
                [0, 1, 2 + index % ranges].map(|at| residuals.get(at).copied().flatten());
            let [base, other, mixed] = [base?, other?, mixed?];
            let change = mixed - base;
            Some(Observation {
                numerator: [if index < ranges { other * change } else { change * change / 2.0 }; 2],
                denominator: (base * base + other * other + mixed * mixed) / 3.0,
                controls: [base * other, other * other - base * base, mixed * mixed - base * base],
            })
        })
    }
}
