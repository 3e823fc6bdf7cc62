//! An attempt's setup and trials. However they finish, they are recorded in their committed order.

use std::time::Instant;

use super::Runner;
use super::attempt::Digestion;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::{KEPT_FILES, SEALED_FILES};
use crate::base::text;
use crate::contract::BackendChoice;
use crate::exec::backend::Backend;
use crate::exec::job::{Finished, Job};
use crate::exec::runtime::Tooling;
use crate::ledger::event::Heartbeat;
use crate::ledger::event::{Built, Paused, Pauser, RuntimeUsed, Trial, TrialsInterrupted, TrialsStarted};
use crate::ledger::evidence::Files;
use crate::ledger::trial::{Limit, Spec};
use crate::store::host::{Flow, Halt, Host, TICK};

impl Runner {
    /// Runs `setup` on this machine, and seals what it made.
    pub(super) fn build(&mut self, setup: Vec<String>, seen: &mut Digestion) -> Flow<()> {
        self.session.boundary()?;
        self.check_data(false)?;
        let (attempt, dir) = (self.attempt()?.clone(), self.record().dir.clone());
        let (mut bench, tooling) = self.equipment.bench(&dir, self.session.state(), &attempt, &setup[0])?;
        (bench.keep, bench.output) = (vec!["*".to_owned()], None);
        let mut local = self.equipment.local(bench, 1);
        local.submit(vec![Job { index: 0, argv: tooling.argv(self.equipment.with_data(setup)) }])?;
        let Finished { completion, kept, _scratch, .. } = loop {
            self.session.beat(Some(local.vitals()))?;
            if let Some(finished) = local.collect(0, TICK)? {
                break finished;
            }
        };
        self.check_data(false)?;
        let (mut exit, mut files) = (completion.exit, Files::new());
        exit.limit = exit.limit.or((kept.len() > SEALED_FILES).then_some(Limit::Workspace));
        // Each trial must write its own result.
        let made = kept.iter().filter(|(name, path)| {
            exit.succeeded()
                && Some(name) != attempt.evidence.output.as_ref()
                && std::fs::File::open(path).is_ok()
        });
        for (name, path) in made {
            files.insert(name.clone(), self.record().objects().put_file(&*self.session.parts.disk, path)?);
        }
        let said = text::lossy(&completion.stderr);
        let error = said
            .lines()
            .find(|line| line.to_lowercase().contains("error"))
            .or(said.trim_end().lines().next_back());
        let error = error.filter(|_| !exit.succeeded()).map(|line| text::clip(line.trim(), 200).into_owned());
        seen.first_failure =
            (!exit.succeeded()).then(|| format!("`setup` printed:{}", self.printed(&completion)));
        let (stdout, stderr) = (self.store(&completion.stdout)?, self.store(&completion.stderr)?);
        self.session.record(Built { exit, error, files, stdout, stderr }.into())
    }

    /// Records each data set's fingerprint at first, and pauses at a change unless that `is_accepted`.
    pub(super) fn check_data(&mut self, is_accepted: bool) -> Flow<Instant> {
        let start = Instant::now();
        for set in &mut self.equipment.data {
            let waiting = Heartbeat { waiting_for: "data's fingerprint".to_owned(), ..Default::default() };
            let now =
                set.identity(&mut || self.session.beat(Some(waiting.clone()))).map_err(
                    |halt| match halt {
                        Halt::Fault(error) => Halt::Pause(Paused::new(
                            Pauser::Equipment,
                            format!("{error}; restore the data set, and repeat the launch with --resume"),
                        )),
                        other => other,
                    },
                )?;
            match self.session.state().runtimes.get(&set.name) {
                Some(then) if *then == now => {}
                Some(then) if !is_accepted => {
                    let reason = format!(
                        "a data set has changed: it was {}, and is {}; restore it, and repeat the launch with --resume",
                        then.label(),
                        now.label()
                    );
                    return Err(Halt::Pause(Paused::new(Pauser::Equipment, reason)));
                }
                _ => self.session.record(RuntimeUsed { runtime: now }.into())?,
            }
        }
        Ok(start)
    }

    fn conditions(&self, tooling: &Tooling) -> Digest {
        Digest::of_json(&(
            &tooling.runtime,
            self.equipment.data.iter().map(|set| set.stamps()).collect::<Vec<_>>(),
        ))
    }

    /// Runs the trials, and says whether it got to their end. If not, the data was touched under those in flight.
    pub(super) fn run_trials(&mut self, seen: &mut Digestion) -> Flow<bool> {
        let (attempt, dir) = (self.attempt()?.clone(), self.record().dir.clone());
        let (bench, tooling) =
            self.equipment.bench(&dir, self.session.state(), &attempt, &attempt.evidence.command[0])?;
        self.note_runtime(&tooling)?;
        // A cluster's jobs outlive their runner, and that back end reports the ones that it loses.
        if let (count @ 1.., BackendChoice::Local) =
            (attempt.started.saturating_sub(attempt.tally.trials), self.contract.execution.backend)
        {
            self.session.record(TrialsInterrupted { count }.into())?;
        }
        let (mut checked, conditions) = (self.check_data(false)?, self.conditions(&tooling));
        let mut backend = self.equipment.backend(self.record(), &attempt, bench, conditions)?;
        while let Some(spec) = self.attempt()?.next() {
            // With nothing in flight this is a boundary. Otherwise a pause only holds back new trials.
            let is_pausing = if backend.is_idle(spec.index) {
                self.session.boundary().map(|()| false)?
            } else {
                self.session.beat(Some(backend.vitals()))?;
                self.session.due_pause()?.is_some()
            };
            let submitted = if is_pausing {
                backend.hold();
                Ok(())
            } else {
                self.submit(&mut *backend, spec.index, &tooling)
            };
            let collected = submitted.and_then(|()| backend.collect(spec.index, TICK));
            backend.news().into_iter().try_for_each(|event| self.session.record(event))?;
            let Some(finished) = collected? else { continue };
            // A result counts only if the data was still the same after it came.
            if finished.seen > checked && !self.equipment.data.is_empty() {
                checked = self.check_data(false).inspect_err(|halt| {
                    if matches!(halt, Halt::Pause(_)) {
                        backend.finish()
                    }
                })?;
            }
            if self.conditions(&tooling) != conditions {
                return Ok(false);
            }
            if finished.was_brief()
                && self.contract.execution.backend == BackendChoice::Local
                && self.session.due_pause()?.is_none()
            {
                self.submit(&mut *backend, spec.index + 1, &tooling)?;
            }
            let trial = self.store_trial(spec, &finished, &tooling)?;
            self.note(seen, &trial, &finished);
            self.session.record(trial.into())?;
        }
        backend.finish();
        Ok(true)
    }

    /// Hands the back end as many of the coming trials as it wants and as are known.
    fn submit(&mut self, backend: &mut dyn Backend, next: u64, tooling: &Tooling) -> Flow<()> {
        let attempt = self.attempt()?;
        let specs = backend.wanted(next).into_iter().map_while(|index| attempt.spec(index));
        let jobs: Vec<Job> =
            specs.map(|spec| self.equipment.job(&attempt.evidence, &spec, tooling)).collect();
        let Some(through) = jobs.last().map(|last| last.index + 1) else { return Ok(()) };
        if through > attempt.started {
            self.session.record(TrialsStarted { through }.into())?;
        }
        backend.submit(jobs)
    }

    fn store(&self, bytes: &[u8]) -> Result<Option<Digest>> {
        (!bytes.is_empty()).then(|| self.record().objects().put(&*self.session.parts.disk, bytes)).transpose()
    }

    /// Stores a trial's output, and makes its row.
    fn store_trial(&self, spec: Spec, finished: &Finished, tooling: &Tooling) -> Result<Trial> {
        let (attempt, completion) = (self.attempt()?, &finished.completion);
        let (metrics, outcome, reason) = finished.judge(&attempt.evidence);
        let (mut kept, mut room) =
            (Files::new(), self.contract.budget.kept.0.saturating_sub(self.state().kept_bytes));
        for (name, path) in finished.kept.iter().take(KEPT_FILES) {
            // A file that the program made unreadable is left out, like one that is too large.
            if let Some(left) = std::fs::File::open(path)
                .and_then(|file| file.metadata())
                .ok()
                .and_then(|file| room.checked_sub(file.len()))
            {
                kept.insert(name.clone(), self.record().objects().put_file(&*self.session.parts.disk, path)?);
                room = left;
            }
        }
        Ok(Trial {
            unkept: Some((finished.kept.len() - kept.len()) as u64).filter(|count| *count > 0),
            kept,
            shrinking: spec.shrinking,
            claim: attempt.claim.clone(),
            attempt: attempt.number,
            index: spec.index,
            role: spec.role,
            case: spec.case,
            seed: spec.seed,
            outcome,
            reason,
            metrics,
            exit: completion.exit,
            duration_ms: completion.duration.as_millis() as u64,
            stdout: self.store(&completion.stdout)?,
            stderr: self.store(&completion.stderr)?,
            output: self.store(finished.output.as_deref().unwrap_or_default())?,
            sandbox: finished.sandbox.clone(),
            runtime: tooling.runtime.as_ref().map_or("sealed".to_owned(), |runtime| runtime.label()),
        })
    }
}
