//! Each kind of quantity, from the points of one group.

use super::finding::Assurance;
use super::gap::Gap;
use super::stats;
use crate::base::text::round;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::has_values;
use crate::evidence::quantity::Quantity;

/// `x` and `y`. For a quantity that picks two cases, `x` is 0 for `of` and 1 for `to`.
pub type Point = [f64; 2];

/// Roache's factor of safety for an order that three grids have shown.
const SAFETY: f64 = 1.25;
/// What arithmetic gives is rounded to so many digits, so that its noise decides no check.
const DIGITS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Computed {
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    pub confidence: Option<f64>,
}

impl Computed {
    pub fn exact(value: f64) -> Self {
        Self { value, interval: None, confidence: None }
    }

    pub fn rounded(value: f64, interval: Option<[f64; 2]>, confidence: Option<f64>) -> Self {
        let rounded = |number| round(number, DIGITS);
        Self {
            value: rounded(value),
            interval: interval.map(|ends| ends.map(rounded)),
            confidence: confidence.map(rounded),
        }
    }

    pub fn ends(self) -> [f64; 2] {
        self.interval.unwrap_or([self.value; 2])
    }

    /// The same, with an interval that holds that of `other` too.
    pub fn widened_to(self, other: Self) -> Self {
        let [from, to] = other.ends();
        Self { interval: self.interval.map(|[low, high]| [low.min(from), high.max(to)]), ..self }
    }

    /// The same, with an interval that holds `ends` too.
    pub fn covering(self, ends: [f64; 2]) -> Self {
        let [low, high] = self.ends();
        let [from, to] = ends.map(|end| round(end, DIGITS));
        Self { interval: Some([low.min(from), high.max(to)]), ..self }
    }

    pub fn at_confidence(self, confidence: f64) -> Self {
        Self { confidence: Some(round(confidence, DIGITS)), ..self }
    }

    pub fn label(self) -> Assurance {
        if self.interval.is_some() { Assurance::Approximate } else { Assurance::Descriptive }
    }
}

/// The points that the trial of `case` gives `quantity`. `number` has its variables.
pub fn points_of(quantity: &Quantity, case: &Case, number: impl Fn(&str) -> Option<f64>) -> Vec<Point> {
    let Some(y) = number(quantity.y()) else { return Vec::new() };
    match quantity.picks() {
        Some(picks) => [0.0, 1.0]
            .into_iter()
            .zip(picks)
            .filter(|(_, pick)| has_values(case, pick))
            .map(|(x, _)| [x, y])
            .collect(),
        None => Vec::from_iter(quantity.x().map_or(Some(0.0), number).map(|x| [x, y])),
    }
}

pub fn sorted(points: &[Point]) -> Vec<Point> {
    let mut points = points.to_vec();
    points.sort_by(|a, b| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1])));
    points
}

fn repeated_x(sorted: &[Point]) -> Option<f64> {
    sorted.windows(2).find(|pair| pair[0][0] == pair[1][0]).map(|pair| pair[0][0])
}

/// Whether `quantity` could be computed from `points`, as far as their places and signs show.
/// With `needs_distinct_x`, not even a slope may have one twice.
pub fn admit(quantity: &Quantity, points: &[Point], needs_distinct_x: bool) -> Result<(), Gap> {
    if quantity.picks().is_some() {
        for (x, is_of) in [(0.0, true), (1.0, false)] {
            let found = points.iter().filter(|point| point[0] == x).count();
            if found != 1 {
                return Err(Gap::Pick { is_of, found });
            }
        }
        let divides_by_zero = matches!(quantity, Quantity::Ratio { .. }) && points.contains(&[1.0, 0.0]);
        return if divides_by_zero { Err(Gap::ZeroDivisor) } else { Ok(()) };
    }
    let (needed, logs) = match quantity {
        Quantity::Slope { scale, .. } => (3, scale.logs()),
        Quantity::Fit { start, .. } => (start.len() + 1, [false; 2]),
        Quantity::Order { .. } | Quantity::Limit { .. } => (3, [true, false]),
        Quantity::Min { .. } | Quantity::Max { .. } => (1, [false; 2]),
        _ => (2, [false; 2]),
    };
    if points.len() < needed {
        return Err(Gap::TooFewPoints { found: points.len(), needed });
    }
    for (axis, name) in quantity.variables().enumerate().filter(|(axis, _)| logs[*axis]) {
        if let Some(point) = points.iter().find(|point| point[axis] <= 0.0) {
            return Err(Gap::NotPositive(name.to_owned(), point[axis]));
        }
    }
    let points = sorted(points);
    let may_repeat = quantity.is_fitted() && !needs_distinct_x && points[0][0] != points[points.len() - 1][0];
    match repeated_x(&points).filter(|_| quantity.x().is_some()) {
        Some(x) if !may_repeat => Err(Gap::RepeatedX(x)),
        _ => Ok(()),
    }
}

/// A least-squares line, on whatever scale its points have.
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The means of x and of y, through which it passes.
    pub centre: Point,
    pub slope: f64,
    pub standard_error: f64,
    /// How many points it rests on.
    pub points: usize,
}

/// The mean of `values`, the largest deviation from it, and each deviation as a share of that.
/// No square of those overflows, and no large offset eats their digits.
pub fn centred(values: impl Iterator<Item = f64> + Clone) -> (f64, f64, Vec<f64>) {
    let count = values.clone().count() as f64;
    let origin = values.clone().next().unwrap_or(0.0);
    let offset = values.clone().map(|value| (value - origin) / count).sum::<f64>();
    let deviations = values.map(|value| value - origin - offset);
    let largest = stats::largest(deviations.clone());
    (
        origin + offset,
        largest,
        deviations.map(|deviation| if largest > 0.0 { deviation / largest } else { 0.0 }).collect(),
    )
}

pub fn fit(points: &[Point], logs: [bool; 2]) -> Line {
    let axis = |axis: usize| {
        centred(points.iter().map(move |point| if logs[axis] { libm::log(point[axis]) } else { point[axis] }))
    };
    let (mean_x, unit_x, xs) = axis(0);
    let (mean_y, unit_y, ys) = axis(1);
    let squares: f64 = xs.iter().map(|x| x * x).sum();
    let slope = xs.iter().zip(&ys).map(|(x, y)| x * y).sum::<f64>() / squares;
    let residuals: f64 = xs.iter().zip(&ys).map(|(x, y)| (y - slope * x) * (y - slope * x)).sum();
    let error = (residuals / (points.len() as f64 - 2.0) / squares).sqrt();
    Line {
        centre: [mean_x, mean_y],
        slope: slope * unit_y / unit_x,
        standard_error: error * unit_y / unit_x,
        points: points.len(),
    }
}

/// How many standard errors a slope's interval reaches to each side.
pub fn reach_of_slope(points: usize, confidence: f64) -> f64 {
    // The last digits of the quantile depend on the machine's maths library.
    round(stats::t_quantile((1.0 - confidence) / 2.0, points as f64 - 2.0), 11)
}

/// What the three finest points show of a value that converges as a power of the step.
#[derive(Clone, Copy, Debug)]
pub struct Convergence {
    pub finest: Point,
    pub order: f64,
    pub limit: f64,
}

impl Convergence {
    /// Richardson's extrapolation, in the form of Celik and others for steps in unequal ratios.
    pub fn of(points: &[Point]) -> Result<Self, Gap> {
        let [fine, middle, coarse, ..] = sorted(points)[..] else {
            return Err(Gap::TooFewPoints { found: points.len(), needed: 3 });
        };
        let first_change = middle[1] - fine[1];
        let second_change = coarse[1] - middle[1];
        if first_change == 0.0 || second_change == 0.0 {
            return Err(Gap::Flat);
        }
        if (first_change > 0.0) != (second_change > 0.0) {
            return Err(Gap::Oscillates);
        }
        let first_ratio = libm::log(middle[0] / fine[0]);
        let second_ratio = libm::log(coarse[0] / middle[0]);
        // The logarithm of second_change / first_change under an order, which it rises with.
        let expected = |order: f64| {
            let shortfall = |ratio: f64| libm::log(-libm::expm1(-order * ratio));
            order * second_ratio + shortfall(second_ratio) - shortfall(first_ratio)
        };
        let observed = libm::log(second_change.abs()) - libm::log(first_change.abs());
        if observed <= expected(1e-6) {
            return Err(Gap::Diverges);
        }
        let order = stats::boundary(1e-6, 1e18, |order| expected(order) < observed);
        Ok(Self { finest: fine, order, limit: fine[1] - first_change / libm::expm1(order * first_ratio) })
    }

    /// The grid convergence index, in the units of the value. It is a band around the finest one.
    pub fn band(self) -> f64 {
        SAFETY * (self.limit - self.finest[1]).abs()
    }
}

/// The `y` of the three finest points, if they have the same.
fn settled_value(points: &[Point]) -> Option<f64> {
    let [[_, fine], [_, middle], [_, coarse], ..] = sorted(points)[..] else { return None };
    (fine == middle && fine == coarse).then_some(fine)
}

pub fn crossing(points: &[Point], level: f64) -> Result<Computed, Gap> {
    let points = sorted(points);
    let off_level: Vec<&Point> = points.iter().filter(|point| point[1] != level).collect();
    let crossings: Vec<&[&Point]> =
        off_level.windows(2).filter(|pair| (pair[0][1] < level) != (pair[1][1] < level)).collect();
    let [&[before, after]] = crossings[..] else { return Err(Gap::Crossings(crossings.len())) };
    let on_level: Vec<f64> =
        points.iter().map(|point| point[0]).filter(|x| before[0] < *x && *x < after[0]).collect();
    let (value, interval) = match (on_level.first(), on_level.last()) {
        (Some(first), Some(last)) => (first.midpoint(*last), [*first, *last]),
        _ => (
            before[0] + (after[0] - before[0]) * ((level - before[1]) / (after[1] - before[1])),
            [before[0], after[0]],
        ),
    };
    Ok(Computed {
        value: round(value, DIGITS).max(interval[0]).min(interval[1]),
        interval: Some(interval),
        confidence: None,
    })
}

/// `points` are ones that `admit` accepts. `confidence` is that of a slope.
pub fn compute(quantity: &Quantity, points: &[Point], confidence: f64) -> Result<Computed, Gap> {
    let ys = || points.iter().map(|point| point[1]);
    let lowest = ys().fold(f64::INFINITY, f64::min);
    let highest = ys().fold(f64::NEG_INFINITY, f64::max);
    let picked = |x: f64| points.iter().find(|point| point[0] == x).map_or(f64::NAN, |point| point[1]);
    let plain = |value| Computed::rounded(value, None, None);
    let computed = match quantity {
        Quantity::Slope { scale, .. } => {
            let line = fit(points, scale.logs());
            let reach = reach_of_slope(line.points, confidence) * line.standard_error;
            Computed::rounded(line.slope, Some([line.slope - reach, line.slope + reach]), Some(confidence))
        }
        // A fit has several values, which `curve_fit` gives.
        Quantity::Fit { .. } => return Err(Gap::NoConvergence),
        Quantity::Order { .. } => plain(Convergence::of(points)?.order),
        // Values that no longer change have reached their limit, although they show no order.
        Quantity::Limit { .. } if let Some(value) = settled_value(points) => Computed::exact(value),
        Quantity::Limit { .. } => {
            let found = Convergence::of(points)?;
            let finest = found.finest[1];
            Computed::rounded(found.limit, Some([finest - found.band(), finest + found.band()]), None)
        }
        Quantity::Ratio { .. } => plain(picked(0.0) / picked(1.0)),
        Quantity::Difference { .. } => plain(picked(0.0) - picked(1.0)),
        Quantity::Min { .. } => Computed::exact(lowest),
        Quantity::Max { .. } => Computed::exact(highest),
        Quantity::Spread { .. } => plain(highest - lowest),
        Quantity::Trend { .. } => {
            let points = sorted(points);
            let rises = points.windows(2).all(|pair| pair[0][1] < pair[1][1]);
            let falls = points.windows(2).all(|pair| pair[0][1] > pair[1][1]);
            Computed::exact(f64::from(rises) - f64::from(falls))
        }
        Quantity::Crossing { level, .. } => crossing(points, *level)?,
    };
    let is_finite = computed.value.is_finite() && computed.ends().iter().all(|end| end.is_finite());
    if is_finite { Ok(computed) } else { Err(Gap::Overflow) }
}

const PINNED_CONFIDENCE: f64 = 0.95;
/// A driver's attempts on one claim, and the confidence at which they together risk no more than one pinned does.
pub const DRIVERS_ATTEMPTS: usize = 3;
pub(super) const DRIVERS_CONFIDENCE: f64 = 0.985;

/// That of a slope or a fit in each of so many groups, which share its chance of missing.
pub fn confidence(quantity: &Quantity, is_pinned: bool, groups: usize) -> f64 {
    let whole =
        quantity.confidence().unwrap_or(if is_pinned { PINNED_CONFIDENCE } else { DRIVERS_CONFIDENCE });
    1.0 - (1.0 - whole) / groups.max(1) as f64
}

/// The points that a trial of `case` gives `quantity`. A variable is a parameter if there is one of its name.
pub fn points(
    evidence: &Evidence,
    quantity: &Quantity,
    case: &Case,
    metric: impl Fn(&str) -> Option<f64>,
) -> Vec<Point> {
    let number =
        |name: &str| if evidence.has_parameter(name) { case.get(name)?.number() } else { metric(name) };
    points_of(quantity, case, number)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn computed(quantity: Value, points: &[Point]) -> Result<Computed, Gap> {
        let quantity = serde_json::from_value(quantity).unwrap();
        admit(&quantity, points, false).and_then(|()| compute(&quantity, points, 0.95))
    }

    #[test]
    fn slopes_agree_with_scipy_however_they_are_scaled() {
        let reference: Value =
            serde_json::from_str(include_str!("../../../tests/reference/scipy.json")).unwrap();
        let lines = reference["slopes"].as_array().unwrap();
        assert_eq!(lines.len(), 12);
        for line in lines {
            let [xs, ys, expected] =
                ["x", "y", "slope"].map(|key| serde_json::from_value::<Vec<f64>>(line[key].clone()).unwrap());
            let points: Vec<Point> = xs.into_iter().zip(ys).map(Point::from).collect();
            let found = computed(json!({"kind": "slope", "x": "x", "y": "y"}), &points).unwrap();
            for (found, wanted) in [found.value, found.ends()[0], found.ends()[1]].into_iter().zip(&expected)
            {
                assert!((found - wanted).abs() <= 1e-9 * expected[0].abs(), "{found} for {wanted}");
            }
        }
    }

    #[test]
    fn each_kind_gives_its_value_or_its_gap() {
        let of = |kind: &str| json!({"kind": kind, "x": "x", "y": "y"});
        let over = |kind: &str| json!({"kind": kind, "y": "y"});
        let between = |kind: &str| json!({"kind": kind, "y": "y", "of": {"a": 1}, "to": {"a": 2}});
        let log = json!({"kind": "slope", "x": "x", "y": "y", "scale": "log"});
        let crossing = json!({"kind": "crossing", "x": "x", "y": "y", "level": 2});
        let squares = [[4.0, 17.0], [1.0, 2.0], [3.0, 10.0], [9.0, 0.0]];
        let table: [(Value, &[Point], Result<f64, Gap>); 20] = [
            (log.clone(), &[[1e-200, 1e200], [1e-100, 1.0], [1.0, 1e-200]], Ok(-2.0)),
            (of("slope"), &[[1e200, 1e200], [2e200, 3e200], [3e200, 5e200]], Ok(2.0)),
            (log.clone(), &squares, Err(Gap::NotPositive("y".to_owned(), 0.0))),
            (log, &squares[..2], Err(Gap::TooFewPoints { found: 2, needed: 3 })),
            (of("slope"), &[[1.0, 1.0], [1.0, 2.0], [1.0, 3.0]], Err(Gap::RepeatedX(1.0))),
            (of("order"), &squares, Ok(2.0)),
            (of("limit"), &squares, Ok(1.0)),
            (of("order"), &[[1.0, 1.0], [2.0, 3.0], [4.0, 2.0]], Err(Gap::Oscillates)),
            (of("order"), &[[1.0, 8.0], [2.0, 2.0], [4.0, 1.0]], Err(Gap::Diverges)),
            (of("order"), &[[1.0, 2.0], [2.0, 2.0], [4.0, 2.0]], Err(Gap::Flat)),
            (of("limit"), &[[1.0, 2.0], [2.0, 2.0], [4.0, 2.0]], Ok(2.0)),
            (between("ratio"), &[[0.0, 3.0], [1.0, 2.0]], Ok(1.5)),
            (between("ratio"), &[[0.0, 3.0], [1.0, 0.0]], Err(Gap::ZeroDivisor)),
            (between("difference"), &[[0.0, 0.3], [1.0, 0.1]], Ok(0.2)),
            (over("spread"), &squares, Ok(17.0)),
            (of("trend"), &squares[..3], Ok(1.0)),
            (of("trend"), &squares, Ok(0.0)),
            (crossing.clone(), &[[1.0, 1.0], [2.0, 5.0], [3.0, 6.0]], Ok(1.25)),
            (crossing.clone(), &[[1.0, 1.0], [2.0, 2.0], [9.0, 6.0]], Ok(2.0)),
            (crossing, &[[1.0, 1.0], [2.0, 5.0], [3.0, 1.0]], Err(Gap::Crossings(2))),
        ];
        for (quantity, points, expected) in table {
            assert_eq!(
                computed(quantity.clone(), points).map(|found| found.value),
                expected,
                "{quantity} of {points:?}"
            );
        }
    }
}
