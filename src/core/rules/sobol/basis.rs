//! The polynomials that are orthonormal under one range's distribution, by their three-term recurrence.

use crate::evidence::distribution::Distribution;
use crate::evidence::interval::{Range, Scale};

const HIGHEST_DEGREE: usize = 20;
/// Higher ones are all tail, where few trials fall.
const HIGHEST_OF_A_BELL: usize = 8;
/// Whole numbers are lumped together where a lump is under this share of the range.
const LUMP_SHARE: f64 = 1.0 / 4096.0;

/// For each degree, the centre that its variable is taken from and the norm that gives the next one.
pub struct Basis {
    steps: Vec<[f64; 2]>,
    /// Whether its values have no order, so that no degree is likelier to matter than another.
    pub is_unordered: bool,
}

/// The standardised values of a range of whole numbers, each with its chance.
fn nodes(range: Range) -> Vec<[f64; 2]> {
    let on_scale = |value: f64| if range.scale == Scale::Log { libm::log(value) } else { value };
    let whole = on_scale(range.max + 1.0) - on_scale(range.min);
    let mut nodes = Vec::new();
    let mut from = range.min;
    while from <= range.max {
        let width = whole * LUMP_SHARE * if range.scale == Scale::Log { from } else { 1.0 };
        let to = (from + width.floor().max(1.0)).min(range.max + 1.0);
        nodes.push([range.share_of(from.midpoint(to - 1.0)), (on_scale(to) - on_scale(from)) / whole]);
        from = to;
    }
    nodes
}

/// Stieltjes's procedure.
fn steps_over(nodes: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let mut before = vec![0.0; nodes.len()];
    let mut current = vec![1.0; nodes.len()];
    let mut steps: Vec<[f64; 2]> = Vec::new();
    for _ in 0..HIGHEST_DEGREE.min(nodes.len() - 1) {
        let centre: f64 =
            nodes.iter().zip(&current).map(|([x, chance], value)| chance * x * value * value).sum();
        let last_norm = steps.last().map_or(0.0, |[_, norm]| *norm);
        let next = Vec::from_iter(
            (0..nodes.len()).map(|at| (nodes[at][0] - centre) * current[at] - last_norm * before[at]),
        );
        let norm =
            nodes.iter().zip(&next).map(|([_, chance], value)| chance * value * value).sum::<f64>().sqrt();
        before = std::mem::replace(&mut current, next.iter().map(|value| value / norm).collect());
        steps.push([centre, norm]);
    }
    steps
}

impl Basis {
    pub fn of(distribution: &Distribution) -> Self {
        let degrees = |highest: usize| (1..=highest).map(|degree| degree as f64);
        let steps = match distribution.places() {
            _ if !distribution.has_ends() => degrees(HIGHEST_OF_A_BELL).map(|n| [0.0, n.sqrt()]).collect(),
            range if range.integer => steps_over(&nodes(range)),
            _ => degrees(HIGHEST_DEGREE).map(|n| [0.5, n / (2.0 * (4.0 * n * n - 1.0).sqrt())]).collect(),
        };
        Self { steps, is_unordered: distribution.choices().is_some() }
    }

    pub fn highest_degree(&self) -> usize {
        self.steps.len()
    }

    /// The value of each degree from 0, at the standardised value `x`.
    pub fn values(&self, x: f64) -> Vec<f64> {
        let mut values = vec![1.0];
        let mut carried = 0.0;
        for (degree, [centre, norm]) in self.steps.iter().enumerate() {
            values.push(((x - centre) * values[degree] - carried) / norm);
            carried = norm * values[degree];
        }
        values
    }
}
