//! Points and lines on two axes, for the dashboard and the page to draw.

use super::axis::Axis;
use crate::evidence::trial::{Outcome, Role};

#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub(super) outcome: Outcome,
    pub(super) role: Role,
    pub(super) is_counterexample: bool,
    /// Whether it meets every check on the plot's quantity.
    pub(super) is_within: bool,
    /// What it stands for, if that is not one trial.
    pub(super) kind: Option<Mark>,
}

crate::base::text::named_enum! {
    /// What a point stands for.
    Mark { Ineligible = "ineligible", Pass = "pass", Elsewhere = "violates another check", Violation = "violation", Invalid = "invalid", Control = "control", Counterexample = "counterexample", Discarded = "discarded", Kept = "kept", Measured = "measured" }
}

impl Mark {
    /// In the order of drawing, so that the telling ones lie on top.
    pub const ALL: [Self; 10] = [
        Self::Ineligible,
        Self::Pass,
        Self::Elsewhere,
        Self::Violation,
        Self::Invalid,
        Self::Control,
        Self::Counterexample,
        Self::Discarded,
        Self::Kept,
        Self::Measured,
    ];
}

impl Point {
    /// A trial of a case, which is no counterexample.
    pub(super) fn plain([x, y]: [f64; 2], outcome: Outcome) -> Self {
        Self { x, y, outcome, role: Role::Case, is_counterexample: false, is_within: false, kind: None }
    }

    pub fn candidate(place: [f64; 2], is_kept: bool) -> Self {
        Self {
            kind: Some(if is_kept { Mark::Kept } else { Mark::Discarded }),
            ..Self::plain(place, Outcome::Pass)
        }
    }

    /// A value that no check is made on.
    pub(super) fn measured(place: [f64; 2]) -> Self {
        Self { kind: Some(Mark::Measured), ..Self::plain(place, Outcome::Pass) }
    }

    pub fn mark(&self) -> Mark {
        match self.outcome {
            _ if let Some(kind) = self.kind => kind,
            _ if self.is_counterexample => Mark::Counterexample,
            Outcome::Invalid => Mark::Invalid,
            _ if self.role == Role::Control => Mark::Control,
            Outcome::Violation if self.is_within => Mark::Elsewhere,
            Outcome::Violation => Mark::Violation,
            Outcome::Pass => Mark::Pass,
            Outcome::Ineligible => Mark::Ineligible,
        }
    }
}

crate::base::text::named_enum! {
    /// What a line stands for.
    Stroke { Claimed = "claimed", Interval = "interval", Fit = "fit", Best = "best so far", Bounds = "interval of the answer", FirstOrder = "first order", Total = "total" }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub stroke: Stroke,
    pub points: Vec<[f64; 2]>,
}

/// The trials that share the values of every parameter but x, from left to right.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub name: String,
    pub points: Vec<[f64; 2]>,
}

/// One metric, or one difference of two, over the trials.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plot {
    pub quantity: String,
    /// The checks on it, as "expect error < 0.01".
    pub checks: Vec<String>,
    pub thresholds: Vec<f64>,
    /// The parameter that varies most, or else "trial".
    pub x_label: String,
    /// Whether x only numbers the points.
    pub is_counted: bool,
    /// Its values, if they are no numbers. An x is then a position among them.
    pub x_names: Vec<String>,
    /// Whether `quantity` is a second parameter, so that only the marks tell of the trials.
    pub is_map: bool,
    pub points: Vec<Point>,
    /// The x of each invalid trial, which has no y.
    pub invalid: Vec<f64>,
    pub series: Vec<Series>,
    pub curves: Vec<Curve>,
    /// Whether x and whether y has a log axis, where that is not left to the values.
    pub logs: Option<[bool; 2]>,
    /// Whether there were too many trials to show them all. Violations are the last to go.
    pub is_thinned: bool,
}

impl Plot {
    pub fn axes(&self) -> [Axis; 2] {
        // The first intervals of a sequence are so wide that they would flatten all the rest.
        let reached = self.curves.iter().flat_map(|curve| {
            let first = if curve.stroke == Stroke::Interval { curve.points.len() / 2 } else { 0 };
            curve.points[first..].iter().map(|[_, y]| *y)
        });
        let heights =
            self.points.iter().map(|point| point.y).chain(self.thresholds.iter().copied()).chain(reached);
        let places = self.points.iter().map(|point| point.x).chain(self.invalid.iter().copied());
        let x = match self.x_names.len() {
            0 => {
                Axis::over(places, if self.is_counted { Some(false) } else { self.logs.map(|logs| logs[0]) })
            }
            names => Axis { low: -0.5, high: names as f64 - 0.5, is_log: false },
        };
        [x, Axis::over(heights, self.logs.map(|logs| logs[1]))]
    }

    /// The kinds of mark that it has.
    pub fn marks(&self) -> Vec<Mark> {
        let is_used = |mark: &Mark| {
            self.points.iter().any(|point| point.mark() == *mark)
                || *mark == Mark::Invalid && !self.invalid.is_empty()
        };
        Mark::ALL.into_iter().filter(is_used).collect()
    }

    /// The places of `curve` on the axes, cut off at their ends.
    pub fn trace(&self, curve: &Curve) -> Vec<(f64, f64)> {
        let [x, y] = self.axes();
        let within = |axis: Axis, value: f64| axis.place(value).max(axis.low).min(axis.high);
        // A bound that is still off the plot must not seem to lie along its edge.
        let is_off =
            |point: &&[f64; 2]| curve.stroke == Stroke::Interval && within(y, point[1]) != y.place(point[1]);
        let unseen = curve.points.iter().take_while(is_off).count();
        curve.points[unseen..].iter().map(|point| (within(x, point[0]), within(y, point[1]))).collect()
    }

    pub fn strokes(&self) -> Vec<Stroke> {
        [
            Stroke::FirstOrder,
            Stroke::Total,
            Stroke::Fit,
            Stroke::Best,
            Stroke::Interval,
            Stroke::Bounds,
            Stroke::Claimed,
        ]
        .into_iter()
        .filter(|stroke| self.curves.iter().any(|curve| curve.stroke == *stroke))
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_that_is_named_trial_gets_the_scale_that_its_values_call_for() {
        let points = [1.0, 10.0, 100.0, 1000.0].map(|x| Point::plain([x, 1.0], Outcome::Pass)).into();
        let plot = Plot { x_label: "trial".to_owned(), points, ..Plot::default() };
        assert!(plot.axes()[0].is_log);
        assert!(!Plot { is_counted: true, ..plot }.axes()[0].is_log);
    }
}
