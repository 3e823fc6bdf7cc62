//! Counting how often a cluster has lost each job of an attempt.

use std::collections::BTreeMap;

use crate::base::limits::LOSSES;
use crate::base::limits::slurm::VANISHINGS;
use crate::exec::backend::interface::JobKind;
use crate::ledger::halt::ClusterTrouble;

#[derive(Default)]
pub struct Losses(BTreeMap<u64, u32>);

impl Losses {
    /// Notes that the job `number` is lost, and returns the trouble if that was once too often. `was_seen` is whether
    /// the scheduler ever had it.
    pub fn note(&mut self, number: u64, was_seen: bool, cause: Option<String>) -> Option<ClusterTrouble> {
        let times = self.0.entry(number).or_default();
        *times += 1;
        let most = if was_seen { LOSSES } else { VANISHINGS };
        let index = JobKind::of(number).index();
        (*times >= most).then_some(ClusterTrouble::Losses {
            index,
            times: *times,
            were_seen: was_seen,
            cause,
        })
    }
}
