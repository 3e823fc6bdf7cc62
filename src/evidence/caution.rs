//! What is allowed in an evidence contract, and most likely a mistake.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::contract::Evidence;
use super::placeholder::{names_in_template, near_miss};

/// So many names of a template are compared with the parameters, and so many near misses are told of.
const COMPARED: usize = 2000;
const TOLD: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Caution {
    /// Its trials are drawn, and nothing differs between them.
    NoSeed,
    UnusedParameter(String),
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
        let is_used = |name: &str| all.contains(name) || self.uses(name);
        let near =
            all.iter().take(COMPARED).filter(|name| near_miss(name, &known, is_used).is_some()).take(TOLD);
        known.intersection(&all).chain(near).map(|name| (*name).to_owned()).collect()
    }

    /// The first reason why trials that should differ would not.
    pub fn caution(&self, in_templates: &TemplateNames) -> Option<Caution> {
        let is_used = |name: &str| self.uses(name) || in_templates.contains(name);
        if self.rule.draws().is_some()
            && !is_used("seed")
            && self.ranges.is_empty()
            && self.cases.count() == 1
        {
            return Some(Caution::NoSeed);
        }
        Some(Caution::UnusedParameter(self.parameters().find(|name| !is_used(name))?.clone()))
    }

    pub fn near_misses(&self, in_templates: &TemplateNames) -> Vec<Caution> {
        let known = self.placeholders();
        let written: BTreeSet<&str> =
            self.written_names().chain(in_templates.iter().map(String::as_str)).collect();
        let miss = |name: &&str| {
            let meant = near_miss(name, &known, |name| written.contains(name))?;
            Some(Caution::NearMiss { written: (*name).to_owned(), meant: meant.to_owned() })
        };
        written.iter().take(COMPARED).filter_map(miss).take(TOLD).collect()
    }

    pub fn cautions(&self, in_templates: &TemplateNames) -> Vec<Caution> {
        self.caution(in_templates).into_iter().chain(self.near_misses(in_templates)).collect()
    }
}
