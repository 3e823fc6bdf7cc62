//! Carrying out an action whose intent is recorded.

use crate::base::path::RelPath;
use std::collections::VecDeque;
use std::sync::Arc;

use super::crew::{Chore, Crew};
use super::recorder::Recorder;
use super::workspace::Workspace;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result, refuse};
use crate::base::text;
use crate::catalog::guide::Guide;
use crate::contract::Contract;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::trial::Interruption;
use crate::evidence::validate::validate_command;
use crate::exec::command::{Completion, Invocation};
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::{Action, ActionId, Commit, DriverKind, Request, Run};
use crate::ledger::event::{Acted, Committed, Heartbeat, Intent};
use crate::ledger::gate;
use crate::store::layout::SCRATCH;
use crate::store::scratch::Scratch;
use crate::view::{outcome, refusal};

const REMEMBERED_OUTCOMES: usize = 64;

pub struct Actions {
    pub workspace: Workspace,
    pub guide: Option<Guide>,
    /// Whether a driver's command runs.
    pub is_running: bool,
    /// An earlier runner recorded the intents up to this row, and may have begun to act on them.
    inherited_through: u64,
    /// Digests of the latest outcomes, by which an idle action is known.
    recent: VecDeque<Digest>,
}

pub fn done(text: impl Into<String>) -> Acted {
    Acted { ok: true, text: text.into(), ..Acted::default() }
}

fn interrupted(cause: Interruption) -> Acted {
    Acted { interrupted: true, text: outcome::interrupted(cause), ..Acted::default() }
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

impl Actions {
    pub fn new(recorder: &Recorder, contract: &Contract) -> Result<Self> {
        let mut workspace = Workspace::open(&recorder.journal, contract)?;
        let guide = Guide::stored(recorder.run())?;
        if let Some(guide) = guide.as_ref().filter(|_| recorder.state().iterations == 0) {
            workspace.furnish(guide)?;
        }
        Ok(Self {
            workspace,
            guide,
            is_running: false,
            inherited_through: recorder.state().rows,
            recent: VecDeque::new(),
        })
    }

    pub fn is_inherited(&self, action: ActionId) -> bool {
        action.0 <= self.inherited_through
    }

    pub fn begin(&mut self, recorder: &mut Recorder, actor: DriverKind, request: Request) -> Result<()> {
        let edited = (request.action == "edit").then(|| request.parse());
        let base =
            if let Some(Ok(Action::Edit(edit))) = edited { self.workspace.digest(&edit.path) } else { None };
        recorder.record(Intent { actor, request, base })
    }

    /// Returns the outcome, unless the action goes on as a command or as an attempt.
    pub fn perform(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        crew: &mut Crew,
        id: ActionId,
    ) -> Result<Option<Acted>> {
        let pending =
            recorder.state().pending.get(&id).ok_or_else(|| Error::damaged("no action is under way"))?;
        let (actor, base) = (pending.actor, pending.base);
        if actor != DriverKind::Plan {
            self.workspace.make_ready()?;
        }
        let performed = match pending.request.parse() {
            Ok(Action::Run(_)) if self.is_inherited(id) => {
                return Ok(Some(interrupted(Interruption::Runner)));
            }
            Ok(Action::Run(run)) => self.start(recorder, toolchain, crew, id, run).map(|()| None),
            Ok(Action::Commit(commit)) => self.seal(recorder, toolchain, id, actor, &commit).map(|()| None),
            Ok(Action::Edit(edit)) if self.is_inherited(id) && self.workspace.digest(&edit.path) != base => {
                let changes = self.workspace.describe(std::slice::from_ref(&edit.path));
                Ok(Some(Acted { changes, ..done(outcome::edited(&edit.path)) }))
            }
            action => action.and_then(|action| self.at_once(recorder, toolchain, actor, action)).map(Some),
        };
        match performed {
            Err(error) if error.kind() == ErrorKind::Input => {
                Ok(Some(Acted { text: outcome::refused(&error), ..Acted::default() }))
            }
            Ok(Some(acted)) => {
                Ok(Some(Acted { idle: self.is_repetition(&(&acted.text, &acted.changes)), ..acted }))
            }
            performed => performed,
        }
    }

    /// Whether a recent action had this very outcome, however it was asked for.
    fn is_repetition(&mut self, outcome: &impl serde::Serialize) -> bool {
        let outcome = Digest::of_json(outcome);
        let is_repeated = self.recent.contains(&outcome);
        self.recent.truncate(REMEMBERED_OUTCOMES);
        self.recent.push_front(outcome);
        is_repeated
    }

    fn at_once(
        &mut self,
        recorder: &Recorder,
        toolchain: &Toolchain,
        actor: DriverKind,
        action: Action,
    ) -> Result<Acted> {
        let state = recorder.state();
        let refused = |why| refusal::explain(state, &why);
        Ok(match action {
            Action::Write(write) => {
                let changes = self.workspace.write(&write.path, write.content.as_bytes())?;
                Acted { changes, ..done(outcome::wrote(&write.path, write.content.len())) }
            }
            Action::Edit(edit) => {
                let content = self.workspace.edited(&edit.path, &edit.old, &edit.new)?;
                Acted {
                    changes: self.workspace.write(&edit.path, &content)?,
                    ..done(outcome::edited(&edit.path))
                }
            }
            Action::Read(read) => done(self.workspace.read(&read.path, read.offset.unwrap_or(0))?),
            Action::List(list) => done(self.workspace.list(list.path.as_deref())?),
            Action::Skill(skill) => done(text::ends(
                &toolchain.catalog.skills.read(&skill.name)?,
                (self.workspace.page * 4).max(4096),
            )),
            Action::Propose(proposal) => done(outcome::proposed(
                &proposal.id,
                gate::propose(state, actor, &proposal).map_err(refused)?,
            )),
            Action::Withdraw(withdrawal) => {
                gate::withdraw(state, actor, &withdrawal).map_err(refused)?;
                done(outcome::withdrawn(&withdrawal.claim))
            }
            Action::Finish(finish) => {
                gate::finish(state, &finish).map_err(refused)?;
                done(outcome::FINISHED)
            }
            Action::Run(_) | Action::Commit(_) => return Err(Error::damaged("that action takes a worker")),
        })
    }

    fn seal(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        id: ActionId,
        actor: DriverKind,
        commit: &Commit,
    ) -> Result<()> {
        let state = recorder.state();
        let evidence = &commit.evidence;
        let refused = |why| refusal::explain(state, &why);
        let claim = gate::commit(state, actor, &commit.claim, evidence).map_err(refused)?;
        // The workspace is the driver's, so nothing in it may reach a pinned trial.
        let files = if claim.is_pinned() { Files::new() } else { self.workspace.seal(&evidence.files)? };
        gate::seal(state, claim, evidence, &files).map_err(refused)?;
        let all = state.charter.with_inputs(&files);
        // It would be there whatever the program did.
        if let Some(name) = evidence.output.as_ref().filter(|name| all.contains_key(name)) {
            refuse!(
                "the result file `{name}` is sealed, and each trial must write its own",
                "take it out of `files`"
            );
        }
        toolchain.check_data_names(evidence)?;
        let summary = self.guide.as_ref().and_then(|guide| guide.summary());
        if let Some((name, _)) = files.iter().find(|(_, file)| Some(file.sha256) == summary) {
            refuse!(
                "`{name}` is the guide's summary, which is never evidence",
                "take it out of `files`, and let the trials compute their own results"
            );
        }
        let read = |name: &RelPath| {
            all.get(name).map_or(Ok(Vec::new()), |file| recorder.run().read_file(name, file))
        };
        let in_templates = evidence.validate_files(&all, read)?;
        let attempt = claim.attempts.len() as u32 + 1;
        note_runtimes(recorder, toolchain, Some(id), evidence, &all)?;
        recorder.record_for(id, Committed { claim: commit.claim.clone(), attempt, files, in_templates })
    }

    fn start(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        crew: &mut Crew,
        id: ActionId,
        run: Run,
    ) -> Result<()> {
        validate_command("command", &run.command)?;
        let word = run.command[0].as_str();
        let is_installed = (!word.contains('/') || word.starts_with('/')) && !word.starts_with("{data.");
        let tooling = toolchain.tooling(run.capability.as_deref(), is_installed.then_some(word))?;
        recorder.note_runtime(Some(id), tooling.runtime.as_ref())?;
        let dir = &recorder.run().dir;
        let temporary = Scratch::within(&dir.join(SCRATCH), "run-")?;
        let argv = toolchain.argv(&tooling, &run.command);
        let invocation = Invocation::new(
            argv,
            self.workspace.root.canonicalize()?,
            temporary.0.canonicalize()?,
            tooling.setting.hiding(dir),
        );
        let executor = Arc::clone(&toolchain.launcher.executor);
        *crew.control.vitals() = Heartbeat::default();
        crew.start(move |control| {
            let completion = executor.execute(&invocation, control);
            drop(temporary);
            Ok(Chore::Ran(id, completion?))
        })?;
        self.is_running = true;
        Ok(())
    }

    /// The outcome of a `run` whose command has ended.
    pub fn ran(&mut self, completion: &Completion) -> Result<Acted> {
        self.is_running = false;
        let changed = self.workspace.rescan()?;
        let changes = self.workspace.describe(&changed);
        if let Some(fault) = &completion.fault {
            return Ok(Acted { changes, ..interrupted(fault.cause) });
        }
        let printed = outcome::printed(&completion.stdout, &completion.stderr, self.workspace.page);
        let idle = self.is_repetition(&(completion.exit, &printed, &changes));
        Ok(Acted {
            idle,
            changes,
            ..done(outcome::ran(completion.exit, completion.duration, &printed, &changed))
        })
    }
}
