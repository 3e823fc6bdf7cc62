//! The figure of each rule that seeks an answer: a response curve, a ranking, a distribution, or bars of indices.

use super::plot::{Curve, Dimension, Mark, Plot, Point, Stroke};
use crate::base::limits::PLOTTED_GROUPS;
use crate::evidence::cases::for_group;
use crate::evidence::cases::{self, Case};
use crate::evidence::check::{self, Check};
use crate::evidence::contract::Evidence;
use crate::evidence::groups::has_values;
use crate::evidence::interval::Scale;
use crate::evidence::ordered::OrderedValues;
use crate::ledger::attempt::Attempt;
use crate::rules::detail::{CrossingDetail, Detail, Shape, Tried};
use crate::rules::finding::Estimate;
use crate::view::results::columns::checked_title;
use crate::view::rules::registry::wording;
use crate::view::words::{estimate, value};

/// So many values stand side by side under their names.
const NAMED: usize = 24;
const BAR_WIDTH: f64 = 0.36;

/// The answer's interval, and those bounds of `expect` that lie among the points.
fn uprights(evidence: &Evidence, interval: Option<(String, [f64; 2])>, points: &[Point]) -> Vec<Curve> {
    let is_in_sight =
        |x: &f64| points.iter().any(|point| point.x <= *x) && points.iter().any(|point| point.x >= *x);
    let bound =
        |check: &Check| Some(Curve::upright(check.to_string(), check.threshold().filter(is_in_sight)?));
    let strip = interval.map(|(label, ends)| Curve::strip(label, ends).transposed());
    strip.into_iter().chain(evidence.expect.iter().filter_map(bound)).collect()
}

fn response(evidence: &Evidence, detail: &CrossingDetail, found: Option<&Estimate>) -> Plot {
    let values = OrderedValues::of(evidence);
    let is_numeric = values.number_at(values.places.min).is_some();
    let has_names = !is_numeric && values.values.len() <= NAMED;
    let x = |place: f64| {
        values.number_at(place).filter(|_| is_numeric).unwrap_or(if has_names { place } else { place + 1.0 })
    };
    let (usable, lost): (Vec<&Tried>, Vec<&Tried>) = detail.tried.iter().partition(|tried| tried.valid > 0);
    let points = Vec::from_iter(
        usable.iter().map(|tried| Point::new([x(tried.place), tried.share()], Mark::Measured)),
    );
    let ends = if let Shape::Bracket { ends, .. } = detail.shape { Some(ends.map(x)) } else { None };
    let label = found.map_or("where it changes".to_owned(), estimate::interval_of);
    let mut curves = uprights(evidence, ends.map(|ends| (label, ends)), &points);
    let model = detail
        .curve
        .iter()
        .map(|[place, chance]| [if values.values.is_empty() { *place } else { x(place.round()) }, *chance]);
    curves.extend((!detail.curve.is_empty()).then(|| Curve::new(Stroke::Fit, "fit", Vec::from_iter(model))));
    curves.extend(detail.level.map(|level| Curve::level(format!("level {level}"), level)));
    let names = values.values.iter().map(|own| value::short(evidence, &values.name, own));
    let across = match (is_numeric, has_names) {
        (true, _) => Dimension::scaled(&values.name, values.places.scale == Scale::Log),
        (false, true) => Dimension::named(&values.name, names.collect()),
        (false, false) => Dimension::counting(&format!("{}, by its position", values.name)),
    };
    let share = format!("share with {}", check::describe(evidence.criteria().expect));
    Plot {
        invalid: lost.iter().map(|tried| x(tried.place)).collect(),
        measured: "the trials at one value".to_owned(),
        points,
        curves,
        ..Plot::new(across, Dimension { reach: vec![0.0, 1.0], ..Dimension::scaled(share, false) })
    }
}

/// A row for each of `estimates`, with its interval as a whisker. `names` is the axis that tells them apart.
fn rows(attempt: &Attempt, estimates: &[&Estimate], mut names: Dimension) -> Plot {
    let shown = || (0..NAMED).map(|at| at as f64).zip(estimates);
    let whisker = |(y, found): (f64, &&Estimate)| {
        let label = found.confidence.map_or("interval".to_owned(), estimate::interval_name);
        (found.low < found.high)
            .then(|| Curve::new(Stroke::Whisker, label, [[found.low, y], [found.high, y]]))
    };
    let metric = attempt.evidence.subject().filter(|_| !attempt.evidence.rule.is_across());
    let quantity = estimates.first().map_or("", |first| &first.quantity);
    let unit_of = metric.as_ref().filter(|check| quantity.contains(&check.metric));
    let title = checked_title(attempt, quantity, unit_of.map_or("", |check| &check.metric));
    names.names.truncate(NAMED);
    let cut = (estimates.len() > NAMED).then(|| format!("the first {NAMED} of {}", estimates.len()));
    Plot {
        points: shown().map(|(y, found)| Point::new([found.value, y], Mark::Measured)).collect(),
        curves: shown().filter_map(whisker).collect(),
        notes: Vec::from_iter(cut),
        ..Plot::new(Dimension::new(title), names)
    }
}

/// `estimates` begin with the best.
fn ranking(attempt: &Attempt, estimates: &[&Estimate]) -> Plot {
    let evidence = &attempt.evidence;
    let among = evidence.rule.sought().cloned().unwrap_or_default();
    let name = |found: &&Estimate| Some(value::short(evidence, &among, found.group.get(&among)?));
    let mut plot =
        rows(attempt, estimates, Dimension::named(&among, estimates.iter().filter_map(name).collect()));
    let answers = attempt.finding.as_ref().map_or(&[][..], |finding| &finding.answers);
    for (point, _) in
        plot.points.iter_mut().zip(estimates).filter(|(_, found)| answers.contains(&found.group))
    {
        point.mark = Mark::Best;
    }
    let is_noisy = !plot.curves.is_empty();
    plot.notes.extend(
        is_noisy
            .then(|| "the verdict rests on paired differences, which are surer than these means".to_owned()),
    );
    plot
}

/// The estimate that decides, in each group.
pub fn of_groups(attempt: &Attempt) -> Option<Plot> {
    let evidence = &attempt.evidence;
    let finding = attempt.finding_so_far()?;
    let quantity = &finding.estimate.as_ref().or(finding.estimates.first())?.quantity;
    let estimates = Vec::from_iter(finding.estimates.iter().filter(|found| found.quantity == *quantity));
    let group = &estimates.first()?.group;
    let name = |found: &&Estimate| match found.group.values().next().filter(|_| group.len() == 1) {
        Some(only) => only.to_string(),
        None if group.is_empty() => found.quantity.clone(),
        None => cases::describe(&found.group),
    };
    let title = Vec::from_iter(group.keys().map(String::as_str)).join(", ");
    let mut plot = rows(attempt, &estimates, Dimension::named(title, estimates.iter().map(name).collect()));
    let is_on_it =
        |check: &&Check| !evidence.rule.is_across() || check.metric == *quantity && check.other.is_none();
    let checks = evidence.expect.iter().filter(is_on_it);
    let bounds: Vec<(String, f64)> = match wording(&evidence.rule).tracked(evidence) {
        Some(tracked) => tracked.thresholds.iter().map(|bound| (tracked.claim.clone(), *bound)).collect(),
        None => checks.filter_map(|check| Some((check.to_string(), check.threshold()?))).collect(),
    };
    plot.curves.extend(bounds.into_iter().map(|(label, bound)| Curve::upright(label, bound)));
    Some(plot)
}

fn distribution(attempt: &Attempt, p: f64, shares: &[[f64; 2]], found: Option<&Estimate>) -> Plot {
    let evidence = &attempt.evidence;
    let points = Vec::from_iter(shares.iter().map(|point| Point::new(*point, Mark::Measured)));
    let interval = found.filter(|found| found.confidence.is_some());
    let interval = interval.map(|found| (estimate::interval_of(found), [found.low, found.high]));
    let mut curves = uprights(evidence, interval, &points);
    curves.push(Curve::level(format!("share {p}"), p));
    let title = evidence.subject().map(|check| checked_title(attempt, &check.subject(), &check.metric));
    let share = Dimension::scaled("share of trials at or under", false);
    Plot { curves, points, ..Plot::new(Dimension::scaled(title.unwrap_or_default(), false), share) }
}

/// `estimates` are each first-order index and then each total one. The range that matters most is on top.
fn bars(evidence: &Evidence, estimates: &[&Estimate]) -> Plot {
    let (firsts, totals) = estimates.split_at(estimates.len() / 2);
    let mut ranges = Vec::from_iter(evidence.ranges.keys().zip(firsts.iter().zip(totals)));
    ranges.sort_by(|(_, (_, a)), (_, (_, b))| b.value.total_cmp(&a.value));
    let title = format!("share of the variance of {}", evidence.rule.metric().map_or("", String::as_str));
    let names = ranges.iter().map(|(name, _)| (*name).clone()).collect();
    let mut plot = Plot::new(Dimension::scaled(title, false), Dimension::named("parameter", names));
    for (row, (_, (first, total))) in ranges.into_iter().enumerate() {
        let pair = [
            (Stroke::Total, "in all (total index)", total, -BAR_WIDTH),
            (Stroke::FirstOrder, "alone (first order)", first, 0.0),
        ];
        for (stroke, label, found, offset) in pair {
            let top = row as f64 + offset;
            let bottom = top + BAR_WIDTH;
            let corners = [[0.0, top], [found.value, top], [found.value, bottom], [0.0, bottom]];
            plot.curves.push(Curve::new(stroke, label, corners));
            let whisker = [found.low, found.high].map(|x| [x, top.midpoint(bottom)]);
            let label = found.confidence.map(estimate::interval_name);
            plot.curves.extend(label.map(|label| Curve::new(Stroke::Whisker, label, whisker)));
        }
    }
    plot
}

/// One for each group, with the one that decides in front.
pub fn plots(attempt: &Attempt) -> Vec<Plot> {
    let evidence = &attempt.evidence;
    let Some(finding) = attempt.finding_so_far() else { return Vec::new() };
    let of_group = |(group, detail): &(Case, Detail)| {
        let estimates =
            Vec::from_iter(finding.estimates.iter().filter(|found| has_values(&found.group, group)));
        let first = estimates.first().copied();
        let mut plot = match detail {
            Detail::Crossing(detail) => response(evidence, detail, first),
            Detail::Ranking(_) => ranking(attempt, &estimates),
            Detail::Distribution { p, shares } => distribution(attempt, *p, shares, first),
            Detail::Indices { .. } => bars(evidence, &estimates),
        };
        plot.y.title += &for_group(group);
        if estimates.len() == 1 {
            plot.results = estimate::of_group(attempt, group, |_| true);
        }
        plot
    };
    let mut details = Vec::from_iter(&finding.details);
    details.sort_by_key(|(group, _)| finding.crux.as_ref().is_some_and(|crux| crux.group != *group));
    details.into_iter().take(PLOTTED_GROUPS).map(of_group).collect()
}
