//! The answer of an improvement campaign in a line, and why there is none yet.

use super::front;
use super::search::{is_start_infeasible, name};
use crate::base::text::{clip, count, measurement, number};
use crate::evidence::cases::CaseValue;
use crate::evidence::objective::Objective;
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Status;
use crate::ledger::state::State;
use crate::rules::finding::{Estimate, Ground};
use crate::rules::scores::Scores;
use crate::view::words::{estimate, rounding, verdict};

/// So many of the values that changed stand in the headline.
const CHANGES_NAMED: usize = 8;

/// A tuned parameter's value at the start, if it counted there, and in the best.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct TunedValue {
    pub name: String,
    pub old: Option<String>,
    pub new: String,
}

impl TunedValue {
    pub fn has_changed(&self) -> bool {
        self.old.as_ref() != Some(&self.new)
    }

    /// "rate 0.01 → 0.07".
    pub fn describe(&self) -> String {
        let old = self.old.as_ref().filter(|_| self.has_changed()).map(|old| format!("{old} → "));
        format!("{} {}{}", self.name, old.unwrap_or_default(), self.new)
    }
}

/// Each value that counts in the best, with those that changed in front.
pub fn tuned_values(state: &State) -> Option<Vec<TunedValue>> {
    let (improve, _) = state.improvement()?;
    let start = improve.counting_values(&state.candidate(0)?.0.values);
    let best = improve.counting_values(&state.candidate(front::best(state))?.0.values);
    let shown = |value: &CaseValue| match value.0.as_f64().filter(|_| value.0.is_f64()) {
        Some(own) => measurement(own),
        None => clip(&value.words().join(" "), 40).into_owned(),
    };
    let of = |(name, new): (&String, &CaseValue)| TunedValue {
        name: name.clone(),
        old: start.get(name).map(shown),
        new: shown(new),
    };
    let mut values = Vec::from_iter(best.iter().map(of));
    values.sort_by_key(|value| !value.has_changed());
    Some(values)
}

/// For each objective, its gain and the final test's two mean scores, which are rounded as the gain is.
pub fn gains(test: &Attempt) -> Option<Vec<[String; 2]>> {
    let race = test.evidence.rule.race()?;
    let finding = test.finding.as_ref()?;
    let found = finding.all_estimates();
    let scores = (0..).map_while(|at| test.rule.scores_of(at));
    let of = |((objective, gain), scores): ((Objective, &Estimate), &Scores)| {
        let verb = if objective.maximizes { "raised" } else { "lowered" };
        let named = Estimate { quantity: format!("{} {verb} by", objective.metric), ..gain.clone() };
        let [old, new] =
            [scores.rivals.mean, scores.own.mean].map(|mean| rounding::beside(mean, [gain.low, gain.high]));
        [estimate::brief(&named, &[race.margin]), format!("from {old} to {new}")]
    };
    Some(race.objectives().into_iter().zip(found).zip(scores).map(of).collect())
}

/// ", with rate 0.01 → 0.07".
fn changes(state: &State) -> Option<String> {
    let values = tuned_values(state)?;
    let changed = values.iter().filter(|value| value.has_changed()).map(TunedValue::describe);
    let mut changed = Vec::from_iter(changed);
    let more = changed.len().saturating_sub(CHANGES_NAMED);
    changed.truncate(CHANGES_NAMED);
    changed.extend((more > 0).then(|| format!("and {more} more")));
    (!changed.is_empty()).then(|| format!(", with {}", changed.join(", ")))
}

fn confirmed_gain(state: &State, test: &Attempt) -> Option<String> {
    let race = test.evidence.rule.race()?;
    let (gains, means): (Vec<String>, Vec<String>) =
        gains(test)?.into_iter().map(|[gain, means]| (gain, means)).unzip();
    let held = match race.is_held_out {
        true if race.was_tested => ", on cases that an earlier final test used",
        true => "",
        false if test.evidence.cases.count() > 1 => ", not held out, and so for the search's cases alone",
        false => ", not held out",
    };
    let unpaired = test.rule.scores()?.unpaired;
    let left_out =
        (unpaired > 0).then(|| format!(", without {} in which the start failed", count(unpaired, "trial")));
    let [left_out, changes] = [left_out, changes(state)].map(Option::unwrap_or_default);
    Some(format!("{}{held}{left_out} · {}{changes}", gains.join(", and "), means.join(" and ")))
}

/// What the headline says of the gain. A score from the search never stands there.
pub fn headline(state: &State) -> Option<String> {
    state.improvement()?;
    match state.verdict() {
        Status::Supported => confirmed_gain(state, state.final_test()?),
        Status::Measured => {
            let members = count(front::members(state).len() as u64, "member");
            Some(format!("a front of {members}, none of which is shown to beat the start on every objective"))
        }
        _ => {
            let is_over = state.ended.is_some() || state.is_search_over() && state.approvals.is_empty();
            let has_passed = state.final_test().is_some_and(|test| test.ground() == Some(Ground::Gain));
            let remark = match is_start_infeasible(state) {
                true if has_passed => {
                    ", but the best has met `expect` in every trial, which the start has not"
                }
                true if state.search.best == 0 => ", and the start breaks `expect`",
                _ => "",
            };
            is_over.then(|| format!("no confirmed gain{remark}"))
        }
    }
}

/// Why the root is open, before its final test.
pub fn standing(state: &State) -> Option<String> {
    let (_, start) = state.candidate(0).filter(|_| state.final_test().is_none())?;
    let attempt = state.failed_start().unwrap_or(start);
    let metric = state.improvement()?.0.metrics().next()?;
    Some(match attempt.ground() {
        None => "the start is being measured".to_owned(),
        Some(Ground::Started) if state.search.best == 0 && is_start_infeasible(state) => {
            "the start breaks `expect`, and no candidate that meets it has been kept".to_owned()
        }
        Some(Ground::Started) if state.search.best == 0 => {
            format!(
                "no candidate has beaten the start, which has {metric} {}",
                number(*state.reading(0)?.scores.first()?)
            )
        }
        Some(Ground::Started) => format!("{} leads, and has not had the final test", name(state.search.best)),
        Some(_) if attempt.action != start.action => {
            format!("the start failed on a final case: {}", verdict::standing(attempt)?.1)
        }
        Some(_) => format!("the start failed: {}", verdict::standing(attempt)?.1),
    })
}
