//! What the candidates of this revision and of earlier ones say of the ranges.

use super::domain::TuningDomain;
use crate::base::digest::Digest;
use crate::evidence::objective::{self, Objective};
use crate::ledger::race_terms;
use crate::ledger::state::State;
use crate::rules::readings::Reading;
use crate::rules::steering::{Aim, DomainPoint, Margins, ObservedPoint, SteeringInput, survey};

/// A final test fails on one violation in a hundred trials, so a noisy margin should be so many deviations wide.
pub const SAFE_DEVIATIONS: f64 = 4.0;

/// What one point gave at one rung. If it failed there, it has no reading.
struct PointResult<'a> {
    point: DomainPoint,
    /// Its number, if it is of this revision.
    candidate: Option<usize>,
    rung: usize,
    reading: Option<&'a Reading>,
    /// Whether it is known to have gone no higher.
    is_last: bool,
}

/// A candidate that has a reading at the highest rung that it has reached.
pub struct Standing {
    pub candidate: Option<usize>,
    pub rung: usize,
    /// Its position in `seen`.
    pub seen_at: usize,
}

pub struct Knowledge<'a> {
    state: &'a State,
    /// How many entries it has the results of.
    pub basis: usize,
    pub domain: TuningDomain<'a>,
    /// A point's losses stand in `expect`, and the margins of its checks in `given`.
    pub seen: Vec<ObservedPoint>,
    pub standings: Vec<Standing>,
    /// The points whose result at the full effort is not known.
    pending: Vec<DomainPoint>,
}

fn margins(objectives: &[Objective], reading: &Reading) -> Margins {
    let mut expect = objective::losses(objectives, &reading.scores);
    if let Some((first, objective)) = expect.first_mut().zip(objectives.first()) {
        *first += objective.loss(reading.shift.unwrap_or(0.0));
    }
    Margins { expect, given: reading.margins.clone() }
}

/// The earlier revisions' points that lie in the ranges. There are none if the start shows that the program has changed.
fn earlier_results<'a>(state: &'a State, domain: &TuningDomain) -> Vec<PointResult<'a>> {
    let earlier = state.charter.earlier_search.iter().flat_map(|earlier| &earlier.candidates);
    let start = state.candidate(0).map(|(start, _)| &start.values);
    let then =
        earlier.clone().find(|one| Some(&one.values) == start).and_then(|one| one.rungs.last()?.1.as_ref());
    let has_moved = then.zip(state.reading(0)).is_some_and(|(then, now)| then.scores != now.scores);
    let is_stale = has_moved && !race_terms::is_noisy(state);
    let mut results = Vec::new();
    for (point, one) in
        earlier.filter(|_| !is_stale).filter_map(|one| Some((domain.point_of(&one.values)?, one)))
    {
        results.extend(one.rungs.iter().enumerate().map(|(at, (rung, reading))| PointResult {
            point: point.clone(),
            candidate: None,
            rung: *rung,
            reading: reading.as_ref(),
            is_last: at + 1 == one.rungs.len(),
        }));
    }
    results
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
        let top = improve.top_rung();
        let mut results = earlier_results(state, &domain);
        let mut running = Vec::new();
        for (at, entry) in state.search.entries.iter().enumerate() {
            let candidate = state.search.candidates.get(entry.candidate)?;
            let point = domain.point_of(&candidate.values)?;
            match at < basis {
                true => results.push(PointResult {
                    point,
                    candidate: Some(entry.candidate),
                    rung: entry.rung,
                    reading: entry.reading.as_ref(),
                    is_last: candidate.entry == at,
                }),
                false => running.push(point),
            }
        }
        let dropped = results.iter().filter(|one| one.is_last && one.rung < top).map(|one| one.point.clone());
        let pending = dropped.chain(running).map(|point| domain.at_rung(point, top)).collect();
        let standings = results.iter().enumerate().filter(|(_, one)| one.is_last && one.reading.is_some());
        let standings = standings
            .map(|(seen_at, one)| Standing { candidate: one.candidate, rung: one.rung, seen_at })
            .collect();
        let objectives = improve.objectives();
        let observe = |one: PointResult| ObservedPoint {
            point: domain.at_rung(one.point, one.rung),
            margins: one.reading.map(|reading| margins(&objectives, reading)),
            is_steered: one.candidate != Some(0),
            trials: one.reading.map_or(1, |reading| reading.trials),
            is_partial: one.rung < top,
        };
        let mut seen: Vec<ObservedPoint> = results.into_iter().map(observe).collect();
        let safety = safety_margins(state, &seen);
        for margins in seen.iter_mut().filter_map(|one| one.margins.as_mut()) {
            margins.given.iter_mut().zip(&safety).for_each(|(margin, held_back)| *margin -= held_back);
        }
        Some(Self { state, basis, domain, seen, standings, pending })
    }

    /// What a model expects of each of the `standings` at the full effort, without its luck.
    pub fn expected(&self) -> Vec<Margins> {
        let top = self.state.top_rung();
        let at_the_top = |own: &Standing| self.domain.at_rung(self.seen[own.seen_at].point.clone(), top);
        self.ask(|search| survey::expected(search, &Vec::from_iter(self.standings.iter().map(at_the_top))))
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
