//! The trials of a rule that chooses them by what its decider knows. Each group has its own, and they take turns.

use std::any::Any;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::draws;
use crate::base::digest::Digest;
use crate::base::memo::Memo;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::ordered::OrderedValues;
use crate::evidence::trial::Role;
use crate::rules::decider::Decider;
use crate::rules::deciders::grouped::Grouped;
use crate::rules::sampler::{Batch, Next, Probe, Sampler, Seen};
use crate::rules::steering::schedule::SLOTS;
use crate::rules::terms::{ChosenTrial, Counted, Terms, TrialAim, Visit};

/// What the next choice in one group may rest on, beside that group's test.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub terms: Terms<'a>,
    pub group: u32,
    /// How many trials it has named, and those of them that are not counted.
    pub named: u64,
    pub waiting: &'a VecDeque<ChosenTrial>,
    /// Its share of the slots that should stay busy.
    pub slots: u64,
}

impl Turn<'_> {
    pub fn choice(self, aim: TrialAim, draw: u64, visit: Visit) -> ChosenTrial {
        ChosenTrial { group: self.group, aim, draw, visit }
    }
}

/// How one rule chooses the trials of one group.
pub trait Placement: Default + Clone {
    type Test: Decider + Clone;

    fn next(&mut self, turn: Turn, test: &Self::Test) -> Option<ChosenTrial>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct GroupChoices<P> {
    placement: P,
    named: u64,
    repeats: u64,
    waiting: VecDeque<ChosenTrial>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chooser<P> {
    groups: Vec<GroupChoices<P>>,
    /// The groups that may have something to name.
    due: VecDeque<u32>,
    /// The trials that each may have. A fork can raise that.
    most: u64,
    #[serde(skip)]
    values: Memo<OrderedValues>,
}

impl<P: Placement> Chooser<P> {
    pub fn new(evidence: &Evidence) -> Self {
        let count = evidence.group_count() as usize;
        Self {
            groups: vec![GroupChoices::default(); count],
            due: VecDeque::new(),
            most: 0,
            values: Memo::default(),
        }
    }
}

impl<P: Placement> Sampler for Chooser<P> {
    fn observe(&mut self, _: Terms, counted: &Counted) {
        let Some(ChosenTrial { group, .. }) = counted.choice else { return };
        self.groups[group as usize].waiting.pop_front();
        self.due.push_back(group);
    }

    fn next(&mut self, seen: Seen) -> Next {
        let most = seen.terms.evidence.rule.draws().unwrap_or(0);
        if std::mem::replace(&mut self.most, most) != most {
            self.due = (0..self.groups.len() as u32).collect();
        }
        let tests = (seen.decider as &dyn Any).downcast_ref::<Grouped<P::Test>>();
        // A time is only right from one trial at a time, so choosing ahead would gain nothing.
        let slots =
            if seen.terms.evidence.is_timed() { 1 } else { SLOTS.div_ceil(self.groups.len().max(1) as u64) };
        while let Some(group) = self.due.pop_front() {
            let GroupChoices { placement, named, repeats, waiting } = &mut self.groups[group as usize];
            let turn = Turn { terms: seen.terms, group, named: *named, waiting, slots };
            let test =
                tests.and_then(|tests| tests.open_test(group as usize)).filter(|_| *named - *repeats < most);
            let Some(choice) = test.and_then(|test| placement.next(turn, test)) else { continue };
            *named += 1;
            *repeats += u64::from(choice.role() == Role::Repeat);
            waiting.push_back(choice);
            self.due.push_back(group);
            return Next::Run(match choice.visit {
                Visit::Probe => Batch::Probe(Probe {
                    number: choice.draw,
                    rests_on: seen.tally.trials,
                    case: None,
                    choice: Some(choice),
                }),
                _ => Batch::Chosen(choice),
            });
        }
        if seen.outstanding > 0 { Next::Wait } else { Next::Done }
    }

    /// Any case that it could choose.
    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        Some(draws::case(evidence, entropy, position))
    }

    fn chosen_case(&self, evidence: &Evidence, entropy: Digest, choice: ChosenTrial) -> Option<Case> {
        let values = self.values.get(|| OrderedValues::of(evidence));
        let place = match choice.aim {
            TrialAim::Place(place) => Some(place),
            TrialAim::Value(at) => Some(at as f64),
            TrialAim::Draw | TrialAim::InBlock(_) => None,
        };
        let members = values.members(choice.group, place.unwrap_or(0.0));
        let count = members.len().max(1) as u64;
        // The draws of a round go through its cases in their order.
        let member = if let TrialAim::Value(_) = choice.aim {
            choice.draw % count
        } else {
            draws::choice(entropy, choice.draw, count)
        };
        let mut case = draws::case_beside(evidence, entropy, choice.draw, *members.get(member as usize)?);
        if let Some(place) = place.filter(|_| evidence.ranges.contains_key(&values.name)) {
            case.extend(values.case_at(place));
        }
        if let TrialAim::InBlock(at @ 2..) = choice.aim {
            let name = evidence.ranges.keys().nth(at - 2)?;
            case.extend(draws::case_beside(evidence, entropy, choice.draw + 1, 0).remove_entry(name));
        }
        Some(case)
    }
}
