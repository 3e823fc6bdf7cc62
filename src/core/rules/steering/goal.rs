//! A margin to lower, and how the work on it has gone.

use super::history::{ScoredSite, sorted, stall};
use super::space::squared_distance;

/// A gain of less than this share of what is left to gain is no progress.
pub const SLIGHT: f64 = 0.06;
/// A goal has stalled after so many steered trials without progress, and one more for each parameter.
const PATIENCE: f64 = 4.0;
/// What a check's appeal gains with the logarithm of its nearness to failing, and loses with that of its stall.
const NEARNESS_WEIGHT: f64 = 0.8;
const STALL_WEIGHT: f64 = 0.6;
/// A bad site rules out the places within this share of its squared distance from the best one.
const SHADOW: f64 = 0.25;

pub struct MarginGoal<'a> {
    /// In the order of the trials.
    pub sites: Vec<ScoredSite<'a>>,
    /// The lowest eligible site.
    pub best: ScoredSite<'a>,
    /// The value to get under. It is lower than the best.
    pub target: Option<f64>,
    pub patience: f64,
    /// The steered trials since the last progress, as a share of `patience`.
    pub stall: f64,
    /// How far the best value lies under a usual one.
    depth: f64,
}

impl<'a> MarginGoal<'a> {
    /// None if no site is eligible, or if all have one value.
    pub fn new(sites: Vec<ScoredSite<'a>>, has_target: bool, parameters: usize) -> Option<Self> {
        let eligible = sites.iter().filter(|site| site.is_eligible);
        let best = *eligible.min_by(|a, b| a.reading.value.total_cmp(&b.reading.value))?;
        let lowest = best.reading.value;
        let gaps =
            sorted(sites.iter().map(|site| (site.reading.value - lowest).abs()).filter(|gap| *gap > 0.0));
        let depth = *gaps.get(gaps.len() * 3 / 4)?;
        // A search that goes on past a margin of 0 or less has not found a failure there, so it must go lower.
        let target = has_target.then_some(if lowest > 0.0 { 0.0 } else { lowest - SLIGHT * depth });
        let slight = target.map_or(0.0, |target| SLIGHT * depth.min(lowest - target));
        let patience = PATIENCE + parameters as f64;
        let stall = stall(sites.iter(), |value| value <= lowest + slight) / patience;
        Some(Self { sites, best, target, patience, stall, depth })
    }

    /// Whether `place` is far nearer to a site of the worse half than that is to the best one. A model has only some of
    /// the sites, and would in time go back to those that it lacks.
    pub fn rules_out(&self, place: &[f64]) -> bool {
        let alike = vec![1.0; place.len()];
        let first = sorted(self.sites.iter().take(2 * self.patience as usize).map(|site| site.reading.value));
        let mut bad = self
            .sites
            .iter()
            .map(|site| site.reading)
            .filter(|reading| reading.value > first[first.len() / 2]);
        bad.any(|bad| {
            squared_distance(place, bad.place, &alike)
                < SHADOW * squared_distance(self.best.reading.place, bad.place, &alike)
        })
    }

    /// The logarithm of the odds with which this check is chosen among several, before any is modelled.
    pub fn appeal(&self) -> f64 {
        let nearness = self.depth / (self.depth + self.best.reading.value.abs());
        NEARNESS_WEIGHT * libm::log(nearness.max(1e-3)) - STALL_WEIGHT * libm::log1p(self.stall)
    }
}
