//! Carrying out an action whose intent is recorded.

use std::collections::VecDeque;
use std::sync::Arc;

use super::commit::{Examined, Examiner, begin_attempt};
use super::crew::Crew;
use super::recorder::Recorder;
use super::search::{self, RaceAction};
use super::services::DraftCheck;
use super::workspace::Workspace;
use super::{export, jobs};
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::JOB_RESTARTS;
use crate::base::text;
use crate::catalog::guide::Guide;
use crate::contract::Contract;
use crate::driver::tools;
use crate::evidence::trial::{Exit, Interruption, Limit};
use crate::evidence::validate::validate_command;
use crate::exec::command::{Completion, Invocation};
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::{Action, ActionId, Commit, DriverKind, Malformed, Read, Request, Run};
use crate::ledger::event::{Acted, Committed, Intent};
use crate::ledger::refusal::Refusal;
use crate::ledger::state::State;
use crate::ledger::{gate, retraction, search_gate};
use crate::store::layout::SCRATCH;
use crate::store::scratch::Scratch;
use crate::view::campaign::job;
use crate::view::told::{dry_run, outcome, refusal};
use crate::view::words::approval;

const REMEMBERED_OUTCOMES: usize = 64;

pub struct Actions {
    pub workspace: Workspace,
    pub guide: Option<Guide>,
    draft_check: Option<DraftCheck>,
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

fn refused(problems: &[Error]) -> Acted {
    Acted { text: outcome::refused(problems), ..Acted::default() }
}

fn explained(state: &State, refusals: &[Refusal]) -> Vec<Error> {
    refusals.iter().map(|why| refusal::explain(state, why)).collect()
}

/// The result with which an action becomes a background job.
pub fn detached(state: &State, id: ActionId) -> Acted {
    let number = state.job_history.next_number();
    Acted { job: Some(number), ..done(job::started(state, id, number)) }
}

impl Actions {
    pub fn new(recorder: &Recorder, contract: &Contract, draft_check: Option<DraftCheck>) -> Result<Self> {
        let mut workspace = Workspace::open(&recorder.journal, contract)?;
        if recorder.state().iterations == 0 {
            workspace.add_missing(&recorder.state().charter.editable)?;
        }
        let guide = Guide::stored(recorder.run())?;
        if let Some(guide) = &guide
            && recorder.state().iterations == 0
        {
            workspace.furnish(guide)?;
        }
        Ok(Self {
            workspace,
            guide,
            draft_check,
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
        let actor = pending.actor;
        let base = pending.base;
        if actor != DriverKind::Plan {
            self.workspace.make_ready()?;
        }
        if !crew.commands.is_empty() {
            self.workspace.refresh();
        }
        let parsed = pending.request.parse();
        let stage =
            parsed.as_ref().ok().and_then(|action| search_gate::stage_of(recorder.state(), actor, action));
        let is_out_of_place = recorder.state().charter.is_a_draft
            && !tools::DRAFTING.contains(&pending.request.action.as_str());
        let performed = match parsed {
            _ if is_out_of_place => Err(refusal::only_drafting()),
            Ok(action) if let Some(stage) = stage => {
                let entrance = RaceAction {
                    workspace: &self.workspace,
                    has_commands: !crew.commands.is_empty(),
                    id,
                    actor,
                };
                let problems = entrance.enter(recorder, toolchain, &action, stage);
                problems.map(|problems| (!problems.is_empty()).then(|| refused(&problems)))
            }
            Err(malformed) => self.refuse_malformed(recorder, toolchain, actor, malformed).map(Some),
            Ok(Action::Run(run)) => self.run(recorder, toolchain, crew, id, run),
            Ok(Action::Commit(commit)) => self.commit(recorder, toolchain, crew, id, actor, &commit),
            Ok(Action::Stop(stop)) => jobs::stop(recorder, crew, id, stop.job).map(|text| text.map(done)),
            Ok(Action::Edit(edit)) if self.is_inherited(id) && self.workspace.digest(&edit.path) != base => {
                let changes = self.workspace.describe(std::slice::from_ref(&edit.path));
                Ok(Some(Acted { changes, ..done(outcome::edited(&edit.path)) }))
            }
            Ok(action) => self.at_once(recorder, toolchain, actor, action).map(Some),
        };
        match performed {
            Err(error) if error.kind() == ErrorKind::Input => Ok(Some(refused(&[error]))),
            Ok(Some(acted)) if acted.ok => {
                let note =
                    recorder.state().pending.get(&id).map(|pending| &pending.request.arguments["text"]);
                let idle = self.is_repetition(&(&acted.text, &acted.changes, &acted.picture, note));
                Ok(Some(Acted { idle, ..acted }))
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
        let explain = |why| refusal::explain(state, &why);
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
            Action::Read(read) => self.read(&read)?,
            Action::List(list) => done(self.workspace.list(list.path.as_deref())?),
            Action::Skill(skill) => done(text::ends(
                &toolchain.catalog.skills.read(&skill.name)?,
                (self.workspace.page * 4).max(4096),
            )),
            Action::Propose(proposal) => match &gate::against_proposal(state, actor, &proposal)[..] {
                [] => done(outcome::proposed(
                    &proposal,
                    gate::propose(state, actor, &proposal).map_err(explain)?,
                )),
                refusals => refused(&explained(state, refusals)),
            },
            Action::Withdraw(withdrawal) => {
                gate::withdraw(state, actor, &withdrawal).map_err(explain)?;
                done(outcome::withdrawn(&withdrawal.claim))
            }
            Action::Finish(finish) => {
                gate::finish(state, &finish).map_err(explain)?;
                done(outcome::finished(state, &finish))
            }
            Action::Wait(wait) => done(jobs::waited(recorder, wait.job)?),
            Action::Trials(asked) => export::trials(recorder, &mut self.workspace, &asked)?,
            Action::Note(note) => {
                gate::note(&note.text).map_err(explain)?;
                done(outcome::noted(state, &note.text))
            }
            Action::Retract(retract) => match &retraction::against(state, &retract)[..] {
                [] => done(approval::asked(state, &retract.claim)),
                refusals => refused(&explained(state, refusals)),
            },
            Action::Restore(asked) => search::restore(state, &mut self.workspace, asked.candidate)?,
            Action::Draft(draft) => {
                let check = self.draft_check.as_ref().filter(|_| state.charter.is_a_draft);
                let told = check.ok_or_else(|| refusal::no_drafting(state))?(&draft)?;
                done(told)
            }
            Action::Run(_) | Action::Commit(_) | Action::Stop(_) | Action::Submit(_) => {
                return Err(Error::damaged("that action takes a worker"));
            }
        })
    }

    fn read(&self, read: &Read) -> Result<Acted> {
        Ok(match self.workspace.picture(&read.path)? {
            Some((picture, size)) => Acted {
                picture: Some(picture),
                ..done(outcome::picture(&read.path, size.width, size.height))
            },
            None => done(self.workspace.read(&read.path, read.offset.unwrap_or(0))?),
        })
    }

    fn examiner<'a>(
        &'a self,
        recorder: &'a Recorder,
        toolchain: &'a mut Toolchain,
        has_commands: bool,
    ) -> Examiner<'a> {
        Examiner { recorder, toolchain, workspace: &self.workspace, guide: self.guide.as_ref(), has_commands }
    }

    /// Names what is wrong with the sound arguments too, so that one further try is enough.
    fn refuse_malformed(
        &self,
        recorder: &Recorder,
        toolchain: &mut Toolchain,
        actor: DriverKind,
        malformed: Malformed,
    ) -> Result<Acted> {
        let Malformed { flaws, salvaged, replaced } = malformed;
        let state = recorder.state();
        let mut problems: Vec<Error> = flaws.into_iter().map(Error::from).collect();
        let has_its_subject =
            !replaced.iter().any(|key| ["claim", "parent", "evidence"].contains(&key.as_str()));
        problems.extend(match salvaged.filter(|_| has_its_subject).map(|action| *action) {
            Some(Action::Commit(commit)) => {
                self.examiner(recorder, toolchain, false).examine(actor, &commit, &replaced)?.problems
            }
            Some(Action::Propose(proposal)) => {
                explained(state, &gate::against_proposal(state, actor, &proposal))
            }
            Some(Action::Submit(submit)) => {
                explained(state, &search_gate::against_submit(state, actor, &submit))
            }
            _ => Vec::new(),
        });
        Ok(refused(&problems))
    }

    fn commit(
        &self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        crew: &Crew,
        id: ActionId,
        actor: DriverKind,
        commit: &Commit,
    ) -> Result<Option<Acted>> {
        let Examined { problems, files, in_templates } =
            self.examiner(recorder, toolchain, !crew.commands.is_empty()).examine(actor, commit, &[])?;
        let state = recorder.state();
        let Some(claim) = state.claim(&commit.claim).filter(|_| problems.is_empty()) else {
            return Ok(Some(refused(&problems)));
        };
        if commit.dry_run {
            return Ok(Some(done(dry_run::forecast(state, claim, &commit.evidence, &files, &in_templates))));
        }
        let attempt = claim.attempts.len() as u32 + 1;
        let committed = Committed {
            claim: commit.claim.clone(),
            attempt,
            files,
            in_templates,
            known: Vec::new(),
            final_trials: None,
            finalist: None,
        };
        begin_attempt(recorder, toolchain, id, &commit.evidence, committed)?;
        Ok(None)
    }

    /// A command that an earlier runner left is started again only as a background job, whose driver is told so.
    fn run(
        &self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        crew: &mut Crew,
        id: ActionId,
        run: Run,
    ) -> Result<Option<Acted>> {
        let state = recorder.state();
        let job = state.pending.get(&id).and_then(|pending| pending.job);
        let is_over = job.map_or(self.is_inherited(id) && !run.background, |job| {
            job.is_stopped || state.runners - job.runners > JOB_RESTARTS
        });
        if is_over {
            return Ok(Some(interrupted(Interruption::Runner)));
        }
        if job.is_none() {
            let mut problems =
                Vec::from_iter(validate_command("command", &run.command).err().map(Error::from));
            problems.extend(explained(
                state,
                gate::background(state).err().filter(|_| run.background).as_slice(),
            ));
            let timed = state
                .attempts_in_flight()
                .find(|attempt| attempt.finding.is_none() && attempt.evidence.is_timed());
            problems.extend(timed.map(|attempt| refusal::command_beside_timed(&attempt.claim)));
            if !problems.is_empty() {
                return Ok(Some(refused(&problems)));
            }
        }
        self.start(recorder, toolchain, crew, id, &run)?;
        Ok((run.background && job.is_none()).then(|| detached(recorder.state(), id)))
    }

    fn start(
        &self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        crew: &mut Crew,
        id: ActionId,
        run: &Run,
    ) -> Result<()> {
        let word = run.command.first().map_or("", String::as_str);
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
        crew.start_command(id, move |control| {
            let completion = executor.execute(&invocation, control);
            drop(temporary);
            completion
        })
    }

    /// The outcome of a `run` whose command has ended.
    pub fn ran(&mut self, crew: &mut Crew, id: ActionId, completion: &Completion) -> Result<Acted> {
        let was_stopped = crew.commands.remove(&id).is_some_and(|control| control.is_stopped());
        let changed = self.workspace.settle(crew.commands.is_empty())?;
        let changes = self.workspace.describe(&changed);
        if let Some(fault) = completion.fault.as_ref().filter(|_| !was_stopped) {
            return Ok(Acted { changes, ..interrupted(fault.cause) });
        }
        let was_killed = was_stopped && !completion.exit.succeeded();
        let exit = if was_killed {
            Exit { limit: Some(Limit::Stopped), ..completion.exit }
        } else {
            completion.exit
        };
        let printed = outcome::printed(&completion.stdout, &completion.stderr, self.workspace.page);
        let idle = self.is_repetition(&(exit, &printed, &changes));
        Ok(Acted { idle, changes, ..done(outcome::ran(exit, completion.duration, &printed, &changed)) })
    }
}
