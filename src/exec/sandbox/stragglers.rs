//! Telling whether the processes that a program has left behind are still at work, or are idle helpers.
//!
//! One is at work if it computes, writes, or waits for a timer. One that only waits for a request will get none,
//! since the program is gone.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::usage;
use super::waiting::{self, Wait};
use crate::process::clock::awake;
use crate::store::disk;

/// They are idle once none of them has done anything for this long.
const QUIET: Duration = Duration::from_millis(200);
/// The same for a daemon or a server that sleeps in a loop, which cannot be told from slow work at once.
const DAEMON_QUIET: Duration = Duration::from_secs(5);
/// A timer of this length is a helper's way to wait for good.
const LONG_WAIT: Duration = Duration::from_secs(60);

pub struct Stragglers {
    root: u32,
    /// The warden's child, which leads the command's session unless that has a namespace of its own.
    leader: u32,
    /// The inodes of the command's stdout and stderr.
    streams: Vec<u64>,
    worked_at: Duration,
    /// How long they must be quiet from then on.
    patience: Duration,
    written_bytes: u64,
    was_running: bool,
}

/// The numbers after `key` in a file of `/proc/PID`.
fn numbers(pid: u32, file: &str, key: &str) -> Vec<u64> {
    let text = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let line = text.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
    line.split_whitespace().filter_map(|number| number.parse().ok()).collect()
}

/// The inodes of the pipes and sockets that a process has open.
fn channels(pid: u32) -> BTreeSet<u64> {
    let inode = |entry: fs::DirEntry| {
        let target = entry.path().read_link().ok()?;
        target.to_str()?.split_once(":[")?.1.strip_suffix(']')?.parse().ok()
    };
    disk::entries(format!("/proc/{pid}/fd").as_ref()).filter_map(inode).collect()
}

/// Whether one of `channels` is a socket that accepts connections.
fn listens(pid: u32, channels: &BTreeSet<u64>) -> bool {
    // Each table has its mark for such a socket in the fourth column, and the inode in a later one.
    [("tcp", "0A", 9), ("tcp6", "0A", 9), ("unix", "00010000", 6)].iter().any(|(table, mark, column)| {
        let rows = fs::read(format!("/proc/{pid}/net/{table}")).unwrap_or_default();
        String::from_utf8_lossy(&rows).lines().any(|row| {
            let cells: Vec<&str> = row.split_whitespace().collect();
            let inode = cells.get(*column).and_then(|inode| inode.parse().ok());
            cells.get(3) == Some(mark) && inode.is_some_and(|inode| channels.contains(&inode))
        })
    })
}

impl Stragglers {
    pub fn new(root: u32, leader: u32, pipes: &[Option<File>]) -> Self {
        let streams = pipes.iter().flatten().filter_map(|pipe| Some(pipe.metadata().ok()?.ino())).collect();
        Self {
            root,
            leader,
            streams,
            worked_at: awake(),
            patience: QUIET,
            written_bytes: 0,
            was_running: false,
        }
    }

    fn has_left_the_session(&self, pid: u32) -> bool {
        match numbers(pid, "status", "NSsid:")[..] {
            [session] => session != u64::from(self.leader),
            // In a namespace, the leader is its init or the command.
            [_, .., session] => session > 2,
            [] => false,
        }
    }

    /// How long a process with these `waits` must be quiet to count as idle. Nothing, if it is at work.
    fn patience_with(&self, pid: u32, waits: &[Wait]) -> Option<Duration> {
        let channels = channels(pid);
        let holds_output = self.streams.iter().any(|stream| channels.contains(stream));
        let is_server = listens(pid, &channels);
        let is_daemon = !holds_output && self.has_left_the_session(pid);
        let with = |wait: &Wait| match *wait {
            Wait::Running | Wait::Event => Some(QUIET),
            Wait::Sleep(_) | Wait::Unknown if holds_output && !is_server => None,
            Wait::Unknown => Some(if channels.is_empty() { QUIET } else { DAEMON_QUIET }),
            Wait::Sleep(length) | Wait::EventOrTimer(length) if length >= LONG_WAIT => Some(QUIET),
            Wait::EventOrTimer(_) if is_server => Some(QUIET),
            Wait::Sleep(length) | Wait::EventOrTimer(length) => {
                (is_server || is_daemon).then_some(DAEMON_QUIET + length)
            }
        };
        waits.iter().try_fold(QUIET, |longest, wait| Some(longest.max(with(wait)?)))
    }

    /// Looks at them once. If they have proved idle, returns when they last worked.
    pub fn idle_since(&mut self) -> Option<Duration> {
        let mut patience = Some(self.patience);
        let mut is_running = false;
        let mut written_bytes = 0u64;
        for pid in usage::descendants(self.root) {
            let waits = waiting::of_threads(pid);
            is_running |= waits.contains(&Wait::Running);
            patience = patience.and_then(|longest| Some(longest.max(self.patience_with(pid, &waits)?)));
            written_bytes = numbers(pid, "io", "wchar:").into_iter().fold(written_bytes, u64::wrapping_add);
        }
        // An idle server is caught running now and then, but hardly twice in a row.
        let has_worked = is_running && self.was_running || written_bytes != self.written_bytes;
        self.was_running = is_running;
        self.written_bytes = written_bytes;
        match patience.filter(|_| !has_worked) {
            Some(patience) => self.patience = patience,
            None => {
                self.worked_at = awake();
                self.patience = QUIET;
            }
        }
        (!is_running && awake() - self.worked_at >= self.patience).then_some(self.worked_at)
    }
}
