//! The least-squares fit of a formula, by the method of Levenberg and Marquardt, with linearised standard errors.

use std::collections::BTreeMap;

use levenberg_marquardt::{LeastSquaresProblem, LevenbergMarquardt, TerminationReason};
use nalgebra::{DMatrix, DVector, Dyn, Owned};

use super::gap::Gap;
use super::moments::Moments;
use super::quantities::{Computed, Point};
use super::stats::{self, largest};
use super::steering::dice::RandomStream;
use crate::base::digest::Digest;
use crate::base::text::round;
use crate::evidence::formula::Formula;
use crate::evidence::quantity::Quantity;

/// The step of a central difference, as a share of the parameter.
const STEP: f64 = 6e-6;
/// A step that moves the curve by a smaller share of its height is mostly rounding.
const LEAST_MOVE: f64 = 1e-8;
/// Steps for each parameter.
const PATIENCE: usize = 400;
/// So many further starts are tried, lest a local minimum pass for the fit. Few are where the first is good.
const OTHER_STARTS: u64 = 96;
const FEW_STARTS: u64 = 8;
/// Each gets so many of the points, and so many steps for each parameter.
const SCOUTING_POINTS: usize = 100;
const SCOUTING_PATIENCE: usize = 25;
/// A good fit leaves under this share of the variance.
const GOOD: f64 = 0.01;
/// A poor one leaves over this share, and its residuals follow their neighbours by so many standard errors.
const POOR: f64 = 0.2;
const PATTERN: f64 = 3.3;
/// Parameters whose effects are alike to within this cannot be told apart.
const SINGULAR: f64 = 1e-8;
/// Nor can one whose standard error is so many times its size.
const BOUNDLESS: f64 = 1e4;
/// The search finds the parameters to about this share of the curve's height, even where the points lie on it.
const EXACT: f64 = 1e-9;
const DIGITS: usize = 10;

pub struct CurveModel<'a> {
    formula: Formula,
    start: &'a BTreeMap<String, f64>,
}

struct Problem<'a> {
    model: &'a CurveModel<'a>,
    points: &'a [Point],
    parameters: DVector<f64>,
}

impl LeastSquaresProblem<f64, Dyn, Dyn> for Problem<'_> {
    type ResidualStorage = Owned<f64, Dyn>;
    type JacobianStorage = Owned<f64, Dyn, Dyn>;
    type ParameterStorage = Owned<f64, Dyn>;

    fn set_params(&mut self, parameters: &DVector<f64>) {
        self.parameters.clone_from(parameters);
    }

    fn params(&self) -> DVector<f64> {
        self.parameters.clone()
    }

    /// Where the formula has no value the residual is huge, so that the search steps back.
    fn residuals(&self) -> Option<DVector<f64>> {
        let residuals = self.model.residuals(self.parameters.as_slice(), self.points);
        Some(DVector::from_iterator(
            self.points.len(),
            residuals.map(|own| if own.abs() < 1e140 { own } else { 1e140 }),
        ))
    }

    fn jacobian(&self) -> Option<DMatrix<f64>> {
        self.model.jacobian(self.parameters.as_slice(), self.points)
    }
}

/// Whether one sum of squares over `points` is lower than another by more than the search could have left.
fn is_clearly_lower(squares: f64, other: f64, points: &[Point]) -> bool {
    squares + points.len() as f64 * (EXACT * largest(points.iter().map(|point| point[1]))).powi(2)
        < 0.999 * other
}

impl<'a> CurveModel<'a> {
    pub fn of(quantity: &'a Quantity) -> Option<Self> {
        let Quantity::Fit { model, start, .. } = quantity else { return None };
        Some(Self { formula: Formula::parse(model).ok()?, start })
    }

    /// Every name that is no parameter stands for `x`.
    pub fn height(&self, parameters: &[f64], x: f64) -> f64 {
        let number =
            |name: &str| Some(self.start.keys().position(|own| own == name).map_or(x, |at| parameters[at]));
        self.formula.value(number).unwrap_or(f64::NAN)
    }

    fn residuals(&self, parameters: &[f64], points: &[Point]) -> impl Iterator<Item = f64> {
        points.iter().map(|[x, y]| self.height(parameters, *x) - y)
    }

    pub fn squares(&self, parameters: &[f64], points: &[Point]) -> f64 {
        self.residuals(parameters, points).map(|residual| residual * residual).sum()
    }

    /// How the curve moves with the parameter at the position `at`. One that is near 0 needs a step beyond its own size.
    fn slopes(&self, parameters: &[f64], at: usize, points: &[Point]) -> Vec<f64> {
        let height = largest(points.iter().map(|point| point[1]));
        let widest = STEP * parameters[at].abs().max(1.0).max(height);
        let mut step = (STEP * parameters[at].abs()).max(1e-30);
        loop {
            let [mut lower, mut upper] = [parameters.to_vec(), parameters.to_vec()];
            lower[at] -= step;
            upper[at] += step;
            let moves =
                Vec::from_iter(points.iter().map(|[x, _]| self.height(&upper, *x) - self.height(&lower, *x)));
            if step * 100.0 > widest || largest(moves.iter().copied()) >= LEAST_MOVE * height {
                return moves.iter().map(|moved| moved / (upper[at] - lower[at])).collect();
            }
            step *= 100.0;
        }
    }

    fn jacobian(&self, parameters: &[f64], points: &[Point]) -> Option<DMatrix<f64>> {
        let columns = (0..parameters.len()).flat_map(|at| self.slopes(parameters, at, points));
        Some(DMatrix::from_iterator(points.len(), parameters.len(), columns))
            .filter(|all| all.iter().all(|slope| slope.abs() < 1e140))
    }

    /// Where the search from `start` ends, and whether it has converged there.
    fn descend(&self, start: &[f64], points: &[Point], patience: usize) -> (Vec<f64>, bool) {
        let problem = Problem { model: self, points, parameters: DVector::from_column_slice(start) };
        let (problem, report) = LevenbergMarquardt::new().with_patience(patience).minimize(problem);
        let has_settled = report.termination.was_successful()
            || matches!(report.termination, TerminationReason::NoImprovementPossible(_));
        (problem.parameters.as_slice().to_vec(), has_settled)
    }

    /// The minimum that is reached from `start`, if the search converges.
    pub fn refine(&self, start: &[f64], points: &[Point]) -> Option<Vec<f64>> {
        let (found, has_settled) = self.descend(start, points, PATIENCE);
        (has_settled && self.squares(&found, points).is_finite()).then_some(found)
    }

    /// The lowest point that `starts` others lead to. Among those that are about as low, it is the nearest to `start`.
    fn scout(&self, start: &[f64], points: &[Point], starts: u64) -> Option<Vec<f64>> {
        let points = Vec::from_iter(points.iter().copied().step_by(points.len().div_ceil(SCOUTING_POINTS)));
        let mut stream = RandomStream::new(Digest::default());
        let ends = (1..=starts).map(|number| {
            let decades = if number % 4 == 0 { 4.0 } else { 1.0 };
            let moved = Vec::from_iter(
                start.iter().map(|value| value * libm::exp10(decades * (2.0 * stream.share() - 1.0))),
            );
            let (end, _) = self.descend(&moved, &points, SCOUTING_PATIENCE);
            (self.squares(&end, &points), end)
        });
        let ends = Vec::from_iter(ends.filter(|(squares, _)| squares.is_finite()));
        let lowest = ends.iter().map(|(squares, _)| *squares).reduce(f64::min)?;
        let distance = |end: &[f64]| {
            largest(end.iter().zip(start).map(|(own, first)| (own - first) / first.abs().max(1.0)))
        };
        let low = ends.into_iter().filter(|(squares, _)| !is_clearly_lower(lowest, *squares, &points));
        low.map(|(_, end)| end).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// The share of the variance of `points` that the curve leaves.
    fn unexplained(&self, parameters: &[f64], points: &[Point]) -> f64 {
        self.squares(parameters, points) / Moments::of(points.iter().map(|point| point[1])).squares
    }

    fn is_poor(&self, parameters: &[f64], points: &[Point]) -> bool {
        let mut in_order = points.to_vec();
        // Points with one `x` keep their order, since sorting those by `y` would make a pattern.
        in_order.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let residuals = Moments::of(self.residuals(parameters, &in_order));
        let correlation = 1.0 - residuals.steps / (2.0 * residuals.squares);
        self.unexplained(parameters, points) > POOR && correlation * (points.len() as f64).sqrt() > PATTERN
    }

    /// The parameters, in the order of their names. The minimum from `start` stands unless another is clearly lower.
    pub fn solve(&self, points: &[Point]) -> Result<Vec<f64>, Gap> {
        let start = Vec::from_iter(self.start.values().copied());
        if let Some([x, _]) = points.iter().find(|[x, _]| !self.height(&start, *x).is_finite()) {
            return Err(Gap::NoValueAtTheStart(*x));
        }
        let own = self.refine(&start, points);
        let is_good = own.as_ref().is_some_and(|own| self.unexplained(own, points) < GOOD);
        let other = self.scout(&start, points, if is_good { FEW_STARTS } else { OTHER_STARTS });
        let found = match (own, other.and_then(|other| self.refine(&other, points))) {
            (Some(own), Some(other))
                if is_clearly_lower(self.squares(&other, points), self.squares(&own, points), points) =>
            {
                other
            }
            (own, other) => own.or(other).ok_or(Gap::NoConvergence)?,
        };
        if self.is_poor(&found, points) { Err(Gap::PoorFit) } else { Ok(found) }
    }

    /// The standard error of each of the fitted `parameters`.
    fn errors(&self, parameters: &[f64], points: &[Point]) -> Result<Vec<f64>, Gap> {
        let untold = |is_untold: &dyn Fn(usize) -> bool| {
            let names = Vec::from_iter(
                self.start.keys().enumerate().filter(|(at, _)| is_untold(*at)).map(|(_, name)| name.clone()),
            );
            if names.is_empty() { Ok(()) } else { Err(Gap::Untold(names)) }
        };
        let mut jacobian = self.jacobian(parameters, points).ok_or(Gap::NoConvergence)?;
        let lengths = Vec::from_iter(jacobian.column_iter().map(|column| column.norm()));
        untold(&|at| lengths[at] == 0.0)?;
        jacobian.column_iter_mut().zip(&lengths).for_each(|(mut column, length)| column /= *length);
        let parts = jacobian.try_svd(false, true, f64::EPSILON, 10_000).ok_or(Gap::NoConvergence)?;
        let directions = parts.v_t.ok_or(Gap::NoConvergence)?;
        let sizes = parts.singular_values;
        untold(&|at| {
            (0..sizes.len()).any(|row| sizes[row] < SINGULAR && directions[(row, at)].abs() > 0.01)
        })?;
        let scatter = (self.squares(parameters, points) / (points.len() - parameters.len()) as f64).sqrt();
        let scatter = scatter.max(EXACT * largest(points.iter().map(|point| point[1])));
        let error = |at: usize| {
            let variance: f64 =
                (0..sizes.len()).map(|row| (directions[(row, at)] / sizes[row]).powi(2)).sum();
            scatter * variance.sqrt() / lengths[at]
        };
        let errors = Vec::from_iter((0..parameters.len()).map(error));
        let start = Vec::from_iter(self.start.values());
        untold(&|at| {
            errors[at].is_nan() || errors[at] > BOUNDLESS * parameters[at].abs().max(start[at].abs()).max(1.0)
        })?;
        Ok(errors)
    }

    /// Each of the fitted `parameters` with Student's interval.
    pub fn intervals(
        &self,
        parameters: &[f64],
        points: &[Point],
        confidence: f64,
    ) -> Result<Vec<Computed>, Gap> {
        // The last digits of the quantile depend on the machine's maths library.
        let reach = round(
            stats::t_quantile((1.0 - confidence) / 2.0, (points.len() - parameters.len()) as f64),
            DIGITS,
        );
        let computed = |(value, error): (&f64, f64)| {
            let [value, low, high] =
                [*value, value - reach * error, value + reach * error].map(|one| round(one, DIGITS));
            Computed::rounded(value, Some([low, high]), Some(confidence))
        };
        Ok(parameters.iter().zip(self.errors(parameters, points)?).map(computed).collect())
    }
}
