//! The list of rules. A new rule is a file, and a line in each match here.

use serde::{Deserialize, Serialize};

use super::across::Across;
use super::all::All;
use super::count::Count;
use super::final_test::FinalTestRule;
use super::grouped::Grouped;
use super::interface::Rule;
use super::mean::Mean;
use super::race::RaceRule;
use super::rate::Rate;
use crate::evidence::race::RaceStage;
use crate::evidence::rule::RuleSpec;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AnyRule {
    All(Box<All>),
    Count(Count),
    Rate(Rate),
    Mean(Mean),
    Across(Across),
    Rates(Grouped<Rate>),
    Means(Grouped<Mean>),
    Heat(Box<RaceRule>),
    Final(Box<FinalTestRule>),
}

impl AnyRule {
    pub fn new(spec: &RuleSpec) -> Self {
        let mean = |bounds| Mean::new(bounds, spec.is_sequential());
        let is_pooled = spec.by().is_empty();
        match *spec {
            RuleSpec::All {} => Self::All(Box::default()),
            RuleSpec::Count { at_least, of } => Self::Count(Count { at_least, of }),
            RuleSpec::Rate { at_least, .. } if is_pooled => Self::Rate(Rate { bound: at_least }),
            RuleSpec::Rate { at_least, .. } => Self::Rates(Grouped::new(Rate { bound: at_least })),
            RuleSpec::Mean { bounds, .. } if is_pooled => Self::Mean(mean(bounds)),
            RuleSpec::Mean { bounds, .. } => Self::Means(Grouped::new(mean(bounds))),
            RuleSpec::Across { .. } => Self::Across(Across::default()),
            RuleSpec::Race(ref race) if race.stage == RaceStage::Final => Self::Final(Box::default()),
            RuleSpec::Race(_) => Self::Heat(Box::default()),
        }
    }

    pub fn get(&self) -> &dyn Rule {
        match self {
            Self::All(rule) => &**rule,
            Self::Heat(rule) => &**rule,
            Self::Final(rule) => &**rule,
            Self::Across(rule) => rule,
            Self::Rates(rule) => rule,
            Self::Means(rule) => rule,
            Self::Count(rule) => rule,
            Self::Rate(rule) => rule,
            Self::Mean(rule) => rule,
        }
    }

    pub fn get_mut(&mut self) -> &mut dyn Rule {
        match self {
            Self::All(rule) => &mut **rule,
            Self::Heat(rule) => &mut **rule,
            Self::Final(rule) => &mut **rule,
            Self::Across(rule) => rule,
            Self::Rates(rule) => rule,
            Self::Means(rule) => rule,
            Self::Count(rule) => rule,
            Self::Rate(rule) => rule,
            Self::Mean(rule) => rule,
        }
    }
}
