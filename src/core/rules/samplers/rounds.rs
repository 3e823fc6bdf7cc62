//! Draws under `by`. The groups take turns, and one that has ended soon loses its turn.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::draws::{self, Draws};
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::{self, LazyGroups};
use crate::rules::sampler::{Next, Sampler, Seen};

/// A block has this many rounds, or a quarter of those before it.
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
pub struct GroupRounds {
    draws: Draws,
    /// Under a sequential rule: the block that is being counted, and the next. That one was laid out a block ago, so
    /// trials can run ahead and still follow from the committed order alone.
    blocks: VecDeque<RoundBlock>,
    #[serde(skip)]
    groups: LazyGroups,
}

impl GroupRounds {
    pub fn new(evidence: &Evidence) -> Self {
        let rule = evidence.sampling_rule();
        let mut blocks = VecDeque::new();
        if rule.is_sequential() {
            let groups: Vec<u32> = (0..groups::count(&evidence.cases, rule.by()) as u32).collect();
            let first = RoundBlock { start: 0, round: 0, groups: groups.clone() };
            blocks.extend([first.clone(), first.followed_by(groups)]);
        }
        Self { draws: Draws::default(), blocks, groups: LazyGroups::default() }
    }

    /// The position at which the blocks end, or else the round `most` begins.
    fn end_of_blocks(&self, most: u64) -> Option<u64> {
        let block = self.blocks.iter().rfind(|block| block.round < most)?;
        Some(block.start + block.rounds().min(most - block.round) * block.groups.len() as u64)
    }
}

impl Sampler for GroupRounds {
    fn next(&mut self, seen: Seen) -> Next {
        if self.blocks.is_empty() {
            return self.draws.next(seen);
        }
        if self.blocks.front().is_some_and(|block| seen.tally.cases.total() >= block.end()) {
            let next = self.blocks.back().map(|last| last.followed_by(seen.decider.open_groups()));
            self.blocks.pop_front();
            self.blocks.extend(next);
        }
        let end = seen.terms.evidence.rule.draws().and_then(|most| self.end_of_blocks(most));
        match end.and_then(|end| self.draws.name_up_to(end)) {
            Some(batch) => Next::Run(batch),
            None if seen.outstanding > 0 => Next::Wait,
            None => Next::Done,
        }
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        let groups = &self.groups.get(&evidence.cases, evidence.sampling_rule().by()).all;
        let turn = if self.blocks.is_empty() {
            position.checked_rem(groups.len() as u64)?
        } else {
            let block = self.blocks.iter().find(|block| (block.start..block.end()).contains(&position))?;
            let offset = (position - block.start) % block.groups.len() as u64;
            u64::from(*block.groups.get(offset as usize)?)
        };
        let members = &groups.get(turn as usize)?.members;
        let listed = members.get(draws::choice(entropy, position, members.len() as u64) as usize)?;
        Some(draws::case_beside(evidence, entropy, position, *listed))
    }
}
