//! Checking a `commit` as a whole, and then sealing it or, in a dry run, saying what it could decide.

use super::known;
use super::recorder::Recorder;
use super::workspace::Workspace;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::RelPath;
use crate::catalog::guide::Guide;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files};
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::{ActionId, Commit, DriverKind};
use crate::ledger::event::Committed;
use crate::ledger::gate;
use crate::ledger::refusal::Refusal;
use crate::ledger::state::State;
use crate::view::told::refusal;

/// What a commit would seal, and all that speaks against it.
#[derive(Default)]
pub struct Examined {
    pub problems: Vec<Error>,
    pub files: Files,
    pub in_templates: TemplateNames,
}

pub struct Examiner<'a> {
    pub recorder: &'a Recorder,
    pub toolchain: &'a mut Toolchain,
    pub workspace: &'a Workspace,
    pub guide: Option<&'a Guide>,
    pub has_commands: bool,
}

/// Finds and records the programs of `evidence`.
pub fn note_runtimes(
    recorder: &mut Recorder,
    toolchain: &mut Toolchain,
    action: Option<ActionId>,
    evidence: &Evidence,
    sealed: &Files,
) -> Result<()> {
    let mut words = evidence.programs().map(|(_, word)| word);
    words.try_for_each(|word| {
        recorder.note_runtime(action, toolchain.tooling_for(evidence, word, sealed)?.runtime.as_ref())
    })?;
    toolchain.companions(evidence).iter().try_for_each(|runtime| recorder.note_runtime(action, Some(runtime)))
}

/// Begins the attempt of `action`: records the programs of its evidence, and then what it seals and the violations
/// that it must try first.
pub fn begin_attempt(
    recorder: &mut Recorder,
    toolchain: &mut Toolchain,
    action: ActionId,
    evidence: &Evidence,
    committed: Committed,
) -> Result<()> {
    let mut held = recorder.run().manifest.all_inputs();
    held.extend(committed.files.clone());
    note_runtimes(recorder, toolchain, Some(action), evidence, &held)?;
    let known = known::violations(recorder.run(), recorder.state(), action, evidence, &committed)?;
    recorder.record_for(action, Committed { known, ..committed })
}

impl Examined {
    /// Notes a refusal. Any other error is the machine's, and stops the runner.
    fn note<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if error.kind() == ErrorKind::Input => {
                self.problems.push(error);
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}

impl Examiner<'_> {
    /// `replaced` are the arguments that were not well formed. They have stand-ins, of which nothing is said.
    pub fn examine(&mut self, actor: DriverKind, commit: &Commit, replaced: &[String]) -> Result<Examined> {
        let state = self.recorder.state();
        let evidence = &commit.evidence;
        let is_replaced = |key: &str| replaced.iter().any(|name| name.strip_prefix("evidence.") == Some(key));
        let mut refusals = gate::against_commit(state, actor, &commit.claim, evidence);
        let is_well_formed =
            replaced.is_empty() && !refusals.iter().any(|why| matches!(why, Refusal::Malformed(_)));
        refusals.retain(|why| match why {
            Refusal::Changed { .. } => replaced.is_empty(),
            Refusal::Malformed(_) => !is_replaced("ranges") && !is_replaced("cases"),
            _ => true,
        });
        refusals.extend(gate::background(state).err().filter(|_| commit.background));
        let mut found = Examined::default();
        found.problems.extend(refusals.iter().map(|why| refusal::explain(state, why)));
        if self.has_commands && evidence.is_timed() && actor != DriverKind::Plan {
            found.problems.push(refusal::timed_beside_command());
        }
        let stores = found.problems.is_empty() && is_well_formed && !commit.dry_run;
        let mut has_its_files = !is_replaced("files");
        if actor == DriverKind::Plan {
            found.files.clone_from(&state.charter.editable);
        }
        // The workspace is the driver's, so nothing in it may reach a pinned trial.
        for name in evidence.files.iter().filter(|_| actor != DriverKind::Plan) {
            let gathered = self.workspace.gather(name, &mut found.files, stores);
            has_its_files &= found.note(gathered)?.is_some();
        }
        if let Some(claim) =
            state.claim(&commit.claim).filter(|claim| actor == DriverKind::Plan || !claim.is_pinned())
        {
            let other_program =
                gate::seal(state, claim, evidence, &found.files).err().filter(|_| replaced.is_empty());
            found.problems.extend(other_program.map(|why| refusal::explain(state, &why)));
        }
        let mut all = state.charter.with_inputs(&found.files);
        found.problems.extend(self.against_files(evidence, &found.files));
        found.note(self.toolchain.check_data_names(evidence, actor == DriverKind::Plan))?;
        if actor == DriverKind::Plan {
            all.extend(state.charter.hidden.clone());
        } else if !self.toolchain.contract.hidden.is_empty()
            && evidence.judge.is_some()
            && state.charter.plan.evidence().any(|pinned| pinned.judge == evidence.judge)
        {
            found.problems.push(refusal::judge_is_the_operators());
        }
        if has_its_files && is_well_formed {
            let read = |name: &RelPath| self.read(state, name, all.get(name).filter(|_| stores));
            let in_templates = evidence.validate_files(&all, read).map_err(Error::from);
            found.in_templates = found.note(in_templates)?.unwrap_or_default();
        }
        let can_be_found = has_its_files && !["command", "setup", "capability"].into_iter().any(is_replaced);
        for (_, word) in evidence.programs().filter(|(_, word)| can_be_found && !word.trim().is_empty()) {
            found.note(self.toolchain.tooling_for(evidence, word, &all))?;
        }
        Ok(found)
    }

    /// The bytes that a trial would get: the `stored` object's, or else those of the input or the workspace file.
    fn read(&self, state: &State, name: &RelPath, stored: Option<&FileRef>) -> Result<Vec<u8>> {
        match stored.or(state.charter.inputs.get(name)) {
            Some(file) => self.recorder.run().read_file(name, file),
            None => self.workspace.content(name),
        }
    }

    fn against_files(&self, evidence: &Evidence, sealed: &Files) -> Vec<Error> {
        // The operator's input may be one that the program rewrites. Any other is left from an earlier run.
        let result = evidence.output.iter().filter(|name| sealed.contains_key(name)).map(|name| {
            Error::input(
                format!("the result file `{name}` is sealed, and each trial must write its own"),
                "take it out of `files`",
            )
        });
        let summary = self.guide.and_then(Guide::summary);
        let summaries = sealed.iter().filter(|(_, file)| Some(file.sha256) == summary).map(|(name, _)| {
            Error::input(
                format!("`{name}` is the guide's summary, which is never evidence"),
                "take it out of `files`, and let the trials compute their own results",
            )
        });
        result.chain(summaries).collect()
    }
}
