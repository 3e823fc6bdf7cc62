//! One trial: what it is asked to do, and how it can end.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::cases::Case;
use crate::base::text::named_enum;

named_enum! {
    /// Why a trial runs.
    Role { Case = "case", Control = "control", Baseline = "baseline", Repeat = "repeat", Calibration = "calibration", Analysis = "analysis" }
}

named_enum! {
    /// What led to a case that the contract does not plan.
    Steered {
        /// The margins of the trials before it.
        Probe = "probe",
        /// A violation in an earlier attempt.
        Known = "known",
    }
}

named_enum! {
    /// What a trial showed.
    Outcome { Pass = "pass", Violation = "violation", Ineligible = "ineligible", Invalid = "invalid" }
}

impl Outcome {
    /// Whether the checks gave an answer.
    pub fn is_judged(self) -> bool {
        matches!(self, Self::Pass | Self::Violation)
    }
}

named_enum! {
    /// Why a trial that began has no result. None of these is the program's outcome.
    Interruption {
        /// Its runner was killed or stopped.
        Runner = "runner",
        DiskFull = "disk_full",
        /// Its sandbox did not start.
        NoSandbox = "no_sandbox",
        /// Something outside killed the process that holds it.
        WardenKilled = "warden_killed",
        /// A data set was written to while it ran.
        DataTouched = "data_touched",
        /// The run directory was moved from under it.
        Moved = "moved",
        /// The scheduler lost its task.
        Cluster = "cluster",
    }
}

named_enum! {
    /// A limit that ends a command.
    #[non_exhaustive]
    Limit {
        /// It ran for too long.
        Time = "time",
        /// Its processes and temporary files took too much memory.
        Memory = "memory",
        /// It wrote a file that is too large.
        File = "file",
        /// It left too many bytes or files.
        Workspace = "workspace",
        /// It printed too much.
        Output = "output",
        /// It started too many processes.
        Processes = "processes",
        /// It failed after the sandbox had refused it a socket, so its failure may not be its own.
        Sandbox = "sandbox",
        /// The driver stopped its attempt.
        Stopped = "stopped",
    }
}

impl Limit {
    /// Whether a key of the budget sets it.
    #[doc(hidden)]
    pub fn is_budgeted(self) -> bool {
        matches!(self, Self::Time | Self::Memory | Self::File | Self::Workspace | Self::Output)
    }
}

/// How a command ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// The exit code; 128 plus the number of a signal that killed it.
    pub code: i32,
    /// The limit that it hit, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

impl Exit {
    #[doc(hidden)]
    pub fn succeeded(self) -> bool {
        self == Self::default()
    }

    /// Whether the program chose its code. A shell gives 126 and 127 for one that it cannot run.
    #[doc(hidden)]
    pub fn is_the_programs_own(self) -> bool {
        self.limit.is_none() && !matches!(self.code, 126 | 127 | 129..=192)
    }
}

/// The signals by which programs commonly end, with Linux's numbers.
const SIGNALS: [(i32, &str); 8] = [
    (4, "crashed on an illegal instruction"),
    (6, "aborted"),
    (7, "crashed with a bus error"),
    (8, "crashed with an arithmetic error, such as a division by zero"),
    (9, "was killed"),
    (11, "crashed with a segmentation fault"),
    (13, "wrote to a pipe that was closed"),
    (15, "was terminated"),
];

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.limit {
            Some(Limit::Stopped) => f.write_str("was stopped by the driver"),
            Some(Limit::Sandbox) => write!(f, "failed with code {}", self.code),
            Some(limit) => write!(f, "hit the {limit} limit"),
            None => match SIGNALS.iter().find(|(number, _)| 128 + number == self.code) {
                Some((_, words)) => write!(f, "{words} (code {})", self.code),
                None => write!(f, "exited with code {}", self.code),
            },
        }
    }
}

/// A trial that an attempt calls for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// The position in the attempt, from 0.
    pub index: u64,
    pub role: Role,
    pub case: Case,
    pub seed: u32,
    /// Whether it looks for a simpler violation. It is then not among the attempt's cases.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shrinking: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steered: Option<Steered>,
    /// The order in which its arms run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arm_order: Vec<String>,
}

impl Spec {
    /// One that has yet to get its index.
    pub fn new(role: Role, case: Case, seed: u32) -> Self {
        Self { index: 0, role, case, seed, shrinking: false, steered: None, arm_order: Vec::new() }
    }

    /// Whether it is among the attempt's cases.
    pub fn is_of_a_case(&self) -> bool {
        self.role == Role::Case && !self.shrinking
    }

    /// The trial that repeats this one. Its arms swap places, so that what the order caused does not recur.
    pub fn repeated(&self) -> Self {
        let arm_order = self.arm_order.iter().rev().cloned().collect();
        Self { role: Role::Repeat, steered: None, arm_order, ..self.clone() }
    }
}
