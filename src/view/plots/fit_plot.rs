//! The points of each quantity under `across`, with what was fitted to them and what was claimed, for each group.

use std::collections::BTreeMap;

use super::plot::{Curve, Dimension, Mark, Plot, Point, Series, Stroke};
use crate::base::error::Result;
use crate::base::limits::{PLOT_POINTS, PLOT_SERIES, PLOTTED_GROUPS};
use crate::base::text::number;
use crate::evidence::cases;
use crate::evidence::cases::for_group;
use crate::evidence::check::Check;
use crate::evidence::groups::{Group, Groups};
use crate::evidence::quantity::Quantity;
use crate::evidence::trial::{Outcome, Role, Spec};
use crate::ledger::attempt::Attempt;
use crate::rules::copies::GivenPoints;
use crate::rules::curve_fit::CurveModel;
use crate::rules::quantities::{self, Convergence};
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::results::columns::{TRIAL, checked_title};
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
    let curve = |stroke, label: String, slope: f64| {
        let height = |x: f64| line.centre[1] + slope * (if logs[0] { x.ln() } else { x } - line.centre[0]);
        Curve::new(stroke, label, ends.map(|x| [x, if logs[1] { height(x).exp() } else { height(x) }]))
    };
    claimed
        .iter()
        .map(|slope| curve(Stroke::Claimed, format!("slope {}", number(*slope)), *slope))
        .chain([curve(Stroke::Fit, "fit".to_owned(), line.slope)])
        .collect()
}

/// Draws the fitted curve on `plot`, and returns a plot of what it leaves of each point.
fn with_its_curve(plot: &mut Plot, model: &CurveModel, parameters: &[f64]) -> Plot {
    let [axis, _] = plot.axes();
    let at = |step: u32| {
        let x = axis.without_margin().value_at(f64::from(step) / f64::from(CURVE_STEPS));
        [x, model.height(parameters, x)]
    };
    let line = Vec::from_iter((0..=CURVE_STEPS).map(at).filter(|[_, y]| y.is_finite()));
    plot.curves.push(Curve::new(Stroke::Fit, "fit", line));
    let residual =
        |point: &Point| Point::new([point.x, point.y - model.height(parameters, point.x)], Mark::Measured);
    Plot {
        notes: vec!["a pattern here means that the model misses something".to_owned()],
        points: plot.points.iter().map(residual).collect(),
        curves: vec![Curve::level("", 0.0)],
        ..Plot::new(plot.x.clone(), Dimension::scaled(format!("residual of {}", plot.y.title), false))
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
    Some(Curve::new(Stroke::Fit, "fit", Vec::from_iter((0..=20).map(|step| at(f64::from(step) / 20.0)))))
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
    let bounds = || checks().filter(|check| check.other.is_none());
    let claimed: Vec<f64> = bounds().filter_map(Check::threshold).collect();
    let levels = || bounds().filter_map(|check| Some(Curve::level(check.to_string(), check.threshold()?)));
    let stride = points.len().div_ceil(PLOT_POINTS as usize).max(1);
    let dimension = |name: &str| Dimension::new(checked_title(attempt, name, name));
    let mut plot = Plot {
        points: points.iter().step_by(stride).map(|point| Point::new(*point, Mark::Measured)).collect(),
        measured: "measured".to_owned(),
        results: estimate::of_group(attempt, &group.values, |found| results.contains(&found.quantity)),
        notes: Vec::from_iter((stride > 1).then(|| format!("one point in {stride} is drawn"))),
        ..Plot::new(quantity.x().map_or(Dimension::counting(TRIAL), dimension), dimension(quantity.y()))
    };
    let is_computable = quantities::admit(quantity, points, false).is_ok();
    match quantity {
        Quantity::Slope { scale, .. } if is_computable => {
            [plot.x.is_log, plot.y.is_log] = scale.logs().map(Some);
            plot.curves = slopes(points, scale.logs(), &claimed);
        }
        Quantity::Order { .. } if is_computable => plot.curves.extend(convergence(points)),
        Quantity::Limit { .. } if is_computable => {
            plot.curves.extend(convergence(points));
            plot.curves.extend(levels());
        }
        Quantity::Min { .. } | Quantity::Max { .. } => plot.curves.extend(levels()),
        Quantity::Crossing { level, .. } => {
            plot.curves.push(Curve::level(format!("{} = {}", quantity.y(), number(*level)), *level));
            let found = estimate::found_for(attempt, &group.values).find(|found| found.quantity == name);
            plot.curves.extend(found.map(|found| {
                Curve::strip(format!("interval of {name}"), [found.low, found.high]).transposed()
            }));
        }
        _ => {}
    }
    plot.curves.retain(|curve| {
        curve.points.iter().all(|place| place.iter().any(|own| own.is_finite()))
            && curve.points.iter().flatten().all(|value| !value.is_nan())
    });
    plot
}

/// The plots of one quantity in a few groups as one, with a series for each group.
fn overlaid(groups: Vec<(&Group, Plot)>) -> Vec<Plot> {
    let Some((_, first)) = groups.first().filter(|_| (2..=PLOT_SERIES).contains(&groups.len())) else {
        let placed = |(group, mut plot): (&Group, Plot)| {
            plot.y.title += &for_group(&group.values);
            plot
        };
        return groups.into_iter().map(placed).collect();
    };
    let is_a_level = |curve: &&Curve| curve.points.iter().all(|[x, _]| x.is_infinite());
    let mut all = Plot {
        curves: first.curves.iter().filter(is_a_level).cloned().collect(),
        notes: first.notes.clone(),
        ..Plot::new(first.x.clone(), first.y.clone())
    };
    for (group, plot) in groups {
        let fit = plot.curves.into_iter().find(|curve| curve.stroke == Stroke::Fit);
        all.series.push(Series {
            name: cases::describe(&group.values),
            points: plot.points.iter().map(|point| [point.x, point.y]).collect(),
            line: fit.map(|fit| fit.points).unwrap_or_default(),
            band: Vec::new(),
        });
        all.invalid.extend(plot.invalid);
        all.results.extend(plot.results);
    }
    vec![all]
}

/// The names of the quantities, with the one that decides in front.
pub fn in_order(attempt: &Attempt) -> Vec<(&String, &Quantity)> {
    let deciding = attempt.finding.as_ref().and_then(|finding| finding.estimate.as_ref());
    let mut all = Vec::from_iter(&attempt.evidence.quantities);
    all.sort_by_key(|(name, quantity)| {
        (
            deciding.is_none_or(|found| !quantity.results(name).contains(&found.quantity)),
            quantity.x().is_none(),
        )
    });
    all
}

pub fn plots(record: &Record, attempt: &Attempt) -> Result<Vec<Plot>> {
    let evidence = &attempt.evidence;
    if evidence.quantities.is_empty() {
        return Ok(Vec::new());
    }
    let groups = Groups::new(&evidence.cases, evidence.rule.by());
    let shown: BTreeMap<usize, &Group> =
        plotted(attempt, &groups, PLOTTED_GROUPS.div_ceil(evidence.quantities.len()).max(PLOT_SERIES))
            .collect();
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
                let own = quantities::points(evidence, quantity, &trial.case, |metric| {
                    checked.get(metric)?.as_f64()
                });
                let placed = own
                    .into_iter()
                    .map(|[x, y]| [if quantity.x().is_some() { x } else { trial.index as f64 + 1.0 }, y]);
                points.entry((position, name)).or_default().add(quantity, &trial.case, placed);
            }
        }
    })?;
    let mut one = |position: usize, name: &String, quantity: &Quantity| {
        let points = points.remove(&(position, evidence.quantities.get_key_value(name)?.0))?;
        let x =
            |spec: &Spec| quantity.x().map_or(Some(spec.index as f64 + 1.0), |x| spec.case.get(x)?.number());
        let invalid =
            invalid.iter().filter(|(own, _)| *own == position).filter_map(|(_, spec)| x(spec)).collect();
        let group = shown.get(&position)?;
        let mut own = Plot { invalid, ..plot(attempt, name, quantity, group, &points.counted()) };
        let value = |result: &String| {
            Some(estimate::found_for(attempt, &group.values).find(|found| found.quantity == *result)?.value)
        };
        let parameters: Option<Vec<f64>> = quantity.results(name).iter().map(value).collect();
        let residuals = CurveModel::of(quantity)
            .zip(parameters)
            .map(|(model, parameters)| (*group, with_its_curve(&mut own, &model, &parameters)));
        Some(((*group, own), residuals))
    };
    let mut plots = Vec::new();
    for (name, quantity) in in_order(attempt) {
        let (fits, residuals): (Vec<_>, Vec<_>) =
            shown.keys().filter_map(|position| one(*position, name, quantity)).unzip();
        plots.extend(overlaid(fits));
        plots.extend(overlaid(residuals.into_iter().flatten().collect()));
    }
    Ok(plots)
}
