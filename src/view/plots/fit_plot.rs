//! The points of each quantity under `across`, with what was fitted to them and what was claimed, for each group.

use std::collections::BTreeMap;

use super::plot::{Curve, Plot, Point, Stroke};
use crate::base::error::Result;
use crate::base::limits::{PLOT_POINTS, PLOTTED_GROUPS};
use crate::evidence::check::Check;
use crate::evidence::groups::{Group, Groups};
use crate::evidence::quantity::Quantity;
use crate::evidence::trial::{Outcome, Role, Spec};
use crate::ledger::attempt::Attempt;
use crate::rules::copies::GivenPoints;
use crate::rules::curve_fit::CurveModel;
use crate::rules::quantities::{self, Convergence};
use crate::rules::sweep;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::words::estimate;

const CURVE_STEPS: u32 = 200;

/// The groups that get a plot: the one that decides, and then the first others.
pub fn plotted<'a>(
    attempt: &Attempt,
    groups: &'a Groups,
    most: usize,
) -> impl Iterator<Item = (usize, &'a Group)> + use<'a> {
    let deciding =
        attempt.finding.as_ref().and_then(|finding| groups.position(&finding.crux.as_ref()?.group));
    groups.all.iter().enumerate().filter(move |(position, _)| *position < most || Some(*position) == deciding)
}

/// The fitted line, and one through the same centre for each slope that the checks name.
fn slopes(points: &[quantities::Point], logs: [bool; 2], claimed: &[f64]) -> Vec<Curve> {
    let line = quantities::fit(points, logs);
    let xs = || points.iter().map(|point| point[0]);
    let ends = [xs().fold(f64::MAX, f64::min), xs().fold(f64::MIN, f64::max)];
    let curve = |stroke, slope: f64| {
        let height = |x: f64| line.centre[1] + slope * (if logs[0] { x.ln() } else { x } - line.centre[0]);
        Curve { stroke, points: ends.map(|x| [x, if logs[1] { height(x).exp() } else { height(x) }]).into() }
    };
    claimed
        .iter()
        .map(|slope| curve(Stroke::Claimed, *slope))
        .chain([curve(Stroke::Fit, line.slope)])
        .collect()
}

/// Draws the fitted curve on `plot`, and returns a plot of what it leaves of each point.
fn with_its_curve(plot: &mut Plot, model: &CurveModel, parameters: &[f64]) -> Plot {
    let [axis, _] = plot.axes();
    let xs = || plot.points.iter().map(|point| axis.place(point.x));
    let [low, high] = [xs().fold(f64::MAX, f64::min), xs().fold(f64::MIN, f64::max)];
    let at = |step: u32| {
        let place = low + (high - low) * f64::from(step) / f64::from(CURVE_STEPS);
        let x = if axis.is_log { 10f64.powf(place) } else { place };
        [x, model.height(parameters, x)]
    };
    plot.curves.push(Curve {
        stroke: Stroke::Fit,
        points: (0..=CURVE_STEPS).map(at).filter(|[_, y]| y.is_finite()).collect(),
    });
    let residual = |point: &Point| Point::measured([point.x, point.y - model.height(parameters, point.x)]);
    Plot {
        quantity: format!("residual of {}", plot.quantity),
        checks: vec!["a pattern here means that the model misses something".to_owned()],
        thresholds: vec![0.0],
        points: plot.points.iter().map(residual).collect(),
        curves: Vec::new(),
        logs: Some([axis.is_log, false]),
        ..plot.clone()
    }
}

/// The power of the step that passes through the three finest points.
fn convergence(points: &[quantities::Point]) -> Option<Curve> {
    let Convergence { finest, order, limit } = Convergence::of(points).ok()?;
    let mut steps: Vec<f64> = points.iter().map(|point| point[0]).collect();
    steps.sort_by(f64::total_cmp);
    let span = steps.get(2)? / finest[0];
    let at =
        |share: f64| [finest[0] * span.powf(share), limit + (finest[1] - limit) * span.powf(share * order)];
    Some(Curve { stroke: Stroke::Fit, points: (0..=20).map(|step| at(f64::from(step) / 20.0)).collect() })
}

fn plot(
    attempt: &Attempt,
    name: &str,
    quantity: &Quantity,
    group: &Group,
    points: &[quantities::Point],
) -> Plot {
    let results = quantity.results(name);
    let checks =
        || attempt.evidence.expect.iter().filter(|check| check.names().any(|own| results.contains(own)));
    let claimed: Vec<f64> =
        checks().filter(|check| check.other.is_none()).filter_map(Check::threshold).collect();
    let estimates = attempt.finding.iter().flat_map(|finding| &finding.estimates);
    let found = estimates
        .filter(|found| results.contains(&found.quantity) && found.group == group.values)
        .map(estimate::line);
    let stride = points.len().div_ceil(PLOT_POINTS as usize).max(1);
    let mut plot = Plot {
        quantity: format!("{}{}", quantity.y(), estimate::place(&group.values)),
        checks: found.chain(checks().map(|check| format!("expect {check}"))).collect(),
        x_label: quantity.x().unwrap_or("trial").to_owned(),
        is_counted: quantity.x().is_none(),
        points: points.iter().step_by(stride).map(|point| Point::plain(*point, Outcome::Pass)).collect(),
        is_thinned: stride > 1,
        ..Plot::default()
    };
    let is_computable = quantities::admit(quantity, points, false).is_ok();
    let heights = || points.iter().map(|point| point[1]);
    match quantity {
        Quantity::Slope { scale, .. } if is_computable => {
            plot.logs = Some(scale.logs());
            plot.curves = slopes(points, scale.logs(), &claimed);
        }
        Quantity::Order { .. } if is_computable => plot.curves.extend(convergence(points)),
        Quantity::Limit { .. } if is_computable => {
            plot.curves.extend(convergence(points));
            plot.thresholds = claimed;
        }
        Quantity::Min { .. } | Quantity::Max { .. } => plot.thresholds = claimed,
        Quantity::Crossing { level, .. } => {
            plot.thresholds = vec![*level];
            let ends = [heights().fold(*level, f64::min), heights().fold(*level, f64::max)];
            let upright = |x: &f64| Curve { stroke: Stroke::Claimed, points: ends.map(|y| [*x, y]).into() };
            let is_in_sight = |x: &&f64| {
                points.iter().any(|point| point[0] <= **x) && points.iter().any(|point| point[0] >= **x)
            };
            plot.curves = claimed.iter().filter(is_in_sight).map(upright).collect();
        }
        _ => {}
    }
    plot.curves.retain(|curve| curve.points.iter().flatten().all(|value| value.is_finite()));
    plot
}

pub fn plots(record: &Record, attempt: &Attempt) -> Result<Vec<Plot>> {
    let evidence = &attempt.evidence;
    if evidence.quantities.is_empty() {
        return Ok(Vec::new());
    }
    let groups = Groups::new(&evidence.cases, evidence.rule.by());
    let shown: BTreeMap<usize, &Group> =
        plotted(attempt, &groups, PLOTTED_GROUPS.div_ceil(evidence.quantities.len())).collect();
    let mut points: BTreeMap<(usize, &String), GivenPoints> = BTreeMap::new();
    let mut invalid = Vec::new();
    with_trials(record, attempt, |trials| {
        for trial in trials.filter(|trial| trial.role == Role::Case) {
            let Some(position) = groups.position(&trial.case).filter(|position| shown.contains_key(position))
            else {
                continue;
            };
            if trial.outcome != Outcome::Pass {
                let is_shown = trial.outcome == Outcome::Invalid && (invalid.len() as u64) < PLOT_POINTS / 4;
                invalid.extend(is_shown.then(|| (position, trial.spec())));
                continue;
            }
            let checked = trial.checked(evidence);
            for (name, quantity) in &evidence.quantities {
                let own =
                    sweep::points(evidence, quantity, &trial.case, |metric| checked.get(metric)?.as_f64());
                let placed = own
                    .into_iter()
                    .map(|[x, y]| [if quantity.x().is_some() { x } else { trial.index as f64 + 1.0 }, y]);
                points.entry((position, name)).or_default().add(quantity, &trial.case, placed);
            }
        }
    })?;
    let one = |((position, name), points): ((usize, &String), GivenPoints)| {
        let quantity = evidence.quantities.get(name)?;
        let x =
            |spec: &Spec| quantity.x().map_or(Some(spec.index as f64 + 1.0), |x| spec.case.get(x)?.number());
        let invalid =
            invalid.iter().filter(|(own, _)| *own == position).filter_map(|(_, spec)| x(spec)).collect();
        let group = shown.get(&position)?;
        let mut own = Plot { invalid, ..plot(attempt, name, quantity, group, &points.counted()) };
        let estimates = || attempt.finding.iter().flat_map(|finding| &finding.estimates);
        let value = |result: &String| {
            Some(estimates().find(|found| found.quantity == *result && found.group == group.values)?.value)
        };
        let parameters: Option<Vec<f64>> = quantity.results(name).iter().map(value).collect();
        let residuals = CurveModel::of(quantity)
            .zip(parameters)
            .map(|(model, parameters)| with_its_curve(&mut own, &model, &parameters));
        Some([own].into_iter().chain(residuals))
    };
    Ok(points.into_iter().filter_map(one).flatten().collect())
}
