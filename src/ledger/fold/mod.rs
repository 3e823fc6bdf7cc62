//! How each row changes the state. A row that breaks a rule is rejected and changes nothing, so the
//! runner cannot write one and `verify` cannot miss one.

mod attempt;

use crate::base::error::{Error, Result};
use crate::base::limits::{PROVENANCE_FILES, WARNINGS};
use crate::ledger::action::{self, Action, Actor};
use crate::ledger::claim::{Claim, ClaimId, Grade, Status};
use crate::ledger::event::{Acted, AgentEvent, Assistant, Ending, Event, Forked, Intent, Pauser, Row};
use crate::ledger::gate;
use crate::ledger::state::{Origin, Pending, State};

/// How many pieces of advice outlast a compaction.
const ADVICE_KEPT: usize = 8;

fn require(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::damaged(otherwise)) }
}

impl State {
    pub fn apply(&mut self, row: &Row) -> Result<()> {
        require(
            self.ended.is_none() || matches!(row.event, Event::Forked(_)),
            "the row comes after the campaign's ending",
        )?;
        match &row.event {
            Event::Started(_) => {
                if self.paused.take().is_some_and(|paused| paused.by == Pauser::Stall) {
                    (self.dialogue.idle_streak, self.dialogue.told_of_stall) = (0, false);
                }
                (self.stopped, self.runners) = (None, self.runners + 1);
            }
            Event::Recovered(torn) => self
                .warn(format!("a torn last line of {} bytes was moved to objects/{}", torn.bytes, torn.tail)),
            Event::Heartbeat(beat) => self.heartbeat = Some((row.seq, beat.clone())),
            Event::Advice(advice) => {
                self.interventions.extend(advice.id.starts_with("intervention").then(|| advice.id.clone()));
                self.advice.drain(..self.advice.len().saturating_sub(ADVICE_KEPT - 1));
                self.advice.push(advice.clone());
            }
            Event::Retry(retry) => {
                retry.usage.into_iter().for_each(|usage| self.tokens.charge(Some(usage), 0))
            }
            Event::TrialsInterrupted(cut) => {
                let attempt = self.undecided()?;
                (attempt.started, attempt.interrupted) =
                    (attempt.tally.trials, attempt.interrupted.saturating_add(cut.count));
            }
            Event::Paused(paused) => {
                self.interventions.extend(paused.intervention.clone());
                self.dialogue.in_outage = paused.by == Pauser::Outage;
                self.paused = Some(paused.clone());
            }
            Event::Stopped(stopped) => self.stopped = Some(stopped.reason.clone()),
            Event::Notice(notice) => {
                self.dialogue.needs_nudge = false;
                self.dialogue.told_of_stall |= notice.about_stall;
            }
            Event::Briefed(briefing) => self.dialogue.briefing = Some(briefing.clone()),
            Event::RuntimeUsed(used) => {
                if let Some(old) = self.runtimes.insert(used.runtime.name.clone(), used.runtime.clone()) {
                    self.warn(format!(
                        "a runtime or data set changed from {} to {} at row {}",
                        old.label(),
                        used.runtime.label(),
                        row.seq
                    ));
                }
            }
            Event::Assistant(turn) => self.assistant(turn),
            Event::ProtocolChanged(change) => {
                self.dialogue.protocol = change.protocol;
                self.dialogue.silent_turns = 0;
            }
            Event::Intent(intent) => self.intent(row.seq, intent)?,
            Event::Acted(acted) => self.acted(row.seq, acted)?,
            Event::Committed(committed) => {
                self.committed(committed)?;
                self.claims_changed_at = row.seq;
            }
            Event::Seeded(seeded) => {
                let planned = self.running_attempt().filter(|a| a.pinned).map(|a| self.planned_entropy(a));
                require(
                    planned.is_none_or(|entropy| entropy == seeded.entropy),
                    "the plan's seeds do not follow from `seed`",
                )?;
                let attempt = self.undecided()?;
                require(attempt.entropy.is_none(), "the attempt's seeds are drawn a second time")?;
                attempt.entropy = Some(seeded.entropy);
            }
            Event::Built(built) => {
                let attempt = self.undecided()?;
                require(attempt.due_setup().is_some(), "the attempt does not call for a setup")?;
                attempt.built = Some(built.clone());
            }
            Event::AgentNews(news) if news.usage.is_some() || news.event == AgentEvent::ExitedUncounted => {
                self.tokens.charge(news.usage, 0)
            }
            Event::AgentNews(_) => {}
            Event::Forked(forked) => {
                self.forked(forked)?;
                self.claims_changed_at = row.seq;
            }
            Event::Queue(queue) => self.queue = Some(queue.clone()),
            Event::TrialsStarted(started) => self.undecided()?.started = started.through,
            Event::Trial(trial) => self.trial(trial)?,
            Event::Decided(decided) => {
                self.decided(decided)?;
                self.queue = None;
                self.claims_changed_at = row.seq;
            }
            Event::ReviewPlanned(_) | Event::Answered(_) | Event::Reviewed(_) => {
                self.review(&row.event)?;
                if !matches!(row.event, Event::Answered(_)) {
                    self.claims_changed_at = row.seq;
                }
            }
            Event::Ended(ended) => {
                require(
                    ended.phase != Ending::Completed || self.answer().is_some(),
                    "the campaign is not complete",
                )?;
                self.ended = Some(ended.clone());
            }
        }
        (self.rows, self.active_ms, self.updated_at) = (row.seq, row.active_ms, Some(row.recorded_at));
        Ok(())
    }

    /// No claim and no evidence changes, so the child's digest is its parent's at that row.
    fn forked(&mut self, forked: &Forked) -> Result<()> {
        require(
            forked.lineage.seq == self.rows && forked.statistical_attempts >= self.statistical_attempts,
            "the fork does not follow from the rows before it",
        )?;
        let running = self.running_attempt().map(|attempt| attempt.committed_at).filter(|_| forked.continues);
        for attempt in &mut self.attempts {
            attempt.inherited |= running != Some(attempt.committed_at);
            attempt.entropy.take_if(|_| !attempt.inherited && attempt.finding.is_none());
        }
        self.lineage.push(forked.lineage.clone());
        self.provenance.retain(|name, _| !forked.lost.iter().any(|lost| lost == name.as_str()));
        if !forked.lost.is_empty() {
            self.warn(format!(
                "the fork could not restore these workspace files: {}",
                forked.lost.join(", ")
            ));
        }
        (self.seed, self.statistical_attempts) = (forked.seed, forked.statistical_attempts);
        (self.ended, self.paused, self.stopped, self.summary, self.queue, self.heartbeat) =
            Default::default();
        (self.tokens, self.action_counts, self.kept_bytes, self.dialogue) = Default::default();
        self.iterations = self.pending.is_some().into();
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        self.warnings.retain(|earlier| *earlier != warning);
        if self.warnings.len() == WARNINGS {
            self.warnings.remove(0);
        }
        self.warnings.push(warning);
    }

    fn assistant(&mut self, turn: &Assistant) {
        self.tokens.charge(turn.exchange.usage, turn.exchange.estimated_tokens);
        let dialogue = &mut self.dialogue;
        dialogue.in_outage = false;
        dialogue.queued = turn.calls.iter().cloned().collect();
        dialogue.needs_nudge = turn.calls.is_empty();
        dialogue.has_used_tools |= turn.calls.iter().any(|call| call.id.is_some());
        if turn.calls.is_empty() {
            dialogue.silent_turns += 1;
            dialogue.idle_streak += 1;
            self.iterations += 1;
        } else {
            dialogue.silent_turns = 0;
        }
    }

    fn intent(&mut self, seq: u64, intent: &Intent) -> Result<()> {
        require(self.pending.is_none(), "an action begins before the last one has its result")?;
        if intent.actor == Actor::Model {
            self.dialogue.queued.pop_front();
        }
        self.dialogue.has_guest |= intent.actor == Actor::Agent;
        let name = action::NAMES.into_iter().find(|name| *name == intent.request.action).unwrap_or("unknown");
        *self.action_counts.entry(name.to_owned()).or_default() += 1;
        self.iterations += 1;
        self.pending = Some(Pending {
            seq,
            actor: intent.actor,
            request: intent.request.clone(),
            committed: false,
            base: intent.base,
        });
        Ok(())
    }

    fn pending(&self) -> Result<&Pending> {
        self.pending.as_ref().ok_or_else(|| Error::damaged("no action is under way"))
    }

    fn acted(&mut self, seq: u64, acted: &Acted) -> Result<()> {
        let pending = self.pending()?;
        require(
            self.running_attempt().is_none_or(|a| a.finding.is_some() && !a.awaits_review()),
            "a commit returns before it is decided",
        )?;
        if acted.ok && matches!(pending.request.action.as_str(), "propose" | "withdraw" | "finish") {
            self.take_effect(pending.seq, pending.actor, pending.request.parse()?)?;
            self.claims_changed_at = seq;
        }
        let Some(pending) = self.pending.take() else { return Ok(()) };
        if acted.ok && !acted.idle {
            (self.dialogue.idle_streak, self.dialogue.told_of_stall) = (0, false);
        } else if !acted.interrupted {
            self.dialogue.idle_streak += 1;
        }
        for (path, file) in &acted.changes {
            self.provenance.remove(path);
            if let Some(file) = file.filter(|_| self.provenance.len() < PROVENANCE_FILES) {
                self.provenance.insert(
                    path.clone(),
                    Origin { file, action: pending.request.action.clone(), seq: pending.seq },
                );
            }
        }
        Ok(())
    }

    fn take_effect(&mut self, seq: u64, actor: Actor, action: Action) -> Result<()> {
        match action {
            Action::Propose(proposal) => {
                let kind = gate::propose(self, actor, &proposal)?;
                self.claims.push(Claim {
                    grade: self.charter.pinned(&proposal.id).map(|_| Grade::Pinned),
                    id: proposal.id,
                    statement: proposal.statement,
                    kind,
                    relation: proposal.relation,
                    parent: Some(proposal.parent),
                    status: Status::Open,
                    closed_reason: None,
                    proposed_at: seq,
                    attempts: Vec::new(),
                });
            }
            Action::Withdraw(withdrawal) => {
                gate::withdraw(self, actor, &withdrawal)?;
                self.close(
                    &withdrawal.claim,
                    Status::Withdrawn,
                    None,
                    format!("the driver's reason: {}", withdrawal.reason),
                );
            }
            Action::Finish(finish) => {
                gate::finish(self, &finish)?;
                self.summary = Some(finish.summary);
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, id: &ClaimId, status: Status, grade: Option<Grade>, reason: String) {
        if let Some(claim) = self.claims.iter_mut().find(|claim| claim.id == *id) {
            (claim.status, claim.grade, claim.closed_reason) = (status, claim.grade.or(grade), Some(reason));
        }
    }
}
