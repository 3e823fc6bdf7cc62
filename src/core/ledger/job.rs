//! Actions that go on in the background while their driver takes others.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A background job's id. They count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct JobNumber(pub u32);

impl TryFrom<Value> for JobNumber {
    type Error = String;

    /// A driver may give the id back as it was worded, as in "job 2".
    fn try_from(value: Value) -> Result<Self, String> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
        let digits = text.trim().trim_start_matches("job").trim_start_matches([' ', '_', '#']);
        digits.parse().map(Self).map_err(|_| "that is not a job's id; give its number, such as 1".to_owned())
    }
}

impl fmt::Display for JobNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "job {}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BackgroundJob {
    pub number: JobNumber,
    /// Whether the driver has asked for its end.
    pub is_stopped: bool,
    /// How many runners had started when it did.
    pub runners: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JobHistory {
    pub started: u32,
    /// The row with which each of the latest ones ended.
    pub ended: BTreeMap<u32, u64>,
}

impl JobHistory {
    pub fn next_number(&self) -> JobNumber {
        JobNumber(self.started.saturating_add(1))
    }
}
