//! The cases of a race, in rounds that each run every case once.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::race::RaceStage;
use crate::rules::sampler::{Batch, Next, Sampler, Seen};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RaceRounds {
    is_named: bool,
}

/// A candidate may lose before its first round is over, so each candidate has an order of its own.
fn shuffled(position: u64, cases: u64, entropy: Digest) -> u64 {
    let visits_all =
        |stride: &u64| (2..=*stride).all(|by| !stride.is_multiple_of(by) || !cases.is_multiple_of(by));
    let stride = (1 + entropy.draw("stride", 0) % cases..).find(visits_all).unwrap_or(1);
    (entropy.draw("first case", 0) % cases + position % cases * stride) % cases
}

impl Sampler for RaceRounds {
    fn next(&mut self, seen: Seen) -> Next {
        let was_named = std::mem::replace(&mut self.is_named, true);
        if was_named { Next::Done } else { Next::Run(Batch::Listed(0..seen.planned)) }
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        let cases = evidence.cases.count().max(1);
        let number = match evidence.rule.race()?.stage {
            RaceStage::Candidate => shuffled(position, cases, entropy),
            _ => position % cases,
        };
        Some(evidence.cases.get(number))
    }
}
