//! The evidence contract: what to run, on which cases, and what the results must show.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::cases::{Case, Cases, Scalar, variables};
use super::check::{Calibration, Check};
use super::files::Files;
use super::groups;
use super::measured;
use super::metrics::Metrics;
use super::placeholder::{names_in_template, names_in_word};
use super::quantity::Quantity;
use super::ranges::{self, Ranges};
use super::rule::{RuleSpec, TrialsOf};
use super::trial::Role;
use crate::base::digest::Digest;
use crate::base::limits::{DEFAULT_PROBES, DEFAULT_SAMPLES};
use crate::base::path::RelPath;
use crate::base::text::named_enum;

named_enum! {
    /// How several values of a metric become one.
    Reduction { Max = "max", Min = "min", Mean = "mean", Sum = "sum", Last = "last" }
}

named_enum! {
    /// The outcome of a trial that crashes, or gives a checked metric that is not finite.
    OnFailure { Invalid = "invalid", Violation = "violation" }
}

/// The parameter that `commits` adds.
pub const COMMIT: &str = "commit";

/// A range such as "v1.0..HEAD", with both its ends, or a list from the oldest to the newest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a range such as \"v1.0..HEAD\", or a list of commits")]
pub enum Commits {
    Range(String),
    List(Vec<String>),
    /// A launch puts the hashes among the cases, and records the first line of each one's message.
    #[schemars(skip)]
    Found {
        subjects: BTreeMap<String, String>,
    },
}

/// A command whose files go to the later stages and to the trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// An argv, with placeholders. It runs once for each set of values that it and the stages before it name.
    pub command: Vec<String>,
    /// The inputs, and the paths such as "{data.NAME}/file", that it sees. By default it sees all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<String>>,
}

/// The keys that decide what is collected from a trial.
struct Collection<'a> {
    output: &'a Option<RelPath>,
    keep: &'a [String],
}

/// The folder in which a judge finds the command's files.
pub const CANDIDATE_FOLDER: &str = "candidate";

// Code that sorts these keys names every one and has no `..`, so the compiler finds each list that a new key must join.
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
    /// Commands that run in order before a trial. What each makes goes to the later ones, and is stored and reused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<Stage>,
    /// The inputs, and the paths such as "{data.NAME}/file", that the command sees. By default it sees all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inputs: Option<Vec<String>>,
    /// Globs of the files that an interrupted trial or stage gets back when it runs again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checkpoints: Vec<String>,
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
    /// Adds the parameter `commit`. The inputs that git tracks then come from that commit. For pinned evidence only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commits: Option<Commits>,
    #[serde(default)]
    pub cases: Cases,
    /// The listed cases that give the ranges values of their own. They are taken from `cases` when that is read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub points: Vec<Case>,
    /// Parameters that the controller samples. Under the rule `all` it also searches them for a violation.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: Ranges,
    /// The draws inside the ranges (100). With none, a noisy program's trials under `all` (59) or rounds under `across` (10).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<u64>,
    /// How many more trials are steered towards a violation, under the rule `all`. The default is 200, and 0 is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probes: Option<u64>,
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
    /// How the records that a rank, a fold or a seed tells apart become one value of a metric.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reduce: BTreeMap<String, Reduction>,
    /// Regexes of lines that are no sign of failure for this program.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore_lines: Vec<String>,
    /// With `violation`, a crash or a checked metric that is not finite fails the checks. For pinned evidence only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<OnFailure>,
    /// Formulas over metrics and parameters. Each can be used wherever a metric can.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub derived: BTreeMap<String, String>,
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
    /// The setup, the stages, the command, the judge and the analysis, each with its key.
    pub fn commands(&self) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
        let Self {
            command,
            judge,
            files: _,
            setup,
            stages,
            inputs: _,
            checkpoints: _,
            templates: _,
            env: _,
            stdin: _,
            capability: _,
            commits: _,
            cases: _,
            points: _,
            ranges: _,
            samples: _,
            probes: _,
            given: _,
            expect: _,
            control: _,
            baseline: _,
            patterns: _,
            reduce: _,
            ignore_lines: _,
            on_failure: _,
            derived: _,
            output: _,
            keep: _,
            rule: _,
            arms: _,
            quantities: _,
            analysis,
            calibration: _,
            measure: _,
            trials_of: _,
        } = self;
        let before = setup
            .iter()
            .map(|words| ("setup", words))
            .chain(stages.iter().map(|stage| ("stages", &stage.command)));
        let after = judge
            .iter()
            .map(|words| ("judge", words))
            .chain(analysis.iter().map(|words| ("analysis", words)));
        before.chain([("command", command)]).chain(after)
    }

    /// The first word of each of those.
    pub fn programs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.commands().filter_map(|(key, words)| Some((key, words.first()?.as_str())))
    }

    /// The keys that a trial's result can depend on, apart from its case and its files: those that decide what runs,
    /// and those that decide what is collected. A new one belongs in `own_method` too.
    /// The first is part of digests that records hold, so a new key adds to it only where it is set.
    fn identity_keys(&self) -> (Value, Collection<'_>) {
        let Self {
            command,
            judge,
            files: _,
            setup,
            stages,
            inputs,
            checkpoints: _,
            templates,
            env,
            stdin,
            capability,
            commits,
            cases: _,
            points: _,
            ranges: _,
            samples: _,
            probes: _,
            given: _,
            expect: _,
            control: _,
            baseline: _,
            patterns: _,
            reduce: _,
            ignore_lines: _,
            on_failure: _,
            derived: _,
            output,
            keep,
            rule: _,
            arms,
            quantities: _,
            analysis: _,
            calibration: _,
            measure: _,
            trials_of: _,
        } = self;
        let mut method = vec![json!(command), json!(setup), json!(capability)];
        if !env.is_empty() || stdin.is_some() || !templates.is_empty() {
            method.extend([json!(env), json!(stdin), json!(templates)]);
        }
        method.extend((!arms.is_empty()).then(|| json!(arms)));
        method.extend(judge.iter().map(|judge| json!({"judge": judge})));
        method.extend(self.has_separate_files().then(|| json!({"stages": stages, "inputs": inputs})));
        method.extend(commits.as_ref().map(|_| json!("commits")));
        (method.into(), Collection { output, keep })
    }

    /// All that decides what runs, apart from the files.
    pub fn method(&self) -> Value {
        self.identity_keys().0
    }

    /// All that decides what its own command does and what is collected from it, apart from the files.
    pub fn own_method(&self) -> Value {
        let Collection { output, keep } = self.identity_keys().1;
        json!([self.command, self.judge, self.capability, self.env, self.stdin, self.templates, output, keep])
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

    /// The text of each pair of braces in the stages, the command, the judge, their inputs, the variables and stdin.
    /// A commit reaches the program as its files, and counts too.
    pub fn written_names(&self) -> impl Iterator<Item = &str> {
        let variables = self.env.values().flat_map(|value| names_in_template(value.as_bytes()));
        let stages =
            self.stages.iter().flat_map(|stage| stage.command.iter().chain(stage.inputs.iter().flatten()));
        self.command
            .iter()
            .chain(stages)
            .chain(self.inputs.iter().flatten())
            .chain(self.judge.iter().flatten())
            .chain(&self.stdin)
            .flat_map(|word| names_in_word(word))
            .chain(variables)
            .chain(self.commits.as_ref().map(|_| COMMIT))
    }

    /// Whether `{name}` is among those. A template may have it too.
    pub fn uses(&self, name: &str) -> bool {
        self.written_names().any(|written| written == name)
    }

    /// Whether its program gets a seed that Inquest draws. `in_templates` are the names in its templates.
    pub fn draws_seeds(&self, in_templates: &BTreeSet<String>) -> bool {
        (self.uses("seed") || in_templates.contains("seed")) && !self.parameters().any(|name| name == "seed")
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.expect.iter().chain(&self.given)
    }

    /// What a mean or a quantile is taken of.
    pub fn subject(&self) -> Option<Cow<'_, Check>> {
        let named = || self.rule.metric().map(|name| Cow::Owned(Check::stand_in(name)));
        self.expect.first().map(Cow::Borrowed).or_else(named)
    }

    /// Whether it asks for an answer, and so closes its claim as measured.
    pub fn only_measures(&self) -> bool {
        let finds = self.rule.finds() || self.rule.is_across() && !self.quantities.is_empty();
        self.expect.is_empty() && finds || self.rule.estimates_a_rate()
    }

    /// The half-width at which it stops. Where there is something to decide, it stops only for that.
    pub fn precision(&self) -> Option<f64> {
        self.rule.precision().filter(|_| self.only_measures())
    }

    /// Whether any of its trials is read for the metric `bare`.
    pub fn reads(&self, bare: &str) -> bool {
        let criteria = self.criteria();
        criteria.reads(bare)
            || criteria.expanded(self.calibrated_names()).iter().any(|name| criteria.bare(name) == bare)
    }

    /// Whether it runs each case once and checks nothing.
    pub fn is_a_sweep(&self) -> bool {
        let has_no_guard = self.control.is_none() && self.baseline.is_none() && self.on_failure.is_none();
        self.expect.is_empty() && self.rule.takes_a_counterexample() && has_no_guard
    }

    pub fn is_timed(&self) -> bool {
        self.reads(measured::SECONDS) || self.reads(measured::CPU_SECONDS)
    }

    /// Whether its trials are read for their time or their memory.
    pub fn reads_a_cost(&self) -> bool {
        self.is_timed() || self.reads(measured::MEMORY_BYTES)
    }

    /// Whether what a trial can see tells it from every other: its rule runs each case once or chooses it, or it
    /// `takes_seed`.
    pub fn has_identities(&self, takes_seed: bool) -> bool {
        let rule = self.sampling_rule();
        (takes_seed || rule.draws().is_none() || rule.chooses())
            && rule.race().is_none()
            && self.arms.is_empty()
    }

    /// Whether a trial that has run before can stand for one of its own.
    pub fn may_reuse(&self, takes_seed: bool) -> bool {
        self.has_identities(takes_seed)
            && self.trials_of.is_none()
            && self.judge.is_none()
            && !self.reads_a_cost()
    }

    /// How many points are drawn inside the ranges, under a rule that runs each case once.
    pub fn samples(&self) -> u64 {
        if self.ranges.is_empty() { 0 } else { self.samples.unwrap_or(DEFAULT_SAMPLES) }
    }

    /// How many trials are steered towards a violation at most, beside the planned ones.
    pub fn probes(&self) -> u64 {
        let searches = self.rule.takes_a_counterexample() && !self.ranges.is_empty() && !self.is_a_sweep();
        if searches && ranges::have_ends(&self.ranges) { self.probes.unwrap_or(DEFAULT_PROBES) } else { 0 }
    }

    /// How many trials of cases an attempt plans at most.
    pub fn planned(&self) -> u64 {
        let rule = self.sampling_rule();
        match (rule.draws(), self.rule.draws().filter(|_| self.rule.by().is_empty())) {
            (_, Some(pooled)) => pooled,
            (Some(each), None) => each.saturating_mul(groups::count(&self.cases, rule.by())),
            (None, None) => self.enumerated().saturating_add(self.samples()),
        }
    }

    /// How many of them are not drawn: the points, and each case at each corner.
    pub fn enumerated(&self) -> u64 {
        if self.sampling_rule().draws().is_some() {
            0
        } else {
            let at_corners = self.cases.count().saturating_mul(ranges::corners(&self.ranges));
            at_corners.saturating_add(self.points.len() as u64)
        }
    }

    /// The metrics that a case is read for, by the names that the contract gives them.
    pub fn checked(&self, metrics: &Metrics) -> Metrics {
        self.criteria().checked(metrics)
    }

    /// Into how many groups its rule splits the cases.
    pub fn group_count(&self) -> u64 {
        groups::count(&self.cases, self.rule.by())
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
