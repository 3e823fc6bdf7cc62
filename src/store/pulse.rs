//! The latest heartbeat, in a file that is overwritten in place. Only a few heartbeats become rows.
//!
//! It keeps `status` fresh, and a resume takes the active time from it that no row holds yet.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk;
use super::layout::PULSE;
use crate::base::digest::Digest;
use crate::ledger::event::Heartbeat;

/// One sector, which a disk writes whole or not at all.
const BYTES: usize = 512;

#[derive(Serialize, Deserialize)]
pub struct Pulse {
    /// The last row, after which it counts.
    pub head: Digest,
    pub recorded_at: Timestamp,
    pub active_ms: u64,
    pub heartbeat: Heartbeat,
}

impl Pulse {
    pub fn write(&self, dir: &Path) -> io::Result<()> {
        let text = serde_json::to_string(&(Digest::of_json(self).short(), self))?;
        let file = File::options().write(true).create(true).truncate(false).open(dir.join(PULSE))?;
        disk::adopt(&file, dir);
        file.write_all_at(format!("{text:0$}\n", BYTES - 1).as_bytes(), 0)?;
        file.sync_data()
    }

    /// The pulse, if it came after the row `head` and no other.
    pub fn after(dir: &Path, head: Digest) -> Option<Self> {
        let file = disk::open_plain(&dir.join(PULSE)).ok()?;
        let read = || {
            let mut bytes = [0; BYTES];
            file.read_exact_at(&mut bytes, 0).ok()?;
            let (check, pulse): (String, Self) = serde_json::from_slice(&bytes).ok()?;
            (check == Digest::of_json(&pulse).short()).then_some(pulse)
        };
        // A read can fall into the middle of a write.
        read().or_else(read).filter(|pulse| pulse.head == head)
    }
}
