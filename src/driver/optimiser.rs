//! The values that the plan submits when it has ranges and no driver. They follow from the state alone.

use serde_json::json;

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::improve::Improve;
use crate::ledger::action::{Request, Submit};
use crate::ledger::state::State;
use crate::rules::steering::{self, Aim, DomainPoint, Margins, ObservedPoint, SteeringInput};

/// Each candidate's values and loss. One that failed has no loss.
fn observations(state: &State, improve: &Improve) -> Vec<ObservedPoint> {
    let sign = if improve.maximize.is_some() { -1.0 } else { 1.0 };
    let observe = |number: usize| {
        let (candidate, attempt) = state.candidate(number)?;
        let values = improve.ranges.keys().map(|name| candidate.values.get(name)?.0.as_f64());
        Some(ObservedPoint {
            point: DomainPoint { listed: 0, values: values.collect::<Option<_>>()? },
            margins: candidate.score.map(|score| Margins { expect: vec![sign * score], given: Vec::new() }),
            is_steered: number > 0,
            trials: attempt.rule.scores().map_or(1, |scores| scores.own.count.max(1)),
        })
    };
    (0..state.search.candidates.len()).filter_map(observe).collect()
}

/// The next `submit`, unless every value of the ranges has been tried.
pub fn next(state: &State) -> Option<Request> {
    let (improve, _) = state.improvement()?;
    let point = steering::propose(&SteeringInput {
        ranges: &Vec::from_iter(improve.ranges.values().copied()),
        factors: &[],
        seen: &observations(state, improve),
        pending: &[],
        aim: Aim::Lowest,
        left: improve.candidates.saturating_sub(state.candidates_tried()),
        may_repeat: false,
        entropy: Digest::of_json(&(state.seed, "optimiser", state.search.candidates.len())),
    })?;
    let values = improve.ranges.iter().zip(point.values);
    let values: Case = values.map(|((name, range), value)| (name.clone(), range.scalar(value))).collect();
    let submit = Submit { note: "the optimiser's choice".to_owned(), values };
    Some(Request::new("submit".to_owned(), json!(submit)))
}
