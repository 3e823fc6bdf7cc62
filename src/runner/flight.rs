//! What this runner is doing about one attempt. None of it needs to outlive the runner.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::evidence::trial::Spec;
use crate::exec::backend::collect::AttemptWork;
use crate::exec::backend::interface::JobKind;
use crate::exec::backend::job::Handout;
use crate::exec::reuse::Identifier;
use crate::exec::runtime::programs::Tooling;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::circumstances::Circumstances;
use crate::store::offers::Offer;

/// With more trials to wait for than this, an attempt begins none until it has them.
const DEFERRED_AT_MOST: usize = 1000;

#[derive(Default)]
pub enum Stage {
    /// No job is given out. Some that were called off may still be ending.
    #[default]
    Closed,
    /// Its files and the data are being checked.
    Preparing,
    SettingUp(Arc<AttemptWork>),
    Running(Arc<AttemptWork>),
    /// With what each group's analysis reads.
    Analysing(Arc<AttemptWork>, BTreeMap<String, Handout>),
}

#[derive(Default)]
pub struct Flight {
    pub stage: Stage,
    /// Whether the back end has taken it on, and so knows of any jobs that an earlier runner left.
    pub was_opened: bool,
    /// How its setup or its command is run.
    pub tooling: Option<Tooling>,
    pub circumstances: Circumstances,
    pub identifier: Option<Identifier>,
    /// The results that stand for trials of its own, and are yet to be recorded.
    pub reusable: BTreeMap<u64, Arc<Offer>>,
    /// The first trial for which no offer has been looked for yet, if any offers could serve.
    pub unsought_from: Option<u64>,
    /// The attempts that were running some of its trials when it was prepared, and those trials.
    pub awaited: Vec<ActionId>,
    pub deferred: BTreeSet<u64>,
    /// The jobs that have not ended, each with the attempt's setbacks at its start.
    pub out: BTreeMap<JobKind, u32>,
    /// Every trial below this index is out or deferred, or has its result.
    pub next: u64,
    /// The active time until which the machine is given to recover.
    pub rests_until: Duration,
}

impl Flight {
    /// The first `most` trials that are known and not begun.
    pub fn coming(&self, attempt: &Attempt, most: u64) -> Vec<Spec> {
        let most = if self.deferred.len() > DEFERRED_AT_MOST { 0 } else { most };
        let is_taken =
            |index: &u64| self.out.contains_key(&JobKind::Trial(*index)) || self.deferred.contains(index);
        let indexes = self.next.max(attempt.tally().trials)..;
        let open = indexes.filter(|index| !attempt.has_result(*index) && !is_taken(index));
        open.take(most as usize)
            .map_while(|index| attempt.spec(index).filter(|_| !attempt.borrows(index)))
            .collect()
    }

    /// The first trial that need not run, if it is within reach.
    pub fn next_reused(&self, attempt: &Attempt) -> Option<Spec> {
        attempt.spec(*self.reusable.keys().next()?)
    }

    /// A job has ended with no result, and is to be given out again.
    pub fn give_back(&mut self, job: JobKind) {
        self.next = self.next.min(job.index().unwrap_or(self.next));
    }
}
