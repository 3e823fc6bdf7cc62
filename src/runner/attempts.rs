//! The attempts in flight: giving their jobs to the back end, and recording what comes back.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::crew::{Chore, Crew};
use super::flight::{Flight, Stage};
use super::preparation::{Prepared, Preparer};
use super::recorder::Recorder;
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::SETBACKS;
use crate::evidence::trial::{Interruption, Outcome, Spec};
use crate::exec::backend::collect::{AttemptWork, Collected};
use crate::exec::backend::interface::{Backend, JobEnd, JobId, JobKind, Report};
use crate::exec::backend::shared::Holdings;
use crate::exec::command::MachineFault;
use crate::exec::runtime::data::Fingerprint;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::event::{Decided, Grounds, Seeded, Trial, TrialsInterrupted, TrialsStarted};
use crate::ledger::halt::Halt;
use crate::ledger::twins;
use crate::process::interrupt::Interrupt;
use crate::view::results::handout;
use crate::view::words::{trial, verdict};

/// The wait after a sandbox first failed to start. Each further one is four times as long.
const FIRST_REST: Duration = Duration::from_secs(1);

pub struct Attempts {
    pub backend: Box<dyn Backend>,
    pub flights: BTreeMap<ActionId, Flight>,
    preparer: Preparer,
    kept_room: Arc<AtomicU64>,
    interrupt: Interrupt,
}

pub fn attempt(recorder: &Recorder, action: ActionId) -> Result<&Attempt> {
    recorder.state().attempt(action).ok_or_else(|| Error::damaged("no attempt is under way"))
}

impl Attempts {
    pub fn new(
        backend: Box<dyn Backend>,
        recorder: &Recorder,
        kept_bytes: u64,
        interrupt: Interrupt,
    ) -> Self {
        let kept_room = Arc::new(AtomicU64::new(kept_bytes.saturating_sub(recorder.state().kept_bytes)));
        let preparer = Preparer::new(recorder.run().clone());
        Self { backend, flights: BTreeMap::new(), preparer, kept_room, interrupt }
    }

    pub fn seed(recorder: &mut Recorder, action: ActionId) -> Result<()> {
        let attempt = attempt(recorder, action)?;
        let entropy =
            if attempt.pinned { recorder.state().planned_entropy(attempt) } else { Digest::random()? };
        recorder.record_for(action, Seeded { entropy })
    }

    pub fn propose(recorder: &mut Recorder, action: ActionId) -> Result<()> {
        let proposed =
            attempt(recorder, action)?.propose().ok_or_else(|| Error::damaged("no probe is due"))?;
        recorder.record_for(action, proposed)
    }

    /// Has a worker check the data and the files, for the setup if that is due and otherwise for the trials.
    pub fn prepare(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &mut Toolchain,
        crew: &mut Crew,
        action: ActionId,
    ) -> Result<()> {
        let attempt = attempt(recorder, action)?;
        let evidence = &attempt.evidence;
        let words = attempt
            .due_setup()
            .or(attempt.due_analysis().and(evidence.analysis.as_ref()))
            .unwrap_or(&evidence.command);
        let holdings = Holdings::of(recorder.state(), attempt);
        let [held, judges] =
            [&holdings.own, &holdings.judges].map(|own| recorder.state().charter.with_inputs(own));
        let mut tooling = toolchain.tooling_for(evidence, &words[0], &held)?;
        tooling.judge = toolchain.judge_tooling(evidence, &judges, holdings.is_trusted)?;
        let preparation =
            self.preparer.begin(recorder.state(), attempt, holdings, toolchain, tooling.clone());
        let flight = self.flights.entry(action).or_default();
        let (awaited, deferred): (Vec<_>, Vec<_>) =
            twins::awaited(recorder.state(), attempt).map(|(other, shared)| (other.action, shared)).unzip();
        flight.awaited = awaited;
        flight.deferred = deferred.into_iter().flatten().collect();
        recorder.note_runtime(Some(action), tooling.runtime.as_ref())?;
        crew.start(move |control| Ok(Chore::Prepared(action, Box::new(preparation.run(control)?))))?;
        flight.stage = Stage::Preparing;
        flight.tooling = Some(tooling);
        Ok(())
    }

    /// Takes a prepared attempt to the back end. Returns the pause that is due if the data is not as recorded.
    pub fn open(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &Toolchain,
        action: ActionId,
        prepared: Prepared,
    ) -> Result<Option<Halt>> {
        let Prepared { context, data: found, packages, identifier, reusable, has_offers, handouts } =
            prepared;
        let flight = self.flights.entry(action).or_default();
        flight.stage = Stage::Closed;
        let found = match found {
            Ok(found) => found,
            Err(error) => return Ok(Some(Halt::DataUnreadable(error))),
        };
        for Fingerprint { content: now, .. } in &found {
            if let Some(then) = recorder.state().runtimes.get(&now.name).filter(|then| *then != now) {
                return Ok(Some(Halt::DataChanged(Box::new([then.clone(), now.clone()]))));
            }
        }
        let attempt = attempt(recorder, action)?;
        let stamps: Vec<Digest> = found.iter().map(|set| set.stamps).collect();
        let runtime = flight.tooling.as_ref().and_then(|tooling| tooling.runtime.as_ref());
        let work = Arc::new(AttemptWork {
            action,
            evidence: attempt.evidence.clone(),
            context,
            conditions: Digest::of_json(&(runtime, &stamps)),
            data: Arc::clone(&toolchain.data),
            stamps,
            record: recorder.run().clone(),
            disk: Arc::clone(&recorder.journal.disk),
            kept_room: Arc::clone(&self.kept_room),
        });
        if attempt.due_setup().is_some() {
            flight.stage = Stage::SettingUp(work);
            return Ok(None);
        }
        if let Some(handouts) = handouts {
            flight.stage = Stage::Analysing(work, handouts);
            flight.identifier = None;
            return Ok(None);
        }
        // An offer that is not linked is copied when its turn comes.
        let _ = work.link_offers(reusable.values().filter(|_| attempt.lender.is_none()));
        let inheritance = self.backend.open(Arc::clone(&work), attempt)?;
        flight.stage = Stage::Running(work);
        flight.next = 0;
        flight.identifier = identifier;
        flight.reusable = reusable;
        flight.unsought_from = has_offers.then_some(attempt.tally().trials);
        flight
            .reusable
            .retain(|index, _| !inheritance.in_flight.contains(index) && !flight.deferred.contains(index));
        let execution = &toolchain.contract.execution;
        let (packages, unseen) = packages.map(|found| (found.digest, found.unseen)).unzip();
        flight.circumstances = Circumstances {
            variables: flight.tooling.iter().flat_map(|tooling| tooling.threads.clone()).inserted(),
            imports: flight.tooling.iter().flat_map(|tooling| tooling.setting.own_imports.clone()).collect(),
            at_once: Some(execution.jobs()).filter(|jobs| *jobs > 1 && execution.has_devices_here()),
            packages,
            unseen: unseen.flatten(),
            deferred: flight.deferred.iter().copied().collect(),
        };
        flight.out.extend(
            inheritance.in_flight.into_iter().map(|index| (JobKind::Trial(index), attempt.starts.setbacks)),
        );
        flight.was_opened = true;
        if inheritance.lost > 0 && !attempt.is_stopped {
            let cut = TrialsInterrupted {
                count: inheritance.lost,
                index: None,
                cause: Interruption::Runner,
                setback: false,
            };
            recorder.record_for(action, cut)?;
        }
        Ok(None)
    }

    /// Returns the reports of a setup that could not even be started.
    pub fn set_up(
        &mut self,
        recorder: &Recorder,
        toolchain: &Toolchain,
        action: ActionId,
    ) -> Result<Vec<Report>> {
        let attempt = attempt(recorder, action)?;
        let flight = self.flights.get_mut(&action).filter(|_| attempt.due_setup().is_some());
        let Some(Flight { stage: Stage::SettingUp(work), tooling: Some(tooling), out, .. }) = flight else {
            return Err(Error::damaged("no setup is due"));
        };
        out.insert(JobKind::Setup, attempt.starts.setbacks);
        Ok(self.backend.run_here(work, JobKind::Setup, toolchain.setup_job(tooling, &attempt.evidence)))
    }

    /// Returns the reports of an analysis that could not even be started.
    pub fn analyse(
        &mut self,
        recorder: &Recorder,
        toolchain: &Toolchain,
        action: ActionId,
        spec: &Spec,
    ) -> Result<Vec<Report>> {
        let Attempt { evidence, starts, .. } = attempt(recorder, action)?;
        let Some(Flight { stage: Stage::Analysing(work, handouts), tooling: Some(tooling), out, .. }) =
            self.flights.get_mut(&action)
        else {
            return Err(Error::damaged("no analysis is due"));
        };
        let handout = handouts.get(&handout::key(evidence, spec)).cloned().unwrap_or_default();
        out.insert(JobKind::Analysis(spec.index), starts.setbacks);
        Ok(self.backend.run_here(
            work,
            JobKind::Analysis(spec.index),
            toolchain.analysis_job(tooling, evidence, spec, handout),
        ))
    }

    /// Looks once for offers that stand for `specs`, and returns whether it found any.
    fn seek_offers(&mut self, attempt: &Attempt, specs: &[Spec]) -> bool {
        let Some(Flight {
            unsought_from: Some(from),
            tooling: Some(tooling),
            identifier: Some(identifier),
            reusable,
            ..
        }) = self.flights.get_mut(&attempt.action)
        else {
            return false;
        };
        let unsought = &specs[specs.partition_point(|spec| spec.index < *from)..];
        *from = unsought.last().map_or(*from, |last| last.index + 1);
        reusable.extend(self.preparer.offers_for(attempt, tooling, *identifier, unsought));
        specs.iter().any(|spec| reusable.contains_key(&spec.index))
    }

    /// Records the intent first, so that a later runner can count what went with this one.
    pub fn submit(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &Toolchain,
        action: ActionId,
        specs: &[Spec],
    ) -> Result<Vec<Report>> {
        if self.seek_offers(attempt(recorder, action)?, specs) {
            return Ok(Vec::new());
        }
        let none_is_due = || Error::damaged("no trial is due");
        let last = specs.last().ok_or_else(none_is_due)?;
        let Some(Flight {
            stage: Stage::Running(work),
            tooling: Some(tooling),
            out,
            next,
            circumstances,
            ..
        }) = self.flights.get_mut(&action)
        else {
            return Err(none_is_due());
        };
        let Attempt { starts, circumstances: recorded, .. } = attempt(recorder, action)?;
        let circumstances = (recorded != circumstances).then(|| circumstances.clone());
        let setbacks = starts.setbacks;
        *next = last.index + 1;
        recorder.record_for(action, TrialsStarted { through: starts.through.max(*next), circumstances })?;
        out.extend(specs.iter().map(|spec| (JobKind::Trial(spec.index), setbacks)));
        let job = |spec: &Spec| toolchain.job(tooling, &work.evidence, spec);
        Ok(self.backend.submit(work, specs.iter().map(job).collect()))
    }

    /// Records a result that needs no trial. One that cannot be copied after all is left to run.
    pub fn reuse(&mut self, recorder: &mut Recorder, action: ActionId, spec: Spec) -> Result<()> {
        let flight = self.flights.entry(action).or_default();
        let (Some(offer), Stage::Running(work)) = (flight.reusable.remove(&spec.index), &flight.stage) else {
            return Err(Error::damaged("no trial can be reused"));
        };
        let collected = match work.collect_offer(spec.index, &offer) {
            Err(_) if work.evidence.trials_of.is_none() => return Ok(()),
            collected => collected?,
        };
        let trial = row(attempt(recorder, action)?, spec, collected, flight);
        recorder.record_for(action, Trial { reused_from: Some(offer.source.clone()), ..trial })
    }

    /// Records a trial that had begun when the driver stopped its attempt. It has left nothing, and is invalid.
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
        let trial = row(attempt, spec, collected, self.flights.entry(action).or_default());
        // It says nothing about the program, so it must not bar the reuse of the same trial from elsewhere.
        recorder.record_for(action, Trial { identity: None, ..trial })
    }

    pub fn call_off(&mut self, action: ActionId) {
        self.flights.entry(action).or_default().stage = Stage::Closed;
        self.backend.close(action);
    }

    pub fn decide(&mut self, recorder: &mut Recorder, action: ActionId) -> Result<()> {
        self.flights.remove(&action);
        let attempt = attempt(recorder, action)?;
        let finding = attempt.decide();
        let decided = Decided {
            claim: attempt.claim.clone(),
            attempt: attempt.number,
            decision: finding.decision(),
            grounds: Some(Grounds::from(&finding)),
            reason: verdict::reason(attempt, &finding),
        };
        recorder.record_for(action, decided)
    }

    /// Records how a job ended. Returns the pause that is due if the machine keeps failing.
    pub fn end_job(&mut self, recorder: &mut Recorder, job: JobId, end: JobEnd) -> Result<Option<Halt>> {
        let JobId { action, kind } = job;
        let Some(flight) = self.flights.get_mut(&action) else { return Ok(None) };
        let Some(setbacks_then) = flight.out.remove(&kind) else { return Ok(None) };
        // A shutdown reaches a trial as soon as it does the runner, and a program may catch it and then fail.
        let is_shutdown = self.interrupt.pending().is_some();
        match end {
            JobEnd::Failed(error) => return Err(error),
            JobEnd::Setup(built) if built.exit.succeeded() || !is_shutdown => {
                recorder.record_for(action, *built)?
            }
            JobEnd::Trial(collected)
                if collected.judgement.classification.outcome() != Outcome::Invalid || !is_shutdown =>
            {
                let attempt = attempt(recorder, action)?;
                if let Some(spec) = kind.index().and_then(|index| attempt.spec(index)) {
                    let trial = row(attempt, spec, *collected, flight);
                    recorder.record_for(action, trial)?;
                }
            }
            JobEnd::Interrupted(fault) if !attempt(recorder, action)?.is_stopped => {
                flight.give_back(kind);
                return self.interrupted(recorder, job, fault, setbacks_then);
            }
            JobEnd::Returned | JobEnd::Setup(_) | JobEnd::Trial(_) | JobEnd::Interrupted(_) => {
                flight.give_back(kind)
            }
        }
        Ok(None)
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

fn row(attempt: &Attempt, spec: Spec, mut collected: Collected, flight: &Flight) -> Trial {
    collected.judgement.heed_the_case(&attempt.evidence, &spec);
    let runtime = flight.tooling.as_ref().and_then(|tooling| tooling.runtime.as_ref());
    Trial {
        identity: flight.identifier.map(|identifier| identifier.identity(&spec)),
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
