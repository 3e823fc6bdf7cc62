//! How `threshold`, `best` and `sensitivity` each choose the next trial of a group.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::chooser::{Placement, Turn};
use crate::rules::crossing::{exact, placing};
use crate::rules::deciders::best::{self, Best};
use crate::rules::deciders::sensitivity::Sensitivity;
use crate::rules::deciders::threshold::Threshold;
use crate::rules::steering::dice::scrambled;
use crate::rules::terms::{ChosenTrial, TrialAim, Visit};

/// How many trials may be named and not counted. Few are while each outcome moves the next trial far, and more than
/// the slots once it hardly does.
fn window(turn: Turn) -> u64 {
    match turn.terms.evidence.is_timed() {
        true => 1,
        false => (1 + turn.named / 6).min(turn.slots.max(turn.named / 32)),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bracketing {
    /// The places of a step of the bisection that are yet to be named.
    step: VecDeque<f64>,
}

impl Placement for Bracketing {
    type Test = Threshold;

    fn next(&mut self, turn: Turn, test: &Threshold) -> Option<ChosenTrial> {
        let goal = test.goal(turn.terms.evidence);
        let choice = |place: f64, visit| turn.choice(TrialAim::Place(place), turn.named, visit);
        let Some(bets) = &test.bets else {
            if turn.waiting.is_empty() && self.step.is_empty() {
                self.step = exact::lacking(&test.responses, goal, test.grain).into();
            }
            let place = self.step.pop_front()?;
            return Some(choice(
                place,
                if test.responses.position(place).is_ok() { Visit::Repeat } else { Visit::First },
            ));
        };
        let places = turn
            .waiting
            .iter()
            .filter_map(|own| if let TrialAim::Place(place) = own.aim { Some(place) } else { None });
        let waiting = Vec::from_iter(places);
        let opening = test.responses.untried(exact::opening(goal, true));
        match opening.into_iter().find(|place| !waiting.contains(place)) {
            Some(place) => Some(choice(place, Visit::Further)),
            None if waiting.len() as u64 >= window(turn) => None,
            None => Some(choice(
                placing::next_place(goal, &test.responses, bets, &waiting, turn.named)?,
                Visit::Probe,
            )),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Elimination {
    /// For each value, the draws that it has had. A round has one for each case.
    draws: Vec<u64>,
    repeats: usize,
}

impl Placement for Elimination {
    type Test = Best;

    fn next(&mut self, turn: Turn, test: &Best) -> Option<ChosenTrial> {
        let values = test.values(turn.terms.evidence);
        let cases = values.members(turn.group, 0.0).len() as u64;
        self.draws.resize(values.values.len(), 0);
        let is_noisy = test.is_noisy || best::is_known_to_be_noisy(turn.terms);
        let first_round = values.values.len() as u64 * cases;
        let at = if turn.named < first_round {
            (turn.named % values.values.len() as u64) as usize
        } else if !is_noisy {
            let at = *test.running_after_a_round()?.get(self.repeats)?;
            self.repeats += 1;
            return Some(turn.choice(TrialAim::Value(at), 0, Visit::Repeat));
        } else if turn.waiting.len() as u64 >= window(turn).max(turn.slots) {
            return None;
        } else {
            // The order changes from round to round, so that no value always runs after the same one.
            let rank = |at: &usize| (self.draws[*at], scrambled(self.draws[*at] << 20 | *at as u64));
            test.wanted.iter().copied().min_by_key(rank)?
        };
        let draw = self.draws[at];
        self.draws[at] += 1;
        let is_new = draw < cases && !is_noisy;
        Some(turn.choice(TrialAim::Value(at), draw, if is_new { Visit::First } else { Visit::Further }))
    }
}

/// Plain draws, and then blocks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PickAndFreeze;

impl Placement for PickAndFreeze {
    type Test = Sensitivity;

    fn next(&mut self, turn: Turn, test: &Sensitivity) -> Option<ChosenTrial> {
        let evidence = turn.terms.evidence;
        if turn.named >= test.next_look(evidence) {
            return None;
        }
        let are_distinct = evidence.ranges.values().any(|range| !range.places().integer);
        let visit = if are_distinct { Visit::First } else { Visit::Further };
        let Some(from) = test.blocks_from else {
            return Some(turn.choice(TrialAim::Draw, turn.named, visit));
        };
        let at = (turn.named - from) % (evidence.ranges.len() as u64 + 2);
        // All of a block but its second trial have the seed and the other values of its base.
        let draw = turn.named - at + u64::from(at == 1);
        Some(turn.choice(TrialAim::InBlock(at as usize), draw, if at < 2 { visit } else { Visit::Further }))
    }
}
