//! The rules of an improvement campaign's actions, and what each of them enters.

use super::action::{Action, DriverKind, Submit};
use super::claim::ClaimId;
use super::proposal::validate_text;
use super::refusal::{Refusal, SearchRefusal, first};
use super::state::State;
use crate::base::document::Flaw;
use crate::base::limits::{CANDIDATES_AT_ONCE, EDITABLE_BYTES, EDITABLE_FILES, FINALISTS, NOTE_BYTES};
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{Files, total_bytes};
use crate::evidence::improve::Improve;
use crate::evidence::race::RaceStage;

/// An attempt that an action of an improvement campaign calls for.
pub struct RaceEntry {
    pub stage: RaceStage,
    /// The number of its entrant, which is the next one if that is new.
    pub candidate: usize,
    pub values: Case,
    pub note: String,
    /// The files of its entrant, unless they are the workspace's.
    pub files: Option<Files>,
    /// The candidate that it is compared with, and the deviation of a trial's gain as far as that was known then.
    pub rival: usize,
    pub noise: Option<f64>,
    /// Whether the optimiser has chosen it.
    pub is_proposed: bool,
    pub in_background: bool,
}

pub(super) fn improvement(state: &State) -> Result<(&Improve, &Evidence), Refusal> {
    state.improvement().ok_or(Refusal::Search(SearchRefusal::NoImprove))
}

pub fn is_improved(state: &State, id: &ClaimId) -> bool {
    state.charter.improve.is_some() && id.is_root()
}

/// The stage that `action` begins, if it is one of the search's.
pub fn stage_of(state: &State, actor: DriverKind, action: &Action) -> Option<RaceStage> {
    match action {
        Action::Submit(Submit { again: Some(_), rests_on: None, .. }) => Some(RaceStage::Recheck),
        Action::Submit(_) => Some(RaceStage::Candidate),
        Action::Commit(commit) if actor == DriverKind::Plan && is_improved(state, &commit.claim) => {
            Some(match state.has_start() {
                true => RaceStage::Final,
                false if state.owes_final_case_check() => RaceStage::FinalCases,
                false => RaceStage::Start,
            })
        }
        // A front is measured afresh before its final test, so the plan takes over from there.
        Action::Finish(_) if state.has_several_objectives() => None,
        Action::Finish(finish) if state.owes_final_test() || finish.candidate.is_some() => {
            Some(RaceStage::Final)
        }
        _ => None,
    }
}

/// How many entries must be decided before `submit` begins. Its rival is the best of those, whatever else has ended.
pub fn rests_on(state: &State, submit: &Submit) -> usize {
    let entries = state.search.entries.len();
    let beside_others = (entries + 1).saturating_sub(CANDIDATES_AT_ONCE).max(state.search.awaited);
    submit.rests_on.unwrap_or(if submit.background { beside_others } else { entries })
}

/// Every reason to refuse a new candidate, but for its files.
pub fn against_submit(state: &State, actor: DriverKind, submit: &Submit) -> Vec<Refusal> {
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
    let mut values = submit.values.clone();
    if let Some(ladder) =
        improve.ladder().filter(|own| actor == DriverKind::Plan && own.rung_of(&values).is_some())
    {
        values.remove(ladder.name);
    }
    let flaws = [note, improve.validate_values("values", &values)];
    refusals.extend(flaws.into_iter().filter_map(Result::err).map(Refusal::from));
    if actor != DriverKind::Plan && (submit.again.is_some() || submit.rests_on.is_some()) {
        refusals
            .push(Flaw::new("", "only the optimiser sets `again` and `rests_on`", "leave them out").into());
    }
    refusals
}

/// Refuses a finalist that the final test cannot take.
pub fn finalist(state: &State, number: usize) -> Result<(), Refusal> {
    improvement(state)?;
    match state.lacks_final_test() {
        true if state.may_be_finalist(number) => Ok(()),
        true => Err(Refusal::Search(SearchRefusal::NoFinalist(number))),
        false => Err(Refusal::Search(SearchRefusal::Closed)),
    }
}

/// The entry of a candidate that exists, as it is.
fn existing(state: &State, stage: RaceStage, number: usize) -> Result<RaceEntry, Refusal> {
    let (candidate, attempt) = state.candidate(number).ok_or(Refusal::Search(SearchRefusal::NoStart))?;
    Ok(RaceEntry {
        stage,
        candidate: number,
        values: candidate.values.clone(),
        note: candidate.note.clone(),
        files: Some(attempt.files.clone()),
        rival: 0,
        noise: None,
        is_proposed: false,
        in_background: false,
    })
}

/// The values of a candidate at its next level of effort, if it may have that.
fn promoted(state: &State, improve: &Improve, number: usize) -> Option<Case> {
    let latest =
        state.latest_entry(number).filter(|entry| entry.reading.is_some() && state.takes_entries())?;
    let ladder = improve.ladder()?;
    let mut values = state.search.candidates.get(number)?.values.clone();
    values.insert(ladder.name.clone(), ladder.rungs().get(latest.rung + 1)?.clone());
    Some(values)
}

fn submitted(state: &State, actor: DriverKind, submit: &Submit) -> Result<RaceEntry, Refusal> {
    let (improve, _) = improvement(state)?;
    let again = submit.again.filter(|_| actor == DriverKind::Plan);
    if again.is_none() {
        first(against_submit(state, actor, submit))?;
    }
    let decided = state.search.entries.get(..state.search.decided).unwrap_or_default();
    let basis = decided.get(rests_on(state, submit).wrapping_sub(1));
    let basis = basis.ok_or(Refusal::InFlight(ClaimId::root()))?;
    let base = RaceEntry {
        rival: basis.leader,
        noise: basis.noise,
        is_proposed: submit.rests_on.is_some(),
        in_background: submit.background,
        ..existing(state, RaceStage::Candidate, again.unwrap_or(basis.leader))?
    };
    Ok(match again {
        Some(number) => RaceEntry {
            values: promoted(state, improve, number).ok_or(Refusal::Search(SearchRefusal::Closed))?,
            ..base
        },
        None => RaceEntry {
            candidate: state.search.candidates.len(),
            values: improve.values_over(&base.values, &submit.values),
            note: submit.note.trim().to_owned(),
            files: base.files.clone().filter(|_| actor == DriverKind::Plan),
            ..base
        },
    })
}

/// What `action`, which begins `stage`, enters for it. A final test takes the candidate `chosen`, unless one is named.
pub fn entry(
    state: &State,
    actor: DriverKind,
    action: &Action,
    stage: RaceStage,
    chosen: Option<usize>,
) -> Result<RaceEntry, Refusal> {
    let (improve, _) = improvement(state)?;
    if stage != RaceStage::Candidate && state.is_racing() {
        return Err(Refusal::InFlight(ClaimId::root()));
    }
    match (stage, action) {
        (RaceStage::Start, _) if !state.has_begun_search() => Ok(RaceEntry {
            stage,
            candidate: 0,
            values: improve.start_values(),
            note: String::new(),
            files: Some(state.charter.editable.clone()),
            rival: 0,
            noise: None,
            is_proposed: false,
            in_background: false,
        }),
        (RaceStage::FinalCases, _) => existing(state, stage, 0),
        (RaceStage::Candidate, Action::Submit(submit)) => submitted(state, actor, submit),
        (RaceStage::Recheck, Action::Submit(Submit { again: Some(number), .. }))
            if actor == DriverKind::Plan
                && state.recheck(*number).is_none()
                && state.search.rechecks.len() < FINALISTS =>
        {
            finalist(state, *number).and_then(|()| existing(state, stage, *number))
        }
        (RaceStage::Final, _) => {
            let named =
                if let Action::Finish(finish) = action { finish.candidate } else { state.search.named };
            // A test that goes on under a higher limit keeps its finalist.
            let number = state.final_test().map(|_| state.search.best).or(named).or(chosen);
            let number = number.unwrap_or(state.search.best);
            finalist(state, number).and_then(|()| existing(state, stage, number))
        }
        _ if state.has_start() => Err(Refusal::Search(SearchRefusal::Closed)),
        _ => Err(Refusal::Search(SearchRefusal::NoStart)),
    }
}

pub fn are_too_many(files: &Files) -> bool {
    files.len() > EDITABLE_FILES || total_bytes(files) > EDITABLE_BYTES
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
}
