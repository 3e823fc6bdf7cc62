//! Independent draws from the cases and the ranges.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::ranges;
use crate::rules::sampler::{Batch, Next, Sampler, Seen};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Draws {
    named: u64,
}

/// Which of `count` cases the draw at `position` has.
pub fn choice(entropy: Digest, position: u64, count: u64) -> u64 {
    entropy.draw("choice", position) % count.max(1)
}

/// The case with the number `listed`, and the values that the draw at `position` gives the ranges.
pub fn case_beside(evidence: &Evidence, entropy: Digest, position: u64, listed: u64) -> Case {
    let mut case = evidence.cases.get(listed);
    case.extend(ranges::sample(&evidence.ranges, entropy, position));
    case
}

pub fn case(evidence: &Evidence, entropy: Digest, position: u64) -> Case {
    case_beside(evidence, entropy, position, choice(entropy, position, evidence.cases.count()))
}

impl Draws {
    /// Names the positions below `end` that it has not named yet.
    pub fn name_up_to(&mut self, end: u64) -> Option<Batch> {
        let positions = self.named..end;
        self.named = self.named.max(end);
        (!positions.is_empty()).then_some(Batch::Drawn(positions))
    }
}

impl Sampler for Draws {
    fn next(&mut self, seen: Seen) -> Next {
        self.name_up_to(seen.planned).map_or(Next::Done, Next::Run)
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        Some(case(evidence, entropy, position))
    }
}
