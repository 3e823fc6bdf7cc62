//! What one trial's result is read for and held to. That depends on the rule, and on why the trial runs.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::Case;
use super::check::Check;
use super::contract::Evidence;
use super::measured;
use super::metrics::{self, Metrics};
use super::trial::Role;
use crate::base::path::RelPath;

pub const LOW: &str = "_low";
pub const HIGH: &str = "_high";

#[derive(Clone)]
pub struct Criteria<'a> {
    pub given: Vec<&'a Check>,
    pub expect: &'a [Check],
    /// Metrics that must be finite numbers, although no check names them.
    pub numbers: Vec<&'a str>,
    /// Whether those may have an interval, as `NAME_low` and `NAME_high`.
    pub has_intervals: bool,
    /// Whether the last record is read even if no metric is asked of it.
    pub is_open: bool,
    /// Whether a judge gives the result, which is then stored where a result file would be.
    pub is_judged: bool,
    pub patterns: &'a BTreeMap<String, String>,
    pub output: Option<&'a RelPath>,
    pub arms: &'a BTreeMap<String, Case>,
}

impl<'a> Criteria<'a> {
    pub fn checks(&self) -> impl Iterator<Item = &'a Check> {
        self.expect.iter().chain(self.given.iter().copied())
    }

    /// The metrics that must be there, each once.
    pub fn names(&self) -> Vec<&'a str> {
        let mut seen = BTreeSet::new();
        let checked = self.checks().flat_map(Check::names).map(String::as_str);
        checked.chain(self.numbers.iter().copied()).filter(|name| seen.insert(*name)).collect()
    }

    /// A metric's name as its program knows it, without that of its arm.
    pub fn bare<'n>(&self, name: &'n str) -> &'n str {
        name.split_once('.').filter(|(arm, _)| self.arms.contains_key(*arm)).map_or(name, |(_, bare)| bare)
    }

    /// Whether it reads the metric `bare`, of any arm.
    pub fn reads(&self, bare: &str) -> bool {
        self.names().into_iter().any(|name| self.bare(name) == bare)
    }

    pub fn is_cost(&self, name: &str) -> bool {
        measured::is_cost(self.bare(name))
    }

    /// Whether `name` must stand in a record of the output.
    pub fn is_in_record(&self, name: &str) -> bool {
        !measured::is_measured(self.bare(name)) && !self.patterns.contains_key(self.bare(name))
    }

    /// What may be known of a judge's `metrics` if it has read hidden files: those that are read, and a text only
    /// where a check asks for one. An analysis may read any number.
    pub fn confined(&self, metrics: &Metrics) -> Metrics {
        let may_be_text = |name: &str| {
            let takes_text = |check: &Check| {
                !check.op.orders() && check.value.as_ref().is_none_or(|value| value.0.is_string())
            };
            self.checks().any(|check| takes_text(check) && check.names().any(|own| own == name))
        };
        let mut kept = self.checked(metrics);
        kept.retain(|name, value| match value.as_str() {
            Some(text) => may_be_text(name) || metrics::NOT_FINITE.contains(&text),
            None => value.is_number() || value.is_boolean(),
        });
        let numbers =
            metrics::flatten(metrics).into_iter().filter(|(_, value)| self.is_open && value.is_number());
        kept.extend(numbers.map(|(name, value)| (name, value.clone())));
        kept
    }

    /// The metrics that it reads, by the names that it gives them.
    pub fn checked(&self, metrics: &Metrics) -> Metrics {
        let mut checked = metrics::select(metrics, &self.names());
        for name in self.numbers.iter().filter(|_| self.has_intervals) {
            checked.extend(metrics::select(metrics, &[&format!("{name}{LOW}"), &format!("{name}{HIGH}")]));
        }
        checked
    }
}

impl Evidence {
    /// Those of a case, a control, a baseline or a repeat.
    pub fn criteria(&self) -> Criteria<'_> {
        let variables = self.quantities.values().flat_map(|quantity| quantity.variables());
        let metrics = variables.filter(|name| !self.has_parameter(name));
        Criteria {
            given: self.given.iter().filter(|check| !self.is_on_the_case(check)).collect(),
            expect: if self.rule.is_across() { &[] } else { &self.expect },
            numbers: metrics.chain(self.measure.iter().map(String::as_str)).collect(),
            has_intervals: false,
            is_open: self.analysis.is_some(),
            is_judged: self.judge.is_some(),
            patterns: &self.patterns,
            output: self.output.as_ref(),
            arms: &self.arms,
        }
    }

    /// Whether a check of `given` picks cases by their parameters, as it can where the cases are a sweep's.
    fn is_on_the_case(&self, check: &Check) -> bool {
        (self.rule.is_across() || self.trials_of.is_some())
            && check.names().all(|name| self.has_parameter(name))
    }

    /// The first such check that leaves `case` out, whatever its trial gives.
    pub fn excluding(&self, case: &Case) -> Option<&Check> {
        let values = || case.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
        self.given.iter().find(|check| self.is_on_the_case(check) && check.holds(&values()) != Ok(true))
    }

    /// The role of the trial at `index`, as far as its criteria turn on that, unless it is an analysis.
    pub fn role_at(&self, index: u64) -> Role {
        self.guards().nth(index as usize).map_or(Role::Case, |(role, _)| role)
    }

    /// Those of the trial at `index`.
    pub fn criteria_at(&self, role: Role, index: u64) -> Criteria<'_> {
        match role {
            Role::Calibration => {
                let before = self.guard_count() - self.calibration.len() as u64;
                let calibration = index.checked_sub(before).and_then(|at| self.calibration.get(at as usize));
                let expect = calibration.map_or(&[][..], |calibration| &calibration.expect);
                Criteria { given: Vec::new(), expect, numbers: Vec::new(), is_open: false, ..self.criteria() }
            }
            Role::Analysis => Criteria {
                given: Vec::new(),
                expect: &[],
                numbers: self.analysis_metrics(),
                has_intervals: true,
                is_open: true,
                is_judged: false,
                patterns: const { &BTreeMap::new() },
                output: None,
                arms: const { &BTreeMap::new() },
            },
            Role::Case | Role::Control | Role::Baseline | Role::Repeat => self.criteria(),
        }
    }

    /// The names in `expect` that only its analysis can give.
    pub fn analysis_metrics(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let names = self.expect.iter().filter(|_| self.rule.is_across()).flat_map(Check::names);
        names
            .filter(|name| !self.quantities.contains_key(*name) && seen.insert(*name))
            .map(String::as_str)
            .collect()
    }
}
