//! How near a search came to a violation, trial by trial.

use super::plot::{Curve, Dimension, Plot, Point, Stroke};
use crate::evidence::check::Check;
use crate::evidence::trial::Outcome;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::view::results::columns::{TRIAL, checked_title};

/// The check that its counterexample fails, or else the one that came nearest to failing.
pub fn deciding_check(attempt: &Attempt) -> Option<&Check> {
    let evidence = &attempt.evidence;
    if evidence.ranges.is_empty() || !evidence.rule.takes_a_counterexample() {
        return None;
    }
    let failed = attempt.rule.counterexample().and_then(|found| found.failed_check(evidence));
    let miss = attempt.finding.as_ref().and_then(|finding| finding.searched.nearest_miss.as_ref());
    failed.or(evidence.expect.get(miss.map_or(0, |miss| miss.check)))
}

/// The margin of `check` in `trial`, if that is an eligible case.
pub fn margin(check: &Check, trial: &Trial) -> Option<f64> {
    let is_judged = trial.outcome.is_judged();
    check.distance_from_failing(trial.metrics.as_ref().filter(|_| is_judged)?)
}

/// `trials` are the cases that are shown, in their order.
pub fn plot(attempt: &Attempt, check: &Check, trials: &[&Trial]) -> Plot {
    let number = |trial: &Trial| trial.index as f64 + 1.0;
    let point = |trial: &&Trial| Some(Point::new([number(trial), margin(check, trial)?], trial.outcome));
    let points: Vec<Point> = trials.iter().filter_map(point).collect();
    let mut steps: Vec<[f64; 2]> = Vec::new();
    for point in &points {
        match steps.last().copied() {
            Some([_, least]) if point.y < least => steps.extend([[point.x, least], [point.x, point.y]]),
            Some(_) => {}
            None => steps.push([point.x, point.y]),
        }
    }
    steps.extend(steps.last().zip(points.last()).map(|([_, least], last)| [last.x, *least]));
    let title = checked_title(attempt, &format!("margin of {}", check.subject()), &check.metric);
    Plot {
        invalid: trials
            .iter()
            .filter(|trial| trial.outcome == Outcome::Invalid)
            .map(|trial| number(trial))
            .collect(),
        points,
        curves: vec![
            Curve::new(Stroke::Fit, "least so far", steps),
            Curve::level(format!("{check} fails below"), 0.0),
        ],
        ..Plot::new(Dimension::counting(TRIAL), Dimension::new(title))
    }
}
