//! A rate or a mean and its interval as the trials came in, for each group.

use super::plot::{Curve, Plot, Point, Stroke};
use crate::base::error::Result;
use crate::base::limits::{PLOT_POINTS, PLOTTED_GROUPS};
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
use crate::view::rules::registry::wording;
use crate::view::rules::wording::TrackedEstimate;
use crate::view::words::estimate;

/// One group's test, taken through its trials again.
struct Retracing {
    rule: RuleState,
    plot: Plot,
    ends: [Vec<[f64; 2]>; 2],
    /// An interval costs much more than a trial, so it is drawn at counts that grow apart.
    next_shown: u64,
    last_outcome: Outcome,
}

impl Retracing {
    fn show(&mut self, terms: Terms) {
        let counted = self.rule.tally.cases.total();
        self.next_shown = counted + 1 + counted / 8;
        let is_new = self.plot.points.last().is_none_or(|last| last.x < counted as f64);
        let Some(found) = self.rule.finding(terms).estimate.filter(|_| is_new) else { return };
        self.plot.points.push(Point::plain([counted as f64, found.value], self.last_outcome));
        if found.confidence.is_some() {
            self.ends[0].push([counted as f64, found.low]);
            self.ends[1].push([counted as f64, found.high]);
        }
    }
}

fn empty_plot(TrackedEstimate { quantity, claim, thresholds }: &TrackedEstimate, place: &str) -> Plot {
    Plot {
        quantity: format!("{quantity} so far{place}"),
        checks: vec![format!("{claim}{place}")],
        thresholds: thresholds.clone(),
        x_label: "trial".to_owned(),
        is_counted: true,
        logs: Some([false; 2]),
        ..Plot::default()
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
            let plot = empty_plot(&tracked, &estimate::place(&group.values));
            (
                position,
                Retracing {
                    rule: RuleState::new(terms, SamplingTerms::default()),
                    plot,
                    ends: Default::default(),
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
        let is_thinned = (own.plot.points.len() as u64) + 10 < own.rule.tally.cases.total();
        Plot {
            curves: own.ends.map(|points| Curve { stroke: Stroke::Interval, points }).into(),
            is_thinned,
            ..own.plot
        }
    };
    Ok(retracings.into_values().map(finish).collect())
}
