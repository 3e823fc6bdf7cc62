//! The terms of an attempt in an improvement campaign. Inquest writes them, and no contract or driver does.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;

/// Unless `seeds` says otherwise a final test has the most of these trials that a third of `wall` has room for.
pub const FINAL_TRIALS: RangeInclusive<u64> = 20..=100;

named_enum! {
    /// The start runs alone, each candidate races the best so far, and the final test sets the best against the start.
    RaceStage { Start = "start", Candidate = "candidate", Final = "final" }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Race {
    pub stage: RaceStage,
    pub metric: String,
    pub maximizes: bool,
    /// The least gain that counts.
    pub margin: f64,
    /// How often a candidate that is no better may be kept.
    pub alpha: f64,
    pub max_trials: u64,
    /// The rival's score, where its repeats have agreed. It then need not run again.
    pub known_score: Option<f64>,
    /// The deviation of one trial's gain, as earlier trials have shown it.
    pub noise: Option<f64>,
    /// Whether there is one case and no seed, and all repeats so far have agreed.
    pub may_be_exact: bool,
    /// Whether none of its cases is among the search's.
    pub is_held_out: bool,
}

impl Race {
    /// The arm that is on trial.
    pub fn entrant(&self) -> &'static str {
        match self.stage {
            RaceStage::Start => "start",
            RaceStage::Candidate => "candidate",
            RaceStage::Final => "best",
        }
    }

    /// The arm that it must beat, if one runs.
    pub fn rival(&self) -> Option<&'static str> {
        match self.stage {
            RaceStage::Start => None,
            RaceStage::Candidate => self.known_score.is_none().then_some("best"),
            RaceStage::Final => Some("start"),
        }
    }

    pub fn metric_of(&self, arm: &str) -> String {
        format!("{arm}.{}", self.metric)
    }

    /// How much better `score` is than `rival`.
    pub fn gain(&self, score: f64, rival: f64) -> f64 {
        if self.maximizes { score - rival } else { rival - score }
    }
}
