//! The words of the rule of an improvement campaign's attempts.

use super::wording::Wording;
use crate::evidence::contract::Evidence;
use crate::evidence::race::Race;
use crate::evidence::rule::RuleSpec;
use crate::ledger::attempt::Attempt;
use crate::rules::finding::Finding;
use crate::rules::tally::Counts;
use crate::view::words::race;

pub struct RaceWords<'a>(pub &'a Race);

impl Wording for RaceWords<'_> {
    fn summary(&self, _: &RuleSpec) -> String {
        race::rule(self.0)
    }

    fn reach(&self, _: &Evidence, _: Option<f64>, _: bool) -> Vec<String> {
        Vec::new()
    }

    /// A race's whole sentence is its own, and not only its ground.
    fn ground(&self, _: &Attempt, _: &Finding, _: Counts) -> Option<String> {
        None
    }
}
