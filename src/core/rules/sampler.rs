//! Which case each planned trial has. With `by`, the groups take turns, and one that has ended soon loses its turn.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::{self, LazyGroups};

/// A block has so many rounds, or a quarter of those before it.
const FEWEST_ROUNDS: u64 = 8;

/// Some rounds, in each of which these groups get one trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RoundBlock {
    /// The position of its first trial, and the number of rounds before it.
    start: u64,
    round: u64,
    groups: Vec<u32>,
}

impl RoundBlock {
    fn rounds(&self) -> u64 {
        FEWEST_ROUNDS.max(self.round / 4)
    }

    fn end(&self) -> u64 {
        self.start + self.rounds() * self.groups.len() as u64
    }

    fn followed_by(&self, groups: Vec<u32>) -> Self {
        Self { start: self.end(), round: self.round + self.rounds(), groups }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampler {
    /// How many trials of cases it gives at most.
    pub planned: u64,
    /// Under a sequential rule with groups: the block that is being counted, and the next. That one was laid out a
    /// block ago, so trials can run ahead and still follow from the committed order alone.
    blocks: VecDeque<RoundBlock>,
    #[serde(skip)]
    groups: LazyGroups,
}

impl Sampler {
    pub fn new(evidence: &Evidence) -> Self {
        let rule = evidence.sampling_rule();
        let mut blocks = VecDeque::new();
        if rule.is_sequential() && !rule.by().is_empty() {
            let groups: Vec<u32> = (0..groups::count(&evidence.cases, rule.by()) as u32).collect();
            let first = RoundBlock { start: 0, round: 0, groups: groups.clone() };
            blocks.extend([first.clone(), first.followed_by(groups)]);
        }
        Self { planned: evidence.planned(), blocks, groups: LazyGroups::default() }
    }

    /// The case at `position`, if there is one and the trials that are counted are enough to know it.
    pub fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        let rule = evidence.sampling_rule();
        let Some(most) = rule.draws().filter(|_| !rule.by().is_empty()) else {
            return (position < self.planned).then(|| evidence.case(position, entropy));
        };
        let groups = &self.groups.get(&evidence.cases, rule.by()).all;
        let (round, group) = if self.blocks.is_empty() {
            (position.checked_div(groups.len() as u64)?, position % groups.len() as u64)
        } else {
            let block = self.blocks.iter().find(|block| (block.start..block.end()).contains(&position))?;
            let width = block.groups.len() as u64;
            let offset = position - block.start;
            (block.round + offset / width, u64::from(*block.groups.get((offset % width) as usize)?))
        };
        let group = groups.get(group as usize).filter(|_| round < most)?;
        Some(evidence.case_in(group, position, entropy))
    }

    /// Notes that `counted` trials of cases are in.
    pub fn advance(&mut self, counted: u64, open_groups: impl FnOnce() -> Vec<u32>) {
        if self.blocks.front().is_some_and(|block| counted >= block.end()) {
            let next = self.blocks.back().map(|last| last.followed_by(open_groups()));
            self.blocks.pop_front();
            self.blocks.extend(next);
        }
    }
}
