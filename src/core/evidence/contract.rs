//! The evidence contract: what to run, on which cases, and what the results must show.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cases::{Case, Cases, Scalar, variables};
use super::check::{Calibration, Check};
use super::files::Files;
use super::groups::{self, Group};
use super::measured;
use super::metrics::Metrics;
use super::placeholder::{names_in_template, names_in_word};
use super::quantity::Quantity;
use super::ranges::{self, Ranges};
use super::rule::{RuleSpec, TrialsOf};
use super::trial::Role;
use crate::base::digest::Digest;
use crate::base::path::RelPath;

/// The folder in which a judge finds the command's files.
pub const CANDIDATE_FOLDER: &str = "candidate";

/// How a claim is tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// An argv. `{name}` becomes a case's value and `{seed}` the trial's seed.
    #[serde(default)]
    pub command: Vec<String>,
    /// An argv that runs after the command, with that one's files under `candidate/`. Only its result counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judge: Option<Vec<String>>,
    /// Workspace files to seal with the command. The inputs are always there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<RelPath>,
    /// An argv that runs once before the trials, such as a build. The files that it makes are sealed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<Vec<String>>,
    /// Inputs or sealed files in which the placeholders are replaced for each trial.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<RelPath>,
    /// Variables for the command, with placeholders.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "variables")]
    #[schemars(with = "BTreeMap<String, Scalar>")]
    pub env: BTreeMap<String, String>,
    /// An input or a sealed file that is fed to the command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    /// The runtime to use. `python3` and system programs need none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    #[serde(default)]
    pub cases: Cases,
    /// Parameters that the controller samples: the corners first, and then the inside.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: Ranges,
    /// How many points are drawn inside the ranges, under the rule `all`. The default is 100.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<u64>,
    /// A trial that fails one of these is ineligible.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub given: Vec<Check>,
    /// An eligible trial that fails one of these is a violation.
    #[serde(default)]
    pub expect: Vec<Check>,
    /// One case that must be a violation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<Case>,
    /// One case that must pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Case>,
    /// A regex for each metric that is not in a record. Its group holds the value, and its last match counts.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub patterns: BTreeMap<String, String>,
    /// The result file. Without it, the result is the last record on stdout that names a checked metric.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<RelPath>,
    /// Globs of the files that are kept from each trial, such as figures and arrays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    #[serde(default)]
    pub rule: RuleSpec,
    /// Values for each of the runs that one trial makes. A check names a metric of one as `ARM.METRIC`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub arms: BTreeMap<String, Case>,
    /// What `expect` speaks of under the rule `across`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub quantities: BTreeMap<String, Quantity>,
    /// An argv that runs once a group under `across`, beside trials.json and trials.csv. Its metrics are quantities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub analysis: Option<Vec<String>>,
    /// Cases whose results are known. No verdict stands unless each meets its own `expect`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calibration: Vec<Calibration>,
    /// Measured metrics, such as `@seconds`, to record although no check names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measure: Vec<String>,
    /// Judges the trials of that claim, in place of a `command` and `cases`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trials_of: Option<TrialsOf>,
}

impl Evidence {
    /// The setup, the command, the judge and the analysis, each with its key.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
        let commands = [
            ("setup", self.setup.as_ref()),
            ("command", Some(&self.command)),
            ("judge", self.judge.as_ref()),
            ("analysis", self.analysis.as_ref()),
        ];
        commands.into_iter().filter_map(|(key, words)| Some((key, words?)))
    }

    /// The first word of each of those.
    pub fn programs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.commands().filter_map(|(key, words)| Some((key, words.first()?.as_str())))
    }

    /// All that decides what runs, apart from the files. It is part of digests that earlier records hold.
    pub fn method(&self) -> Value {
        let mut method = vec![json!(self.command), json!(self.setup), json!(self.capability)];
        if !self.env.is_empty() || self.stdin.is_some() || !self.templates.is_empty() {
            method.extend([json!(self.env), json!(self.stdin), json!(self.templates)]);
        }
        method.extend((!self.arms.is_empty()).then(|| json!(self.arms)));
        method.extend(self.judge.iter().map(|judge| json!({"judge": judge})));
        method.into()
    }

    /// Identifies the method with its files.
    pub fn program(&self, sealed: &Files, inputs: &Files) -> Digest {
        Digest::of_json(&(self.method(), sealed, inputs))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.cases.names().into_iter().chain(self.ranges.keys())
    }

    /// The parameters that its arms set.
    pub fn arm_parameters(&self) -> impl Iterator<Item = &String> {
        self.arms.values().take(1).flat_map(Case::keys)
    }

    /// Whether its first case has `name`. A quantity's parameter must be in every case.
    pub fn has_parameter(&self, name: &str) -> bool {
        self.ranges.contains_key(name)
            || match &self.cases {
                Cases::Product(table) => table.contains_key(name),
                Cases::List(cases) => cases.first().is_some_and(|case| case.contains_key(name)),
                Cases::File(_) => false,
            }
    }

    /// The trials before the cases, each with its role.
    pub fn guards(&self) -> impl Iterator<Item = (Role, &Case)> {
        let control = self.control.iter().map(|case| (Role::Control, case));
        let baseline = self.baseline.iter().map(|case| (Role::Baseline, case));
        control.chain(baseline).chain(self.calibration.iter().map(|one| (Role::Calibration, &one.case)))
    }

    pub fn guard_count(&self) -> u64 {
        self.guards().count() as u64
    }

    /// The names that a trial has a value for.
    pub fn placeholders(&self) -> BTreeSet<&str> {
        self.parameters().chain(self.arm_parameters()).map(String::as_str).chain(["seed"]).collect()
    }

    /// The text of each pair of braces in the command, the judge, the variables and the name of stdin.
    pub fn written_names(&self) -> impl Iterator<Item = &str> {
        let variables = self.env.values().flat_map(|value| names_in_template(value.as_bytes()));
        self.command
            .iter()
            .chain(self.judge.iter().flatten())
            .chain(&self.stdin)
            .flat_map(|word| names_in_word(word))
            .chain(variables)
    }

    /// Whether `{name}` is among those. A template may have it too.
    pub fn uses(&self, name: &str) -> bool {
        self.written_names().any(|written| written == name)
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.expect.iter().chain(&self.given)
    }

    /// Whether any of its trials is read for the metric `bare`.
    pub fn reads(&self, bare: &str) -> bool {
        let criteria = self.criteria();
        criteria.reads(bare) || self.calibrated_names().any(|name| criteria.bare(name) == bare)
    }

    pub fn is_timed(&self) -> bool {
        self.reads(measured::SECONDS) || self.reads(measured::CPU_SECONDS)
    }

    /// Whether its rule runs each case once, so that what a trial can see tells it from every other.
    pub fn has_identities(&self) -> bool {
        self.sampling_rule().draws().is_none() && self.arms.is_empty()
    }

    /// Whether a trial that has run before can stand for one of its own.
    pub fn may_reuse(&self) -> bool {
        self.has_identities()
            && self.trials_of.is_none()
            && self.judge.is_none()
            && !self.is_timed()
            && !self.reads(measured::MEMORY_BYTES)
    }

    /// The cases that it runs whatever its seeds are.
    pub fn fixed_cases(&self) -> impl Iterator<Item = Case> {
        let count = if self.sampling_rule().draws().is_some() && self.ranges.is_empty() {
            self.cases.count()
        } else {
            self.enumerated()
        };
        let listed = (0..count).map(|at| {
            if self.ranges.is_empty() { self.cases.get(at) } else { self.case(at, Digest::default()) }
        });
        self.guards().map(|(_, case)| case.clone()).chain(listed)
    }

    /// How many trials of cases an attempt plans at most.
    pub fn planned(&self) -> u64 {
        let rule = self.sampling_rule();
        let samples = if self.ranges.is_empty() { 0 } else { self.samples.unwrap_or(100) };
        match (rule.draws(), self.rule.draws().filter(|_| self.rule.by().is_empty())) {
            (_, Some(pooled)) => pooled,
            (Some(each), None) => each.saturating_mul(groups::count(&self.cases, rule.by())),
            (None, None) => self.enumerated().saturating_add(samples),
        }
    }

    /// How many of them come in a fixed order, before the drawn ones: each case at each corner.
    pub fn enumerated(&self) -> u64 {
        if self.sampling_rule().draws().is_some() {
            0
        } else {
            self.cases.count().saturating_mul(1 << self.ranges.len().min(32))
        }
    }

    /// The case of the planned trial at `position`.
    pub fn case(&self, position: u64, entropy: Digest) -> Case {
        let count = self.cases.count().max(1);
        if let Some(race) = self.rule.race() {
            return self.cases.get(race.case_at(position, count, entropy));
        }
        let (listed, sampled) = match position < self.enumerated() {
            true => (position % count, ranges::corner(&self.ranges, position / count)),
            false => {
                (entropy.draw("choice", position) % count, ranges::sample(&self.ranges, entropy, position))
            }
        };
        self.cases.get(listed).into_iter().chain(sampled).collect()
    }

    /// The same, drawn from among the cases of `group`.
    pub fn case_in(&self, group: &Group, position: u64, entropy: Digest) -> Case {
        let choice = entropy.draw("choice", position) % group.members.len().max(1) as u64;
        let listed = group.members.get(choice as usize).map(|index| self.cases.get(*index));
        listed.into_iter().flatten().chain(ranges::sample(&self.ranges, entropy, position)).collect()
    }

    /// The metrics that a case is read for, by the names that the contract gives them.
    pub fn checked(&self, metrics: &Metrics) -> Metrics {
        self.criteria().checked(metrics)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn placeholders_are_filled_once_and_other_braces_stay() {
        let evidence: Evidence = serde_json::from_value(json!({
            "command": ["{n}", "--x={x}", "{\"a\": {n}}", "{s}", "{seed}", "{other}"],
            "cases": {"n": [64], "x": [0.3], "s": "{n}"},
            "expect": [],
        }))
        .unwrap();
        assert_eq!(
            evidence.argv(&evidence.cases.get(0), 7),
            ["64", "--x=0.3", "{\"a\": 64}", "{n}", "7", "{other}"]
        );
    }
}
