//! Each listed case once. With ranges, the points, each case at each corner, and then draws from the inside.

use serde::{Deserialize, Serialize};

use super::draws;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::ranges;
use crate::rules::sampler::{Batch, Next, Sampler, Seen};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The positions below this are listed, and those from here up to `size` are drawn.
    listed: u64,
    pub size: u64,
    named: u64,
}

impl Grid {
    pub fn new(evidence: &Evidence) -> Self {
        Self::of(evidence.enumerated(), evidence)
    }

    pub fn of(listed: u64, evidence: &Evidence) -> Self {
        Self { listed, size: listed.saturating_add(evidence.samples()), named: 0 }
    }

    /// The case at `position`. `corner` gives a corner by its number.
    pub fn case_with(
        &self,
        evidence: &Evidence,
        entropy: Digest,
        position: u64,
        corner: impl Fn(u64) -> Case,
    ) -> Case {
        if position >= self.listed {
            return draws::case(evidence, entropy, position);
        }
        if let Some(point) = evidence.points.get(position as usize) {
            return point.clone();
        }
        let position = position - evidence.points.len() as u64;
        let count = evidence.cases.count().max(1);
        let mut case = evidence.cases.get(position % count);
        case.extend(corner(position / count));
        case
    }
}

/// The cases that `evidence` runs whatever its seeds are, if its rule draws none.
pub fn listed_cases(evidence: &Evidence) -> impl Iterator<Item = Case> {
    let grid = Grid::new(evidence);
    (0..grid.listed).filter_map(move |position| grid.case(evidence, Digest::default(), position))
}

impl Sampler for Grid {
    fn next(&mut self, _: Seen) -> Next {
        let from = self.named;
        if from < self.listed {
            self.named = self.listed;
            Next::Run(Batch::Listed(from..self.listed))
        } else if from < self.size {
            self.named = self.size;
            Next::Run(Batch::Drawn(from..self.size))
        } else {
            Next::Done
        }
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        Some(self.case_with(evidence, entropy, position, |number| ranges::corner(&evidence.ranges, number)))
    }
}
