//! The one place that gives each rule its words.

use super::across::AcrossWords;
use super::all::AllWords;
use super::count::CountWords;
use super::mean::MeanWords;
use super::race::RaceWords;
use super::rate::RateWords;
use super::wording::Wording;
use crate::evidence::rule::RuleSpec;

pub fn wording(rule: &RuleSpec) -> Box<dyn Wording + '_> {
    match *rule {
        RuleSpec::All {} => Box::new(AllWords),
        RuleSpec::Count { at_least, of } => Box::new(CountWords { at_least, of }),
        RuleSpec::Rate { at_least, .. } => Box::new(RateWords { at_least }),
        RuleSpec::Mean { bounds, .. } => Box::new(MeanWords { bounds }),
        RuleSpec::Across { .. } => Box::new(AcrossWords),
        RuleSpec::Race(ref race) => Box::new(RaceWords(race)),
    }
}
