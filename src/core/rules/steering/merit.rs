//! What a trial at a place is worth, and the search for the place where that is most.

use super::climb::Climb;
use super::dice::Dice;
use super::process::Process;
use super::space::{Place, Space, squared_distance};

/// The logarithm of the normal density.
fn log_density(z: f64) -> f64 {
    -0.5 * (z * z + libm::log(std::f64::consts::TAU))
}

/// The logarithms of the chance that a normal variable is under `z`, and of how far under it is expected to be.
fn log_tail(z: f64) -> [f64; 2] {
    if z < -20.0 {
        // The exact forms underflow, and these still rank hopeless places.
        return [log_density(z) - libm::log(-z), log_density(z) - 2.0 * libm::log(-z)];
    }
    let chance = libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0;
    [libm::log(chance), libm::log(z * chance + libm::exp(log_density(z)))]
}

/// The logarithm of the expected gain under `bar`, with its slopes by the mean and by the deviation.
fn log_gain(bar: f64, mean: f64, deviation: f64) -> [f64; 3] {
    let z = (bar - mean) / deviation;
    let [chance, gain] = log_tail(z);
    let by_z = libm::exp(chance - gain);
    [gain + libm::log(deviation), -by_z / deviation, (1.0 - by_z * z) / deviation]
}

/// The same where nothing is gained by going under `target`.
fn log_capped_gain(bar: f64, target: f64, mean: f64, deviation: f64) -> [f64; 3] {
    let whole = log_gain(bar, mean, deviation);
    let beyond = log_gain(target, mean, deviation);
    let share = libm::exp(beyond[0] - whole[0]).min(1.0 - 1e-9);
    let slope = |at: usize| (whole[at] - share * beyond[at]) / (1.0 - share);
    [whole[0] + libm::log1p(-share), slope(1), slope(2)]
}

/// The logarithm of the chance of a value over `bar`, with its slopes by the mean and by the deviation.
fn log_chance(bar: f64, mean: f64, deviation: f64) -> [f64; 3] {
    let z = (mean - bar) / deviation;
    let [chance, _] = log_tail(z);
    let by_z = if z < -20.0 { -z } else { libm::exp(log_density(z) - chance) };
    [chance, by_z / deviation, -by_z * z / deviation]
}

pub struct Merit<'a> {
    pub margin: &'a Process,
    /// The warped margin to beat.
    pub bar: f64,
    /// The warped margin at which the check fails.
    pub target: Option<f64>,
    /// What must be over 0 for a trial to count.
    pub conditions: &'a [Process],
}

/// Where to look: around `centre`, and no further than `radius` in the model's own measure.
pub struct Region<'a> {
    pub centre: &'a [f64],
    pub radius: f64,
    pub reach: f64,
}

impl Merit<'_> {
    /// The logarithm of the expected gain times the chance that the trial counts.
    fn at(&self, place: &[f64], slopes: &mut [f64]) -> f64 {
        let mut merit = self.margin.judge(place, slopes, |mean, deviation| match self.target {
            Some(target) if target < self.bar && 1.0 > 0.0 => {
                log_capped_gain(self.bar, target, mean, deviation * 1.0)
            }
            _ => log_gain(self.bar, mean, deviation * 1.0),
        });
        for condition in self.conditions {
            let bar = condition.warp.apply(0.0);
            merit += condition.judge(place, slopes, |mean, deviation| log_chance(bar, mean, deviation));
        }
        if merit.is_nan() { f64::MIN } else { merit }
    }

    fn climb(&self, space: &Space, region: &Region, from: Place) -> Place {
        let mut best = (f64::MIN, from.clone());
        let away = squared_distance(&from, region.centre, &vec![1.0; space.ranges.len()])
            / space.ranges.len() as f64;
        let mut climb = Climb::new(from, (away.sqrt() * 0.3).clamp(1e-4, 0.05));
        for _ in 0..25_usize {
            let mut slopes = vec![0.0; space.ranges.len()];
            let merit = self.at(&climb.at, &mut slopes);
            if merit > best.0 {
                best = (merit, climb.at.clone());
            }
            climb.step(&slopes, |index| self.bounds(region, index));
        }
        space.snap(&mut best.1);
        best.1
    }

    fn bounds(&self, region: &Region, index: usize) -> [f64; 2] {
        let reach = (region.radius / self.margin.kernel.relevance[index].sqrt()).min(region.reach);
        [(region.centre[index] - reach).max(0.0), (region.centre[index] + reach).min(1.0)]
    }

    /// Places in `region` with their merits, the best first.
    pub fn rank(&self, space: &Space, region: &Region, dice: &mut Dice) -> Vec<(f64, Place)> {
        let judged = |mut place: Place| {
            for (index, share) in place.iter_mut().enumerate().take(space.ranges.len()) {
                let [low, high] = self.bounds(region, index);
                *share = share.max(low).min(high);
            }
            space.snap(&mut place);
            (self.at(&place, &mut []), place)
        };
        let sort = |places: &mut Vec<(f64, Place)>| places.sort_by(|a, b| b.0.total_cmp(&a.0));
        let count = 60_usize;
        let mut ranked = Vec::new();
        for is_near in [true, false] {
            let mut draw = || match is_near {
                true => space.near(region.centre, libm::exp(-6.0 * dice.share()), dice),
                false if region.radius.is_finite() => space.near(region.centre, region.reach.min(0.5), dice),
                false => space.anywhere(dice),
            };
            let mut places: Vec<_> = (0..count).map(|_| judged(draw())).collect();
            sort(&mut places);
            ranked.extend(
                places
                    .iter()
                    .take(2_usize)
                    .map(|(_, place)| judged(self.climb(space, region, place.clone()))),
            );
            ranked.extend(places);
        }
        sort(&mut ranked);
        // No slope leads to another listed case, or to the best way of rounding several integers.
        if !space.factors.is_empty() || space.ranges.iter().any(|range| range.integer) {
            let mut places: Vec<_> =
                (0..count).map(|_| judged(space.near(&ranked[0].1, 0.0, dice))).collect();
            sort(&mut places);
            ranked.extend(places.first().map(|(_, place)| judged(self.climb(space, region, place.clone()))));
            ranked.extend(places);
            sort(&mut ranked);
        }
        ranked
    }
}
