//! The trials that a sampler has named and whose outcomes are not counted yet.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::sampler::{Batch, Probe};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BatchQueue {
    /// Each batch, with the index of its first trial.
    batches: VecDeque<(u64, Batch)>,
    /// The index that the next trial to be named gets.
    pub end: u64,
}

impl BatchQueue {
    pub fn push(&mut self, batch: Batch) {
        let start = self.end;
        self.end += batch.size();
        if self.end > start {
            self.batches.push_back((start, batch));
        }
    }

    /// Drops the batches that lie wholly below the index `counted`.
    pub fn drop_below(&mut self, counted: u64) {
        while self.batches.front().is_some_and(|(start, batch)| start + batch.size() <= counted) {
            self.batches.pop_front();
        }
    }

    /// The batch of the trial at `index`, and that trial's offset in it.
    pub fn find(&self, index: u64) -> Option<(&Batch, u64)> {
        let after = self.batches.partition_point(|(start, _)| *start <= index);
        let (start, batch) = self.batches.get(after.checked_sub(1)?).filter(|_| index < self.end)?;
        Some((batch, index - start))
    }

    /// The first probe that has no case yet, with its index.
    pub fn open_probe(&self) -> Option<(u64, &Probe)> {
        self.batches.iter().find_map(|(index, batch)| match batch {
            Batch::Probe(probe) if probe.case.is_none() => Some((*index, probe)),
            _ => None,
        })
    }

    pub fn probe_mut(&mut self, index: u64) -> Option<&mut Probe> {
        match self.batches.iter_mut().find(|(start, _)| *start == index)? {
            (_, Batch::Probe(probe)) => Some(probe),
            _ => None,
        }
    }
}
