//! The metrics that an improvement campaign is to make better.

use serde::{Deserialize, Serialize};

/// One metric, or a list of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected the name of a metric, or a list of names")]
pub enum MetricNames {
    One(String),
    Several(Vec<String>),
}

impl MetricNames {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Objective {
    pub metric: String,
    pub maximizes: bool,
}

impl Objective {
    /// `score` with the sign that makes less better.
    pub fn loss(&self, score: f64) -> f64 {
        if self.maximizes { -score } else { score }
    }
}

/// The loss of each of `scores`, which are in the order of `objectives`.
pub fn losses(objectives: &[Objective], scores: &[f64]) -> Vec<f64> {
    objectives.iter().zip(scores).map(|(objective, score)| objective.loss(*score)).collect()
}
