//! Knowing that a file has not been written to, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// A file's size, inode and change time. No program can set a change time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self(file.len(), file.ino(), file.ctime(), file.ctime_nsec())
    }

    pub fn bytes(self) -> u64 {
        self.0
    }

    /// Whether a write after `now` would surely change it. File systems keep time in steps, some of seconds.
    pub fn is_settled(self, now: Timestamp) -> bool {
        let Self(_, _, seconds, nanoseconds) = self;
        let step = SignedDuration::from_millis(if nanoseconds == 0 { 2000 } else { 20 });
        Timestamp::new(seconds, nanoseconds as i32).is_ok_and(|changed| now.duration_since(changed) > step)
    }
}
