//! The evidence contract: what to run, on which cases, and what the results must show.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cases::{Case, Cases};
use super::check::Check;
use super::metrics::{self, Metrics};
use super::ranges::{self, Ranges};
use super::rule::RuleSpec;
use crate::base::digest::Digest;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CHECKS, COMMAND_BYTES, TRIALS};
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
    /// The result file, in JSON or CSV. Without it, the result is the last line of stdout that is a JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<RelPath>,
    /// Globs of the files that are kept from each trial, such as figures and arrays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keep: Vec<String>,
    #[serde(default)]
    pub rule: RuleSpec,
}

pub fn validate_command(key: &str, command: &[String]) -> Result<(), Flaw> {
    if command.first().is_none_or(|program| program.trim().is_empty()) {
        flaw!(key, "`{key}` is empty", "give the program and its arguments, like [\"python3\", \"main.py\"]");
    }
    if command.iter().map(|word| word.len() + 1).sum::<usize>() > COMMAND_BYTES {
        flaw!(key, "`{key}` is longer than {COMMAND_BYTES} bytes", "put the program in a file");
    }
    if command.iter().any(|word| word.contains('\0')) {
        flaw!(key, "`{key}` holds a NUL character", "remove it");
    }
    Ok(())
}

/// What is allowed in an evidence contract, and most likely a mistake.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Caution {
    /// Its trials are drawn, and nothing differs between them.
    NoSeed,
    UnusedParameter(String),
}

impl Evidence {
    /// Checks all but what the rule asks for, which `check_rule` does in its turn.
    pub fn validate(&self, check_rule: impl FnOnce() -> Result<(), Flaw>) -> Result<(), Flaw> {
        validate_command("command", &self.command)?;
        self.setup.iter().try_for_each(|setup| validate_command("setup", setup))?;
        if self.expect.is_empty() {
            flaw!(
                "expect",
                "`expect` has no check, so no trial could be a violation",
                "add a check with `metric`, `op` and `value`"
            );
        }
        if self.given.len() + self.expect.len() > CHECKS {
            flaw!("expect", "there are more than {CHECKS} checks", "split the claim into several");
        }
        for (key, checks) in [("given", &self.given), ("expect", &self.expect)] {
            for (index, check) in checks.iter().enumerate() {
                check.validate().map_err(|flaw| flaw.under(&format!("{key}.{index}")))?;
            }
        }
        if let Some(glob) = self
            .keep
            .iter()
            .find(|glob| glob::Pattern::new(glob).is_err() || RelPath::try_from((*glob).clone()).is_err())
        {
            flaw!(
                "keep",
                "`{glob}` is not a glob inside the trial's directory",
                "write it like \"*.png\" or \"out/**/*.npy\""
            );
        }
        ranges::validate(&self.ranges)?;
        check_rule()?;
        if let Some(name) = self.cases.names().into_iter().find(|name| self.ranges.contains_key(*name)) {
            flaw!("ranges", "`{name}` is in both `cases` and `ranges`", "keep it in one of them");
        }
        if self.samples.is_some() && (self.ranges.is_empty() || self.rule.draws().is_some()) {
            flaw!(
                "samples",
                "`samples` counts the draws from `ranges` under the rule `all`",
                "add `ranges`, or remove `samples`"
            );
        }
        match self.planned().max(self.cases.count()) {
            _ if self.cases.count() == 0 => flaw!(
                "cases",
                "`cases` is empty",
                "give every parameter a value, or leave `cases` out for one case"
            ),
            count if count > TRIALS => {
                flaw!("cases", "{count} trials are planned, and the limit is {TRIALS}", "plan fewer")
            }
            _ => self.validate_parameters(),
        }
    }

    /// A parameter that one case lacks would reach the program as the bare text `{name}`.
    fn validate_parameters(&self) -> Result<(), Flaw> {
        let listed = match &self.cases {
            Cases::List(cases) => cases.as_slice(),
            Cases::Product(_) => &[],
        };
        for name in self.cases.names().into_iter().chain(self.ranges.keys()).filter(|name| self.uses(name)) {
            let listed = if self.ranges.contains_key(name) { &[] } else { listed };
            let extra = [("control", &self.control), ("baseline", &self.baseline)];
            let mut all = listed
                .iter()
                .map(|case| ("cases", case))
                .chain(extra.iter().flat_map(|(key, case)| Some((*key, case.as_ref()?))));
            if let Some((key, _)) = all.find(|(_, case)| !case.contains_key(name)) {
                flaw!(
                    key,
                    "`{key}` has a case with no `{name}`, which the command uses",
                    "give `{name}` a value there"
                );
            }
        }
        Ok(())
    }

    pub fn caution(&self) -> Option<Caution> {
        if self.rule.draws().is_some()
            && !self.uses("seed")
            && self.ranges.is_empty()
            && self.cases.count() == 1
        {
            return Some(Caution::NoSeed);
        }
        let name = self.cases.names().into_iter().chain(self.ranges.keys()).find(|name| !self.uses(name))?;
        Some(Caution::UnusedParameter(name.clone()))
    }

    /// The first word of the setup and of the command, each with its key.
    pub fn programs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let commands = self.setup.iter().map(|setup| ("setup", setup)).chain([("command", &self.command)]);
        commands.filter_map(|(key, words)| Some((key, words.first()?.as_str())))
    }

    /// All that decides what runs, apart from the files.
    pub fn method(&self) -> impl PartialEq + Serialize + use<'_> {
        (&self.command, &self.setup, &self.capability)
    }

    /// Whether the command has the placeholder `{name}`.
    pub fn uses(&self, name: &str) -> bool {
        let placeholder = format!("{{{name}}}");
        self.command.iter().any(|word| word.contains(&placeholder))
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

    /// The command of one trial.
    pub fn argv(&self, case: &Case, seed: u32) -> Vec<String> {
        let value = |name: &str| {
            case.get(name).map(ToString::to_string).or_else(|| (name == "seed").then(|| seed.to_string()))
        };
        self.command.iter().map(|word| substitute(word, value)).collect()
    }

    /// The metrics that the checks read, by the names that the checks give them.
    pub fn checked(&self, metrics: &Metrics) -> Metrics {
        let names = self.given.iter().chain(&self.expect).flat_map(Check::names);
        names.filter_map(|name| Some((name.clone(), metrics::lookup(metrics, name)?.clone()))).collect()
    }
}

/// Replaces each `{name}` that `value` knows, in one pass, and leaves other braces as they are.
pub fn substitute(word: &str, value: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = word.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([value.as_str(), rest]),
            None => filled.extend(["{", piece]),
        }
    }
    filled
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
