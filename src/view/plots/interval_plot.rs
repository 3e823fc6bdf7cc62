//! A rate or a mean and its interval as the trials came in, for each group.

use super::plot::{Curve, Dimension, Mark, Plot, Point, Stroke, outline};
use crate::base::error::Result;
use crate::base::limits::{PLOT_POINTS, PLOTTED_GROUPS};
use crate::evidence::cases::Case;
use crate::evidence::cases::for_group;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::Groups;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::rules::registry::SamplingTerms;
use crate::rules::state::RuleState;
use crate::rules::terms::Terms;
use crate::rules::witness::Witness;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::results::columns::checked_title;
use crate::view::rules::registry::wording;
use crate::view::rules::wording::TrackedEstimate;
use crate::view::words::estimate;

/// Up to so many trials, each has a mark.
const MARKED: u64 = 50;

/// One group's test, taken through its trials again.
struct Retracing {
    rule: RuleState,
    plot: Plot,
    band: Vec<[f64; 3]>,
    confidence: Option<f64>,
    /// An interval costs much more than a trial, so later ones are drawn at counts that grow apart.
    next_shown: u64,
    last_outcome: Outcome,
}

impl Retracing {
    fn show(&mut self, terms: Terms) {
        let counted = self.rule.tally.cases.total();
        self.next_shown = counted + 1 + if counted < MARKED { 0 } else { counted / 25 };
        let is_new = self.plot.points.last().is_none_or(|last| last.x < counted as f64);
        let Some(found) = self.rule.finding(terms).estimate.filter(|_| is_new) else { return };
        let mark = if terms.evidence.expect.is_empty() || terms.evidence.rule.is_mean() {
            Mark::Measured
        } else {
            self.last_outcome.into()
        };
        self.plot.points.push(Point::new([counted as f64, found.value], mark));
        if found.confidence.is_some() {
            self.band.push([counted as f64, found.low, found.high]);
            self.confidence = found.confidence;
        }
    }

    fn finish(mut self) -> Plot {
        let line = Vec::from_iter(self.plot.points.iter().map(|point| [point.x, point.y]));
        let unmarked = if self.rule.tally.cases.total() > MARKED { line.len().saturating_sub(1) } else { 0 };
        self.plot.points.drain(..unmarked);
        self.plot.points.iter_mut().filter(|_| unmarked > 0).for_each(|last| last.mark = Mark::Measured);
        self.plot.curves.push(Curve::new(Stroke::Fit, "estimate so far", line));
        let label = self.confidence.map(estimate::interval_name);
        self.plot.curves.extend(label.map(|label| Curve::new(Stroke::Interval, label, outline(&self.band))));
        let later = self.band.iter().skip(self.band.len() / 2);
        self.plot.y.reach = later.flat_map(|[_, low, high]| [*low, *high]).collect();
        self.plot
    }
}

fn empty_plot(attempt: &Attempt, tracked: &TrackedEstimate, group: &Case) -> Plot {
    let metric = attempt.evidence.subject().filter(|_| attempt.evidence.rule.is_mean());
    let title = checked_title(attempt, &tracked.quantity, metric.as_ref().map_or("", |check| &check.metric));
    Plot {
        curves: tracked.thresholds.iter().map(|bound| Curve::level(&tracked.claim, *bound)).collect(),
        results: estimate::of_group(attempt, group, |_| true),
        ..Plot::new(Dimension::counting("trials"), Dimension::scaled(title + &for_group(group), false))
    }
}

/// None for a rule whose interval holds only at its end.
pub fn plots(record: &Record, attempt: &Attempt) -> Result<Vec<Plot>> {
    let rule = &attempt.evidence.rule;
    let Some(tracked) = wording(rule).tracked(&attempt.evidence) else { return Ok(Vec::new()) };
    let groups = Groups::new(&attempt.evidence.cases, rule.by());
    let pooled = Evidence { rule: rule.without_groups(), trials_of: None, ..attempt.evidence.clone() };
    let level = attempt.terms().level / groups.all.len() as f64;
    let terms = Terms { evidence: &pooled, level, pinned: true, spares_trials: false, ..attempt.terms() };
    let mut retracings = std::collections::BTreeMap::from_iter(
        super::fit_plot::plotted(attempt, &groups, PLOTTED_GROUPS).map(|(position, group)| {
            let plot = empty_plot(attempt, &tracked, &group.values);
            (
                position,
                Retracing {
                    rule: RuleState::new(terms, SamplingTerms::default()),
                    plot,
                    band: Vec::new(),
                    confidence: None,
                    next_shown: 1,
                    last_outcome: Outcome::Pass,
                },
            )
        }),
    );
    with_trials(record, attempt, |trials| {
        for trial in trials.filter(|trial| trial.role == Role::Case) {
            let Some(own) = groups.position(&trial.case).and_then(|position| retracings.get_mut(&position))
            else {
                continue;
            };
            let has_ended = own.rule.has_stopped && !rule.by().is_empty()
                || own.rule.tally.cases.total() >= own.rule.size();
            if has_ended {
                continue;
            }
            own.rule.take(
                terms,
                Witness { spec: trial.spec(), checked: trial.checked(&pooled) },
                trial.outcome,
                None,
            );
            own.last_outcome = trial.outcome;
            if trial.outcome == Outcome::Invalid && (own.plot.invalid.len() as u64) < PLOT_POINTS / 4 {
                own.plot.invalid.push(own.rule.tally.cases.total() as f64);
            }
            if own.rule.tally.cases.total() >= own.next_shown {
                own.show(terms);
            }
        }
    })?;
    let finish = |mut own: Retracing| {
        own.show(terms);
        own.finish()
    };
    Ok(retracings.into_values().map(finish).collect())
}
