//! What a proposal is given, and what it gives.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::interval::Range;

/// A listed case by its number, and a value for each range (the real value, not a share of the range).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DomainPoint {
    pub listed: u64,
    pub values: Vec<f64>,
}

/// How far a trial was from failing each check, in the metric's own unit. Under 0 (or at 0) it fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margins {
    pub expect: Vec<f64>,
    pub given: Vec<f64>,
}

impl Margins {
    pub fn meets_conditions(&self) -> bool {
        self.given.iter().all(|margin| *margin > 0.0)
    }
}

/// What was seen at one point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObservedPoint {
    pub point: DomainPoint,
    /// None if the trial crashed.
    pub margins: Option<Margins>,
    pub is_steered: bool,
    /// The margins are a mean of so many trials. It is 1 in a search for failures.
    pub trials: u64,
    /// Whether it ran with less than the full effort, so that it teaches a model and cannot be the best.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

/// What a search looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Any `expect` margin under 0, while every `given` margin is over 0.
    Violation,
    /// The least `expect[0]` or, with several, their front. There is no target.
    Lowest,
}

/// What a listed case makes of the parameters that count only under some choices.
pub struct Branch {
    /// The case that stands for all which differ from it only in choices that do not count.
    pub listed: u64,
    /// For each range that does not count, the value that it keeps.
    pub fixed: Vec<Option<f64>>,
}

/// All that a proposal depends on.
#[derive(Clone, Copy)]
pub struct SteeringInput<'a> {
    pub ranges: &'a [Range],
    /// How many values each listed parameter has. `listed` counts through their product with the last varying fastest.
    /// A plain list of n cases is `[n]`, and no listed cases is `[]`.
    pub factors: &'a [u64],
    /// The branch of each listed case, if some parameters count only under some choices.
    pub branch_of: Option<&'a dyn Fn(u64) -> Branch>,
    /// In the order of the trials.
    pub seen: &'a [ObservedPoint],
    /// Trials that are begun or named, with no outcome yet.
    pub pending: &'a [DomainPoint],
    pub aim: Aim,
    /// How many more steered trials there may be, this one included.
    pub left: u64,
    /// Whether the program takes a seed, so that a point may be worth trying again.
    pub may_repeat: bool,
    /// Whether two trials of one point are expected to differ.
    pub is_noisy: bool,
    /// It differs for each call.
    pub entropy: Digest,
}
