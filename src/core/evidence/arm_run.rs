//! What each arm of a trial did.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::trial::Exit;

/// What one arm did. A trial's streams hold those of its arms one after another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArmRun {
    pub name: String,
    pub exit: Exit,
    pub microseconds: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_microseconds: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// Its bytes in the trial's stdout, stderr and result file.
    pub stdout: Range<usize>,
    pub stderr: Range<usize>,
    pub output: Range<usize>,
    /// Whether its command succeeded and a judge ran, whose exit this is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_judged: bool,
}

/// The first arm that a limit or a signal ended, or else the first that failed. Its exit is the trial's.
pub fn worst(runs: &[ArmRun]) -> Option<&ArmRun> {
    runs.iter().find(|run| !run.exit.is_the_programs_own()).or(runs.iter().find(|run| !run.exit.succeeded()))
}
