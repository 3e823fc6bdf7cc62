//! How alike the values at two places are expected to be.
//!
//! The covariance is a rational quadratic term over all axes, plus a term for each axis alone. The second part lets a
//! few dozen trials pin down twenty parameters whose effects add up. The axes may lean, so that a ridge along a ratio
//! or a sum of parameters is as easy to follow as one along a single parameter.

use super::factor::{add_scaled, dot};

/// An axis's own term falls off so much faster than the joint term, in squared distance.
const SHARPNESS: f64 = 5.0;

#[derive(Clone)]
pub struct Kernel {
    /// For each axis, one over the square of the distance across which the values change.
    pub relevance: Vec<f64>,
    /// How many of the axes, from the first on, belong to ranges.
    pub ranges: usize,
    /// Row by row, how much of each range's share is added to each range's axis. It is empty if none leans.
    pub leans: Vec<f64>,
    /// The variance of each axis's own term. That of the joint term is 1.
    pub additive: f64,
    /// The variance of one trial's noise.
    pub noise: f64,
}

/// The covariances of one place with several others.
pub struct Covariances {
    /// The place along the axes.
    pub position: Vec<f64>,
    pub values: Vec<f64>,
    /// The sums of the axes' own terms, before `additive` scales them.
    pub own_terms: Vec<f64>,
    /// The slope of each joint term by the squared distance.
    joint_slopes: Vec<f64>,
}

/// Positions, stored by axis so that the loops over them use vector instructions.
#[derive(Clone)]
pub struct Positions {
    pub axes: Vec<Vec<f64>>,
}

impl Positions {
    pub fn push(&mut self, position: &[f64]) {
        self.axes.iter_mut().zip(position).for_each(|(axis, coordinate)| axis.push(*coordinate));
    }

    pub fn count(&self) -> usize {
        self.axes.first().map_or(0, Vec::len)
    }
}

fn capped_square(gap: f64, cap: f64) -> f64 {
    if gap * gap < cap { gap * gap } else { cap }
}

impl Kernel {
    /// The variance at one place, without noise.
    pub fn variance(&self) -> f64 {
        1.0 + self.additive * self.relevance.len() as f64
    }

    /// The cap on a squared gap, which makes all values of a listed parameter equally far apart.
    fn cap(&self, axis: usize) -> f64 {
        if axis < self.ranges { f64::MAX } else { 1.0 }
    }

    pub fn covariances(&self, place: &[f64], others: &Positions) -> Covariances {
        let mut position = place.to_vec();
        for (coordinate, leans) in position.iter_mut().zip(self.leans.chunks(self.ranges.max(1))) {
            *coordinate += dot(leans, place);
        }
        let mut values = vec![0.0; others.count()];
        let mut own_terms = vec![0.0; others.count()];
        for (axis, coordinates) in others.axes.iter().enumerate() {
            let here = position[axis];
            let relevance = self.relevance[axis];
            let cap = self.cap(axis);
            for ((other, sum), own) in coordinates.iter().zip(&mut values).zip(&mut own_terms) {
                let square = relevance * capped_square(here - other, cap);
                *sum += square;
                *own += 1.0 / (1.0 + SHARPNESS * square);
            }
        }
        let mut joint_slopes = vec![0.0; others.count()];
        for ((value, slope), own) in values.iter_mut().zip(&mut joint_slopes).zip(&own_terms) {
            let base = 1.0 / (1.0 + *value / 2.0);
            *slope = -base * base * base;
            *value = base * base + self.additive * own;
        }
        Covariances { position, values, own_terms, joint_slopes }
    }

    /// The slope of each of the covariances by their place's coordinate on `axis`, times its weight.
    pub fn pulls(&self, row: &Covariances, others: &Positions, axis: usize, weights: &[f64]) -> Vec<f64> {
        let here = row.position[axis];
        let relevance = self.relevance[axis];
        let cap = self.cap(axis);
        let pull = |((other, joint), weight): ((&f64, &f64), &f64)| {
            let own = 1.0 + SHARPNESS * relevance * capped_square(here - other, cap);
            2.0 * relevance * (here - other) * weight * (joint - SHARPNESS * self.additive / (own * own))
        };
        let mut pulls: Vec<f64> =
            others.axes[axis].iter().zip(&row.joint_slopes).zip(weights).map(pull).collect();
        if axis >= self.ranges {
            // Past the cap, this keeps a pull times its gap in step with the slope by the axis's relevance.
            for (pull, other) in pulls.iter_mut().zip(&others.axes[axis]) {
                *pull /= ((here - other) * (here - other)).max(cap);
            }
        }
        pulls
    }

    /// Adds the slopes of the weighted sum of the covariances by each range's share.
    pub fn add_slopes(&self, row: &Covariances, others: &Positions, weights: &[f64], slopes: &mut [f64]) {
        let ones = vec![1.0; others.count()];
        for axis in 0..self.ranges {
            let pull = dot(&self.pulls(row, others, axis, weights), &ones);
            slopes[axis] += pull;
            add_scaled(slopes, pull, self.leans.get(axis * self.ranges..).unwrap_or_default());
        }
    }
}
