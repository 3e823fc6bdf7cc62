//! The actions of an improvement campaign, and the time that it holds back for its final test.

use std::time::Duration;

use super::commit::begin_attempt;
use super::recorder::Recorder;
use super::workspace::Workspace;
use crate::base::error::{Error, Result, refuse};
use crate::base::path::RelPath;
use crate::driver::optimiser::closing;
use crate::evidence::caution::TemplateNames;
use crate::evidence::files::{Files, is_litter};
use crate::evidence::improve::Improve;
use crate::evidence::race::FINAL_TRIALS;
use crate::evidence::race::RaceStage;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::{Action, ActionId, DriverKind};
use crate::ledger::claim::ClaimId;
use crate::ledger::event::{Acted, Committed};
use crate::ledger::refusal::{Refusal, SearchRefusal};
use crate::ledger::state::State;
use crate::ledger::{gate, race_terms, search_gate};
use crate::view::told::{race_outcome, refusal};

/// The final test is given so many times its estimate, and this long beside that.
const SAFETY: f64 = 1.5;
const SLACK: Duration = Duration::from_secs(2);

/// An action that begins the start, a candidate's race or the final test.
pub struct RaceAction<'a> {
    pub workspace: &'a Workspace,
    pub has_commands: bool,
    pub id: ActionId,
    pub actor: DriverKind,
}

impl RaceAction<'_> {
    /// Seals its files and begins its attempt, or returns all that speaks against that.
    pub fn enter(
        &self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        action: &Action,
        stage: RaceStage,
    ) -> Result<Vec<Error>> {
        let state = recorder.state();
        let explain = |why: Refusal| refusal::explain(state, &why);
        if let Action::Submit(submit) = action
            && (submit.again.is_none() || self.actor != DriverKind::Plan)
        {
            let problems: Vec<Error> =
                search_gate::against_submit(state, self.actor, submit).into_iter().map(explain).collect();
            if !problems.is_empty() {
                return Ok(problems);
            }
        }
        let finalist = (stage == RaceStage::Final).then(|| closing::finalist(state)).flatten();
        let entry = gate::entry(state, self.actor, action, stage, finalist).map_err(explain)?;
        let files = match (&entry.files, &state.charter.improve) {
            (None, Some(improve)) => {
                entry.seal(state, &self.editable_files(improve, false)?).map_err(explain)?;
                self.editable_files(improve, true)?
            }
            (files, _) => files.clone().unwrap_or_default(),
        };
        entry.seal(state, &files).map_err(explain)?;
        let wall = recorder.run().manifest.budget.with(&state.extra).wall.0;
        let final_trials = (stage == RaceStage::Final).then(|| affordable_trials(state, wall));
        let evidence = entry.evidence(state, &TemplateNames::new(), final_trials).map_err(explain)?;
        if self.has_commands && evidence.is_timed() && self.actor != DriverKind::Plan {
            return Ok(vec![refusal::timed_beside_command()]);
        }
        let held = state.charter.with_inputs(&files);
        let read = |name: &RelPath| {
            held.get(name).map_or(Ok(Vec::new()), |file| recorder.run().read_file(name, file))
        };
        let in_templates = evidence.validate_files(&held, read)?;
        let attempt = state.claims.first().map_or(0, |root| root.attempts.len()) as u32 + 1;
        let committed = Committed {
            claim: ClaimId::root(),
            attempt,
            files,
            in_templates,
            known: Vec::new(),
            final_trials,
            finalist,
        };
        begin_attempt(recorder, toolchain, self.id, &evidence, committed)?;
        Ok(Vec::new())
    }

    fn editable_files(&self, improve: &Improve, stores: bool) -> Result<Files> {
        let mut files = Files::new();
        for name in &improve.editable {
            let gathered = self.workspace.gather(name, &mut files, stores);
            gathered.map_err(|error| error.with_hint("`write` it, or `restore` an earlier candidate"))?;
        }
        files.retain(|name, _| !name.as_str().split('/').any(is_litter));
        Ok(files)
    }
}

/// Makes the workspace's editable files those of a candidate, by default the best.
pub fn restore(state: &State, workspace: &mut Workspace, number: Option<usize>) -> Result<Acted> {
    let Some((improve, _)) = state.improvement() else {
        return Err(refusal::explain(state, &Refusal::Search(SearchRefusal::NoImprove)));
    };
    let number = number.unwrap_or(state.search.best);
    let Some((candidate, attempt)) = state.candidate(number) else {
        let last = state.candidates_tried();
        refuse!("there is no candidate {number}", "give a number up to {last}; the start has 0");
    };
    let is_extra = |name: &&RelPath| improve.may_edit(name) && !attempt.files.contains_key(name);
    let mut changed: Vec<RelPath> = workspace.names().filter(is_extra).cloned().collect();
    changed.iter().try_for_each(|name| workspace.remove(name))?;
    for (name, file) in &attempt.files {
        changed.extend((workspace.digest(name) != Some(file.sha256)).then(|| name.clone()));
        workspace.put_back(name, file)?;
    }
    let text = race_outcome::restored(number, candidate, &changed);
    Ok(Acted { ok: true, text, changes: workspace.describe(&changed), ..Acted::default() })
}

/// The seconds that a run of the final test should add. The start shows how much runs overlap, and the best how much
/// longer they may take.
fn seconds_a_run(state: &State) -> Option<f64> {
    let durations = |number: usize| {
        let (_, attempt) = state.candidate(number)?;
        let runs = (attempt.effort.ran.max(1) * attempt.evidence.arms.len().max(1) as u64) as f64;
        let totals = [state.latest_entry(number)?.took_ms, attempt.effort.milliseconds.max(1)];
        Some(totals.map(|total| total as f64 / 1000.0 / runs))
    };
    let [pace, starts] = durations(0)?;
    let [_, bests] = durations(state.search.best)?;
    Some(pace + (bests - starts).max(0.0) * (pace / starts).min(1.0))
}

/// How many trials of the final test a third of `wall` has room for.
fn affordable_trials(state: &State, wall: Duration) -> u64 {
    let seconds = wall.as_secs_f64() / 3.0;
    let trials = seconds_a_run(state).map_or(f64::MAX, |each| seconds / (2.0 * each));
    (trials as u64).clamp(*FINAL_TRIALS.start(), *FINAL_TRIALS.end())
}

/// The time to hold back for the final test.
pub fn reserve(state: &State, wall: Duration) -> Option<Duration> {
    let runs =
        race_terms::closing_runs(state, affordable_trials(state, wall)).filter(|_| state.has_start())?;
    let seconds = seconds_a_run(state)? * runs as f64 * SAFETY;
    Some(Duration::try_from_secs_f64(seconds).ok()?.saturating_add(SLACK))
}
