//! Taking each trial as far as it can go: reusing what has run before, and giving the rest to the back end.

use std::sync::Arc;

use super::attempts::{Attempts, attempt};
use super::flight::{Flight, FlightPhase};
use super::recorder::Recorder;
use super::results::row;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::contract::Budget;
use crate::evidence::trial::{Role, Spec};
use crate::exec::backend::collect::{AttemptWork, Collected};
use crate::exec::backend::interface::{JobKind, Report};
use crate::exec::backend::job::{Job, StageLabel};
use crate::exec::pipeline::{Need, Pipeline};
use crate::exec::reuse::ReuseTerms;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::{Built, Trial, TrialsStarted};

/// So many trials are looked at before the operator is heard again, unless a batch for a cluster needs more.
const TRIALS_AT_ONCE: u64 = 256;

fn terms<'a>(attempt: &'a Attempt, limits: &'a Budget) -> ReuseTerms<'a> {
    ReuseTerms { evidence: &attempt.evidence, limits, order: attempt.pinned.then_some(attempt.order) }
}

/// One attempt that is running, while its trials are looked at.
struct Turn<'a> {
    attempts: &'a mut Attempts,
    recorder: &'a mut Recorder,
    toolchain: &'a Toolchain,
    work: Arc<AttemptWork>,
    pipeline: Arc<Pipeline>,
    limits: Budget,
}

impl Attempts {
    /// The row of a setup, or of the stage `label`, that need not run. One that cannot be copied is left to run.
    pub(super) fn reused_build(
        &self,
        recorder: &Recorder,
        work: &AttemptWork,
        identity: Digest,
        label: Option<&StageLabel>,
    ) -> Option<Built> {
        let limits = recorder.budget();
        let terms = terms(recorder.state().attempt(work.action)?, &limits);
        let offer = self
            .preparer
            .with_offers(|known| known.find_build(identity, label.map(|own| &own.run), &terms))?;
        work.collect_build(&offer, label, recorder.moment().at).ok()
    }

    /// Looks at the next trials, and starts up to `room` jobs. Returns the reports of those that could not even start.
    pub fn submit(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &Toolchain,
        action: ActionId,
        room: u64,
    ) -> Result<Vec<Report>> {
        let Some(Flight { phase: FlightPhase::Running(work), pipeline: Some(pipeline), .. }) =
            self.flights.get(&action)
        else {
            return Err(Error::damaged("no trial is due"));
        };
        let work = Arc::clone(work);
        let pipeline = Arc::clone(pipeline);
        Turn { limits: recorder.budget(), attempts: self, recorder, toolchain, work, pipeline }.take(room)
    }
}

impl Turn<'_> {
    fn flight(&mut self) -> &mut Flight {
        self.attempts.flights.entry(self.work.action).or_default()
    }

    fn take(mut self, room: u64) -> Result<Vec<Report>> {
        let action = self.work.action;
        let mut jobs = Vec::new();
        let mut through = attempt(self.recorder, action)?.starts.through;
        for looked_at in 0.. {
            let has_a_slot = (jobs.len() as u64) < room;
            let attempt = attempt(self.recorder, action)?;
            let flight = self.attempts.flights.entry(action).or_default();
            let goes_on = if room == 0 || jobs.is_empty() { looked_at < TRIALS_AT_ONCE } else { has_a_slot };
            let Some(spec) = goes_on.then(|| flight.next_trial(attempt, has_a_slot)).flatten() else { break };
            flight.take(attempt, spec.index);
            let is_in_turn = spec.index < flight.next;
            let setbacks = attempt.starts.setbacks;
            if let Some(job) = self.advance(&spec, has_a_slot)? {
                self.flight().out.insert(JobKind::of(job.index), setbacks);
                through = through.max(if is_in_turn { spec.index + 1 } else { 0 });
                jobs.push(Job { is_repeat: spec.role == Role::Repeat, ..job });
            }
        }
        self.recorder.flush()?;
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        // The intent comes first, so that a later runner can count what went with this one.
        let circumstances = self.flight().circumstances.clone();
        let circumstances = Some(circumstances)
            .filter(|now| attempt(self.recorder, action).is_ok_and(|then| then.circumstances != *now));
        self.recorder.record_for(action, TrialsStarted { through, circumstances })?;
        Ok(self.attempts.backend.submit(&self.work, jobs))
    }

    /// Takes the trial `spec` as far as it goes with nothing run. Returns the job that it needs, if that `may_start`.
    fn advance(&mut self, spec: &Spec, may_start: bool) -> Result<Option<Job>> {
        if attempt(self.recorder, self.work.action)?.borrows(spec.index) {
            return self.borrow(spec).map(|()| None);
        }
        let Self { toolchain, .. } = *self;
        let pipeline = Arc::clone(&self.pipeline);
        let evidence = &Arc::clone(&self.work).evidence;
        let job = loop {
            match pipeline.need(spec, &self.flight().stages) {
                Need::Checkout(commit) => self.check_out(&commit)?,
                Need::Failed(built) => return self.fail(spec, &built).map(|()| None),
                Need::Stage(label, _) if self.reuse_stage(&label)? => {}
                Need::Stage(label, run) => {
                    let kind = JobKind::Stage(label.job_number());
                    let is_out = self.attempts.flights.values().any(|flight| flight.out.contains_key(&kind));
                    if is_out || may_start {
                        self.flight().blocked.insert(spec.index, kind);
                    }
                    if is_out {
                        return Ok(None);
                    }
                    let resumes_as = Some(label.identity).filter(|_| !evidence.checkpoints.is_empty());
                    break may_start
                        .then(|| Job { resumes_as, ..pipeline.stage_job(toolchain, label, &run) });
                }
                Need::Command(identity, _) if self.reuse(spec, identity)? => return Ok(None),
                Need::Command(identity, runs) => {
                    let job = may_start.then(|| pipeline.trial_job(toolchain, spec, &runs));
                    break job.map(|job| self.resumable(job, spec, identity));
                }
            }
        };
        if job.is_none() {
            self.flight().queued.insert(spec.index);
        }
        Ok(job)
    }

    /// Has the trial `job` go on from its checkpoints, if it may. A promoted candidate's are those of its lower effort.
    fn resumable(&self, mut job: Job, spec: &Spec, identity: Digest) -> Job {
        let evidence = &self.work.evidence;
        match evidence.promotion().zip(job.arms.first_mut()) {
            _ if !evidence.resumes_trials() || spec.role == Role::Repeat => {}
            Some((promotion, (_, run))) => {
                let campaign = &self.work.record.manifest.campaign_id;
                run.resumes_as = Some(Digest::of_json(&(campaign, promotion.candidate, &spec.case)));
                run.leaves_checkpoints = promotion.may_follow;
            }
            None => job.resumes_as = Some(identity),
        }
        job
    }

    fn row(&mut self, spec: &Spec, collected: Collected, identity: Option<Digest>) -> Result<Trial> {
        let flight = self.attempts.flights.entry(self.work.action).or_default();
        Ok(row(attempt(self.recorder, self.work.action)?, spec.clone(), collected, flight, identity))
    }

    fn fail(&mut self, spec: &Spec, stage: &Built) -> Result<()> {
        let criteria = self.work.evidence.criteria_at(spec.role, spec.index);
        let collected = Collected::after(stage, &criteria, self.toolchain.launcher.executor.name());
        let trial = self.row(spec, collected, None)?;
        self.recorder.record_for(self.work.action, trial)
    }

    fn borrow(&mut self, spec: &Spec) -> Result<()> {
        let offer = self.flight().lent.get(spec.index as usize).cloned();
        let offer = offer.ok_or_else(|| Error::damaged("a trial that is borrowed is missing"))?;
        let collected = self.work.collect_offer(&offer, self.work.judge_borrowed(spec.index, &offer)?)?;
        let trial = self.row(spec, collected, None)?;
        self.recorder.record_reused(self.work.action, Trial { reused_from: Some(offer.source), ..trial })
    }

    fn check_out(&mut self, commit: &str) -> Result<()> {
        let work = Arc::clone(&self.work);
        let Toolchain { checkouts, contract, .. } = self.toolchain;
        let built = checkouts.take(contract, &work.evidence, commit, &work.record.objects(), &*work.disk)?;
        self.recorder.record_for(work.action, built.clone())?;
        self.flight().add_stage(&work, built);
        Ok(())
    }

    fn reuse_stage(&mut self, label: &StageLabel) -> Result<bool> {
        let Some(built) = self.attempts.reused_build(self.recorder, &self.work, label.identity, Some(label))
        else {
            return Ok(false);
        };
        self.recorder.record_reused(self.work.action, built.clone())?;
        let work = Arc::clone(&self.work);
        self.flight().add_stage(&work, built);
        Ok(true)
    }

    /// Records a result that needs no trial, if there is one. One that cannot be copied after all is left to run.
    fn reuse(&mut self, spec: &Spec, identity: Digest) -> Result<bool> {
        let has_offers = self.flight().has_offers;
        let attempt = attempt(self.recorder, self.work.action)?;
        if !has_offers || spec.role == Role::Repeat || !attempt.may_take_an_offer(spec.index) {
            return Ok(false);
        }
        let found = self
            .attempts
            .preparer
            .with_offers(|known| known.find(identity, spec, &terms(attempt, &self.limits)));
        let Some((offer, judgement)) = found else { return Ok(false) };
        let Ok(collected) = self.work.collect_offer(&offer, judgement) else { return Ok(false) };
        let trial = self.row(spec, collected, Some(identity))?;
        self.work.limits[0].note(1, std::time::Duration::from_millis(trial.duration_ms));
        self.recorder
            .record_reused(self.work.action, Trial { reused_from: Some(offer.source.clone()), ..trial })?;
        Ok(true)
    }
}
