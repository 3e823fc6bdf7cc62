//! What the earlier revisions of an improvement campaign hand on to the next.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::evidence::cases::Case;
use crate::rules::readings::Reading;

/// A candidate, and what it gave at each rung that it reached. It has no reading where it failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CandidateResults {
    pub values: Case,
    /// A driver's words for it.
    pub note: String,
    pub rungs: Vec<(usize, Option<Reading>)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EarlierSearch {
    /// The number of the revision that it is handed to.
    pub revision: u64,
    /// Those that were measured as this revision's will be.
    pub candidates: Vec<CandidateResults>,
    /// The values of the last best, and of the front. They are tried first, whatever has changed.
    pub leaders: Vec<Case>,
    /// The keys of the cases that a search has run, and of those that a final test has.
    pub searched_cases: BTreeSet<u64>,
    pub tested_cases: BTreeSet<u64>,
}
