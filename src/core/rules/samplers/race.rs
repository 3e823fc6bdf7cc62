//! The cases of a race, in rounds that each run every case once.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::race::{AGREEING_REPEATS, RaceStage};
use crate::rules::sampler::{Batch, Next, Sampler, Seen};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RaceRounds {
    /// How many trials it has named.
    named: u64,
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
        // A final test that may be exact ends once its repeats agree, so no further trial begins before that is known.
        let may_end_early = !seen.terms.is_earlier
            && seen.terms.evidence.cases.count() <= 1
            && seen
                .terms
                .evidence
                .rule
                .race()
                .is_some_and(|race| race.may_be_exact && race.stage == RaceStage::Final);
        let end = match may_end_early && seen.tally.trials < AGREEING_REPEATS {
            true => seen.planned.min(AGREEING_REPEATS),
            false => seen.planned,
        };
        match std::mem::replace(&mut self.named, end) {
            from if from < end => Next::Run(Batch::Listed(from..end)),
            _ if end < seen.planned => Next::Wait,
            _ => Next::Done,
        }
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
