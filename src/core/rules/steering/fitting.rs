//! The choice of a process's kernel and warp: a short climb of their likelihood from a fixed start.
//!
//! The climb is short on purpose. On a few dozen trials, a longer one makes a model that is too sure of itself.

use super::climb::Climb;
use super::kernel::Kernel;
use super::process::{ModelReading, Process, Slopes};
use super::space::Space;
use super::warp::Levels;

/// The steps with upright axes, and the further ones in which they may lean.
const UPRIGHT_STEPS: usize = 13;
const LEANING_STEPS: usize = 14;
const STEPS_PER_WARP: usize = 4;
/// What the relevances of all axes are expected to add up to.
const USUAL_RELEVANCE: f64 = 22.0;
/// The prior variances of logarithms: of the mean relevance, of each one around that, and of the additive share.
const COMMON_DOUBT: f64 = 3.0;
const AXIS_DOUBT: f64 = 1.3;
const ADDITIVE_DOUBT: f64 = 9.0;
/// The logarithms of the additive share and of the noise that the climb starts from.
const USUAL_ADDITIVE: f64 = -1.0;
const FIRST_NOISE: f64 = -8.0;
/// How hard the prior pulls the logarithm of the noise down, and each lean to 0.
const NOISE_PULL: f64 = 0.2;
const LEAN_PULL: f64 = 1.4;
/// With more ranges, there are too many leans to learn in the time that a proposal has.
const MOST_LEANING: usize = 12;
/// A wide model is tuned on so many readings and three for each parameter, up to a limit.
const TUNED: usize = 40;
const MOST_TUNED: usize = 76;
/// The logarithm of the largest share of the variance that may be noise, with and without a seed.
pub const SEEDED_NOISE: f64 = -1.0;
const UNSEEDED_NOISE: f64 = -3.0;

#[derive(Clone, Copy)]
pub struct Fitting {
    pub ranges: usize,
    /// Only so many readings, from the first on, choose the kernel, since that is the dear part.
    pub tuned: usize,
    /// The value that a search hopes to get under.
    pub target: Option<f64>,
    /// The logarithm of how much more relevant the ranges are expected to be, where the readings lie close together.
    pub zoom: f64,
    /// The logarithm of the largest share of the variance that may be noise.
    pub most_noise: f64,
    pub may_lean: bool,
    /// Whether it expects the worst of the values wherever it knows nothing.
    pub is_wary: bool,
}

/// The slopes of the posterior by the settings. These are the logarithms of each axis's relevance against the usual
/// one, of the additive share and of the noise. The prior expects like axes, but lets some matter far less.
fn setting_slopes(settings: &[f64], kernel: &Kernel, likelihood: &Slopes) -> Vec<f64> {
    let axes = kernel.relevance.len();
    let mean = settings[..axes].iter().sum::<f64>() / axes as f64;
    let pull = |setting: &f64| (mean - setting) / (AXIS_DOUBT + (mean - setting) * (mean - setting) / 4.0);
    let common = (settings[..axes].iter().map(pull).sum::<f64>() + mean / COMMON_DOUBT) / axes as f64;
    let mut slopes: Vec<f64> = likelihood
        .relevance
        .iter()
        .zip(settings)
        .map(|(slope, setting)| slope + pull(setting) - common)
        .collect();
    // The noise is a share of the whole variance, so it grows with the additive part.
    let additive = likelihood.additive + likelihood.noise * (1.0 - 1.0 / kernel.variance());
    slopes.push(additive - (settings[axes] - USUAL_ADDITIVE) / ADDITIVE_DOUBT);
    slopes.push(likelihood.noise - NOISE_PULL);
    slopes
}

/// Moves the leans uphill. As in a lasso, each stays at 0 until the readings pull harder than the prior.
fn step_leans(leans: &mut Climb, ranges: usize, mut slopes: Vec<f64>) {
    let pull = LEAN_PULL * (ranges as f64).sqrt();
    let before = leans.at.clone();
    for (at, (slope, lean)) in slopes.iter_mut().zip(&before).enumerate() {
        if at % (ranges + 1) == 0 || (*lean == 0.0 && slope.abs() < pull) {
            *slope = 0.0;
        } else if *lean != 0.0 {
            *slope -= pull.copysign(*lean);
        }
    }
    let end = |is_open: bool| if is_open { 3.0 } else { 0.0 };
    leans.step(&slopes, |at| [-end(before[at] <= 0.0), end(before[at] >= 0.0)]);
}

impl Fitting {
    /// For a model of the whole domain.
    pub fn wide(space: &Space, target: Option<f64>, is_noisy: bool) -> Self {
        Self {
            ranges: space.ranges.len(),
            tuned: (TUNED + 3 * space.parameters()).min(MOST_TUNED),
            target,
            zoom: 0.0,
            most_noise: if is_noisy { SEEDED_NOISE } else { UNSEEDED_NOISE },
            may_lean: true,
            is_wary: true,
        }
    }

    /// How many readings such a model takes in.
    pub fn taken(&self) -> usize {
        self.tuned * 3 / 2
    }

    fn kernel(&self, settings: &[f64], leans: Vec<f64>) -> Kernel {
        let axes = settings.len() - 2;
        let zoom = |axis: usize| if axis < self.ranges { self.zoom } else { 0.0 };
        let relevance =
            (0..axes).map(|axis| USUAL_RELEVANCE / axes as f64 * libm::exp(settings[axis] + zoom(axis)));
        let additive = libm::exp(settings[axes]);
        let noise = libm::exp(settings[axes + 1]) * (1.0 + additive);
        Kernel {
            relevance: relevance.collect(),
            ranges: self.ranges,
            leans,
            additive: additive / axes as f64,
            noise,
        }
    }

    fn tune(&self, readings: &[ModelReading], levels: &Levels) -> Option<Process> {
        let axes = readings.first()?.place.len();
        let may_lean = self.may_lean
            && (2..=MOST_LEANING).contains(&self.ranges)
            && readings.len() >= 6 + 3 * self.ranges;
        let mut settings = Climb::new([vec![0.0; axes], vec![USUAL_ADDITIVE, FIRST_NOISE]].concat(), 0.7);
        let mut leans = Climb::new(vec![0.0; self.ranges * self.ranges], 0.1 / (self.ranges as f64).sqrt());
        let mut warp = levels.straight();
        let mut best: Option<(f64, Process)> = None;
        for step in 0..=UPRIGHT_STEPS + if may_lean { LEANING_STEPS } else { 0 } {
            let is_leaning = may_lean && step >= UPRIGHT_STEPS;
            let kernel = self.kernel(&settings.at, if is_leaning { leans.at.clone() } else { Vec::new() });
            let (mut process, rows) = Process::new(kernel, warp, readings);
            if step % STEPS_PER_WARP == 0 {
                process.refine_warp(levels, self.target);
                warp = process.warp;
            }
            // Leans are kept only if each gains a unit of log likelihood, and all together one more.
            let price = leans.at.iter().map(|lean| (20.0 * lean.abs()).min(1.0)).sum::<f64>();
            let evidence =
                process.learn(levels, false) - if step > UPRIGHT_STEPS { price + 1.0 } else { 0.0 };
            let slopes = process.likelihood_slopes(readings, &rows);
            settings.step(&setting_slopes(&settings.at, &process.kernel, &slopes), |at| {
                match at.checked_sub(axes) {
                    None => [-11.0, 11.0],
                    Some(0) => [-6.0, 10.0],
                    Some(_) => [-20.0, self.most_noise],
                }
            });
            if is_leaning {
                step_leans(&mut leans, self.ranges, slopes.leans);
            }
            if step <= UPRIGHT_STEPS || best.as_ref().is_some_and(|best| evidence > best.0) {
                best = Some((evidence, process));
            }
        }
        best.map(|(_, process)| process)
    }

    /// The process that explains `readings` best, or none if their values are all equal.
    pub fn fit(&self, readings: &[ModelReading]) -> Option<Process> {
        let values: Vec<f64> = readings.iter().map(|reading| reading.value).collect();
        let levels = Levels::new(&values)?;
        let count = self.tuned.min(readings.len());
        let tuned = match Levels::new(&values[..count]) {
            Some(levels) => self.tune(&readings[..count], &levels)?,
            None => self.tune(readings, &levels)?,
        };
        let (mut process, _) = Process::new(tuned.kernel, tuned.warp, readings);
        process.refine_warp(&levels, self.target);
        process.learn(&levels, self.is_wary).is_finite().then_some(process)
    }
}
