//! What samplers and deciders are told: an attempt's sealed terms, and each outcome in the committed order.

use super::tally::{Tally, Witness};
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Outcome;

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
}

impl<'a> Terms<'a> {
    /// Those of the operator's own evidence, with nothing before it.
    pub fn pinned(evidence: &'a Evidence, level: f64) -> Self {
        Self { evidence, level, pinned: true, contradicted: false, spares_trials: true }
    }

    /// Whether a falsification would fall for want of a trial that shows that the checks can be met.
    pub fn lacks_a_pass(&self, tally: &Tally) -> bool {
        let needs_one = !self.pinned || tally.baseline.is_some();
        needs_one && !tally.has_pass() && !self.evidence.is_calibrated()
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

/// A trial whose turn has come.
pub struct Counted {
    pub trial: Witness,
    pub outcome: Outcome,
    pub design: Design,
}
