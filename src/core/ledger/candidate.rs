//! The candidates of an improvement campaign, as the state holds them.

use serde::{Deserialize, Serialize};

use crate::evidence::cases::Case;
use crate::rules::readings::Reading;

/// The start, or a version that was proposed after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The position of its latest entry. It has one for each level of effort that it reached.
    pub entry: usize,
    pub note: String,
    /// With its latest effort.
    pub values: Case,
    /// The number of the candidate that it was compared with.
    pub rival: usize,
    /// Whether it became the best, or joined the front.
    pub is_kept: bool,
}

/// One attempt of the search. Entries may run side by side, and are decided in their order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchEntry {
    pub candidate: usize,
    /// The position of its attempt, which holds its files.
    pub attempt: usize,
    /// Its level of effort, from 0.
    pub rung: usize,
    /// What was measured, once it is decided and unless it failed.
    pub reading: Option<Reading>,
    /// The best candidate once it was decided.
    pub leader: usize,
    /// The deviation of one trial's gain, from the latest entry up to this one that could tell.
    pub noise: Option<f64>,
    /// The active time at which it began, and how long it took.
    pub began_ms: u64,
    pub took_ms: u64,
}

/// The start's one trial of each final case that the search lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum FinalCaseCheck {
    #[default]
    Needless,
    Owed,
    /// With the position of its attempt.
    Begun(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// By their number. The start has 0.
    pub candidates: Vec<Candidate>,
    pub entries: Vec<SearchEntry>,
    /// How many entries are decided.
    pub decided: usize,
    /// How many there were after the last one that its driver waited for.
    pub awaited: usize,
    pub best: usize,
    /// With several objectives, the candidates that no other beats, with their losses.
    pub front: Vec<(usize, Vec<f64>)>,
    pub final_case_check: FinalCaseCheck,
    /// The candidates that were measured afresh after the search, each with the position of that attempt.
    pub rechecks: Vec<(usize, usize)>,
    /// The candidate that a driver's `finish` has named for the final test.
    pub named: Option<usize>,
    /// The position of that attempt.
    pub final_test: Option<usize>,
    /// The time that the final test was expected to take, if the search was cut short to leave it that.
    pub cut_for_ms: Option<u64>,
}
