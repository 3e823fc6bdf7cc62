//! The choice of the next trial in a search for a failure, or for the lowest score.
//!
//! A proposal is a pure function of the trials so far, so a search that is killed and resumed goes the same way.

mod basins;
mod climb;
mod descent;
mod dice;
mod factor;
mod fitting;
mod goal;
mod history;
mod kernel;
mod merit;
mod process;
mod proposer;
pub mod schedule;
mod space;
#[cfg(test)]
mod tests;
mod warp;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::ranges::Range;

/// A listed case by its number, and a value for each range (the real value, not a share of the range).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub listed: u64,
    pub values: Vec<f64>,
}

/// How far a trial was from failing each check, in the metric's own unit. Under 0 (or at 0) it fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Margins {
    pub expect: Vec<f64>,
    pub given: Vec<f64>,
}

/// What was seen at one point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub point: Point,
    /// None if the trial crashed.
    pub margins: Option<Margins>,
    pub is_steered: bool,
    /// The margins are a mean of so many trials. It is 1 in a search for failures.
    pub trials: u64,
}

/// What a search looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aim {
    /// Any `expect` margin under 0, while every `given` margin is over 0.
    Violation,
    /// The least `expect[0]`. There is no target.
    Lowest,
}

/// All that a proposal depends on.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub ranges: &'a [Range],
    /// How many values each listed parameter has. `listed` counts through their product with the last varying fastest.
    /// A plain list of n cases is `[n]`, and no listed cases is `[]`.
    pub factors: &'a [u64],
    /// In the order of the trials.
    pub seen: &'a [Observation],
    /// Trials that are begun or named, with no outcome yet.
    pub pending: &'a [Point],
    pub aim: Aim,
    /// How many more steered trials there may be, this one included.
    pub left: u64,
    /// Whether the program takes a seed, so that a point may be worth trying again.
    pub may_repeat: bool,
    /// It differs for each call.
    pub entropy: Digest,
}

/// The next point: inside the ranges, whole where they are integer, with no more digits than matter. Unless
/// `may_repeat`, it is none of `seen` or `pending`, and is None only if the domain has no other point.
pub fn propose(search: &Search) -> Option<Point> {
    proposer::Proposer::new(search).propose(&mut dice::Dice::new(search.entropy))
}
