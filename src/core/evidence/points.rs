//! Listed cases beside ranges of the same parameters. A search runs each of them as well as its own.

use std::collections::HashSet;

use super::cases::{Case, Cases};
use super::contract::Evidence;
use crate::base::digest::Digest;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::LISTED_POINTS;

impl Evidence {
    /// A parameter that is in both `cases` and `ranges`.
    fn listed_range(&self) -> Option<&String> {
        self.cases.names().into_iter().find(|name| self.ranges.contains_key(*name))
    }

    fn can_have_points(&self, points: &[Case]) -> bool {
        let is_whole = |case: &Case| self.parameters().all(|name| case.contains_key(name));
        self.rule.takes_a_counterexample()
            && !self.ranges.is_empty()
            && points.len() as u64 <= LISTED_POINTS
            && points.iter().all(is_whole)
    }

    /// Makes such cases its `points`. In `cases` it leaves what they give the parameters that have no range.
    pub fn set_points_apart(&mut self) {
        if self.listed_range().is_none() || !self.points.is_empty() {
            return;
        }
        let count = self.cases.count().min(LISTED_POINTS + 1);
        let points = Vec::from_iter((0..count).map(|number| self.cases.get(number)));
        if !self.can_have_points(&points) {
            return;
        }
        let mut others = points.clone();
        others.iter_mut().for_each(|case| case.retain(|name, _| !self.ranges.contains_key(name)));
        let mut seen = HashSet::new();
        others.retain(|case| !case.is_empty() && seen.insert(Digest::of_json(case)));
        self.cases =
            if others.is_empty() { Cases::default() } else { Cases::List(others.into_iter().collect()) };
        self.points = points;
    }

    /// The same evidence as a person writes it, with its points among the cases.
    pub fn with_points_listed(mut self) -> Self {
        if !self.points.is_empty() {
            self.cases = Cases::List(std::mem::take(&mut self.points).into_iter().collect());
        }
        self
    }

    pub(super) fn validate_points(&self) -> Result<(), Flaw> {
        if let Some(name) = self.listed_range() {
            flaw!(
                "ranges",
                "`{name}` is in both `cases` and `ranges`",
                "keep it in one of them; only under the rule `all` can up to {LISTED_POINTS} cases run beside a search, each with a value for every range"
            );
        }
        if !self.points.is_empty() && !self.can_have_points(&self.points) {
            flaw!("points", "`points` does not fit the ranges", "list those values in `cases`");
        }
        Ok(())
    }
}
