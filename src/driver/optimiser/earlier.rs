//! The candidates of earlier revisions that run again. Only one that has run in this revision can be its best.

use std::collections::BTreeSet;

use crate::base::limits::FINALISTS;
use crate::evidence::cases::Case;
use crate::evidence::improve::Improve;
use crate::ledger::state::State;
use crate::ledger::tuning::domain::TuningDomain;
use crate::ledger::tuning::knowledge::Knowledge;
use crate::rules::front;
use crate::rules::steering::DomainPoint;

/// The next of the values that led in the revision before, as far as they lie in the ranges.
pub fn leader(state: &State, improve: &Improve) -> Option<Case> {
    let domain = TuningDomain::new(improve);
    let start = improve.start_values();
    let mut leaders = state.charter.earlier_search.iter().flat_map(|earlier| &earlier.leaders);
    leaders.find_map(|leader| {
        let mut values = leader.clone();
        values.retain(|name, _| improve.ranges.contains_key(name));
        let values = improve.values_over(&start, &values);
        let is_tried = state.search.candidates.iter().any(|candidate| candidate.values == values);
        (!is_tried && domain.point_of(&values).is_some()).then_some(values)
    })
}

fn key(point: &DomainPoint) -> (u64, Vec<u64>) {
    (point.listed, point.values.iter().map(|value| value.to_bits()).collect())
}

/// An earlier candidate that nothing known beats, such as the best within a narrower range or under a new check. Few
/// run again, unless the ranges `have_no_other` point.
pub fn unbeaten(state: &State, knowledge: &Knowledge, have_no_other: bool) -> Option<Case> {
    state.charter.earlier_search.as_ref()?;
    let top = state.top_rung();
    let points = state.search.candidates.iter().map(|candidate| knowledge.domain.point_of(&candidate.values));
    let keys = Vec::from_iter(points.map(|point| point.map(|own| key(&knowledge.domain.at_rung(own, top)))));
    let tried = BTreeSet::from_iter(keys.iter().flatten());
    // Such a one is known by its new result, or else has failed.
    let settled = state
        .search
        .entries
        .iter()
        .take(knowledge.basis)
        .filter_map(|entry| keys.get(entry.candidate)?.as_ref());
    let settled = BTreeSet::from_iter(settled);
    let at_the_top = knowledge.standings.iter().rev().filter(|standing| standing.rung == top);
    let at_the_top = at_the_top.map(|standing| (standing, &knowledge.seen[standing.seen_at]));
    let earlier = at_the_top.clone().filter(|(standing, _)| standing.candidate.is_none());
    let repeats =
        BTreeSet::from_iter(earlier.map(|(_, seen)| key(&seen.point)).filter(|own| tried.contains(own)));
    let known = at_the_top.filter_map(|(standing, seen)| {
        let stands = standing.candidate.is_some() || !settled.contains(&key(&seen.point));
        Some((
            standing.seen_at,
            seen.margins.as_ref().filter(|own| stands && own.meets_conditions())?.expect.clone(),
        ))
    });
    let unbeaten = (have_no_other || repeats.len() <= FINALISTS).then(|| front::of(known))?;
    let spread = front::spread(&unbeaten, unbeaten.first()?.0, FINALISTS);
    let members = spread.into_iter().chain(unbeaten.iter().map(|(at, _)| *at));
    let untried = members.map(|at| &knowledge.seen[at].point).find(|point| !tried.contains(&key(point)))?;
    Some(knowledge.domain.values_at(untried))
}
