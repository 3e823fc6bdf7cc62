//! The evidence contract: what to run, on which cases, and what the results must show.

use super::files::Files;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cases::{Case, Cases, Scalar, variables};
use super::check::Check;
use super::measured;
use super::metrics::{self, Metrics};
use super::placeholder::{names_in_template, names_in_word};
use super::ranges::{self, Ranges};
use super::rule::RuleSpec;
use crate::base::digest::Digest;
use crate::base::path::RelPath;

/// How a claim is tested.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// An argv. `{name}` becomes a case's value and `{seed}` the trial's seed.
    pub command: Vec<String>,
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
}

impl Evidence {
    /// The first word of the setup and of the command, each with its key.
    pub fn programs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let commands = self.setup.iter().map(|setup| ("setup", setup)).chain([("command", &self.command)]);
        commands.filter_map(|(key, words)| Some((key, words.first()?.as_str())))
    }

    /// All that decides what runs, apart from the files. It is part of digests that earlier records hold.
    pub fn method(&self) -> Value {
        let mut method = vec![json!(self.command), json!(self.setup), json!(self.capability)];
        if !self.env.is_empty() || self.stdin.is_some() || !self.templates.is_empty() {
            method.extend([json!(self.env), json!(self.stdin), json!(self.templates)]);
        }
        method.into()
    }

    /// Identifies the method with its files.
    pub fn program(&self, sealed: &Files, inputs: &Files) -> Digest {
        Digest::of_json(&(self.method(), sealed, inputs))
    }

    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.cases.names().into_iter().chain(self.ranges.keys())
    }

    /// The names that a trial has a value for.
    pub fn placeholders(&self) -> BTreeSet<&str> {
        self.parameters().map(String::as_str).chain(["seed"]).collect()
    }

    /// The text of each pair of braces in the command, the variables and the name of stdin.
    pub fn written_names(&self) -> impl Iterator<Item = &str> {
        let variables = self.env.values().flat_map(|value| names_in_template(value.as_bytes()));
        self.command.iter().chain(&self.stdin).flat_map(|word| names_in_word(word)).chain(variables)
    }

    /// Whether `{name}` is among those. A template may have it too.
    pub fn uses(&self, name: &str) -> bool {
        self.written_names().any(|written| written == name)
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.expect.iter().chain(&self.given)
    }

    /// The metrics that the checks read, each once.
    pub fn checked_names(&self) -> Vec<&str> {
        let mut seen = BTreeSet::new();
        self.checks().flat_map(Check::names).map(String::as_str).filter(|name| seen.insert(*name)).collect()
    }

    pub fn reads(&self, name: &str) -> bool {
        self.checks().flat_map(Check::names).any(|own| own == name)
    }

    pub fn is_timed(&self) -> bool {
        self.reads(measured::SECONDS) || self.reads(measured::CPU_SECONDS)
    }

    /// Whether a trial that has run before can stand for one of its own.
    pub fn may_reuse(&self) -> bool {
        self.rule == RuleSpec::All {}
            && !self.checks().flat_map(Check::names).any(|name| measured::is_cost(name))
    }

    /// The cases that it runs whatever its seeds are.
    pub fn fixed_cases(&self) -> impl Iterator<Item = Case> {
        let count = if self.rule.draws().is_some() && self.ranges.is_empty() {
            self.cases.count()
        } else {
            self.enumerated()
        };
        let listed = (0..count).map(|at| {
            if self.ranges.is_empty() { self.cases.get(at) } else { self.case(at, Digest::default()) }
        });
        self.control.iter().chain(&self.baseline).cloned().chain(listed)
    }

    /// How many trials of cases an attempt plans at most.
    pub fn planned(&self) -> u64 {
        let samples = if self.ranges.is_empty() { 0 } else { self.samples.unwrap_or(100) };
        self.rule.draws().unwrap_or(self.enumerated().saturating_add(samples))
    }

    /// How many of them come in a fixed order, before the drawn ones: each case at each corner.
    pub fn enumerated(&self) -> u64 {
        if self.rule.draws().is_some() {
            0
        } else {
            self.cases.count().saturating_mul(1 << self.ranges.len().min(32))
        }
    }

    /// The case of the planned trial at `position`.
    pub fn case(&self, position: u64, entropy: Digest) -> Case {
        let count = self.cases.count().max(1);
        let (listed, sampled) = match position < self.enumerated() {
            true => (position % count, ranges::corner(&self.ranges, position / count)),
            false => {
                (entropy.draw("choice", position) % count, ranges::sample(&self.ranges, entropy, position))
            }
        };
        self.cases.get(listed).into_iter().chain(sampled).collect()
    }

    /// The metrics that the checks read, by the names that the checks give them.
    pub fn checked(&self, metrics: &Metrics) -> Metrics {
        metrics::select(metrics, &self.checked_names())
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
