//! The rows of an attempt, from its commit to its review.

use super::require;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::KEPT_FILES;
use crate::ledger::action::Action;
use crate::ledger::attempt::{Attempt, Tally};
use crate::ledger::card::{self, Card, Reply, Ruling};
use crate::ledger::claim::{Grade, Status};
use crate::ledger::event::{Committed, Decided, Event, Trial};
use crate::ledger::gate;
use crate::ledger::rule::Decision;
use crate::ledger::state::State;
use crate::ledger::trial::classify;

impl State {
    pub(super) fn committed(&mut self, committed: &Committed) -> Result<()> {
        let pending = self.pending()?;
        let (Action::Commit(commit), false) = (pending.request.parse()?, pending.committed) else {
            return Err(Error::damaged("an attempt begins without a commit"));
        };
        let claim = gate::commit(self, pending.actor, &commit)?;
        gate::seal(self, claim, &commit.evidence, &committed.files)?;
        let number = claim.attempts.len() as u32 + 1;
        require(
            (&committed.claim, committed.attempt) == (&claim.id, number),
            "the row names another attempt",
        )?;
        let program = Digest::of_json(&(commit.evidence.method(), &committed.files, &self.charter.inputs));
        let attempt = Attempt {
            claim: commit.claim,
            number,
            committed_at: pending.seq,
            level: commit.evidence.rule.spends_alpha().then(|| self.next_level()),
            needs_review: self.charter.reviewed && !claim.is_pinned(),
            card: None,
            inherited: false,
            evidence: *commit.evidence,
            files: committed.files.clone(),
            program,
            pinned: claim.is_pinned(),
            contradicted: gate::binding_attempts(self, claim).any(|earlier| earlier.contradicts(program)),
            earlier: self.related_attempts(claim, program).count() as u32,
            entropy: None,
            built: None,
            started: 0,
            interrupted: 0,
            tally: Tally::default(),
            trail: Digest::default(),
            finding: None,
        };
        attempt
            .evidence
            .caution()
            .into_iter()
            .for_each(|caution| self.warn(format!("{}: {caution}", attempt.claim)));
        let position = self.attempts.len();
        self.statistical_attempts += u64::from(attempt.level.is_some());
        self.claims
            .iter_mut()
            .filter(|claim| claim.id == attempt.claim)
            .for_each(|claim| claim.attempts.push(position));
        self.pending.iter_mut().for_each(|pending| pending.committed = true);
        self.attempts.push(attempt);
        Ok(())
    }

    pub(super) fn undecided(&mut self) -> Result<&mut Attempt> {
        let running = self.running_attempt().is_some();
        let attempt = self.attempts.last_mut().filter(|attempt| running && attempt.finding.is_none());
        attempt.ok_or_else(|| Error::damaged("no attempt is under way"))
    }

    pub(super) fn trial(&mut self, trial: &Trial) -> Result<()> {
        let attempt = self.undecided()?;
        let called_for = attempt.next().filter(|spec| {
            (&trial.claim, trial.attempt) == (&attempt.claim, attempt.number)
                && (trial.index, trial.role, &trial.case, trial.seed, trial.shrinking)
                    == (spec.index, spec.role, &spec.case, spec.seed, spec.shrinking)
        });
        let spec = called_for.ok_or_else(|| Error::damaged("the attempt does not call for this trial"))?;
        let (outcome, _) = classify(&attempt.evidence, trial.exit, trial.metrics.as_ref());
        require(outcome == trial.outcome, "the trial's outcome does not follow from its metrics")?;
        if let Some(warning) = attempt.count(trial, spec) {
            self.warn(warning);
        }
        self.kept_bytes =
            trial.kept.values().fold(self.kept_bytes, |sum, file| sum.saturating_add(file.bytes));
        if trial.unkept.is_some() {
            self.warn(format!(
                "{}: some files were not kept, since they pass `budget.kept` or {KEPT_FILES} files a trial",
                trial.claim
            ));
        }
        Ok(())
    }

    pub(super) fn decided(&mut self, decided: &Decided) -> Result<()> {
        let attempt = self.undecided()?;
        require(
            attempt.entropy.is_some() && attempt.due_setup().is_none() && attempt.next().is_none(),
            "the verdict comes before the last trial",
        )?;
        let finding = attempt.decide();
        require(
            (&decided.claim, decided.attempt, decided.decision, &decided.reason)
                == (&attempt.claim, attempt.number, finding.decision, &finding.reason),
            "the verdict does not follow from the trials",
        )?;
        attempt.finding = Some(finding);
        if !attempt.needs_review {
            self.let_stand(Grade::Unreviewed);
        }
        Ok(())
    }

    /// Closes the claim of the last attempt with that attempt's verdict, if it has one.
    fn let_stand(&mut self, grade: Grade) {
        let Some((id, finding)) =
            self.attempts.last().and_then(|last| Some((last.claim.clone(), last.finding.clone()?)))
        else {
            return;
        };
        match finding.decision {
            Decision::Supported => self.close(&id, Status::Supported, Some(grade), finding.reason),
            Decision::Falsified => self.close(&id, Status::Falsified, Some(grade), finding.reason),
            Decision::Inconclusive => {}
        }
    }

    pub(super) fn review(&mut self, event: &Event) -> Result<()> {
        let attempt = self.running_attempt().filter(|attempt| attempt.awaits_review());
        let attempt = attempt.ok_or_else(|| Error::damaged("no attempt awaits a review"))?;
        let card = match (event, attempt.card.clone()) {
            (Event::ReviewPlanned(planned), None) => {
                Card { plan: planned.plan.clone(), answers: Vec::new(), ruling: None }
            }
            (Event::Answered(answered), Some(mut card)) => {
                let is_next = card.next().is_some_and(|(choice, position, _)| {
                    (&choice.skill, position) == (&answered.skill, answered.question)
                });
                let cites = !answered.citations.is_empty()
                    && answered.citations.iter().all(|cited| card::exists(self, attempt, cited));
                require(
                    is_next && (cites || answered.answer == Reply::Unusable),
                    "the answer is out of turn, or cites nothing that exists",
                )?;
                answered
                    .exchange
                    .iter()
                    .for_each(|exchange| self.tokens.charge(exchange.usage, exchange.estimated_tokens));
                card.answers.push(answered.clone());
                card
            }
            (Event::Reviewed(reviewed), Some(card))
                if card.next().is_none() && card.aggregate() == reviewed.ruling =>
            {
                Card { ruling: Some(reviewed.ruling), ..card }
            }
            _ => return Err(Error::damaged("the review does not follow from its plan and its answers")),
        };
        if card.ruling == Some(Ruling::Upheld) {
            self.let_stand(Grade::Reviewed);
        }
        self.attempts.last_mut().into_iter().for_each(|attempt| attempt.card = Some(card.clone()));
        Ok(())
    }
}
