//! What every rule offers.

use super::finding::{Decision, Finding, Objection};
use super::scores::Scores;
use super::tally::{Tally, Witness};
use crate::base::document::Flaw;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::{Outcome, Spec};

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

/// What a rule can notice about one trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remark {
    /// A repeat gave other values than the trial that it repeats.
    Drifted,
}

/// What so many trials can tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// A value is told from `threshold` if it is under `below` or over `above`, where it can be.
    Beyond { threshold: f64, below: Option<f64>, above: Option<f64> },
    /// A mean is told from a threshold that is so many standard deviations away.
    Deviations(f64),
}

/// A rule and its state in one attempt.
///
/// The planned trials follow from the evidence contract, and may run in any order. A rule takes their
/// outcomes in the committed order, and can stop them early or name further ones.
pub trait Rule {
    fn validate(&self, _: &Evidence) -> Result<(), Flaw> {
        Ok(())
    }

    fn spends_alpha(&self) -> bool {
        false
    }

    /// Whether so many trials could decide anything at `level`, if they came out as well as they can.
    fn can_decide(&self, _: &Evidence, _trials: u64, _level: f64) -> bool {
        true
    }

    fn reach(&self, _: &Evidence, _trials: u64, _level: f64) -> Vec<Reach> {
        Vec::new()
    }

    /// The fewest trials that could support a claim at `level`, where that is known.
    fn fewest_to_support(&self, _: &Evidence, _level: f64) -> Option<u64> {
        None
    }

    /// Takes the next outcome, which `tally` does not hold yet.
    fn take(&mut self, _: Terms, _: &Tally, _: Witness, _: Outcome) -> Option<Remark> {
        None
    }

    /// The decision, if the planned trials that are left are not needed for it.
    fn early_decision(&self, _: Terms, _: &Tally) -> Option<Decision> {
        None
    }

    /// Whether trials that gave nothing have left no verdict within reach of the `left` that are still planned.
    fn is_hopeless(&self, _: Terms, _: &Tally, _left: u64) -> bool {
        false
    }

    /// Whether a race has its result, whatever that is.
    fn is_over(&self, _: Terms, _: &Tally) -> bool {
        false
    }

    fn scores(&self) -> Option<&Scores> {
        None
    }

    /// The mean of the valid trials, under a rule that takes one.
    fn mean(&self) -> Option<f64> {
        None
    }

    /// The trial that the outcomes so far call for, once every planned one is in.
    fn follow_up(&self, _: Terms, _: &Tally) -> Option<Spec> {
        None
    }

    /// The positions of the groups that further trials could still decide.
    fn open_groups(&self) -> Vec<u32> {
        Vec::new()
    }

    /// Drops what only its finding needed.
    fn release(&mut self) {}

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding;

    /// The rule's own reason why no decision may stand.
    fn objection(&self, _: Terms) -> Option<Objection> {
        None
    }

    fn counterexample(&self) -> Option<&Witness> {
        None
    }

    /// Whether these trials rule out support by a later attempt on the same statement.
    fn contradicts(&self, _: &Tally, _same_program: bool) -> bool {
        false
    }
}
