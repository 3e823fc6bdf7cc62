//! A place in which this machine runs one command at a time.
//!
//! A brief trial gives its slot up before it is stored, so the next trial may be stored sooner. Its report then
//! waits here, and a slot's trials are recorded in the order in which they finished.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::interface::{Report, Sink};
use crate::base::sync::locked;

#[derive(Default)]
pub struct Slot {
    pub gpus: Option<String>,
    /// How many workers have started in it.
    started: u64,
    outbox: Arc<Mutex<Outbox>>,
}

#[derive(Default)]
struct Outbox {
    sent: u64,
    waiting: BTreeMap<u64, Report>,
}

/// A worker's place among those of its slot.
pub struct SlotTurn {
    number: u64,
    outbox: Arc<Mutex<Outbox>>,
}

impl Slot {
    pub fn new(gpus: Option<String>) -> Self {
        Self { gpus, ..Self::default() }
    }

    /// Has `start` start a worker, which must use its turn. The turn of one that did not start goes to the next.
    pub fn start(&mut self, start: impl FnOnce(SlotTurn) -> std::io::Result<()>) -> std::io::Result<()> {
        start(SlotTurn { number: self.started, outbox: Arc::clone(&self.outbox) })?;
        self.started += 1;
        Ok(())
    }
}

impl SlotTurn {
    /// Sends `report` now, or leaves it for the earlier worker to send after its own.
    pub fn report(self, report: Report, sink: &Sink) {
        let mut outbox = locked(&self.outbox);
        let Outbox { sent, waiting } = &mut *outbox;
        waiting.insert(self.number, report);
        while let Some(due) = waiting.remove(sent) {
            sink(due);
            *sent += 1;
        }
    }
}
