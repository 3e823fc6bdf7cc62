//! The rules of an improvement campaign's actions, and the attempts that follow from them.

use super::action::{Action, DriverKind, Submit};
use super::attempt::Attempt;
use super::claim::ClaimId;
use super::proposal::validate_text;
use super::refusal::{Refusal, SearchRefusal, first};
use super::state::State;
use crate::base::document::Flaw;
use crate::base::limits::{EDITABLE_BYTES, EDITABLE_FILES, NOTE_BYTES};
use crate::evidence::cases::Case;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{Files, total_bytes};
use crate::evidence::improve::Improve;
use crate::evidence::measured;
use crate::evidence::race::FINAL_TRIALS;
use crate::evidence::race::{Race, RaceStage};
use crate::rules::deciders::race;
use crate::rules::scores::{AGREEING_REPEATS, Scores};

/// An attempt that an action of an improvement campaign calls for.
pub struct RaceEntry {
    pub stage: RaceStage,
    /// The values of its entrant.
    pub values: Case,
    pub note: String,
    /// The files of its entrant, unless they are the workspace's.
    pub files: Option<Files>,
}

fn improvement(state: &State) -> Result<(&Improve, &Evidence), Refusal> {
    state.improvement().ok_or(Refusal::Search(SearchRefusal::NoImprove))
}

pub fn is_improved(state: &State, id: &ClaimId) -> bool {
    state.charter.improve.is_some() && id.is_root()
}

/// The stage that `action` begins, if it is one of the search's.
pub fn stage_of(state: &State, actor: DriverKind, action: &Action) -> Option<RaceStage> {
    match action {
        Action::Submit(_) => Some(RaceStage::Candidate),
        Action::Commit(commit) if actor == DriverKind::Plan && is_improved(state, &commit.claim) => {
            Some(if state.has_start() { RaceStage::Final } else { RaceStage::Start })
        }
        Action::Finish(_) if state.owes_final_test() => Some(RaceStage::Final),
        _ => None,
    }
}

/// Every reason to refuse a candidate, but for its files.
pub fn against_submit(state: &State, submit: &Submit) -> Vec<Refusal> {
    let Some((improve, _)) = state.improvement() else {
        return vec![Refusal::Search(SearchRefusal::NoImprove)];
    };
    let why = if state.has_start() { SearchRefusal::Closed } else { SearchRefusal::NoStart };
    let mut refusals = Vec::from_iter((!state.takes_candidates()).then_some(Refusal::Search(why)));
    let note = if submit.note.len() > NOTE_BYTES {
        Err(Flaw::new("note", format!("a note holds at most {NOTE_BYTES} bytes"), "shorten it"))
    } else {
        validate_text("note", &submit.note)
    };
    let flaws = [note, improve.validate_values("values", &submit.values)];
    refusals.extend(flaws.into_iter().filter_map(Result::err).map(Refusal::from));
    refusals
}

/// What `action`, which begins `stage`, enters for it.
pub fn entry(
    state: &State,
    actor: DriverKind,
    action: &Action,
    stage: RaceStage,
) -> Result<RaceEntry, Refusal> {
    let (improve, _) = improvement(state)?;
    if state.attempts_in_flight().any(|attempt| attempt.evidence.rule.race().is_some()) {
        return Err(Refusal::InFlight(ClaimId::root()));
    }
    match (action, stage, state.candidate(state.search.best)) {
        (Action::Submit(submit), _, Some((best, its))) => {
            first(against_submit(state, submit))?;
            let values = improve.values_over(&best.values, &submit.values);
            let files = (actor == DriverKind::Plan).then(|| its.files.clone());
            Ok(RaceEntry { stage, values, note: submit.note.trim().to_owned(), files })
        }
        (_, RaceStage::Start, _) if !state.has_begun_search() => {
            let values = improve.values_over(&improve.start, &Case::new());
            Ok(RaceEntry { stage, values, note: String::new(), files: Some(state.charter.editable.clone()) })
        }
        (_, RaceStage::Final, Some((best, its))) if state.owes_final_test() => Ok(RaceEntry {
            stage,
            values: best.values.clone(),
            note: String::new(),
            files: Some(its.files.clone()),
        }),
        _ if state.has_start() => Err(Refusal::Search(SearchRefusal::Closed)),
        _ => Err(Refusal::Search(SearchRefusal::NoStart)),
    }
}

pub fn are_too_many(files: &Files) -> bool {
    files.len() > EDITABLE_FILES || total_bytes(files) > EDITABLE_BYTES
}

/// The score that a program gives every time, as far as its attempt has shown.
fn constant_score(attempt: &Attempt) -> Option<f64> {
    let may_be_exact = attempt.evidence.rule.race().is_some_and(|race| race.may_be_exact);
    let Scores { own, .. } = attempt.rule.scores()?;
    (may_be_exact && own.squares == 0.0).then_some(own.mean)
}

/// Whether two trials of one case are expected to differ.
pub fn varies(improve: &Improve, has_seed: bool) -> bool {
    has_seed || measured::is_cost(improve.metric())
}

/// The trials that the final test is expected to run, from what `start` has shown. There is time for `affordable`.
pub fn final_trials(improve: &Improve, evidence: &Evidence, start: &Attempt, affordable: u64) -> u64 {
    let planned = improve.final_trials(evidence, varies(improve, start.uses("seed")), affordable);
    let is_exact = constant_score(start).is_some() && improve.final_cases(evidence).count() == 1;
    if is_exact { planned.min(AGREEING_REPEATS) } else { planned }
}

impl RaceEntry {
    /// Checks the files that are sealed for it.
    pub fn seal(&self, state: &State, files: &Files) -> Result<(), Refusal> {
        let (improve, _) = improvement(state)?;
        let are_allowed = match &self.files {
            Some(own) => own == files,
            None => files.keys().all(|name| improve.may_edit(name)) && !are_too_many(files),
        };
        if are_allowed { Ok(()) } else { Err(Refusal::Search(SearchRefusal::Files)) }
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
        let start = state.candidate(0).filter(|_| stage != RaceStage::Start);
        let best = state.candidate(state.search.best).filter(|_| stage != RaceStage::Start);
        // A candidate may take the seed out of a template, and is then still held to the start's noise.
        let has_seed = pinned.uses("seed")
            || in_templates.contains("seed")
            || start.is_some_and(|(_, attempt)| attempt.uses("seed"));
        let varies = varies(improve, has_seed);
        let is_final = stage == RaceStage::Final;
        let cases = if is_final { improve.final_cases(pinned) } else { &pinned.cases };
        let known_score = best.and_then(|(_, attempt)| constant_score(attempt)).filter(|_| !varies);
        let has_agreed = stage == RaceStage::Start || known_score.is_some() || pinned.cases.count() > 1;
        let race = Race {
            stage,
            metric: improve.metric().to_owned(),
            maximizes: improve.maximize.is_some(),
            margin: improve.margin,
            alpha: state.charter.alpha,
            max_trials: match is_final {
                true => improve.final_trials(pinned, varies, affordable.unwrap_or(*FINAL_TRIALS.start())),
                false => race::max_trials(stage, cases.count().max(1), varies),
            },
            known_score: known_score.filter(|_| !is_final),
            noise: state.search.noise.filter(|_| stage == RaceStage::Candidate),
            may_be_exact: cases.count() == 1 && !varies && has_agreed,
            is_held_out: is_final && improve.is_held_out(pinned),
        };
        let rivals = if is_final { start } else { best }.map_or(&self.values, |(rival, _)| &rival.values);
        Ok(pinned.raced(race, cases, [&self.values, rivals]))
    }
}
