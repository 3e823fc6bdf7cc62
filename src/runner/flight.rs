//! What this runner is doing about one attempt. None of it needs to outlive the runner.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::evidence::trial::Spec;
use crate::exec::backend::collect::AttemptWork;
use crate::exec::runtime::programs::Tooling;
use crate::ledger::attempt::Attempt;

#[derive(Default)]
pub enum Stage {
    /// No job is given out. Some that were called off may still be ending.
    #[default]
    Closed,
    /// Its files and the data are being checked.
    Preparing,
    SettingUp(Arc<AttemptWork>),
    Running(Arc<AttemptWork>),
}

#[derive(Default)]
pub struct Flight {
    pub stage: Stage,
    /// How its setup or its command is run.
    pub tooling: Option<Tooling>,
    /// The jobs that have not ended, by their index, each with the attempt's setbacks at its start.
    pub out: BTreeMap<Option<u64>, u32>,
    /// Every trial below this index is out, or has its result.
    pub next: u64,
    /// The active time until which the machine is given to recover.
    pub rests_until: Duration,
}

impl Flight {
    /// The first `most` trials that are known and not begun.
    pub fn coming(&self, attempt: &Attempt, most: u64) -> Vec<Spec> {
        let indexes = self.next.max(attempt.tally().trials)..;
        let open =
            indexes.filter(|index| !attempt.has_result(*index) && !self.out.contains_key(&Some(*index)));
        open.take(most as usize).map_while(|index| attempt.spec(index)).collect()
    }

    /// The job `index` has ended with no result, and is to be given out again.
    pub fn give_back(&mut self, index: Option<u64>) {
        self.next = self.next.min(index.unwrap_or(self.next));
    }
}
