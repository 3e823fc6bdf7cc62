//! The candidates of an improvement campaign, as the state holds them.

use serde::{Deserialize, Serialize};

use crate::evidence::cases::Case;

/// The start, or a version that has raced the best before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The position of its attempt, which holds its files.
    pub attempt: usize,
    pub note: String,
    pub values: Case,
    /// The number of the candidate that it raced.
    pub rival: usize,
    /// Its mean score in the search, once it is decided and unless it failed.
    pub score: Option<f64>,
    /// The active time at which its attempt began, and how long that took.
    pub began_ms: u64,
    pub took_ms: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// By their number. The start has 0.
    pub candidates: Vec<Candidate>,
    pub best: usize,
    /// The position of that attempt.
    pub final_test: Option<usize>,
    /// The deviation of one trial's gain, from the latest attempt that could tell.
    pub noise: Option<f64>,
    /// The time that the final test was expected to take, if the search was cut short to leave it that.
    pub cut_for_ms: Option<u64>,
}
