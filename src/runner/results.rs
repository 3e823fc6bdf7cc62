//! Recording what became of each job.

use std::time::Duration;

use super::attempts::{Attempts, attempt};
use super::flight::{Flight, FlightPhase};
use super::recorder::Recorder;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::limits::SETBACKS;
use crate::evidence::trial::{Interruption, Outcome, Role, Spec};
use crate::exec::backend::collect::Collected;
use crate::exec::backend::interface::{JobEnd, JobId, JobKind};
use crate::exec::command::MachineFault;
use crate::exec::pipeline::{Need, Runnable};
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::{Built, Trial, TrialsInterrupted};
use crate::ledger::halt::Halt;
use crate::view::words::trial;

/// The wait after a sandbox first failed to start. Each further one is four times as long.
const FIRST_REST: Duration = Duration::from_secs(1);

impl Attempts {
    /// Records a trial that had begun when the driver stopped its attempt. It has left nothing, and is invalid.
    /// It has no identity, so that it does not bar the reuse of the same trial from elsewhere.
    pub fn abandon(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &Toolchain,
        action: ActionId,
        spec: Spec,
    ) -> Result<()> {
        let attempt = attempt(recorder, action)?;
        let collected = Collected::stopped(
            &attempt.evidence.criteria_at(spec.role, spec.index),
            toolchain.launcher.executor.name(),
        );
        let trial = row(attempt, spec, collected, self.flights.entry(action).or_default(), None);
        recorder.record_for(action, trial)
    }

    /// Records how a job ended. Returns the pause that is due if the machine keeps failing.
    pub fn end_job(&mut self, recorder: &mut Recorder, job: JobId, end: JobEnd) -> Result<Option<Halt>> {
        let JobId { action, kind } = job;
        if matches!(kind, JobKind::Stage(_)) {
            self.flights.values_mut().for_each(|flight| flight.unblock(kind));
        }
        let Some(flight) = self.flights.get_mut(&action) else { return Ok(None) };
        let Some(setbacks_then) = flight.out.remove(&kind) else { return Ok(None) };
        // A shutdown reaches a trial as soon as it does the runner, and a program may catch it and then fail.
        let is_shutdown = self.interrupt.pending().is_some();
        match end {
            JobEnd::Failed(error) => return Err(error),
            JobEnd::Built(built) if !built.has_failed() || !is_shutdown => {
                self.record_build(recorder, action, *built)?
            }
            JobEnd::Trial(collected)
                if collected.judgement.classification.outcome() != Outcome::Invalid || !is_shutdown =>
            {
                let attempt = attempt(recorder, action)?;
                if let Some(spec) = kind.index().and_then(|index| attempt.spec(index)) {
                    let trial = row_of_a_job(attempt, spec, *collected, flight);
                    if let Some(work) = flight.work.as_ref().filter(|_| trial.outcome != Outcome::Invalid) {
                        work.limits[0].note(1, Duration::from_millis(trial.duration_ms));
                    }
                    recorder.record_for(action, trial)?;
                }
            }
            JobEnd::Interrupted(fault) if !attempt(recorder, action)?.is_stopped => {
                flight.give_back(kind);
                return self.interrupted(recorder, job, fault, setbacks_then);
            }
            JobEnd::Returned | JobEnd::Built(_) | JobEnd::Trial(_) | JobEnd::Interrupted(_) => {
                flight.give_back(kind)
            }
        }
        Ok(None)
    }

    fn record_build(&mut self, recorder: &mut Recorder, action: ActionId, mut built: Built) -> Result<()> {
        let flight = self.flights.entry(action).or_default();
        match (&flight.phase, &built.stage) {
            (FlightPhase::SettingUp(_, identity), None) => built.identity = Some(*identity),
            // A cluster may have run it for an earlier runner too.
            (_, Some(stage)) if flight.stages.has(stage) => return Ok(()),
            _ => {}
        }
        recorder.record_for(action, built.clone())?;
        self.preparer.offer(attempt(recorder, action)?, &built);
        if let Some(work) = flight.work.clone() {
            flight.add_stage(&work, built);
        }
        Ok(())
    }

    /// One fault that hits several trials is one setback. A cluster bounds its own losses.
    fn interrupted(
        &mut self,
        recorder: &mut Recorder,
        job: JobId,
        fault: MachineFault,
        setbacks_then: u32,
    ) -> Result<Option<Halt>> {
        let MachineFault { cause, detail } = fault;
        let index = job.kind.index();
        let setback =
            cause != Interruption::Cluster && attempt(recorder, job.action)?.starts.setbacks == setbacks_then;
        recorder.record_for(
            job.action,
            TrialsInterrupted { count: index.is_some().into(), index, cause, setback },
        )?;
        let attempt = attempt(recorder, job.action)?;
        let setbacks = attempt.starts.setbacks;
        match cause {
            Interruption::DataTouched => self.call_off(job.action),
            Interruption::NoSandbox => {
                let rest = FIRST_REST * 4u32.pow(setbacks.clamp(1, SETBACKS) - 1);
                self.flights.entry(job.action).or_default().rests_until = recorder.active() + rest;
            }
            _ => {}
        }
        Ok((setback && setbacks >= SETBACKS).then(|| Halt::Machine {
            claim: Some(attempt.claim.clone()),
            cause,
            detail,
        }))
    }
}

/// The row of the trial `spec`, which has just run, with the identity under which it may be reused.
fn row_of_a_job(attempt: &Attempt, spec: Spec, mut collected: Collected, flight: &Flight) -> Trial {
    let has_one = attempt.evidence.has_identities(attempt.takes_seed)
        && attempt.lender.is_none()
        && flight.circumstances.endpoints.is_empty();
    let pipeline = flight.pipeline.as_ref().filter(|_| spec.role != Role::Analysis);
    let mut identity = None;
    if let Some(Need::Command(own, runs)) = pipeline.map(|pipeline| pipeline.need(&spec, &flight.stages)) {
        identity = Some(own).filter(|_| has_one);
        collected.was_resumed |= runs.iter().any(Runnable::follows_a_resumed_stage);
    }
    row(attempt, spec, collected, flight, identity)
}

pub(super) fn row(
    attempt: &Attempt,
    spec: Spec,
    mut collected: Collected,
    flight: &Flight,
    identity: Option<Digest>,
) -> Trial {
    collected.judgement.heed_the_case(&attempt.evidence, &spec);
    let runtime = flight.tooling.as_ref().and_then(|tooling| tooling.runtime.as_ref());
    Trial {
        identity,
        failed_stage: collected.judgement.failed_stage.as_ref().map(|(number, _)| *number),
        is_cut: collected.is_cut,
        was_resumed: collected.was_resumed,
        host: collected.host,
        reused_from: None,
        claim: attempt.claim.clone(),
        attempt: attempt.number,
        index: spec.index,
        role: spec.role,
        case: spec.case,
        seed: spec.seed,
        shrinking: spec.shrinking,
        steered: spec.steered,
        arm_order: spec.arm_order,
        arms: collected.arms,
        outcome: collected.judgement.classification.outcome(),
        reason: trial::reason(&attempt.evidence.criteria_at(spec.role, spec.index), &collected.judgement),
        metrics: collected.judgement.reading.metrics,
        places: collected.judgement.reading.places,
        exit: collected.exit,
        duration_ms: collected.duration.as_millis() as u64,
        stdout: collected.stdout,
        stderr: collected.stderr,
        output: collected.output,
        judge_log: collected.judge_log,
        kept: collected.kept,
        unkept: Some(collected.unkept).filter(|count| *count > 0),
        sandbox: collected.sandbox,
        runtime: runtime.map_or("sealed".to_owned(), |runtime| runtime.label()),
    }
}
