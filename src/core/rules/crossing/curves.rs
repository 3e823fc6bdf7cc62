//! The working model of a noisy response: logistic curves of many centres, scales and heights, each with its weight.
//!
//! It sizes the bets and places the trials. If it is wrong an answer takes longer, and is no less sure.

use serde::{Deserialize, Serialize};

use super::goal::CrossingGoal;
use crate::rules::detail::Tried;

/// The cells' edges lie so many spreads to each side of the median.
const OFFSETS: [f64; 12] = [0.12, 0.25, 0.4, 0.55, 0.75, 1.0, 1.4, 2.0, 3.0, 6.0, 15.0, 60.0];
const SCALES: usize = 7;
/// How much of the way a curve goes from the level to 0 and to 1, and its weight before any trial.
const HEIGHTS: [([f64; 2], f64); 5] = [
    ([0.995, 0.995], 0.6),
    ([0.995, 0.25], 0.1),
    ([0.25, 0.995], 0.1),
    ([0.6, 0.6], 0.1),
    ([0.25, 0.25], 0.1),
];
const FOR_EACH_SCALE: usize = 2 * HEIGHTS.len();

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    level: f64,
    /// Coordinates. A curve crosses the level in the middle of each cell between two of these.
    edges: Vec<f64>,
    scales: Vec<f64>,
    /// By cell, scale, height and direction. They add up to 1.
    weights: Vec<f64>,
    /// The trials that it had when its cells were laid out.
    pub laid_out_at: u64,
}

impl Curves {
    /// Lays its cells out around where `earlier` puts the crossing, and weighs the curves by `tried`.
    pub fn new(goal: CrossingGoal, level: f64, earlier: Option<&Self>, tried: &[Tried]) -> Self {
        let axis = goal.axis();
        let [low, high] = axis.ends();
        let centre = earlier.map_or(low.midpoint(high), |earlier| earlier.quantile(0.5));
        let step = if axis.0.integer { axis.coordinate(axis.place(centre) + 1.0) - centre } else { 0.0 };
        let spread = earlier
            .map_or(axis.length() / 2.0, Self::spread)
            .max(step)
            .max(centre.abs() * 1e-13)
            .max(axis.length() * 1e-30);
        let offsets = OFFSETS.iter().flat_map(|offset| [-offset, *offset]).chain([0.0]);
        let inner = offsets.map(|offset| axis.coordinate(axis.tidy(axis.place(centre + offset * spread))));
        let mut edges = Vec::from_iter(inner.chain([low, high]));
        edges.sort_by(f64::total_cmp);
        edges.dedup();
        let trials: u64 = tried.iter().map(Tried::runs).sum();
        let smallest = spread / 16.0;
        let largest = (spread * (trials as f64).sqrt().max(2.0)).min(axis.length() / 2.0).max(2.0 * smallest);
        // A commit changes the chance in one step.
        let [smallest, largest] = if goal.seeks_a_commit() { [0.01; 2] } else { [smallest, largest] };
        let scale = |at: usize| smallest * libm::pow(largest / smallest, at as f64 / (SCALES - 1) as f64);
        let of_cell = |cell: &[f64]| {
            let width = cell[1] - cell[0];
            (0..SCALES * FOR_EACH_SCALE).map(move |at| libm::log(width * HEIGHTS[at % FOR_EACH_SCALE / 2].1))
        };
        let mut logarithms: Vec<f64> = edges.windows(2).flat_map(of_cell).collect();
        let mut curves = Self {
            level,
            edges,
            scales: (0..SCALES).map(scale).collect(),
            weights: Vec::new(),
            laid_out_at: trials,
        };
        for one in tried.iter().filter(|one| one.valid > 0) {
            let term =
                |times: u64, chance: f64| if times == 0 { 0.0 } else { times as f64 * libm::log(chance) };
            for (sum, chance) in logarithms.iter_mut().zip(curves.chances(axis.coordinate(one.place))) {
                *sum += term(one.holds, chance) + term(one.valid - one.holds, 1.0 - chance);
            }
        }
        let highest = logarithms.iter().copied().fold(f64::MIN, f64::max);
        curves.weights = logarithms.iter().map(|sum| libm::exp(sum - highest)).collect();
        curves.normalise();
        curves
    }

    fn normalise(&mut self) {
        let sum: f64 = self.weights.iter().sum();
        // A weight that is tiny can still come back, and one that is subnormal is slow.
        self.weights.iter_mut().for_each(|weight| *weight = (*weight / sum).max(1e-100));
    }

    /// That of each curve at `coordinate`, in the order of the weights.
    fn chances(&self, coordinate: f64) -> Vec<f64> {
        let level = self.level;
        let odds = level / (1.0 - level);
        let mut chances = Vec::with_capacity(self.edges.len() * SCALES * FOR_EACH_SCALE);
        for cell in self.edges.windows(2) {
            for scale in &self.scales {
                let growth = libm::exp(((coordinate - cell[0].midpoint(cell[1])) / scale).clamp(-40.0, 40.0));
                let offsets = [odds * growth / (1.0 + odds * growth), odds / (growth + odds)]
                    .map(|chance| chance - level);
                for (height, _) in HEIGHTS {
                    chances.extend(offsets.map(|offset| level + offset * height[usize::from(offset > 0.0)]));
                }
            }
        }
        chances
    }

    pub fn chance(&self, coordinate: f64) -> f64 {
        self.chances(coordinate).iter().zip(&self.weights).map(|(chance, weight)| chance * weight).sum()
    }

    /// Takes a trial, and returns the chance that it gave the condition beforehand.
    pub fn learn(&mut self, coordinate: f64, holds: bool) -> f64 {
        let chances = self.chances(coordinate);
        let mut expected = 0.0;
        for (weight, chance) in self.weights.iter_mut().zip(chances) {
            expected += *weight * chance;
            *weight *= if holds { chance } else { 1.0 - chance };
        }
        self.normalise();
        expected
    }

    /// The coordinate under which the crossing lies with the chance `share`.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut left = share;
        for (cell, weights) in self.edges.windows(2).zip(self.weights.chunks(SCALES * FOR_EACH_SCALE)) {
            let weight: f64 = weights.iter().sum();
            if left < weight {
                return cell[0] + (cell[1] - cell[0]) * (left / weight);
            }
            left -= weight;
        }
        self.edges.last().copied().unwrap_or(0.0)
    }

    /// The width within which the crossing lies with a chance of 80%.
    pub fn spread(&self) -> f64 {
        self.quantile(0.9) - self.quantile(0.1)
    }

    /// The geometric mean of the scales, by their weights.
    pub fn scale(&self) -> f64 {
        let logarithms = Vec::from_iter(self.scales.iter().map(|scale| libm::log(*scale)));
        let weights = self.weights.chunks(FOR_EACH_SCALE).map(|weights| weights.iter().sum::<f64>());
        libm::exp(weights.zip(logarithms.iter().cycle()).map(|(weight, logarithm)| weight * logarithm).sum())
    }
}
