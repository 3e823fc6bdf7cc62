//! The figure of each rule that seeks an answer: a response curve, a ranking, a distribution, or bars of indices.

use super::plot::{Curve, Plot, Point, Stroke};
use crate::base::limits::PLOTTED_GROUPS;
use crate::evidence::cases::Case;
use crate::evidence::check::{self, Check};
use crate::evidence::contract::Evidence;
use crate::evidence::groups::has_values;
use crate::evidence::interval::Scale;
use crate::evidence::ordered::OrderedValues;
use crate::ledger::attempt::Attempt;
use crate::rules::detail::{CrossingDetail, Detail, RankingDetail, Shape, Tried};
use crate::rules::finding::Estimate;
use crate::view::words::{estimate, value};

/// So many values stand side by side under their names.
const NAMED: usize = 24;
const BAR_WIDTH: f64 = 0.36;

fn upright(stroke: Stroke, x: f64, [low, high]: [f64; 2]) -> Curve {
    Curve { stroke, points: vec![[x, low], [x, high]] }
}

fn whisker(x: f64, found: &Estimate) -> Option<Curve> {
    (found.low < found.high).then(|| upright(Stroke::Bounds, x, [found.low, found.high]))
}

/// The ends of the answer's interval, and those bounds of `expect` that lie among the points.
fn uprights(evidence: &Evidence, ends: Option<[f64; 2]>, points: &[Point]) -> Vec<Curve> {
    let is_in_sight =
        |x: &f64| points.iter().any(|point| point.x <= *x) && points.iter().any(|point| point.x >= *x);
    let claimed =
        evidence.expect.iter().filter_map(Check::threshold).filter(is_in_sight).map(|x| (Stroke::Claimed, x));
    let all = ends.into_iter().flatten().map(|x| (Stroke::Bounds, x)).chain(claimed);
    all.map(|(stroke, x)| upright(stroke, x, [0.0, 1.0])).collect()
}

fn response(evidence: &Evidence, detail: &CrossingDetail) -> Plot {
    let values = OrderedValues::of(evidence);
    let is_numeric = values.number_at(values.places.min).is_some();
    let has_names = !is_numeric && values.values.len() <= NAMED;
    let x = |place: f64| {
        values.number_at(place).filter(|_| is_numeric).unwrap_or(if has_names { place } else { place + 1.0 })
    };
    let (usable, lost): (Vec<&Tried>, Vec<&Tried>) = detail.tried.iter().partition(|tried| tried.valid > 0);
    let points = Vec::from_iter(usable.iter().map(|tried| Point::measured([x(tried.place), tried.share()])));
    let ends = if let Shape::Bracket { ends, .. } = detail.shape { Some(ends.map(x)) } else { None };
    let mut curves = uprights(evidence, ends, &points);
    let model = detail
        .curve
        .iter()
        .map(|[place, chance]| [if values.values.is_empty() { *place } else { x(place.round()) }, *chance]);
    curves.extend((!detail.curve.is_empty()).then(|| Curve { stroke: Stroke::Fit, points: model.collect() }));
    let condition = check::describe(evidence.criteria().expect);
    Plot {
        quantity: format!("share of trials with {condition}"),
        thresholds: Vec::from_iter(detail.level),
        x_label: if is_numeric || has_names {
            values.name.clone()
        } else {
            format!("{}, by its position", values.name)
        },
        is_counted: !is_numeric && !has_names,
        x_names: values
            .values
            .iter()
            .filter(|_| has_names)
            .map(|own| value::short(evidence, &values.name, own))
            .collect(),
        invalid: lost.iter().map(|tried| x(tried.place)).collect(),
        logs: Some([values.places.scale == Scale::Log, false]),
        points,
        curves,
        ..Plot::default()
    }
}

fn ranking(evidence: &Evidence, detail: &RankingDetail, estimates: &[&Estimate]) -> Plot {
    let among = evidence.rule.sought().cloned().unwrap_or_default();
    let shown = || (0..NAMED).map(|at| at as f64).zip(estimates);
    Plot {
        quantity: estimates.first().map(|first| first.quantity.clone()).unwrap_or_default(),
        checks: vec![
            "from the best; the verdict rests on paired differences, which are surer than these means"
                .to_owned(),
        ],
        x_names: detail
            .ranking
            .iter()
            .take(NAMED)
            .map(|own| value::short(evidence, &among, &own.value))
            .collect(),
        x_label: among,
        points: shown().map(|(x, found)| Point::measured([x, found.value])).collect(),
        curves: shown().filter_map(|(x, found)| whisker(x, found)).collect(),
        ..Plot::default()
    }
}

fn distribution(evidence: &Evidence, p: f64, shares: &[[f64; 2]], found: Option<&Estimate>) -> Plot {
    let points = Vec::from_iter(shares.iter().map(|point| Point::measured(*point)));
    let ends = found.filter(|found| found.confidence.is_some()).map(|found| [found.low, found.high]);
    Plot {
        quantity: "share of trials at or under".to_owned(),
        thresholds: vec![p],
        x_label: evidence.subject().as_deref().map(Check::subject).unwrap_or_default(),
        logs: Some([false; 2]),
        curves: uprights(evidence, ends, &points),
        points,
        ..Plot::default()
    }
}

/// `estimates` are each first-order index and then each total one.
fn bars(evidence: &Evidence, estimates: &[&Estimate]) -> Plot {
    let ranges = evidence.ranges.len().max(1);
    let mut plot = Plot {
        quantity: format!("share of the variance of {}", evidence.rule.metric().map_or("", String::as_str)),
        checks: vec!["for each range: alone, and with all that it interacts with".to_owned()],
        x_label: "range".to_owned(),
        x_names: evidence.ranges.keys().cloned().collect(),
        logs: Some([false; 2]),
        ..Plot::default()
    };
    for (at, found) in estimates.iter().enumerate() {
        let (stroke, offset) =
            if at < ranges { (Stroke::FirstOrder, -BAR_WIDTH) } else { (Stroke::Total, 0.0) };
        let left = (at % ranges) as f64 + offset;
        let right = left + BAR_WIDTH;
        plot.curves.push(Curve {
            stroke,
            points: vec![[left, 0.0], [left, found.value], [right, found.value], [right, 0.0]],
        });
        plot.curves.extend(whisker(left.midpoint(right), found));
        plot.points.push(Point::measured([left.midpoint(right), found.value]));
    }
    plot
}

pub fn plots(attempt: &Attempt) -> Vec<Plot> {
    let evidence = &attempt.evidence;
    let Some(finding) = attempt.finding_so_far() else { return Vec::new() };
    let of_group = |(group, detail): &(Case, Detail)| {
        let estimates =
            Vec::from_iter(finding.estimates.iter().filter(|found| has_values(&found.group, group)));
        let mut plot = match detail {
            Detail::Crossing(detail) => response(evidence, detail),
            Detail::Ranking(detail) => ranking(evidence, detail, &estimates),
            Detail::Distribution { p, shares } => {
                distribution(evidence, *p, shares, estimates.first().copied())
            }
            Detail::Indices { .. } => bars(evidence, &estimates),
        };
        plot.quantity += &estimate::place(group);
        plot.checks
            .extend(estimates.first().filter(|_| plot.checks.is_empty()).map(|found| estimate::brief(found)));
        plot.checks.extend(evidence.expect.iter().map(|check| format!("expect {check}")));
        plot
    };
    finding.details.iter().take(PLOTTED_GROUPS).map(of_group).collect()
}
