//! Carrying out the pending action, and recording what came of it.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};

use super::{Runner, is_refusal};
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result, refuse};
use crate::base::path::RelPath;
use crate::base::text;
use crate::base::units::Span;
use crate::exec::job::Scratch;
use crate::exec::local::Task;
use crate::exec::runtime::Tooling;
use crate::exec::{Completion, Invocation};
use crate::ledger::action::{Action, Actor, Run};
use crate::ledger::event::{Acted, RuntimeUsed};
use crate::ledger::evidence::{Evidence, Files, validate_command};
use crate::ledger::gate;
use crate::store::host::{Flow, Halt, Host, TICK};
use crate::store::layout::SCRATCH;

const REMEMBERED_OUTCOMES: usize = 64;

const INTERRUPTED: &str = "interrupted: the runner stopped while this command ran, and did not start it again. \
    Its output is lost, and files that it wrote may be partial.\nnext: check them, and `run` it again if you need it";

pub fn done(text: impl Into<String>) -> Acted {
    Acted { ok: true, text: text.into(), ..Acted::default() }
}

impl Runner {
    /// `resumed` says that an earlier runner recorded the intent, and may have begun to act on it.
    pub(super) fn complete_action(&mut self, resumed: bool) -> Flow<Acted> {
        let pending =
            self.state().pending.as_ref().ok_or_else(|| Error::damaged("no action is under way"))?;
        let (actor, base, action) = (pending.actor, pending.base, pending.request.parse());
        let outcome = match action {
            Ok(Action::Run(_)) if resumed => {
                Ok(Acted { interrupted: true, text: INTERRUPTED.to_owned(), ..Acted::default() })
            }
            Ok(Action::Edit(edit)) if resumed && self.workspace.digest(&edit.path) != base => Ok(Acted {
                changes: self.workspace.describe(std::slice::from_ref(&edit.path)),
                ..done(format!("edited {}", edit.path))
            }),
            Ok(action) => self.perform(actor, action),
            Err(error) => Err(error.into()),
        };
        let mut acted = match outcome {
            Err(Halt::Fault(error)) if is_refusal(&error) && self.state().running_attempt().is_none() => {
                Acted {
                    text: format!("refused: {}", text::ends(&error.explained(), 2000)),
                    ..Acted::default()
                }
            }
            other => other?,
        };
        acted.idle = acted.ok && self.is_repetition(&acted);
        self.session.record(acted.clone().into())?;
        Ok(acted)
    }

    /// Whether a recent action had this very outcome, however it was worded.
    fn is_repetition(&mut self, acted: &Acted) -> bool {
        // A command's duration differs each time, and is all of its first line after this word.
        let (first, rest) = acted.text.split_once('\n').unwrap_or((&acted.text, ""));
        let outcome = Digest::of_json(&(first.split(" after ").next(), rest, &acted.changes));
        let repeated = self.recent.contains(&outcome);
        self.recent.truncate(REMEMBERED_OUTCOMES);
        self.recent.push_front(outcome);
        repeated
    }

    fn perform(&mut self, actor: Actor, action: Action) -> Flow<Acted> {
        let state = self.session.state();
        Ok(match action {
            Action::Write(write) => Acted {
                changes: self.workspace.write(&write.path, write.content.as_bytes())?,
                ..done(format!("wrote {} ({} bytes)", write.path, write.content.len()))
            },
            Action::Edit(edit) => {
                let content = self.workspace.edited(&edit.path, &edit.old, &edit.new)?;
                Acted {
                    changes: self.workspace.write(&edit.path, &content)?,
                    ..done(format!("edited {}", edit.path))
                }
            }
            Action::Read(read) => done(self.workspace.read(&read.path, read.offset.unwrap_or(0))?),
            Action::List(list) => done(self.workspace.list(list.path.as_deref())?),
            Action::Run(run) => self.explore(run)?,
            Action::Skill(skill) => done(text::ends(
                &self.equipment.catalog.skills.read(&skill.name)?,
                (self.workspace.page * 4).max(4096),
            )),
            Action::Propose(proposal) => {
                let kind = gate::propose(state, actor, &proposal)?;
                done(format!("`{}` is open, as a claim of kind {kind}", proposal.id))
            }
            Action::Commit(commit) => self.commit(actor, &commit)?,
            Action::Withdraw(withdrawal) => {
                gate::withdraw(state, actor, &withdrawal)?;
                done(format!("`{}` is withdrawn", withdrawal.claim))
            }
            Action::Finish(finish) => {
                gate::finish(state, &finish)?;
                done("the campaign is over")
            }
        })
    }

    /// Records a runtime at its first use.
    pub(super) fn note_runtime(&mut self, tooling: &Tooling) -> Flow<()> {
        match tooling
            .runtime
            .clone()
            .filter(|runtime| self.state().runtimes.get(&runtime.name) != Some(runtime))
        {
            Some(runtime) => self.session.record(RuntimeUsed { runtime }.into()),
            None => Ok(()),
        }
    }

    /// Finds and records the programs of `evidence`.
    pub(super) fn note_runtimes(&mut self, evidence: &Evidence, sealed: &Files) -> Flow<()> {
        evidence.programs().try_for_each(|(_, word)| {
            let tooling =
                self.equipment.tooling_for(evidence, word, sealed, &self.session.journal().record.dir)?;
            self.note_runtime(&tooling)
        })
    }

    fn explore(&mut self, run: Run) -> Flow<Acted> {
        validate_command("command", &run.command).map_err(Error::from)?;
        let (word, dir) = (run.command[0].as_str(), self.record().dir.clone());
        let in_workspace = word.contains('/') && !word.starts_with('/') || word.starts_with("{data.");
        let tooling =
            self.equipment.tooling(run.capability.as_deref(), Some(word).filter(|_| !in_workspace), &dir)?;
        self.note_runtime(&tooling)?;
        let temporary = Scratch::new(dir.join(SCRATCH).join(format!("{}-run", std::process::id())))?;
        let completion = self.execute(Invocation {
            argv: tooling.argv(self.equipment.with_data(run.command)),
            directory: self.workspace.root.clone(),
            temporary: temporary.0.clone(),
            setting: tooling.setting,
        })?;
        let changed = self.workspace.rescan()?;
        let mut text = format!(
            "the command {} after {}{}",
            completion.exit,
            Span(completion.duration),
            self.printed(&completion)
        );
        if !changed.is_empty() {
            let names: Vec<&str> = changed.iter().take(10).map(|name| name.as_str()).collect();
            text += &format!(
                "\nchanged {}: {}",
                text::count(changed.len() as u64, "file"),
                text::clip(&names.join(", "), 400)
            );
        }
        Ok(Acted { changes: self.workspace.describe(&changed), ..done(text) })
    }

    /// As much of a command's output as a driver is shown.
    pub(super) fn printed(&self, completion: &Completion) -> String {
        let streams = [("stdout", &completion.stdout), ("stderr", &completion.stderr)];
        let streams: Vec<_> = streams.into_iter().filter(|(_, bytes)| !bytes.is_empty()).collect();
        let room = self.workspace.page / streams.len().max(1);
        streams
            .iter()
            .map(|(name, bytes)| format!("\n{name}:\n{}", text::ends(text::lossy(bytes).trim_end(), room)))
            .collect()
    }

    /// Runs one command, and stays responsive while it does.
    pub(super) fn execute(&mut self, invocation: Invocation) -> Flow<Completion> {
        let (executor, (sender, receiver)) =
            (Arc::clone(&self.equipment.executor), channel::<Result<Completion>>());
        let task = Task::spawn(move |control| _ = sender.send(executor.execute(&invocation, control)))?;
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(completion) => return Ok(completion?),
                Err(RecvTimeoutError::Timeout) => {
                    let vitals = task.control.vitals().clone();
                    self.session.beat(Some(vitals))?;
                }
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new(ErrorKind::Io, "the executor ended without a result").into());
                }
            }
        }
    }
}

/// Refuses a result file that is sealed, since it would be there whatever the program did.
pub fn fresh_output(output: Option<&RelPath>, sealed: &Files) -> Result<()> {
    if let Some(name) = output.filter(|name| sealed.contains_key(name)) {
        refuse!(
            "the result file `{name}` is sealed, and each trial must write its own",
            "take it out of `files`"
        );
    }
    Ok(())
}
