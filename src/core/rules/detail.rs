//! What a rule that seeks an answer has seen in one group, for its words and its figure.

use serde::{Deserialize, Serialize};

use crate::evidence::cases::CaseValue;

/// What the trials show of where a condition holds. Each end of a bracket is a place that has been tried.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Unknown,
    /// It holds at both ends, or at neither.
    Alike {
        holds: bool,
    },
    Several,
    /// It `begins` to hold between these two, or ceases to.
    Bracket {
        ends: [f64; 2],
        begins: bool,
    },
}

/// The trials at one place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tried {
    pub place: f64,
    pub holds: u64,
    pub valid: u64,
    /// Those that were invalid or ineligible.
    pub lost: u64,
}

impl Tried {
    pub fn share(&self) -> f64 {
        self.holds as f64 / self.valid.max(1) as f64
    }

    pub fn runs(&self) -> u64 {
        self.valid + self.lost
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrossingDetail {
    pub shape: Shape,
    /// The chance at the threshold, if the program is noisy.
    pub level: Option<f64>,
    pub tried: Vec<Tried>,
    /// The chance at some places, by the working model.
    pub curve: Vec<[f64; 2]>,
}

/// One of the values that are compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contender {
    pub value: CaseValue,
    pub rounds: u64,
    /// How much worse than the first it was in the rounds that they share, and an interval for that.
    pub lag: f64,
    pub lag_interval: Option<[f64; 2]>,
    /// Whether it is shown to be worse than the first, by more than any margin.
    pub is_beaten: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankingDetail {
    /// From the best.
    pub ranking: Vec<Contender>,
    /// Those with a trial that failed or was ineligible.
    pub ruled_out: Vec<CaseValue>,
    pub is_noisy: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Detail {
    Crossing(CrossingDetail),
    Ranking(RankingDetail),
    /// Some values of the metric, each with the share of the trials that were no higher.
    Distribution {
        p: f64,
        shares: Vec<[f64; 2]>,
    },
    /// The share of the variance that the surrogate misses, and whether pairs of trials measured that part.
    Indices {
        unexplained: f64,
        has_pairs: bool,
    },
}
