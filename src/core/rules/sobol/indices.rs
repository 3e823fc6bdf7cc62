//! Intervals for Sobol's indices from trials that the surrogate was not fitted to.
//!
//! The metric is the surrogate g plus a residual r. The part of its variance that an index speaks of is that of g, which
//! is known, plus twice the mean of r times that part of g, plus that part of r's own variance. Plain draws estimate the
//! second term, and bound the third by all of r's variance. Blocks of trials that share all but one range estimate the
//! third too, as Saltelli and Jansen do. Either way the interval needs nothing of the surrogate to be true.

use super::basis::Basis;
use super::surrogate::{InputSample, Parts, Surrogate};
use crate::rules::moments::Moments;
use crate::rules::stats;

/// An interval allows for so many more values like the most extreme one, since the errors have long tails.
const UNSEEN_EXTREMES: f64 = 3.0;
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
    /// The most that an index turns on the places of the trials that were lost.
    pub shift: f64,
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

    /// Each end moves out by `doubt`.
    fn index(&self, observations: &[Observation], doubt: f64) -> Option<[f64; 3]> {
        if observations.len() < FEWEST {
            return None;
        }
        let count = observations.len() as f64;
        let mean =
            |of: &dyn Fn(&Observation) -> f64| observations.iter().map(|one| of(one) / count).sum::<f64>();
        let denominator = mean(&|one| one.denominator);
        // The value and the outer end for the lower bound, and the same for the upper one.
        let [[least, low], [greatest, high]] = [0, 1].map(|end| {
            let ratio = mean(&|one| one.numerator[end]) / denominator;
            let error = |one: &Observation| (one.numerator[end] - ratio * one.denominator) / denominator;
            let errors = Vec::from_iter(observations.iter().map(error));
            let doubt = doubt + UNSEEN_EXTREMES * stats::largest(errors.iter().copied()) / count;
            let errors = Moments::of(without_luck(observations, errors).into_iter());
            [
                ratio + errors.mean,
                ratio + errors.allowing_for_skew((self.reach)(errors))[end] + [-doubt, doubt][end],
            ]
        });
        // What the surrogates miss is taken to be shared out as the rest is.
        let value = (least / (1.0 - (greatest - least)).max(f64::EPSILON)).min(greatest);
        let is_known = denominator > 0.0 && [value, low, high].iter().all(|one| one.is_finite());
        is_known.then(|| [value, low, high].map(|one| one.clamp(0.0, 1.0)))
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
        let unexplained = (sums[0] / sums[1]).clamp(0.0, 1.0);
        // A term can have most of its variance in a tail where no draw fell. The surrogates then disagree.
        let doubt = |index: usize| {
            let shares =
                || variances.iter().map(|own| own.by_index[index] / own.whole.max(f64::MIN_POSITIVE));
            let disagreement = shares().fold(0.0, f64::max) - shares().fold(1.0, f64::min);
            if units.first().is_some_and(|unit| unit.len() == 1) {
                disagreement * (1.0 - unexplained) / 2.0
            } else {
                0.0
            }
        };
        let each = observations
            .iter()
            .enumerate()
            .map(|(index, own)| self.index(own, doubt(index)))
            .collect::<Option<_>>()?;
        Some(Indices { each, unexplained, shift: 0.0 })
    }

    /// How much each index of the surrogates changes if the draws that were `lost` are left out of the others.
    pub fn shifts(&self, draws: &[Option<InputSample>], lost: &[InputSample]) -> Vec<f64> {
        let add = |mut sums: Parts, (number, sample): (usize, &InputSample)| {
            let (parts, residual) = self.miss(number, sample);
            // A lost draw has no metric, and so no residual.
            sums.whole +=
                parts.whole * parts.whole + if number < draws.len() { residual * residual } else { 0.0 };
            sums.by_index.iter_mut().zip(parts.by_index).for_each(|(sum, part)| *sum += part * part);
            sums
        };
        let shares = |sums: &Parts| {
            Vec::from_iter(sums.by_index.iter().map(|part| part / sums.whole.max(f64::MIN_POSITIVE)))
        };
        let none = Parts { whole: 0.0, by_index: vec![0.0; 2 * self.bases.len()] };
        let valid = draws.iter().flatten().enumerate().fold(none, add);
        let without = shares(&valid);
        let with = shares(&(draws.len()..).zip(lost).fold(valid, add));
        without.iter().zip(with).map(|(without, with)| without - with).collect()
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
