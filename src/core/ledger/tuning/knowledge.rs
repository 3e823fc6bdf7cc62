//! What the candidates of this revision and of earlier ones say of the ranges, as if each had run at the full effort.

use std::collections::BTreeMap;

use super::domain::TuningDomain;
use crate::base::digest::Digest;
use crate::evidence::objective::{self, Objective};
use crate::ledger::race_terms;
use crate::ledger::state::State;
use crate::rules::readings::Reading;
use crate::rules::steering::{Aim, DomainPoint, Margins, ObservedPoint, SteeringInput};

/// A final test fails on one violation in a hundred trials, so a noisy margin should be so many deviations wide.
pub const SAFE_DEVIATIONS: f64 = 4.0;

/// One point, and its reading at each rung that it reached. A rung at which it failed has none.
struct PointResults<'a> {
    point: DomainPoint,
    /// Its number, if it is of this revision.
    candidate: Option<usize>,
    rungs: Vec<(usize, Option<&'a Reading>)>,
}

pub struct Knowledge<'a> {
    state: &'a State,
    pub domain: TuningDomain<'a>,
    /// A point's losses stand in `expect`, and the margins of its checks in `given`.
    pub seen: Vec<ObservedPoint>,
    /// The candidate that each of those is, if it is of this revision, and the rung that it has reached.
    pub origins: Vec<(Option<usize>, usize)>,
    pub pending: Vec<DomainPoint>,
}

/// Its losses, and then its margins.
fn figures(objectives: &[Objective], reading: &Reading) -> Vec<f64> {
    let mut figures = objective::losses(objectives, &reading.scores);
    if let Some((first, objective)) = figures.first_mut().zip(objectives.first()) {
        *first += objective.loss(reading.shift.unwrap_or(0.0));
    }
    [figures, reading.margins.clone()].concat()
}

/// What `figure` should become with more effort, where that of a neighbour went from `low` to `high`.
fn carried(figure: f64, low: f64, high: f64) -> f64 {
    if figure > 0.0 && low > 0.0 && high > 0.0 { figure * high / low } else { figure + high - low }
}

/// For each point that did not fail, its figures at the top rung. They are carried up from where it was dropped, one
/// rung at a time, by what the nearest point that went on had there.
fn at_full_effort(
    all: &[PointResults],
    domain: &TuningDomain,
    objectives: &[Objective],
    top: usize,
) -> Vec<Option<Vec<f64>>> {
    let at = |one: &PointResults, rung: usize| {
        Some(figures(objectives, one.rungs.iter().find(|own| own.0 == rung)?.1?))
    };
    let mut found: Vec<_> = all.iter().map(|one| at(one, one.rungs.last()?.0)).collect();
    let shares = |one: &PointResults| -> Vec<f64> {
        domain.ranges.iter().zip(&one.point.values).map(|(range, value)| range.share_of(*value)).collect()
    };
    let places: Vec<_> = all.iter().filter(|_| top > 0).map(shares).collect();
    for rung in 0..top {
        let steps: Vec<_> = (0..all.len())
            .filter_map(|own| Some((own, at(&all[own], rung)?, at(&all[own], rung + 1)?)))
            .collect();
        let is_below = |own: &usize| all[*own].rungs.last().is_some_and(|(reached, _)| *reached <= rung);
        for own in (0..all.len()).filter(is_below) {
            let distance = |other: usize| {
                let squares = places[own].iter().zip(&places[other]).map(|(a, b)| (a - b) * (a - b));
                squares.sum::<f64>() + f64::from(all[own].point.listed != all[other].point.listed)
            };
            let nearest =
                steps.iter().map(|step| (distance(step.0), step)).min_by(|a, b| a.0.total_cmp(&b.0));
            if let Some((figures, (_, (_, low, high)))) = found[own].as_mut().zip(nearest) {
                for ((figure, low), high) in figures.iter_mut().zip(low).zip(high) {
                    *figure = carried(*figure, *low, *high);
                }
            }
        }
    }
    found
}

/// The earlier revisions' points that lie in the ranges. There are none if the start shows that the program has changed.
fn earlier_results<'a>(state: &'a State, domain: &TuningDomain) -> Vec<PointResults<'a>> {
    let earlier = state.charter.earlier_search.iter().flat_map(|earlier| &earlier.candidates);
    let start = state.candidate(0).map(|(start, _)| &start.values);
    let then =
        earlier.clone().find(|one| Some(&one.values) == start).and_then(|one| one.rungs.last()?.1.as_ref());
    let has_moved = then.zip(state.reading(0)).is_some_and(|(then, now)| then.scores != now.scores);
    let is_stale = has_moved && !race_terms::is_noisy(state);
    let results = earlier.filter(|_| !is_stale).filter_map(|one| {
        let rungs = one.rungs.iter().map(|(rung, reading)| (*rung, reading.as_ref())).collect();
        Some(PointResults { point: domain.point_of(&one.values)?, candidate: None, rungs })
    });
    results.collect()
}

/// How much of each margin is held back for noise, going by the latest attempt with repeats. A quarter of the points
/// that meet a check still do afterwards.
fn safety_margins(state: &State, seen: &[ObservedPoint]) -> Vec<f64> {
    let rechecked = state.search.rechecks.iter().rev().filter_map(|(number, _)| state.recheck(*number));
    let mut repeated = rechecked.chain(state.candidate(0).map(|(_, start)| start));
    let readings =
        repeated.find_map(|attempt| attempt.rule.readings().filter(|own| own.trials > own.cases()));
    let held_back = |(check, deviation): (usize, f64)| {
        let margins = seen.iter().filter_map(|one| one.margins.as_ref()?.given.get(check).copied());
        let mut met: Vec<f64> = margins.filter(|margin| *margin > 0.0).collect();
        met.sort_by(f64::total_cmp);
        met.get(met.len() * 3 / 4).map_or(0.0, |wide| (SAFE_DEVIATIONS * deviation).min(0.9 * wide))
    };
    readings
        .map(|own| own.margin_deviations())
        .unwrap_or_default()
        .into_iter()
        .enumerate()
        .map(held_back)
        .collect()
}

impl<'a> Knowledge<'a> {
    /// From the first `basis` entries. Of the later ones it knows only where they lie.
    pub fn new(state: &'a State, basis: usize) -> Option<Self> {
        let (improve, _) = state.improvement()?;
        let domain = TuningDomain::new(improve);
        let mut own: BTreeMap<usize, PointResults> = BTreeMap::new();
        let mut pending = Vec::new();
        for (at, entry) in state.search.entries.iter().enumerate() {
            let point = domain.point_of(&state.search.candidates.get(entry.candidate)?.values)?;
            if at < basis {
                let new = PointResults { point, candidate: Some(entry.candidate), rungs: Vec::new() };
                own.entry(entry.candidate).or_insert(new).rungs.push((entry.rung, entry.reading.as_ref()));
            } else if !own.contains_key(&entry.candidate) {
                pending.push(point);
            }
        }
        let mut all = earlier_results(state, &domain);
        all.extend(own.into_values());
        let objectives = improve.objectives();
        let figures = at_full_effort(&all, &domain, &objectives, improve.top_rung());
        let origins =
            all.iter().map(|one| (one.candidate, one.rungs.last().map_or(0, |(rung, _)| *rung))).collect();
        let observe = |(one, figures): (PointResults, Option<Vec<f64>>)| ObservedPoint {
            margins: figures.map(|mut expect| Margins { given: expect.split_off(objectives.len()), expect }),
            is_steered: one.candidate != Some(0),
            trials: one.rungs.last().and_then(|(_, reading)| *reading).map_or(1, |reading| reading.trials),
            point: one.point,
        };
        let mut seen: Vec<ObservedPoint> = all.into_iter().zip(figures).map(observe).collect();
        let safety = safety_margins(state, &seen);
        for margins in seen.iter_mut().filter_map(|one| one.margins.as_mut()) {
            margins.given.iter_mut().zip(&safety).for_each(|(margin, held_back)| *margin -= held_back);
        }
        Some(Self { state, domain, seen, origins, pending })
    }

    /// What `question` makes of it. The answer depends on nothing else.
    pub fn ask<T>(&self, question: impl FnOnce(&SteeringInput) -> T) -> T {
        let state = self.state;
        let branch_of = |listed: u64| self.domain.branch(listed);
        let most = state.charter.improve.as_ref().map_or(0, |improve| improve.candidates);
        let revision = state.charter.earlier_search.as_ref().map(|earlier| earlier.revision);
        question(&SteeringInput {
            ranges: &self.domain.ranges,
            factors: &self.domain.factors,
            branch_of: self.domain.has_branches().then_some(&branch_of),
            seen: &self.seen,
            pending: &self.pending,
            aim: Aim::Lowest,
            left: most.saturating_sub(state.candidates_tried()),
            may_repeat: false,
            is_noisy: race_terms::is_noisy(state),
            entropy: Digest::of_json(&(state.seed, "optimiser", revision, state.search.entries.len())),
        })
    }
}
