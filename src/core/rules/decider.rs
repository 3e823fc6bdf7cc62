//! The half of a rule that turns outcomes into a finding.

use super::finding::{Decision, Finding};
use super::tally::Tally;
use super::terms::{Counted, Design, Terms};
use crate::base::document::Flaw;
use crate::evidence::contract::Evidence;

/// What a decider can notice about one trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Remark {
    /// A repeat gave other values than the trial that it repeats.
    Drifted,
}

/// Whether further trials could change a finding.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Prospect {
    Open,
    Decided(Decision),
    /// Trials that gave nothing have left no verdict within reach.
    Hopeless,
}

/// Takes an attempt's outcomes in the committed order. It never chooses a trial.
pub trait Decider: std::any::Any {
    /// Whether its finding stays valid if cases are chosen in this way.
    fn accepts(&self, design: Design) -> bool;

    fn validate(&self, _: &Evidence) -> Result<(), Flaw> {
        Ok(())
    }

    /// Its statistical test, if it has one. It then spends a share of `alpha`.
    fn test(&self) -> Option<&dyn StatisticalTest> {
        None
    }

    /// Takes the next outcome, which `tally` does not hold yet.
    fn take(&mut self, _: Terms, _: &Tally, _: Counted) -> Option<Remark> {
        None
    }

    /// `left` trials are still planned. A decider that stays open is asked for its finding once the sampler is done.
    fn prospect(&self, _: Terms, _: &Tally, _left: u64) -> Prospect {
        Prospect::Open
    }

    /// The positions of the groups that further trials could still decide.
    fn open_groups(&self) -> Vec<u32> {
        Vec::new()
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding;

    /// The mean of the valid trials, under a rule that takes one.
    fn mean(&self) -> Option<f64> {
        None
    }

    /// Drops what only its finding needed.
    fn release(&mut self) {}
}

/// What a number of trials can tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// A value is told from `threshold` if it is under `below` or over `above`, where it can be.
    Beyond { threshold: f64, below: Option<f64>, above: Option<f64> },
    /// A mean is told from a threshold that is this many standard deviations away.
    Deviations(f64),
}

/// What a test can do at a level, known before any trial runs.
pub trait StatisticalTest {
    /// Whether `trials` could decide anything, if they came out as well as they can.
    fn can_decide(&self, _: &Evidence, _trials: u64, _level: f64) -> bool {
        true
    }

    fn reach(&self, _: &Evidence, _trials: u64, _level: f64) -> Vec<Reach> {
        Vec::new()
    }

    /// The fewest trials that could support a claim, where that is known.
    fn fewest_to_support(&self, _: &Evidence, _level: f64) -> Option<u64> {
        None
    }
}
