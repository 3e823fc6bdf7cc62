//! What is allowed in an evidence contract, and most likely a mistake.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cases::Cases;
use super::contract::Evidence;
use super::groups;
use super::placeholder::{ParameterSpellings, names_in_template};
use super::quantity::Quantity;

/// So many names of a template are compared with the parameters, and so many near misses are told of.
const COMPARED: usize = 2000;
const TOLD: usize = 5;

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
        let mut parameters =
            self.parameters().chain(self.arm_parameters().filter(|_| self.rule.race().is_none()));
        Some(Caution::UnusedParameter(
            parameters.find(|name| !is_used(name) && !is_a_label(name) && !is_read(name))?.clone(),
        ))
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
