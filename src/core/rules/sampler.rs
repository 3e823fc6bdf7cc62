//! The half of a rule that chooses trials.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::decider::Decider;
use super::tally::Tally;
use super::terms::{ChosenTrial, Counted, Design, Terms};
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Spec;

/// Trials that may run side by side, with each other and with those that were named before them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Batch {
    /// The control, the baseline and the calibrations. Every attempt begins with these.
    Guards(u64),
    /// Cases by their position, which [`Sampler::case`] turns into values.
    Listed(Range<u64>),
    Drawn(Range<u64>),
    /// One trial whose case is too costly to derive again. [`Sampler::propose`] gives it, and a row records it.
    Probe(Probe),
    /// One trial that outcomes have led to, which [`Sampler::chosen_case`] turns into values.
    Chosen(ChosenTrial),
    /// One trial in full, but for its index.
    Trial(Spec),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// Its position among the attempt's probes, from 0.
    pub number: u64,
    /// The number of trials that were counted when it was named. Its case may depend on their outcomes alone.
    pub rests_on: u64,
    pub case: Option<Case>,
    /// What its case follows from, if that was known when it was named.
    pub choice: Option<ChosenTrial>,
}

impl Batch {
    pub fn size(&self) -> u64 {
        match self {
            Self::Guards(count) => *count,
            Self::Listed(positions) | Self::Drawn(positions) => positions.end - positions.start,
            Self::Probe(_) | Self::Chosen(_) | Self::Trial(_) => 1,
        }
    }

    pub fn design(&self) -> Design {
        match self {
            Self::Guards(_) | Self::Listed(_) => Design::Listed,
            Self::Drawn(_) => Design::Drawn,
            Self::Probe(_) | Self::Chosen(_) | Self::Trial(_) => Design::Adaptive,
        }
    }

    pub fn choice(&self) -> Option<ChosenTrial> {
        match self {
            Self::Chosen(choice) => Some(*choice),
            Self::Probe(probe) => probe.choice,
            _ => None,
        }
    }
}

pub enum Next {
    Run(Batch),
    /// It needs an outcome that is outstanding.
    Wait,
    Done,
}

/// All that the next batch may depend on. Unless time runs short, none of it turns on `jobs` or on timing.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub terms: Terms<'a>,
    pub tally: &'a Tally,
    pub decider: &'a dyn Decider,
    /// How many cases the contract plans.
    pub planned: u64,
    /// How many trials are named and not counted.
    pub outstanding: u64,
    /// Whether the record says that there is no time for trials which no verdict needs.
    pub is_short_of_time: bool,
}

/// Names an attempt's trials. After each outcome in the committed order, it is asked until it names no more.
pub trait Sampler {
    fn observe(&mut self, _: Terms, _: &Counted) {}

    fn next(&mut self, seen: Seen) -> Next;

    /// The case at a position that it has named.
    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case>;

    fn chosen_case(&self, _: &Evidence, _: Digest, _: ChosenTrial) -> Option<Case> {
        None
    }

    /// The case of one of its probes. `uncounted` are the trials before that probe which it has not observed.
    fn propose(&self, _: &Evidence, _: Digest, _: &Probe, _uncounted: &[Spec]) -> Option<Case> {
        None
    }

    /// While it has trials to name that no verdict needs: how many it has yet to name that one does.
    fn needed_beside_optional(&self) -> Option<u64> {
        None
    }

    /// Drops what only further trials needed.
    fn release(&mut self) {}
}
