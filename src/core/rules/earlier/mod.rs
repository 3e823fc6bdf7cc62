//! How attempts chose and judged their trials under earlier semantics. Stored records need this, and no new attempt
//! reaches it.

pub mod mean;

use serde::{Deserialize, Serialize};

use super::sampler::{Next, Sampler, Seen};
use super::samplers::grid::Grid;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::ranges;

/// Before rules 3, each real range was bisected this often in shrinking, however many there were.
pub const REAL_BISECTIONS: u32 = 10;

/// Before rules 3, each case ran at every corner of the ranges, in the order of their bits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EveryCorner(pub Grid);

impl EveryCorner {
    pub fn new(evidence: &Evidence) -> Self {
        Self(Grid::of(evidence.cases.count().saturating_mul(1 << evidence.ranges.len().min(32)), evidence))
    }
}

impl Sampler for EveryCorner {
    fn next(&mut self, seen: Seen) -> Next {
        self.0.next(seen)
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        let corner = |bits: u64| ranges::ends(&evidence.ranges, |axis| bits >> axis & 1 == 1);
        Some(self.0.case_with(evidence, entropy, position, corner))
    }
}
