//! What this runner is doing about one attempt. None of it needs to outlive the runner.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::base::digest::Digest;
use crate::evidence::stages::CHECKOUT;
use crate::evidence::trial::Spec;
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::JobKind;
use crate::exec::backend::job::Handout;
use crate::exec::pipeline::{Pipeline, StageResults};
use crate::exec::runtime::programs::Tooling;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::ledger::event::Built;
use crate::store::offers::Offer;

/// With more trials to wait for than this, an attempt begins none until it has them.
const DEFERRED_AT_MOST: usize = 1000;

#[derive(Default)]
pub enum FlightPhase {
    /// No job is given out. Some that were called off may still be ending.
    #[default]
    Closed,
    /// Its files and the data are being checked.
    Preparing,
    /// With the identity of the setup.
    SettingUp(Arc<AttemptWork>, Digest),
    Running(Arc<AttemptWork>),
    /// With what each group's analysis reads.
    Analysing(Arc<AttemptWork>, BTreeMap<String, Handout>),
}

#[derive(Default)]
pub struct Flight {
    pub phase: FlightPhase,
    /// Whether the back end has taken it on, and so knows of any jobs that an earlier runner left.
    pub was_opened: bool,
    /// How its setup or its command is run.
    pub tooling: Option<Tooling>,
    /// What it was last opened with. Results that come after it was called off need that too.
    pub work: Option<Arc<AttemptWork>>,
    pub circumstances: Circumstances,
    pub pipeline: Option<Arc<Pipeline>>,
    pub stages: StageResults,
    /// The trials of its lender, by their index.
    pub lent: Vec<Offer>,
    /// Whether trials that have run before may stand for its own. Each is then looked at although no slot is free.
    pub has_offers: bool,
    /// The attempts that were running some of its trials when it was prepared, and those trials.
    pub awaited: Vec<ActionId>,
    pub deferred: BTreeSet<u64>,
    /// The jobs that have not ended, each with the attempt's setbacks at its start.
    pub out: BTreeMap<JobKind, u32>,
    /// Every trial below this index has been looked at.
    pub next: u64,
    /// Those of them that wait for a slot, that wait for a stage, and that are to be looked at again.
    pub queued: BTreeSet<u64>,
    pub blocked: BTreeMap<u64, JobKind>,
    pub again: BTreeSet<u64>,
    /// The active time until which the machine is given to recover.
    pub rests_until: Duration,
}

impl Flight {
    fn is_free(&self, attempt: &Attempt, index: u64) -> bool {
        !attempt.has_result(index)
            && !self.out.contains_key(&JobKind::Trial(index))
            && !self.deferred.contains(&index)
            && !self.blocked.contains_key(&index)
    }

    /// The first trial that has yet to be looked at.
    fn fresh(&self, attempt: &Attempt) -> Option<u64> {
        let is_new = |index: &u64| !self.queued.contains(index) && !self.again.contains(index);
        (self.next.max(attempt.tally().trials)..).find(|index| self.is_free(attempt, *index) && is_new(index))
    }

    /// The trial to look at next. Those that wait for a slot are among them if it `has_a_slot`.
    pub fn next_trial(&self, attempt: &Attempt, has_a_slot: bool) -> Option<Spec> {
        if self.deferred.len() > DEFERRED_AT_MOST || attempt.is_complete() || attempt.due_analysis().is_some()
        {
            return None;
        }
        let urgent = attempt.breakdown.iter().flat_map(|breakdown| breakdown.urgent()).copied();
        let mut urgent = urgent.filter(|index| has_a_slot && self.is_free(attempt, *index));
        let earlier = self.again.first().into_iter().chain(self.queued.first().filter(|_| has_a_slot)).min();
        urgent
            .find_map(|index| attempt.spec(index))
            .or_else(|| attempt.spec(earlier.copied().or_else(|| self.fresh(attempt))?))
    }

    /// About how many trials could begin if they had a slot. Those not yet looked at are counted up to `most`.
    pub fn backlog(&self, attempt: &Attempt, most: u64) -> u64 {
        if !matches!(self.phase, FlightPhase::Running(_)) {
            return 0;
        }
        let Some(first) = self.fresh(attempt).filter(|_| self.next_trial(attempt, true).is_some()) else {
            return attempt.due_probe().is_some().into();
        };
        let counts = (0..=most.ilog2()).map(|power| 1 << power);
        let fresh = counts.take_while(|count| attempt.spec(first + count - 1).is_some()).last();
        fresh.unwrap_or(0) + (self.queued.len() + self.again.len()) as u64
    }

    /// Notes that the trial at `index` is being looked at.
    pub fn take(&mut self, attempt: &Attempt, index: u64) {
        if !self.queued.remove(&index) && !self.again.remove(&index) && self.fresh(attempt) == Some(index) {
            self.next = index + 1;
        }
    }

    /// A job has ended with no result, and is to be given out again.
    pub fn give_back(&mut self, job: JobKind) {
        if let JobKind::Trial(index) = job {
            self.again.insert(index);
        }
    }

    /// The stage `job` has ended, with or without a result.
    pub fn unblock(&mut self, job: JobKind) {
        self.again.extend(self.blocked.extract_if(.., |_, awaited| *awaited == job).map(|(index, _)| index));
    }

    /// Takes the result of a stage, which tells how long others of its kind may take.
    pub fn add_stage(&mut self, work: &AttemptWork, built: Built) {
        let limits = built
            .stage
            .as_ref()
            .filter(|stage| stage.number != CHECKOUT)
            .and_then(|stage| work.limits.get(stage.number as usize));
        if let Some(limits) = limits.filter(|_| !built.has_failed()) {
            limits.note(1, Duration::from_millis(built.duration_ms));
        }
        self.stages.add(built);
    }

    /// Forgets which trials it has looked at.
    pub fn start_over(&mut self) {
        self.next = 0;
        self.queued.clear();
        self.blocked.clear();
        self.again.clear();
    }
}
