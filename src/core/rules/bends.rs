//! Whether the points of a slope lie on one straight line, and which slopes they have if they do not.

use std::collections::BTreeMap;

use super::quantities::{self, Computed, Point};
use super::stats;
use super::stats::dot;

/// Points that scatter around a line pass for a parabola with this chance, and for a cubic with half of it.
const FALSE_BEND: f64 = 0.01;
const FALSE_DIFFERENCE: f64 = 0.005;
/// Where points scatter, the slope at an end is that of one in so many of them.
const END_SHARE: usize = 5;
const MUCH_LARGER: f64 = 1.5;
/// Squares under this share of their total are the noise of arithmetic.
const ROUNDING: f64 = 1e-22;

/// The points on the scale of their fit, in the order of `x`.
pub fn on_scale(points: &[Point], logs: [bool; 2]) -> Vec<Point> {
    let scaled =
        |point: &Point| [0, 1].map(|axis| if logs[axis] { libm::log(point[axis]) } else { point[axis] });
    quantities::sorted(&points.iter().map(scaled).collect::<Vec<_>>())
}

/// What polynomials of rising degree make of some points.
pub struct Polynomials {
    /// For each degree from 0: the part of `y` along the term that this degree adds, and the squares that are left.
    /// Both are in the units of `unit`.
    terms: Vec<(f64, f64)>,
    unit: f64,
}

impl Polynomials {
    /// It stops before a degree that the different values of `x` cannot bear.
    pub fn fit(points: &[Point], degree: usize) -> Self {
        let (_, _, xs) = quantities::centred(points.iter().map(|point| point[0]));
        let (_, unit, mut left) = quantities::centred(points.iter().map(|point| point[1]));
        let mut basis: Vec<Vec<f64>> = Vec::new();
        let mut terms = Vec::new();
        let mut term = vec![1.0; points.len()];
        for _ in 0..=degree {
            for earlier in &basis {
                let share = dot(&term, earlier);
                term.iter_mut().zip(earlier).for_each(|(own, theirs)| *own -= share * theirs);
            }
            let length = dot(&term, &term).sqrt();
            if length < 1e-9 {
                break;
            }
            term.iter_mut().for_each(|own| *own /= length);
            let part = dot(&left, &term);
            left.iter_mut().zip(&term).for_each(|(own, along)| *own -= part * along);
            terms.push((part, dot(&left, &left)));
            basis.push(term.clone());
            term.iter_mut().zip(&xs).for_each(|(own, x)| *own *= x);
        }
        Self { terms, unit }
    }

    /// It is 0 for points on a line, and has the sign of their curvature.
    pub fn curvature(&self) -> f64 {
        self.terms.get(2).map_or(0.0, |(part, _)| part * self.unit)
    }

    /// The squared distances of the points from their line.
    pub fn squares_off_the_line(&self) -> f64 {
        let [total, left] = [0, 1].map(|degree| self.terms.get(degree).map(|(_, left)| *left));
        let total = total.unwrap_or(0.0);
        Some(left.unwrap_or(total)).filter(|left| *left > ROUNDING * total).unwrap_or(0.0)
            * self.unit
            * self.unit
    }

    fn needs(&self, degree: usize, points: usize, chance: f64) -> bool {
        let Some([(_, before), (_, after)]) = self.terms.get(degree - 1..=degree) else { return false };
        *before > ROUNDING * self.terms[0].1
            && stats::is_better_fit(*before, *after, 1, points.saturating_sub(degree + 1), chance)
    }
}

/// Whether each point has an `x` of its own, and the slopes between neighbours only rise or only fall.
fn bends_steadily(points: &[Point]) -> bool {
    let slopes: Vec<f64> =
        points.windows(2).map(|pair| (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0])).collect();
    slopes.iter().all(|slope| slope.is_finite()) && (slopes.is_sorted() || slopes.iter().rev().is_sorted())
}

/// How many values of `x` give the slope at each end of `points`, which are on their scale.
pub fn end_width(points: &[Point]) -> usize {
    if bends_steadily(points) { 2 } else { (points.chunk_by(|a, b| a[0] == b[0]).count() / END_SHARE).max(2) }
}

/// The slopes of the first and of the last `width` values of `x`.
pub fn end_slopes(points: &[Point], width: usize) -> [f64; 2] {
    let places: Vec<&[Point]> = points.chunk_by(|a, b| a[0] == b[0]).collect();
    let width = width.min(places.len());
    [&places[..width], &places[places.len() - width..]]
        .map(|end| quantities::fit(&end.concat(), [false; 2]).slope)
}

/// `slope`, with an interval that holds the slopes at both ends if `points` bend.
pub fn covering_bends(slope: Computed, points: &[Point], logs: [bool; 2]) -> Computed {
    let points = on_scale(points, logs);
    let fits = Polynomials::fit(&points, 3);
    let is_curved = fits.needs(2, points.len(), FALSE_BEND) || fits.needs(3, points.len(), FALSE_BEND / 2.0);
    if !is_curved && !bends_steadily(&points) {
        return slope;
    }
    let ends = end_slopes(&points, end_width(&points));
    ends.into_iter().filter(|end| end.is_finite()).fold(slope, |slope, end| slope.covering([end; 2]))
}

/// The standard error of a slope whose points scatter more at some `x` than at others: MacKinnon and White's HC3.
/// With few points that is larger anyway, so it counts only where it is much larger.
pub fn error_under_unequal_scatter(points: &[Point], logs: [bool; 2]) -> Option<f64> {
    let points = on_scale(points, logs);
    let line = quantities::fit(&points, [false; 2]);
    let offsets = || points.iter().map(|[x, y]| [x - line.centre[0], y - line.centre[1]]);
    let squares: f64 = offsets().map(|[x, _]| x * x).sum();
    let pull = |[x, y]: Point| {
        let leverage = 1.0 / points.len() as f64 + x * x / squares;
        (x / squares * (y - line.slope * x) / (1.0 - leverage)).powi(2)
    };
    let error = offsets().map(pull).sum::<f64>().sqrt();
    let is_larger = error.is_finite() && error > MUCH_LARGER * line.standard_error;
    (is_larger && !bends_steadily(&points)).then_some(error)
}

/// Whether a line for each group fits better than chance would have it. `marks` has the group of each point.
pub fn groups_differ(points: &[Point], marks: &[u64], logs: [bool; 2]) -> bool {
    let mut groups: BTreeMap<u64, Vec<Point>> = BTreeMap::new();
    points.iter().zip(marks).for_each(|(point, mark)| groups.entry(*mark).or_default().push(*point));
    let fit = |points: &[Point]| Polynomials::fit(&on_scale(points, logs), 1);
    let apart: Vec<Polynomials> = groups.values().map(|group| fit(group)).collect();
    let fitted: usize = apart.iter().map(|line| line.terms.len()).sum();
    let has_lines = apart.iter().filter(|line| line.terms.len() == 2).count() >= 2;
    let left = apart.iter().map(Polynomials::squares_off_the_line).sum();
    let pooled = fit(points).squares_off_the_line();
    has_lines && stats::is_better_fit(pooled, left, fitted - 2, points.len() - fitted, FALSE_DIFFERENCE)
}
