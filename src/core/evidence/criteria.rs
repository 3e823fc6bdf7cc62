//! What one trial's result is read for and held to. That depends on the rule, and on why the trial runs.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::Case;
use super::check::{Check, Unusable};
use super::contract::{Evidence, OnFailure, Reduction};
use super::metrics::{self, Metrics, UNIT};
use super::quantity::Quantity;
use super::trial::Role;
use super::{formula, measured};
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
    pub reduce: &'a BTreeMap<String, Reduction>,
    pub derived: &'a BTreeMap<String, String>,
    /// Whether a crash is a violation.
    pub counts_failures: bool,
    /// Whether the output is read as rows of reading 2 were. Only `verify` asks for that.
    pub is_earlier: bool,
    /// Whether its case may lie outside the domain, so that no check of `given` on parameters alone leaves it out.
    pub is_a_control: bool,
    pub command: &'a [String],
    pub evidence: &'a Evidence,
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

    /// The arm whose metric `name` is.
    pub fn arm<'n>(&self, name: &'n str) -> Option<&'n str> {
        Some(name.split_once('.')?.0).filter(|arm| self.arms.contains_key(*arm))
    }

    /// Whether it reads the metric `bare`, of any arm.
    pub fn reads(&self, bare: &str) -> bool {
        self.expanded(self.names()).iter().any(|name| self.bare(name) == bare)
    }

    /// Whether `name` is a time or a size, or is derived from one.
    pub fn is_cost(&self, name: &str) -> bool {
        self.expanded([name]).iter().any(|own| measured::is_cost(self.bare(own)))
    }

    pub fn checks_exit_code(&self) -> bool {
        self.checks().flat_map(Check::names).any(|name| self.bare(name) == measured::EXIT_CODE)
    }

    /// The checks on `name`. A name with no arm stands for that of every arm.
    fn checks_on(&self, name: &str) -> impl Iterator<Item = &'a Check> {
        self.checks().filter(move |check| check.names().any(|own| own == name || self.bare(own) == name))
    }

    /// Whether a check compares `name` with a text.
    pub fn is_text(&self, name: &str) -> bool {
        self.checks_on(name).any(|check| check.value.as_ref().is_some_and(|value| value.0.is_string()))
    }

    /// Whether a check or a quantity can use `name` only as a number.
    pub fn is_number(&self, name: &str) -> bool {
        let needs_one = |check: &Check| {
            check.op.orders()
                || check.is_scaled()
                || check.value.as_ref().is_some_and(|value| value.0.is_number())
        };
        self.numbers.contains(&name) || self.checks_on(name).any(needs_one)
    }

    /// Whether `name` is a parameter of the case, or of an arm.
    pub fn is_parameter(&self, name: &str) -> bool {
        let bare = self.bare(name);
        self.evidence.has_parameter(bare)
            || self.arms.values().take(1).any(|values| values.contains_key(bare))
    }

    /// Whether `name` stands for the parameter's value where the result has no such metric.
    ///
    /// Programs often print a result under a parameter's name. So where `expect` needs nothing else from the output,
    /// the name must be printed: otherwise a program that prints nothing would pass.
    pub fn takes_from_the_case(&self, name: &str) -> bool {
        let bare = self.bare(name);
        if !self.is_parameter(name)
            || self.patterns.contains_key(bare)
            || self.numbers.iter().any(|own| self.bare(own) == bare)
        {
            return false;
        }
        let is_printed = |own: &str| !self.is_parameter(own) && !measured::is_measured(self.bare(own));
        let expected = self.expect.iter().flat_map(Check::names).map(String::as_str);
        let mut own = self.expect.iter().filter(|check| check.names().any(|own| self.bare(own) == bare));
        expected.chain(self.numbers.iter().copied()).any(is_printed)
            || own.all(|check| check.names().any(|other| !self.is_parameter(other)))
    }

    /// Whether `name` is a parameter's value, or is derived from such values alone.
    pub fn follows_from_the_case(&self, name: &str) -> bool {
        let is_known = |own: &String| self.formula(own).is_some() || self.is_parameter(own);
        match self.formula(name) {
            Some(_) => self.expanded([name]).iter().all(is_known),
            None => self.takes_from_the_case(name),
        }
    }

    /// The checks of `given` that can leave its trial out.
    pub fn preconditions(&self) -> impl Iterator<Item = &'a Check> {
        let is_waived =
            |check: &Check| self.is_a_control && check.names().all(|name| self.follows_from_the_case(name));
        self.given.iter().copied().filter(move |check| !is_waived(check))
    }

    /// The formula of `name`, if it is derived.
    pub fn formula(&self, name: &str) -> Option<&'a str> {
        self.derived.get(self.bare(name)).map(String::as_str)
    }

    /// What `written` stands for in the formula of `name`: an arm's derived metric is made of that arm's metrics.
    pub fn input(&self, name: &str, written: &str) -> String {
        let arm = self.arm(name).filter(|_| self.arm(written).is_none());
        arm.map_or_else(|| written.to_owned(), |arm| format!("{arm}.{written}"))
    }

    /// The names in the formula of `name`.
    pub fn inputs(&self, name: &str) -> Vec<String> {
        self.formula(name)
            .into_iter()
            .flat_map(formula::names)
            .map(|written| self.input(name, written))
            .collect()
    }

    /// `names`, and all from which they are derived.
    pub fn expanded<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> BTreeSet<String> {
        let mut waiting: Vec<String> = names.into_iter().map(str::to_owned).collect();
        let mut all = BTreeSet::new();
        while let Some(name) = waiting.pop() {
            if !all.contains(&name) {
                waiting.extend(self.inputs(&name));
                all.insert(name);
            }
        }
        all
    }

    /// The printed and measured metrics that its derived ones need.
    pub fn formula_inputs(&self) -> BTreeSet<String> {
        let mut all = self.expanded(self.names().into_iter().filter(|name| self.formula(name).is_some()));
        all.retain(|name| self.formula(name).is_none() && !self.is_parameter(name));
        all
    }

    /// The unit that `name` was printed with, or is measured in.
    pub fn unit<'m>(&self, metrics: &'m Metrics, name: &str) -> Option<&'m str> {
        match self.bare(name) {
            measured::SECONDS | measured::CPU_SECONDS => Some("s"),
            measured::MEMORY_BYTES => Some("B"),
            _ => metrics.get(&format!("{name}{UNIT}"))?.as_str(),
        }
    }

    /// Whether two metrics have different units. Of one metric in two arms, a unit and none differ too.
    pub fn mixes_units(&self, metrics: &Metrics, one: &str, other: &str) -> bool {
        let is_printed = |name: &str| !measured::is_measured(self.bare(name));
        match (self.unit(metrics, one), self.unit(metrics, other)) {
            (Some(own), Some(others)) => own != others && (is_printed(one) || is_printed(other)),
            (own, others) => own != others && self.bare(one) == self.bare(other),
        }
    }

    pub fn unlike_units(&self, metrics: &Metrics, one: &str, other: &str) -> Unusable {
        let with_unit = |name: &str| (name.to_owned(), self.unit(metrics, name).map(str::to_owned));
        Unusable::Units(Box::new([with_unit(one), with_unit(other)]))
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
        let inputs = self.formula_inputs();
        kept.extend(metrics::select_with_notes(metrics, &Vec::from_iter(inputs.iter().map(String::as_str))));
        kept.retain(|name, value| match value.as_str() {
            Some(text) => {
                may_be_text(name) || metrics::is_a_note(name) || metrics::NOT_FINITE.contains(&text)
            }
            None => value.is_number() || value.is_boolean(),
        });
        let numbers =
            metrics::flatten(metrics).into_iter().filter(|(_, value)| self.is_open && value.is_number());
        kept.extend(numbers.map(|(name, value)| (name, value.clone())));
        kept
    }

    /// The metrics that it reads, by the names that it gives them, with their units.
    pub fn checked(&self, metrics: &Metrics) -> Metrics {
        let mut checked = metrics::select_with_notes(metrics, &self.names());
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
        let metrics =
            variables.filter(|name| !self.has_parameter(name)).chain(self.rule.metric().map(String::as_str));
        Criteria {
            given: self.given.iter().filter(|check| !self.is_on_the_case(check)).collect(),
            expect: self.rule.conditions().unwrap_or(&self.expect),
            numbers: metrics.chain(self.measure.iter().map(String::as_str)).collect(),
            has_intervals: false,
            is_open: self.analysis.is_some(),
            is_judged: self.judge.is_some(),
            patterns: &self.patterns,
            output: self.output.as_ref(),
            arms: &self.arms,
            reduce: &self.reduce,
            derived: &self.derived,
            counts_failures: self.on_failure == Some(OnFailure::Violation),
            is_earlier: false,
            is_a_control: false,
            command: &self.command,
            evidence: self,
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
        let meanings = || case.iter().map(|(name, value)| (name.clone(), value.meaning())).collect();
        let holds = |check: &Check| check.holds(&values()).or_else(|_| check.holds(&meanings()));
        self.given.iter().find(|check| self.is_on_the_case(check) && holds(check) != Ok(true))
    }

    /// Whether a reading before 3 left `case` out, which took no text for the number that it spells.
    pub fn was_excluding(&self, case: &Case) -> bool {
        let values = case.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect();
        self.given.iter().any(|check| self.is_on_the_case(check) && check.holds(&values).is_err())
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
                reduce: const { &BTreeMap::new() },
                derived: const { &BTreeMap::new() },
                command: self.analysis.as_deref().unwrap_or_default(),
                ..self.criteria()
            },
            Role::Control => Criteria { is_a_control: true, ..self.criteria() },
            Role::Case | Role::Baseline | Role::Repeat => self.criteria(),
        }
    }

    /// The quantity that gives the value `name`, which is `NAME.a` for a parameter of a fit.
    pub fn quantity(&self, name: &str) -> Option<&Quantity> {
        let own = name.split('.').next()?;
        self.quantities.get(own).filter(|quantity| quantity.results(own).iter().any(|result| result == name))
    }

    /// The names in `expect` that only its analysis can give.
    pub fn analysis_metrics(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        let names = self.expect.iter().filter(|_| self.rule.is_across()).flat_map(Check::names);
        names.filter(|name| self.quantity(name).is_none() && seen.insert(*name)).map(String::as_str).collect()
    }
}
