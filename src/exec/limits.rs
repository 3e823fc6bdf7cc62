//! The limits that a command really has. Those that the operator did not write must end no healthy pinned trial.

use std::fmt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sysinfo::System;

use crate::base::limits::{LARGEST_SIZE, PINNED_OUTPUT_BYTES};
use crate::base::sync::locked;
use crate::base::units::{Size, Span};
use crate::contract::{Budget, Execution};
use crate::evidence::trial::Limit;
use crate::ledger::budget::CommandLimits;

/// A command is taken to hang once so many of its kind have been valid, and it has run so many times as long as any.
const PEERS: u64 = 3;
const HANG_FACTOR: u32 = 300;
/// The share of the machine's memory and of the free disk that one pinned trial may fill.
const SHARE: f64 = 0.9;

fn total_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    Some(system.total_memory().min(system.cgroup_limits().map_or(u64::MAX, |group| group.total_memory)))
}

/// `written` with what a pinned trial in `folder` gets for each limit that it leaves out. On a cluster the memory and the
/// disk are left open, since they are another machine's.
pub fn of_pinned(written: &Budget, execution: &Execution, folder: &Path) -> Budget {
    let open = Some(Size(LARGEST_SIZE));
    let generous = Budget {
        command: written.command.or((!execution.has_default_time_limit()).then_some(Span(Span::LONGEST))),
        memory: written.memory.or(open),
        workspace: written.workspace.or(open),
        file: written.file.or(open),
        output: written.output.or(Some(Size(PINNED_OUTPUT_BYTES))),
        ..written.clone()
    };
    if execution.has_devices_here() { on_this_machine(&generous, folder) } else { generous }
}

/// `limits` with this machine's share in the place of each size that is left open.
pub fn on_this_machine(limits: &Budget, folder: &Path) -> Budget {
    let usual = Budget::default().limits();
    let share = |given: Option<Size>, whole: Option<u64>, least: Size| match given {
        Some(Size(LARGEST_SIZE)) => Some(Size((whole.unwrap_or(0) as f64 * SHARE) as u64).max(least)),
        written => written,
    };
    let disk = fs2::available_space(folder).ok();
    Budget {
        memory: share(limits.memory, total_memory(), usual.memory),
        workspace: share(limits.workspace, disk, usual.workspace),
        file: share(limits.file, disk, usual.file),
        ..limits.clone()
    }
}

/// What is learned about the limits of one kind of command while some of them run.
#[derive(Debug, Default)]
pub struct LiveLimits(Mutex<LearnedLimits>);

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LearnedLimits {
    time: Option<Span>,
    memory: Option<Size>,
    valid: u64,
    longest: Duration,
}

impl LiveLimits {
    fn learned(&self) -> MutexGuard<'_, LearnedLimits> {
        locked(&self.0)
    }

    pub fn current(&self) -> LearnedLimits {
        *self.learned()
    }

    /// Takes what a runner on another machine has learned.
    pub fn adopt(&self, learned: LearnedLimits) {
        *self.learned() = learned;
    }

    /// Takes the limits that the operator has written by now.
    pub fn follow(&self, written: &Budget) {
        let mut learned = self.learned();
        learned.time = written.command;
        learned.memory = written.memory;
    }

    /// Takes so many valid results, of which the longest took `time`.
    pub fn note(&self, valid: u64, time: Duration) {
        let mut learned = self.learned();
        learned.valid += valid;
        learned.longest = learned.longest.max(time);
    }

    /// The limits of a command that was started with `given`.
    pub fn over(&self, given: &Budget) -> Bounds {
        let learned = self.learned();
        let given = given.limits();
        let patience = Span(learned.longest.saturating_mul(HANG_FACTOR)).max(Budget::default().limits().time);
        let hang = Some(patience)
            .filter(|time| learned.time.is_none() && learned.valid >= PEERS && *time < given.time);
        let time = learned.time.or(hang).unwrap_or(given.time);
        let limits = CommandLimits { time, memory: learned.memory.unwrap_or(given.memory), ..given };
        Bounds { limits, ends_a_hang: hang.is_some() }
    }
}

pub struct Bounds {
    pub limits: CommandLimits,
    ends_a_hang: bool,
}

/// The value of the limit that ended a command.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    Time(Span),
    Hang,
    Size(Limit, Size),
}

impl Bounds {
    pub fn of(&self, limit: Limit) -> Option<Bound> {
        let CommandLimits { time, memory, workspace, file, output } = self.limits;
        Some(match limit {
            Limit::Time if self.ends_a_hang => Bound::Hang,
            Limit::Time => Bound::Time(time),
            Limit::Memory => Bound::Size(limit, memory),
            Limit::Workspace => Bound::Size(limit, workspace),
            Limit::File => Bound::Size(limit, file),
            Limit::Output => Bound::Size(limit, output),
            _ => return None,
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => write!(f, "`budget.command` sets it, at {time}"),
            Self::Hang => write!(
                f,
                "it seemed to hang, since it ran {HANG_FACTOR} times as long as any other; `budget.command` gives it more time"
            ),
            Self::Size(limit, size) => write!(f, "`budget.{limit}` sets it, at {size}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_written_limit_or_a_hang_among_quick_trials_ends_a_pinned_one() {
        let pinned = of_pinned(&Budget::default(), &Execution::default(), Path::new("/"));
        let written = Budget { command: Some(Span::seconds(7200)), ..Budget::default() };
        for (given, now, valid, longest, seconds) in [
            (&pinned, &Budget::default(), 0, 0, Span::LONGEST.as_secs()),
            (&pinned, &Budget::default(), 2, 1, Span::LONGEST.as_secs()),
            (&pinned, &Budget::default(), 3, 1, 600),
            (&pinned, &Budget::default(), 3, 60, 18_000),
            (&pinned, &written, 3, 1, 7200),
            (&Budget::default(), &Budget::default(), 3, 60, 600),
        ] {
            let live = LiveLimits::default();
            live.follow(now);
            live.note(valid, Duration::from_secs(longest));
            assert_eq!(live.over(given).limits.time, Span::seconds(seconds), "{valid} of {longest} s");
        }
    }
}
