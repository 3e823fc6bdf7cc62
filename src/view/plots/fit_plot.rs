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
use crate::rules::quantities::{self, Convergence};
use crate::rules::sweep;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::words::estimate;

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
    let checks = || attempt.evidence.expect.iter().filter(|check| check.names().any(|own| own == name));
    let claimed: Vec<f64> =
        checks().filter(|check| check.other.is_none()).filter_map(Check::threshold).collect();
    let estimates = attempt.finding.iter().flat_map(|finding| &finding.estimates);
    let found =
        estimates.filter(|found| found.quantity == name && found.group == group.values).map(estimate::line);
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
        Some(Plot { invalid, ..plot(attempt, name, quantity, shown.get(&position)?, &points.counted()) })
    };
    Ok(points.into_iter().filter_map(one).collect())
}
