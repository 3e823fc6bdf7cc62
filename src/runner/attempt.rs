//! The `commit` action: seal the files, draw the seeds, run the trials, record the verdict.

use super::Runner;
use super::actions::{done, fresh_output};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result, refuse};
use crate::base::text;
use crate::exec::job::Finished;
use crate::ledger::action::{Actor, Commit};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::{Acted, Committed, Decided, Seeded, Trial};
use crate::ledger::evidence::Files;
use crate::ledger::trial::{Outcome, Role};
use crate::ledger::{cases, gate, metrics};
use crate::store::host::{Flow, Host};

/// What the driver is told about the trials: the first few of each outcome.
#[derive(Default)]
pub(super) struct Digestion {
    lines: Vec<String>,
    shown: std::collections::BTreeMap<Outcome, u32>,
    pub first_failure: Option<String>,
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
        if let Some(setup) = self.attempt()?.due_setup().cloned() {
            self.build(setup, &mut seen)?;
        }
        if self.attempt()?.finding.is_none() {
            while !self.run_trials(&mut seen)? {}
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
        self.equipment.check_data(evidence)?;
        let summary = self.guide.as_ref().and_then(|guide| guide.summary());
        if let Some((name, _)) = files.iter().find(|(_, file)| Some(file.sha256) == summary) {
            refuse!(
                "`{name}` is the guide's summary, which is never evidence",
                "take it out of `files`, and let the trials compute their own results"
            );
        }
        self.note_runtimes(evidence, &all)?;
        self.session.record(Committed { claim: commit.claim.clone(), attempt, files }.into())
    }

    pub(super) fn note(&self, seen: &mut Digestion, trial: &Trial, finished: &Finished) {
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
