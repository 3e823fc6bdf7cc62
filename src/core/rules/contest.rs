//! The scores of the values that `best` compares, round by round, and what their paired differences show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::moments::Moments;

/// One value's rounds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contestant {
    /// The mean over the cases in each whole round. Lower is better.
    pub losses: Vec<f64>,
    /// The sum over the cases of the round that is under way, and how many those are.
    partial: (f64, u64),
    pub is_ruled_out: bool,
}

impl Contestant {
    /// Takes the loss in one of the `cases` of a round.
    pub fn add(&mut self, loss: f64, cases: u64) {
        self.partial = (self.partial.0 + loss, self.partial.1 + 1);
        if self.partial.1 == cases {
            self.losses.push(std::mem::take(&mut self.partial).0 / cases as f64);
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contest {
    pub entries: Vec<Contestant>,
    /// By the value that others have been held against: how much worse each was in the rounds that they share.
    lags: BTreeMap<usize, Vec<Moments>>,
}

impl Contest {
    /// The positions of the values that are not ruled out.
    pub fn running(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|at| !self.entries[*at].is_ruled_out)
    }

    pub fn rounds(&self, at: usize) -> u64 {
        self.entries[at].losses.len() as u64
    }

    /// How much worse `other` was than `reference`, in each round that they share.
    pub fn lag(&self, other: usize, reference: usize) -> Moments {
        let mut lag = self.lags.get(&reference).map(|lags| lags[other]).unwrap_or_default();
        let pairs = self.entries[other].losses.iter().zip(&self.entries[reference].losses);
        pairs.skip(lag.count as usize).for_each(|(loss, own)| lag.add(loss - own));
        lag
    }

    /// Keeps the lags behind `reference`, so that a later round costs no more than an earlier one.
    pub fn remember(&mut self, reference: usize) {
        let lags = (0..self.entries.len()).map(|other| self.lag(other, reference)).collect();
        self.lags.insert(reference, lags);
    }

    /// Which of `among` has done best against the others, where `holder` has so far.
    pub fn leader(&self, holder: usize, among: impl Iterator<Item = usize>) -> Option<usize> {
        let mut among = Vec::from_iter(among);
        among.sort_by_key(|at| *at != holder);
        among
            .into_iter()
            .reduce(|leader, other| if self.lag(other, leader).mean < 0.0 { other } else { leader })
    }
}
