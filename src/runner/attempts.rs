//! The attempts in flight: opening each, its setup and its analyses, and its verdict.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::crew::{Chore, Crew};
use super::flight::{Flight, FlightPhase};
use super::preparation::{Prepared, Preparer, Purpose};
use super::recorder::Recorder;
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::evidence::trial::{Interruption, Spec};
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::{Backend, JobKind, Report};
use crate::exec::backend::job::stage_number;
use crate::exec::backend::shared::Holdings;
use crate::exec::limits::LiveLimits;
use crate::exec::runtime::data::Fingerprint;
use crate::exec::runtime::grants::Grant;
use crate::exec::runtime::programs::Tooling;
use crate::exec::runtime::toolchain::Toolchain;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::event::{Decided, Grounds, Seeded, TrialsInterrupted};
use crate::ledger::halt::Halt;
use crate::ledger::state::State;
use crate::ledger::twins;
use crate::process::interrupt::Interrupt;
use crate::view::results::handout;
use crate::view::words::verdict;

pub struct Attempts {
    pub backend: Box<dyn Backend>,
    pub flights: BTreeMap<ActionId, Flight>,
    pub(super) preparer: Preparer,
    kept_room: Arc<AtomicU64>,
    pub(super) interrupt: Interrupt,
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
        let preparer = Preparer::new(recorder.run().clone(), recorder.state());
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
        let other = attempt.due_setup().or(attempt.due_analysis().and(evidence.analysis.as_ref()));
        let holdings = Holdings::of(recorder.state(), attempt);
        let [held, judges] =
            [&holdings.own, &holdings.judges].map(|own| recorder.state().charter.with_inputs(own));
        let mut tooling = match other {
            Some(words) => toolchain.tooling_for(evidence, &words[0], &held)?,
            None => toolchain.trial_tooling(evidence, &held, &judges, holdings.is_trusted)?,
        };
        let grant = Grant {
            evidence,
            is_pinned: holdings.is_trusted,
            budget: &recorder.budget(),
            folder: &recorder.run().dir,
        };
        toolchain.grant(&mut tooling, &grant);
        let preparation =
            self.preparer.begin(recorder.state(), attempt, holdings, toolchain, tooling.clone());
        let flight = self.flights.entry(action).or_default();
        let (awaited, deferred): (Vec<_>, Vec<_>) =
            twins::awaited(recorder.state(), attempt).map(|(other, shared)| (other.action, shared)).unzip();
        flight.awaited = awaited;
        flight.deferred = deferred.into_iter().flatten().collect();
        recorder.note_runtime(Some(action), tooling.runtime.as_ref())?;
        crew.start(move |control| Ok(Chore::Prepared(action, Box::new(preparation.run(control)?))))?;
        flight.phase = FlightPhase::Preparing;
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
        let Prepared { context, found } = prepared;
        let flight = self.flights.entry(action).or_default();
        flight.phase = FlightPhase::Closed;
        let (found, purpose) = match found {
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
        let budget = recorder.budget();
        let work = Arc::new(AttemptWork {
            action,
            evidence: attempt.evidence.clone(),
            context,
            conditions: Digest::of_json(&(runtime, &stamps)),
            reliance: flight.tooling.as_ref().map(Tooling::reliance).unwrap_or_default(),
            data: Arc::clone(&toolchain.data),
            stamps,
            record: recorder.run().clone(),
            disk: Arc::clone(&recorder.journal.disk),
            kept_room: Arc::clone(&self.kept_room),
            limits: (0..=attempt.evidence.stages.len()).map(|_| Arc::<LiveLimits>::default()).collect(),
            // Another claim may read what stands in the middle.
            cuts_logs: budget.output.is_none() && !recorder.state().charter.plan.lends_trials(&attempt.claim),
        });
        work.limits.iter().for_each(|limits| limits.follow(&budget));
        work.limits[0].note(attempt.effort.valid, Duration::from_millis(attempt.effort.longest_ms));
        flight.work = Some(Arc::clone(&work));
        let (pipeline, stages, lent, has_offers) = match purpose {
            Purpose::Setup(identity) => {
                flight.phase = FlightPhase::SettingUp(work, identity);
                return Ok(None);
            }
            Purpose::Analyses(handouts) => {
                flight.phase = FlightPhase::Analysing(work, handouts);
                return Ok(None);
            }
            Purpose::Trials { pipeline, stages, lent, has_offers } => (pipeline, stages, lent, has_offers),
        };
        stages.into_iter().for_each(|built| flight.add_stage(&work, built));
        let mut numbers: Vec<u64> =
            flight.stages.all().filter_map(|built| built.identity).map(stage_number).collect();
        numbers.sort_unstable();
        let inheritance = self.backend.open(Arc::clone(&work), attempt, &numbers)?;
        flight.start_over();
        flight.lent = lent;
        flight.has_offers = has_offers;
        let execution = &toolchain.contract.execution;
        let is_identified = attempt.evidence.has_identities(attempt.takes_seed) && attempt.lender.is_none();
        let packages = Some(&pipeline.packages).filter(|_| is_identified);
        flight.circumstances = Circumstances {
            variables: flight.tooling.iter().flat_map(|tooling| tooling.threads.clone()).inserted(),
            imports: flight.tooling.iter().flat_map(|tooling| tooling.setting.own_imports.clone()).collect(),
            at_once: Some(execution.jobs()).filter(|jobs| *jobs > 1 && execution.has_devices_here()),
            packages: packages.map(|found| found.digest),
            unseen: packages.and_then(|found| found.unseen.clone()),
            endpoints: work.context.setting.endpoints.clone(),
            deferred: flight.deferred.iter().copied().collect(),
        };
        flight.pipeline = Some(pipeline.into());
        flight.phase = FlightPhase::Running(work);
        flight.out.extend(inheritance.in_flight.into_iter().map(|kind| (kind, attempt.starts.setbacks)));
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

    /// Reuses the setup, or starts it. Returns the reports of one that could not even be started.
    pub fn set_up(
        &mut self,
        recorder: &mut Recorder,
        toolchain: &Toolchain,
        action: ActionId,
    ) -> Result<Vec<Report>> {
        let attempt = attempt(recorder, action)?;
        let flight = self.flights.get(&action).filter(|_| attempt.due_setup().is_some());
        let Some(Flight { phase: FlightPhase::SettingUp(work, identity), tooling: Some(tooling), .. }) =
            flight
        else {
            return Err(Error::damaged("no setup is due"));
        };
        if let Some(built) = self.reused_build(recorder, work, *identity, None) {
            return recorder
                .record_reused(action, built)
                .and_then(|()| recorder.flush())
                .map(|()| Vec::new());
        }
        let unstarted =
            self.backend.run_here(work, JobKind::Setup, toolchain.setup_job(tooling, &attempt.evidence));
        self.flights.entry(action).or_default().out.insert(JobKind::Setup, attempt.starts.setbacks);
        Ok(unstarted)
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
        let Some(Flight {
            phase: FlightPhase::Analysing(work, handouts), tooling: Some(tooling), out, ..
        }) = self.flights.get_mut(&action)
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

    /// Has the trials in flight follow the limits that the record has now.
    pub fn follow_limits(&self, recorder: &Recorder) {
        let budget = recorder.budget();
        let works = self.flights.values().filter_map(|flight| flight.work.as_ref());
        works.flat_map(|work| &work.limits).for_each(|limits| limits.follow(&budget));
    }

    /// Trials that a pause holds wait for no slot.
    pub fn tell_of_backlog(&mut self, state: &State, is_held: bool) {
        let of_flights = |most| {
            let each =
                |(action, flight): (&ActionId, &Flight)| Some(flight.backlog(state.attempt(*action)?, most));
            if is_held { 0 } else { self.flights.iter().filter_map(each).sum() }
        };
        self.backend.note_backlog(&of_flights);
    }

    pub fn call_off(&mut self, action: ActionId) {
        self.flights.entry(action).or_default().phase = FlightPhase::Closed;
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
}
