//! What is allowed in an evidence contract, and most likely a mistake.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::cases::Cases;
use super::contract::Evidence;
use super::groups;
use super::placeholder::{ParameterSpellings, names_in_template};
use super::quantity::Quantity;
use crate::base::document::{Flaw, flaw};

/// So many names of a template are compared with the parameters, and so many near misses are told of.
const COMPARED: usize = 2000;
const TOLD: usize = 5;

/// Whole numbers that go up by one are taken to count repeats, if there are this many or each has its own seed.
const FEWEST_TO_COUNT: usize = 10;
/// A parameter with one of these names counts repeats, whatever its values.
const COUNTERS: [&str; 8] = ["i", "rep", "repeat", "repetition", "replica", "replicate", "run", "trial"];

pub fn is_a_counter(name: &str) -> bool {
    COUNTERS.iter().any(|counter| counter.eq_ignore_ascii_case(name))
}

/// `None` stands for a value that is no whole number.
fn go_up_by_one(values: &BTreeSet<Option<i64>>) -> bool {
    match (values.first(), values.last()) {
        (Some(Some(first)), Some(Some(last))) => first.abs_diff(*last) < values.len() as u64,
        _ => false,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Caution {
    /// Its trials are drawn, and nothing differs between them.
    NoSeed,
    UnusedParameter(String),
    /// A slope has this `x` in several cases of a group.
    PooledFit(String),
    /// A quantity's variable is read as a metric, though only its capitals set it apart from a parameter.
    NearlyAParameter {
        written: String,
        meant: String,
    },
    /// These braces stay as they are, though they nearly name a parameter.
    NearMiss {
        written: String,
        meant: String,
    },
}

/// The names in an attempt's templates that are placeholders, or nearly so.
pub type TemplateNames = BTreeSet<String>;

impl Evidence {
    pub fn template_names<'a>(&self, templates: impl Iterator<Item = &'a [u8]>) -> TemplateNames {
        let known = self.placeholders();
        let all: BTreeSet<&str> = templates.flat_map(names_in_template).collect();
        let written: BTreeSet<&str> = self.written_names().collect();
        let is_used = |name: &str| all.contains(name) || written.contains(name);
        let spellings = ParameterSpellings::new(&known);
        let near =
            all.iter().take(COMPARED).filter(|name| spellings.near_miss(name, is_used).is_some()).take(TOLD);
        known.intersection(&all).chain(near).map(|name| (*name).to_owned()).collect()
    }

    /// The first reason why trials that should differ would not.
    pub fn caution(&self, in_templates: &TemplateNames) -> Option<Caution> {
        let written: BTreeSet<&str> = self.written_names().collect();
        let is_used = |name: &str| written.contains(name) || in_templates.contains(name);
        if let found @ Some(_) = self.caution_on_quantities() {
            return found;
        }
        if self.trials_of.is_some() {
            return None;
        }
        // A time differs from one run to the next without any seed.
        if self.rule.draws().is_some()
            && self.rule.race().is_none()
            && !is_used("seed")
            && self.ranges.is_empty()
            && self.cases.count() == 1
            && (self.arms.is_empty() || !self.is_timed())
        {
            return Some(Caution::NoSeed);
        }
        Some(Caution::UnusedParameter(self.unused_parameters(in_templates).into_iter().next()?))
    }

    /// The parameters that the program does not get, and that nothing else reads.
    fn unused_parameters(&self, in_templates: &TemplateNames) -> Vec<String> {
        let written: BTreeSet<&str> = self.written_names().collect();
        let is_used = |name: &str| written.contains(name) || in_templates.contains(name);
        // A column such as a step size may be there only for a quantity, beside the one that the program gets.
        let may_be_a_label =
            self.criteria().names().is_empty() || self.parameters().any(|name| is_used(name));
        let is_a_label = |name: &String| {
            let is_named = self.rule.by().contains(name)
                || self.quantities.values().any(|quantity| quantity.variables().any(|own| own == name));
            may_be_a_label && is_named && self.rule.is_across() && matches!(self.cases, Cases::List(_))
        };
        // A tolerance may be there only for a check or a formula.
        let criteria = self.criteria();
        let read = criteria.expanded(criteria.names());
        let is_read = |name: &String| {
            let is_named = read.iter().any(|own| criteria.bare(own) == name);
            may_be_a_label && is_named && criteria.takes_from_the_case(name)
        };
        // The launch has seen to it that a race's ranges are used.
        let parameters =
            self.parameters().chain(self.arm_parameters().filter(|_| self.rule.race().is_none()));
        parameters.filter(|name| !is_used(name) && !is_a_label(name) && !is_read(name)).cloned().collect()
    }

    /// Refuses a parameter whose values would all run the program's default, while the verdict spoke of each. A column
    /// of labels passes, since the other columns tell its cases apart.
    pub fn require_used_parameters(&self, in_templates: &TemplateNames) -> Result<(), Flaw> {
        let mut unused = self.unused_parameters(in_templates);
        let takes_seed = in_templates.contains("seed") || self.written_names().any(|name| name == "seed");
        let mut numbers: BTreeMap<&String, BTreeSet<Option<i64>>> = BTreeMap::new();
        for (name, value) in self.cases.values().filter(|_| !unused.is_empty()) {
            numbers.entry(name).or_default().insert(value.0.as_i64());
        }
        unused.retain(|name| {
            let counts = |own: &BTreeSet<Option<i64>>| {
                (takes_seed || own.len() >= FEWEST_TO_COUNT) && go_up_by_one(own)
            };
            !is_a_counter(name) && !numbers.get(name).is_some_and(counts)
        });
        if unused.is_empty() || self.trials_of.is_some() {
            return Ok(());
        }
        let (dropped, kept): (Vec<String>, Vec<String>) =
            self.cases.names().into_iter().cloned().partition(|name| unused.contains(name));
        let all = groups::count(&self.cases, &[kept.as_slice(), &dropped].concat());
        let most_run_alike = all >= groups::count(&self.cases, &kept).saturating_mul(2);
        for name in &unused {
            let key = if self.ranges.contains_key(name) {
                "ranges"
            } else if !dropped.contains(name) {
                "arms"
            } else if most_run_alike && groups::count(&self.cases, std::slice::from_ref(name)) > 1 {
                "cases"
            } else {
                continue;
            };
            flaw!(
                key,
                "the command has no `{{{name}}}`, so every value of that parameter would run alike",
                "put `{{{name}}}` in `command`, `env` or a template, or name the parameter `repeat` if it only counts repeats"
            );
        }
        Ok(())
    }

    fn caution_on_quantities(&self) -> Option<Caution> {
        let is_pooled = |x: &&str| {
            let apart = [self.rule.by(), &[(*x).to_owned(), "seed".to_owned()]].concat();
            self.has_parameter(x) && groups::count(&self.cases, &apart) < self.cases.count()
        };
        let slopes = self.quantities.values().filter(|quantity| matches!(quantity, Quantity::Slope { .. }));
        let pooled = slopes.filter_map(Quantity::x).find(is_pooled).map(|x| Caution::PooledFit(x.to_owned()));
        let mut metrics =
            self.quantities.values().flat_map(Quantity::variables).filter(|name| !self.has_parameter(name));
        pooled.or_else(|| {
            metrics.find_map(|written| {
                let meant = self.parameters().find(|name| name.eq_ignore_ascii_case(written))?;
                Some(Caution::NearlyAParameter { written: written.to_owned(), meant: meant.clone() })
            })
        })
    }

    pub fn near_misses(&self, in_templates: &TemplateNames) -> Vec<Caution> {
        let known = self.placeholders();
        let written: BTreeSet<&str> =
            self.written_names().chain(in_templates.iter().map(String::as_str)).collect();
        let spellings = ParameterSpellings::new(&known);
        let miss = |name: &&str| {
            let meant = spellings.near_miss(name, |name| written.contains(name))?;
            Some(Caution::NearMiss { written: (*name).to_owned(), meant: meant.to_owned() })
        };
        written.iter().take(COMPARED).filter_map(miss).take(TOLD).collect()
    }

    pub fn cautions(&self, in_templates: &TemplateNames) -> Vec<Caution> {
        self.caution(in_templates).into_iter().chain(self.near_misses(in_templates)).collect()
    }
}
