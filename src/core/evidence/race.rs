//! The terms of an attempt in an improvement campaign. Inquest writes them, and no contract or driver does.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::objective::Objective;
use crate::base::text::named_enum;

/// Unless `seeds` says otherwise a final test has the most of these trials that a third of `wall` has room for.
pub const FINAL_TRIALS: RangeInclusive<u64> = 20..=100;
/// So many repeats must agree before a program is taken to give the same score every time.
pub const AGREEING_REPEATS: u64 = 3;

named_enum! {
    /// The start runs first, and then tries the final cases. Candidates follow, a few of which may be measured afresh.
    /// The final test sets the best against the start.
    RaceStage { Start = "start", FinalCases = "final_cases", Candidate = "candidate", Recheck = "recheck", Final = "final" }
}

/// A candidate on its way up the levels of effort.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Promotion {
    pub candidate: usize,
    /// Whether there is a higher level, so that its checkpoints are worth keeping.
    pub may_follow: bool,
}

/// The terms of an entrant that runs with no rival beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alone {
    /// The score to beat in each case, by the case's key and in that order. With none, it is only measured.
    pub known: Vec<(u64, f64)>,
    /// Whether it may be dropped on a sample of the cases.
    pub may_guess: bool,
    /// Whether it goes on after a trial that breaks `expect`.
    pub bears_violations: bool,
    pub promotion: Option<Promotion>,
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
    /// Whether the final test of an earlier revision had one of its cases.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_tested: bool,
    /// The objectives after `metric`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<Objective>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alone: Option<Alone>,
}

impl Race {
    /// The arm that is on trial.
    pub fn entrant(&self) -> &'static str {
        match self.stage {
            RaceStage::Start | RaceStage::FinalCases => "start",
            RaceStage::Candidate | RaceStage::Recheck => "candidate",
            RaceStage::Final => "best",
        }
    }

    /// The arm that it must beat, if one runs.
    pub fn rival(&self) -> Option<&'static str> {
        match self.stage {
            RaceStage::Start | RaceStage::FinalCases | RaceStage::Recheck => None,
            RaceStage::Candidate => (self.known_score.is_none() && self.alone.is_none()).then_some("best"),
            RaceStage::Final => Some("start"),
        }
    }

    pub fn objectives(&self) -> Vec<Objective> {
        let first = Objective { metric: self.metric.clone(), maximizes: self.maximizes };
        [first].into_iter().chain(self.further.iter().cloned()).collect()
    }

    /// The same terms, once for each objective as if it were the only one.
    pub fn for_each_objective(&self) -> Vec<Self> {
        let alone =
            |Objective { metric, maximizes }| Self { metric, maximizes, further: Vec::new(), ..self.clone() };
        self.objectives().into_iter().map(alone).collect()
    }

    /// Whether its entrant is kept or discarded, and not only measured.
    pub fn compares(&self) -> bool {
        self.stage == RaceStage::Candidate && self.alone.as_ref().is_none_or(|alone| !alone.known.is_empty())
    }

    /// The score that a rival which does not run had in the case with this `key`.
    pub fn known_in(&self, key: impl FnOnce() -> u64) -> Option<f64> {
        let Some(Alone { known, .. }) = &self.alone else { return self.known_score };
        known.binary_search_by_key(&key(), |(own, _)| *own).ok().map(|at| known[at].1)
    }

    pub fn metric_of(&self, arm: &str) -> String {
        format!("{arm}.{}", self.metric)
    }

    /// How much better `score` is than `rival`.
    pub fn gain(&self, score: f64, rival: f64) -> f64 {
        if self.maximizes { score - rival } else { rival - score }
    }
}
