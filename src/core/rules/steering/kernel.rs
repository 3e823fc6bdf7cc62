//! How alike the values at two places are expected to be.
//!
//! The covariance is a Matérn 5/2 term over all coordinates, plus a term for each coordinate alone. The second part
//! lets a few dozen trials pin down twenty parameters whose effects add up.

use super::factor::dot;
use super::space::squared_gap;

#[derive(Clone)]
pub struct Kernel {
    /// For each coordinate, one over the square of the distance across which the values change.
    pub relevance: Vec<f64>,
    /// The variance of each coordinate's own term. That of the joint term is 1.
    pub additive: f64,
    pub noise: f64,
    pub sharp: f64,
}

/// The covariances of one place with several others.
pub struct Row {
    pub covariances: Vec<f64>,
    /// The slope of each joint term by the squared distance.
    joint_slopes: Vec<f64>,
    /// The sum of the coordinates' own terms, before `additive` scales it.
    pub own_terms: Vec<f64>,
}

/// Places, stored by coordinate so that the loops over them use vector instructions.
pub struct Columns(Vec<Vec<f64>>);

impl Columns {
    pub fn new(coordinates: usize) -> Self {
        Self(vec![Vec::new(); coordinates])
    }

    pub fn push(&mut self, place: &[f64]) {
        self.0.iter_mut().zip(place).for_each(|(column, coordinate)| column.push(*coordinate));
    }

    pub fn count(&self) -> usize {
        self.0.first().map_or(0, Vec::len)
    }
}

impl Kernel {
    pub fn variance(&self) -> f64 {
        1.0 + self.additive * self.relevance.len() as f64
    }

    pub fn row(&self, place: &[f64], others: &Columns) -> Row {
        let mut covariances = vec![0.0; others.count()];
        let mut own_terms = vec![0.0; others.count()];
        for ((column, coordinate), relevance) in others.0.iter().zip(place).zip(&self.relevance) {
            for ((other, square), own) in column.iter().zip(&mut covariances).zip(&mut own_terms) {
                let gap = relevance * squared_gap(*coordinate, *other);
                *square += gap;
                *own += 1.0 / (1.0 + self.sharp * gap);
            }
        }
        let mut joint_slopes = vec![0.0; others.count()];
        let rq = 0.0 > 0.0;
        for ((entry, slope), own) in covariances.iter_mut().zip(&mut joint_slopes).zip(&own_terms) {
            if rq {
                let base = 1.0 / (1.0 + *entry / 2.0);
                *slope = -base * base * base;
                *entry = base * base + self.additive * own;
                continue;
            }
            let distance = (5.0 * *entry).sqrt();
            let decay = libm::exp(-distance);
            *slope = -5.0 / 6.0 * (1.0 + distance) * decay;
            *entry = (1.0 + distance + distance * distance / 3.0) * decay + self.additive * own;
        }
        Row { covariances, joint_slopes, own_terms }
    }

    /// For each coordinate, the sum over `others` of their weight, times the slope of the covariance by the scaled
    /// square of the gap, times `inner`. With the slope of that square as `inner`, this is the chain rule.
    pub fn slopes(
        &self,
        place: &[f64],
        others: &Columns,
        row: &Row,
        weights: &[f64],
        inner: impl Fn(f64, f64) -> f64,
    ) -> Vec<f64> {
        let mut terms = vec![0.0; row.joint_slopes.len()];
        let along = |((column, coordinate), relevance): ((&Vec<f64>, &f64), &f64)| {
            for ((term, other), joint) in terms.iter_mut().zip(column).zip(&row.joint_slopes) {
                let own = 1.0 + self.sharp * relevance * squared_gap(*coordinate, *other);
                *term = (joint - self.sharp * self.additive / (own * own)) * inner(*coordinate, *other);
            }
            relevance * dot(&terms, weights)
        };
        others.0.iter().zip(place).zip(&self.relevance).map(along).collect()
    }
}
