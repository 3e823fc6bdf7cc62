//! Telling early that no case of an attempt would be valid.

use serde::{Deserialize, Serialize};

use super::event::Trial;
use crate::base::digest::Digest;
use crate::evidence::trial::Outcome;
use crate::rules::terms::Terms;

/// So many cases from the start must fail, and then so many from all over the list.
const FIRST: u64 = 3;
const SPREAD: u64 = 5;
/// The same where the cases are drawn, and so lie all over the domain in any case.
const OF_DRAWS: u64 = 20;

/// An attempt has one for as long as all its cases fail. The operator's must fail in one and the same way, whereas a
/// driver is at hand to mend its attempt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakdown {
    /// The trials that have yet to fail.
    sample: Vec<u64>,
    pub are_alike: bool,
    failure: Option<Digest>,
    pub failures: u64,
}

impl Breakdown {
    /// A rule that chooses its trials stops by itself, and a few cases are as soon run as sampled.
    pub fn watch(terms: Terms, planned: u64) -> Option<Self> {
        let evidence = terms.evidence;
        let rule = &evidence.rule;
        let guards = evidence.guard_count();
        let are_drawn = !evidence.ranges.is_empty() || rule.draws().is_some();
        let first = if are_drawn { OF_DRAWS } else { FIRST };
        let may_stop = terms.spares_trials && !terms.is_earlier && evidence.trials_of.is_none();
        if !may_stop || rule.chooses() || rule.race().is_some() || planned < 2 * (first + SPREAD) {
            return None;
        }
        let last = planned.min(crate::base::limits::TRIALS_AHEAD - guards) - 1;
        let spread = (1..=SPREAD).filter(|_| !are_drawn).map(|step| last * step / SPREAD);
        let sample = (0..first).chain(spread).map(|position| guards + position).collect();
        Some(Self { sample, are_alike: terms.pinned, failure: None, failures: 0 })
    }

    /// Takes a result. Returns nothing once a case is valid, or two differ that must not.
    pub fn after(mut self, trial: &Trial) -> Option<Self> {
        if !trial.spec().is_of_a_case() {
            return Some(self);
        }
        let failure = Digest::of_json(&(trial.exit, &trial.reason));
        self.sample.retain(|index| *index != trial.index);
        self.failures += 1;
        let fits = !self.are_alike || *self.failure.get_or_insert(failure) == failure;
        (trial.outcome == Outcome::Invalid && fits).then_some(self)
    }

    /// The trials that should run before any other.
    pub fn urgent(&self) -> &[u64] {
        if self.failures >= FIRST { &self.sample } else { &[] }
    }

    pub fn is_shown(&self) -> bool {
        self.sample.is_empty()
    }
}
