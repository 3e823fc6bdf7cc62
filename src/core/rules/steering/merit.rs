//! What a trial at a place is worth, and the search for the place where that is most.

use super::climb::Climb;
use super::dice::RandomStream;
use super::process::Process;
use super::space::{Space, UnitPlace, squared_distance};

/// The places that are drawn at each stage, of which the best is then climbed from for so many steps.
const DRAWN: usize = 40;
const CLIMB_STEPS: usize = 30;
/// The merit that a place loses with its squared distance from the middle. It settles near ties only, since a trial
/// on a face tells of half as much room as one inside.
const INWARD: f64 = 2.0;
/// With no target, the gains that are left soon become tiny, and the least chance of a large one beyond a condition
/// would outweigh them. So a place loses this much merit for each span of a condition by which it is expected to fail,
/// and a step at once.
const WALL: f64 = 1000.0;
const WALL_STEP: f64 = 100.0;
/// That wall stands two deviations inside the bound, but within these shares of the span.
const LEAST_ROOM: f64 = 1e-5;
const MOST_ROOM: f64 = 0.01;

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
    let by_z = if z < -20.0 { -z } else { libm::exp(chance - gain) };
    [gain + libm::log(deviation), -by_z / deviation, (1.0 - by_z * z) / deviation]
}

/// The same where nothing more is gained by going under `target`.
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

/// How far a value of `condition` lies inside its wall, as a share of its span.
fn room(condition: &Process, mean: f64, deviation: f64) -> f64 {
    let span = condition.warp.span();
    (mean - condition.warp.apply(0.0)) / span - (2.0 * deviation / span).clamp(LEAST_ROOM, MOST_ROOM)
}

pub fn is_inside_wall(condition: &Process, place: &[f64]) -> bool {
    condition.judge(place, &mut [], |mean, deviation| [room(condition, mean, deviation), 0.0, 0.0]) >= 0.0
}

/// Where to look: around `centre`, and along each range no further than its reach.
pub struct Region<'a> {
    pub centre: &'a [f64],
    pub reaches: Vec<f64>,
}

impl Region<'_> {
    fn bounds(&self, range: usize) -> [f64; 2] {
        [
            (self.centre[range] - self.reaches[range]).max(0.0),
            (self.centre[range] + self.reaches[range]).min(1.0),
        ]
    }

    pub fn holds(&self, place: &[f64]) -> bool {
        self.reaches.iter().zip(place.iter().zip(self.centre)).all(|(reach, (a, b))| (a - b).abs() <= *reach)
    }
}

pub struct Merit<'a> {
    pub space: &'a Space<'a>,
    pub region: &'a Region<'a>,
    pub margin: &'a Process,
    /// The warped margin to beat.
    pub bar: f64,
    /// Other losses, each with its warped bar. The gains multiply to a volume.
    pub further: &'a [(&'a Process, f64)],
    /// The warped margin at which the check fails.
    pub target: Option<f64>,
    /// The deviation of the luck that a trial may have on top of what is expected.
    pub luck: f64,
    /// What must be over 0 for a trial to count.
    pub conditions: &'a [Process],
}

impl Merit<'_> {
    /// The logarithm of the expected gain times the chance that the trial counts.
    fn at(&self, place: &[f64], slopes: &mut [f64]) -> f64 {
        let mut merit = self.margin.judge(place, slopes, |mean, deviation| {
            let whole = libm::hypot(deviation, self.luck);
            let [gain, by_mean, by_whole] = match self.target {
                Some(target) if target < self.bar => log_capped_gain(self.bar, target, mean, whole),
                _ => log_gain(self.bar, mean, whole),
            };
            [gain, by_mean, by_whole * deviation / whole]
        });
        for (loss, bar) in self.further {
            merit += loss.judge(place, slopes, |mean, deviation| log_gain(*bar, mean, deviation));
        }
        for condition in self.conditions {
            let bar = condition.warp.apply(0.0);
            merit += condition.judge(place, slopes, |mean, deviation| {
                let [chance, by_mean, by_deviation] = log_chance(bar, mean, deviation);
                let room = if self.target.is_none() { room(condition, mean, deviation) } else { 0.0 };
                match room < 0.0 {
                    true => [
                        chance + WALL * room - WALL_STEP,
                        by_mean + WALL / condition.warp.span(),
                        by_deviation,
                    ],
                    false => [chance, by_mean, by_deviation],
                }
            });
        }
        // Only the way out from the region's centre costs, so that the merit near a corner is not marked down.
        for (range, (share, centre)) in
            place.iter().zip(self.region.centre).take(self.space.ranges.len()).enumerate()
        {
            merit -= INWARD * ((share - 0.5) * (share - 0.5) - (centre - 0.5) * (centre - 0.5));
            if let Some(slope) = slopes.get_mut(range) {
                *slope -= 2.0 * INWARD * (share - 0.5);
            }
        }
        if merit.is_nan() { f64::MIN } else { merit }
    }

    /// The nearest place to `place` that is in the region and can be run, with its merit.
    fn judged(&self, mut place: UnitPlace) -> (f64, UnitPlace) {
        for (range, share) in place.iter_mut().enumerate().take(self.space.ranges.len()) {
            let [low, high] = self.region.bounds(range);
            *share = share.max(low).min(high);
        }
        self.space.snap(&mut place);
        (self.at(&place, &mut []), place)
    }

    fn climb(&self, from: &[f64]) -> UnitPlace {
        let ranges = self.space.ranges.len();
        let away = squared_distance(from, self.region.centre, &vec![1.0 / ranges as f64; ranges]).sqrt();
        let mut climb = Climb::new(from.to_vec(), (0.3 * away).clamp(1e-4, 0.05));
        let mut best = (f64::MIN, from.to_vec());
        for _ in 0..CLIMB_STEPS {
            let mut slopes = vec![0.0; ranges];
            let merit = self.at(&climb.at, &mut slopes);
            if merit > best.0 {
                best = (merit, climb.at.clone());
            }
            climb.step(&slopes, |range| self.region.bounds(range));
        }
        best.1
    }

    /// Adds drawn places to `ranked`, and the top that the best of them leads to.
    fn add_drawn(&self, ranked: &mut Vec<(f64, UnitPlace)>, mut draw: impl FnMut() -> UnitPlace) {
        let drawn: Vec<_> = (0..DRAWN).map(|_| self.judged(draw())).collect();
        if let Some((_, best)) = drawn.iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
            ranked.push(self.judged(self.climb(best)));
        }
        ranked.extend(drawn);
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    }

    /// Places in the region with their merits, the best first.
    pub fn rank(&self, dice: &mut RandomStream) -> Vec<(f64, UnitPlace)> {
        let mut ranked = Vec::new();
        self.add_drawn(&mut ranked, || {
            self.space.near(self.region.centre, libm::exp(-6.0 * dice.share()), dice)
        });
        self.add_drawn(&mut ranked, || self.space.anywhere_within(|range| self.region.bounds(range), dice));
        // No slope leads to another listed case, or to the best way of rounding several integers.
        if self.space.has_steps() {
            let best = ranked[0].1.clone();
            self.add_drawn(&mut ranked, || self.space.near(&best, 0.0, dice));
        }
        ranked
    }
}
