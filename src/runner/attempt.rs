//! The `commit` action: seal the files, draw the seeds, run the trials, record the verdict.

use std::sync::Arc;

use super::Runner;
use super::actions::{done, fresh_output};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::KEPT_FILES;
use crate::base::text;
use crate::exec::backend::Backend;
use crate::exec::job::{Finished, Job};
use crate::exec::local::Local;
use crate::exec::runtime::Program;
use crate::ledger::action::{Actor, Commit};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::{Acted, Committed, Decided, Seeded, Trial, TrialsInterrupted, TrialsStarted};
use crate::ledger::evidence::Files;
use crate::ledger::trial::{Outcome, Role, Spec};
use crate::ledger::{cases, gate, metrics};
use crate::store::host::{Flow, Host, TICK};

/// What the driver is told about the trials: the first few of each outcome.
#[derive(Default)]
struct Digestion {
    lines: Vec<String>,
    shown: std::collections::BTreeMap<Outcome, u32>,
    first_failure: Option<String>,
}

impl Runner {
    pub(super) fn attempt(&self) -> Result<&Attempt> {
        self.state().running_attempt().ok_or_else(|| Error::damaged("no attempt is under way"))
    }

    pub(super) fn commit(&mut self, actor: Actor, commit: &Commit) -> Flow<Acted> {
        if self.state().running_attempt().is_none() {
            self.seal(actor, commit)?;
        }
        let attempt = self.attempt()?;
        if attempt.entropy.is_none() {
            let entropy = if attempt.pinned {
                self.state().planned_entropy(attempt)
            } else {
                Digest::random().map_err(Error::from)?
            };
            self.session.record(Seeded { entropy }.into())?;
        }
        let mut seen = Digestion::default();
        if self.attempt()?.finding.is_none() {
            self.run_trials(&mut seen)?;
            let attempt = self.attempt()?;
            let (claim, number, finding) = (attempt.claim.clone(), attempt.number, attempt.decide());
            self.session.record(
                Decided { claim, attempt: number, decision: finding.decision, reason: finding.reason }.into(),
            )?;
        }
        if self.attempt()?.awaits_review() {
            self.review()?;
        }
        Ok(done(self.account(seen)?))
    }

    fn seal(&mut self, actor: Actor, commit: &Commit) -> Flow<()> {
        let (state, evidence) = (self.state(), &commit.evidence);
        let claim = gate::commit(state, actor, commit)?;
        // The workspace is the driver's, so nothing in it may reach a pinned trial.
        let files = if claim.is_pinned() { Files::new() } else { self.workspace.seal(&evidence.files)? };
        gate::seal(state, claim, evidence, &files)?;
        let (all, attempt) = (state.charter.with_inputs(&files), claim.attempts.len() as u32 + 1);
        fresh_output(evidence.output.as_ref(), &all)?;
        self.program(&evidence.command[0], &all)?;
        self.session.record(Committed { claim: commit.claim.clone(), attempt, files }.into())
    }

    fn run_trials(&mut self, seen: &mut Digestion) -> Flow<()> {
        let attempt = self.attempt()?.clone();
        let (bench, program) = self.equipment.bench(
            &self.contract,
            &self.session.journal().record.dir,
            self.session.state(),
            &attempt,
        )?;
        self.program(&attempt.evidence.command[0], &bench.files)?;
        let mut backend = Local::new(Arc::clone(&self.equipment.executor), bench);
        let attempt = self.attempt()?;
        if let count @ 1.. = attempt.started.saturating_sub(attempt.tally.trials) {
            self.session.record(TrialsInterrupted { count }.into())?;
        }
        while let Some(spec) = self.attempt()?.next() {
            // With nothing in flight this is a boundary. Otherwise a pause only holds back new trials.
            if self.attempt()?.started <= spec.index {
                self.session.boundary()?;
                self.submit(&mut backend, program.as_ref())?;
            } else {
                self.session.beat(Some(backend.vitals()))?;
                if backend.room() > 0 && self.session.due_pause()?.is_none() {
                    self.submit(&mut backend, program.as_ref())?;
                }
            }
            if let Some(finished) = backend.collect(spec.index, TICK)? {
                let trial = self.store_trial(spec, &finished, program.as_ref())?;
                self.note(seen, &trial, &finished);
                self.session.record(trial.into())?;
            }
        }
        Ok(())
    }

    /// Hands the back end as many of the coming trials as it wants and as are known.
    fn submit(&mut self, backend: &mut dyn Backend, program: Option<&Program>) -> Flow<()> {
        let attempt = self.attempt()?;
        let job = |spec: Spec| Job::new(spec.index, attempt.evidence.argv(&spec.case, spec.seed), program);
        let jobs: Vec<Job> = (attempt.started..attempt.started + backend.room())
            .map_while(|index| attempt.spec(index))
            .map(job)
            .collect();
        if let Some(last) = jobs.last() {
            self.session.record(TrialsStarted { through: last.index + 1 }.into())?;
            backend.submit(jobs)?;
        }
        Ok(())
    }

    /// Stores a trial's output, and makes its row.
    fn store_trial(&self, spec: Spec, finished: &Finished, program: Option<&Program>) -> Result<Trial> {
        let (attempt, completion) = (self.attempt()?, &finished.completion);
        let (objects, disk) = (self.record().objects(), &*self.session.parts.disk);
        let store = |bytes: &[u8]| (!bytes.is_empty()).then(|| objects.put(disk, bytes)).transpose();
        let output = finished.output.as_deref().unwrap_or_default();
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
                kept.insert(name.clone(), objects.put_file(disk, path)?);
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
            stdout: store(&completion.stdout)?,
            stderr: store(&completion.stderr)?,
            output: store(output)?,
            sandbox: finished.sandbox.clone(),
            runtime: program.map_or("sealed".to_owned(), |program| program.runtime.label()),
        })
    }

    fn note(&self, seen: &mut Digestion, trial: &Trial, finished: &Finished) {
        let shown = seen.shown.entry(trial.outcome).or_default();
        *shown += 1;
        if *shown <= 8 || matches!(trial.role, Role::Control | Role::Baseline) {
            let found = trial
                .metrics
                .as_ref()
                .filter(|_| trial.outcome != Outcome::Invalid)
                .map(metrics::describe)
                .or(trial.reason.clone());
            let line = format!(
                "{} {}: {}, {}",
                trial.role,
                cases::describe(&trial.case),
                trial.outcome,
                found.unwrap_or_default()
            );
            seen.lines.push(text::clip(&line, 240).into_owned());
        }
        if trial.outcome == Outcome::Invalid && seen.first_failure.is_none() {
            seen.first_failure = Some(format!(
                "A trial holds only the inputs and `files`. The first invalid one printed:{}",
                text::ends(&self.printed(&finished.completion), 1500)
            ));
        }
    }

    /// What the driver is told about the attempt that has just been decided.
    fn account(&self, seen: Digestion) -> Result<String> {
        let attempt = self.attempt()?;
        let (word, reason) = attempt.standing().unwrap_or_default();
        let mut lines = vec![format!("attempt {} on `{}`: {word}: {reason}", attempt.number, attempt.claim)];
        lines
            .extend(attempt.card.iter().flat_map(|card| card.lines(true)).map(|gap| format!("gap in {gap}")));
        lines.extend(attempt.evidence.caution());
        lines.extend(attempt.level.and_then(|level| attempt.evidence.rule.caution(level)));
        lines.push(text::ends(&seen.lines.join("\n"), self.workspace.page / 2).into_owned());
        lines.extend(seen.first_failure);
        lines.push(format!("next: {}", gate::next_step(self.state())));
        Ok(lines.join("\n"))
    }
}
