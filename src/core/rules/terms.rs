//! What samplers and deciders are told: an attempt's sealed terms, and each outcome in the committed order.

use serde::{Deserialize, Serialize};

use super::witness::Witness;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::{Outcome, Role};

/// What is fixed when an attempt is committed.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub evidence: &'a Evidence,
    /// Its share of the campaign's `alpha`, or 0 under a rule that spends none.
    pub level: f64,
    pub pinned: bool,
    /// Whether an earlier attempt has ruled out support.
    pub contradicted: bool,
    /// Whether the attempt stops once no verdict is left for it.
    pub spares_trials: bool,
    /// Whether it is judged by semantics from before rules 3.
    pub is_earlier: bool,
    /// Whether its program gets a seed that Inquest draws.
    pub takes_seed: bool,
    /// Whether an earlier attempt at the same mean had an invalid trial.
    pub has_lost_a_trial: bool,
}

impl<'a> Terms<'a> {
    /// Those of the operator's own evidence, with nothing before it.
    pub fn pinned(evidence: &'a Evidence, level: f64) -> Self {
        Self {
            evidence,
            level,
            pinned: true,
            contradicted: false,
            spares_trials: true,
            is_earlier: false,
            takes_seed: evidence.draws_seeds(&Default::default()),
            has_lost_a_trial: false,
        }
    }

    /// The same terms, which borrow nothing but `evidence`.
    pub fn about(self, evidence: &Evidence) -> Terms<'_> {
        let Self {
            level, pinned, contradicted, spares_trials, is_earlier, takes_seed, has_lost_a_trial, ..
        } = self;
        Terms {
            evidence,
            level,
            pinned,
            contradicted,
            spares_trials,
            is_earlier,
            takes_seed,
            has_lost_a_trial,
        }
    }

    /// Whether it finds out if its program is noisy. A rule that draws its trials allows for noise either way, and so
    /// do the draws from ranges.
    pub fn seeks_noise(&self) -> bool {
        !self.is_earlier && self.evidence.rule.draws().is_none() && self.evidence.ranges.is_empty()
    }
}

/// How a trial came to be chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Design {
    /// The contract fixes it.
    Listed,
    /// It is drawn independently of every outcome.
    Drawn,
    /// Earlier outcomes led to it, so it says nothing of how common its outcome is.
    Adaptive,
}

/// What sets a chosen trial apart from a plain draw.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum TrialAim {
    Draw,
    /// The sought parameter is at this place.
    Place(f64),
    /// The sought parameter has the value at this position.
    Value(usize),
    /// It has this position in a block of trials that share all but one range.
    InBlock(usize),
}

/// How a chosen trial stands to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Visit {
    /// None of them has its case.
    First,
    Further,
    /// It looks for noise.
    Repeat,
    /// A working model has placed it, so its case is recorded.
    Probe,
}

/// One trial that a rule has chosen. Those with the same `draw` have the same seed and the same other parameters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChosenTrial {
    pub group: u32,
    pub aim: TrialAim,
    pub draw: u64,
    pub visit: Visit,
}

impl ChosenTrial {
    pub fn role(self) -> Role {
        if self.visit == Visit::Repeat { Role::Repeat } else { Role::Case }
    }
}

/// A trial whose turn has come.
#[derive(Clone)]
pub struct Counted {
    pub trial: Witness,
    pub outcome: Outcome,
    pub design: Design,
    pub choice: Option<ChosenTrial>,
}
