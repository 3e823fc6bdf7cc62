//! Telling early that every trial of an attempt would fail in the same way.

use serde::{Deserialize, Serialize};

use super::event::Trial;
use crate::base::digest::Digest;
use crate::evidence::trial::Outcome;
use crate::rules::terms::Terms;

/// So many cases from the start must fail alike, and then so many from all over the list.
const FIRST: u64 = 3;
const SPREAD: u64 = 5;
/// The same for a search, whose points lie all over its ranges in any case.
const OF_A_SEARCH: u64 = 20;

/// An attempt has one for as long as all its results are one and the same failure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakdown {
    /// The trials that have yet to fail in that way.
    sample: Vec<u64>,
    failure: Option<Digest>,
    pub failures: u64,
}

impl Breakdown {
    /// A rule that draws its trials stops by itself, and a few cases are as soon run as sampled.
    pub fn watch(terms: Terms, planned: u64) -> Option<Self> {
        let evidence = terms.evidence;
        let guards = evidence.guard_count();
        let is_a_search = !evidence.ranges.is_empty();
        let first = if is_a_search { OF_A_SEARCH } else { FIRST };
        let may_stop = terms.spares_trials && !terms.is_earlier && evidence.trials_of.is_none();
        if !may_stop || evidence.rule.draws().is_some() || planned < 2 * (first + SPREAD) {
            return None;
        }
        let last = planned.min(crate::base::limits::TRIALS_AHEAD - guards) - 1;
        let spread = (1..=SPREAD).filter(|_| !is_a_search).map(|step| guards + last * step / SPREAD);
        Some(Self { sample: (0..guards + first).chain(spread).collect(), failure: None, failures: 0 })
    }

    /// Takes a result. Returns nothing once two differ, or one is valid.
    pub fn after(mut self, trial: &Trial) -> Option<Self> {
        let failure = Digest::of_json(&(trial.exit, &trial.reason));
        self.sample.retain(|index| *index != trial.index);
        self.failures += 1;
        (trial.outcome == Outcome::Invalid && *self.failure.get_or_insert(failure) == failure).then_some(self)
    }

    /// The trials that should run before any other.
    pub fn urgent(&self) -> &[u64] {
        if self.failures >= FIRST { &self.sample } else { &[] }
    }

    pub fn is_shown(&self) -> bool {
        self.sample.is_empty()
    }
}
