//! The evidence contract of each attempt in an improvement campaign: its cases, its rival and its size.

use std::collections::BTreeSet;

use super::attempt::Attempt;
use super::refusal::Refusal;
use super::search_gate::{RaceEntry, improvement};
use super::state::State;
use crate::base::limits::FINALISTS;
use crate::evidence::cases::Cases;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::improve::Improve;
use crate::evidence::measured;
use crate::evidence::race::{AGREEING_REPEATS, Alone, FINAL_TRIALS, Promotion, Race, RaceStage};
use crate::rules::deciders::race;
use crate::rules::noise::key_of;
use crate::rules::readings::Readings;
use crate::rules::scores::Scores;

/// The trials, in whole rounds, that measure a finalist afresh if its results vary.
const RECHECK_TRIALS: u64 = 10;
/// The same for a driver's candidate that has several objectives.
const FRONT_TRIALS: u64 = 4;

/// The score that a program gives every time, as far as its attempt has shown.
fn constant_score(attempt: &Attempt) -> Option<f64> {
    let may_be_exact = attempt.evidence.rule.race().is_some_and(|race| race.may_be_exact);
    let Scores { own, .. } = attempt.rule.scores()?;
    (may_be_exact && own.squares == 0.0).then_some(own.mean)
}

/// Whether the contract alone says that two trials of one case will differ.
pub fn varies(improve: &Improve, has_seed: bool) -> bool {
    has_seed || improve.metrics().any(|metric| measured::is_cost(metric))
}

/// Whether they are expected to, once the start has run.
pub fn is_noisy(state: &State) -> bool {
    let Some(((improve, _), (_, start))) = state.improvement().zip(state.candidate(0)) else { return false };
    let has_varied = start.rule.readings().is_some_and(Readings::has_noisy_score);
    varies(improve, start.uses("seed")) || has_varied && state.semantics.measures_candidates()
}

/// Whether the start's repeats have differed in how well they met a check.
pub fn has_noisy_margin(state: &State) -> bool {
    let start = state.candidate(0).and_then(|(_, start)| start.rule.readings());
    start.is_some_and(|start| start.margin_deviations().iter().any(|deviation| *deviation > 0.0))
}

pub fn keys_of(cases: &Cases) -> impl Iterator<Item = u64> {
    (0..cases.count()).map(|number| key_of(&cases.get(number)))
}

/// Whether an earlier revision has run one of the final cases in its search, and whether in its final test.
fn earlier_uses(state: &State, cases: &Cases) -> [bool; 2] {
    let Some(earlier) = &state.charter.earlier_search else { return [false; 2] };
    let keys = BTreeSet::from_iter(keys_of(cases));
    [&earlier.searched_cases, &earlier.tested_cases].map(|used| !used.is_disjoint(&keys))
}

/// The trials of each finalist that is measured afresh.
fn recheck_trials(state: &State, cases: &Cases) -> u64 {
    let trials = if is_noisy(state) || has_noisy_margin(state) { RECHECK_TRIALS } else { 1 };
    trials.next_multiple_of(cases.count().max(1))
}

/// The runs of the program that are expected after the search, where a final test has time for `affordable` trials.
pub fn closing_runs(state: &State, affordable: u64) -> Option<u64> {
    let (improve, evidence) = state.improvement()?;
    let (_, start) = state.candidate(0)?;
    let cases = improve.final_cases(evidence);
    let varies = is_noisy(state);
    let planned =
        improve.exact_trials(evidence, varies).unwrap_or(improve.final_trials(evidence, varies, affordable));
    let is_exact = constant_score(start).is_some() && !varies && cases.count() == 1;
    let trials = if is_exact { planned.min(AGREEING_REPEATS) } else { planned };
    let finalists = match state.search.front.len() {
        0 => 2 * usize::from(has_noisy_margin(state)),
        members => members.min(FINALISTS),
    };
    Some(2 * trials + finalists as u64 * recheck_trials(state, cases))
}

impl RaceEntry {
    /// How it is measured if no rival runs beside it. A driver's noisy candidate races, since no model steers it.
    fn alone(&self, state: &State, improve: &Improve, cases: u64, varies: bool) -> Option<Alone> {
        let is_alone = match self.stage {
            RaceStage::Candidate => {
                self.is_proposed || state.has_several_objectives() || cases > 1 && !varies
            }
            stage => stage != RaceStage::Final,
        };
        let is_candidate = self.stage == RaceStage::Candidate;
        let is_at_the_top = improve.rung_of(&self.values) == improve.top_rung();
        let is_compared = is_candidate
            && is_at_the_top
            && !state.has_several_objectives()
            && state.reading(self.rival).is_some_and(|rival| rival.is_feasible);
        let rivals = state.candidate(self.rival).and_then(|(_, rival)| rival.rule.readings());
        let promotion = Promotion { candidate: self.candidate, may_follow: !is_at_the_top };
        (is_alone && state.semantics.measures_candidates()).then(|| Alone {
            known: rivals.filter(|_| is_compared).map(Readings::by_case).unwrap_or_default(),
            may_guess: self.is_proposed,
            bears_violations: !is_at_the_top
                || matches!(self.stage, RaceStage::Start | RaceStage::FinalCases),
            promotion: (self.is_proposed && improve.ladder().is_some()).then_some(promotion),
        })
    }

    /// The evidence contract of its attempt. A final test has time for `affordable` trials, and else for the fewest.
    pub fn evidence(
        &self,
        state: &State,
        in_templates: &TemplateNames,
        affordable: Option<u64>,
    ) -> Result<Evidence, Refusal> {
        let (improve, pinned) = improvement(state)?;
        let stage = self.stage;
        let is_start = stage == RaceStage::Start;
        let is_final = stage == RaceStage::Final;
        // A candidate may take the seed out of a template, and is then still held to the start's noise.
        let varies = varies(improve, pinned.uses("seed") || in_templates.contains("seed"))
            || !is_start && is_noisy(state);
        let cases = match stage {
            RaceStage::FinalCases => {
                &Cases::List(pinned.cases.missing_from(improve.final_cases(pinned)).collect())
            }
            RaceStage::Final => improve.final_cases(pinned),
            RaceStage::Recheck if state.has_several_objectives() => improve.final_cases(pinned),
            RaceStage::Start | RaceStage::Candidate | RaceStage::Recheck => &pinned.cases,
        };
        let count = cases.count().max(1);
        let alone = self.alone(state, improve, count, varies);
        let best = state.candidate(if is_final { self.candidate } else { self.rival }).filter(|_| !is_start);
        let known_score = best.and_then(|(_, attempt)| constant_score(attempt)).filter(|_| !varies);
        let has_agreed = is_start || known_score.is_some() || pinned.cases.count() > 1;
        let [was_searched, was_tested] = if is_final { earlier_uses(state, cases) } else { [false; 2] };
        let exact_trials = improve
            .exact_trials(pinned, varies)
            .filter(|_| is_final && state.semantics.measures_candidates());
        let max_trials = match stage {
            RaceStage::Final => exact_trials.unwrap_or(improve.final_trials(
                pinned,
                varies,
                affordable.unwrap_or(*FINAL_TRIALS.start()),
            )),
            RaceStage::Recheck => recheck_trials(state, cases),
            // One repeat shows any noise.
            RaceStage::Start if alone.is_some() => (count + 1).max(AGREEING_REPEATS),
            RaceStage::Candidate if alone.is_some() && varies && !self.is_proposed => {
                FRONT_TRIALS.next_multiple_of(count)
            }
            _ if alone.is_some() => count,
            _ => race::max_trials(stage, count, varies),
        };
        let mut objectives = improve.objectives().into_iter();
        let first = objectives.next().unwrap_or_default();
        let race = Race {
            stage,
            metric: first.metric,
            maximizes: first.maximizes,
            margin: improve.margin,
            alpha: state.charter.alpha,
            max_trials,
            known_score: known_score.filter(|_| !is_final && alone.is_none()),
            noise: self.noise.filter(|_| alone.is_none()),
            may_be_exact: count == 1 && !varies && has_agreed || exact_trials.is_some(),
            is_held_out: is_final && improve.is_held_out(pinned) && !was_searched,
            was_tested,
            further: objectives.collect(),
            alone,
        };
        let rivals = state.candidate(self.rival).map_or(&self.values, |(rival, _)| &rival.values);
        Ok(pinned.raced(race, cases, [&self.values, rivals]))
    }
}
