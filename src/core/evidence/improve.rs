//! The table `[improve]`: what may be changed, what is to get better, and how the gain is tested.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::cases::{Case, Cases};
use super::check::Check;
use super::contract::Evidence;
use super::interval::Range;
use super::measured;
use super::race::{FINAL_TRIALS, Race};
use super::ranges;
use super::rule::RuleSpec;
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CANDIDATES, RACE_CASES, TRIALS, TUNED_RANGES};
use crate::base::path::RelPath;
use crate::base::text::{clip, nearest};

/// The first key of `evidence` that a race has no use for, or that would let a candidate dodge a case.
fn foreign_key(evidence: &Evidence) -> Option<&'static str> {
    let Evidence {
        command: _,
        judge: _,
        files,
        setup: _,
        stages: _,
        inputs: _,
        checkpoints: _,
        templates: _,
        env: _,
        stdin: _,
        capability: _,
        commits,
        cases: _,
        ranges,
        samples,
        probes,
        given,
        expect: _,
        control,
        baseline,
        patterns: _,
        reduce: _,
        ignore_lines: _,
        on_failure: _,
        derived: _,
        output: _,
        keep: _,
        rule,
        arms,
        quantities,
        analysis,
        calibration,
        measure: _,
        trials_of,
    } = evidence;
    let written = [
        ("given", !given.is_empty()),
        ("rule", *rule != RuleSpec::default()),
        ("commits", commits.is_some()),
        ("arms", !arms.is_empty()),
        ("ranges", !ranges.is_empty()),
        ("samples", samples.is_some()),
        ("probes", probes.is_some()),
        ("control", control.is_some()),
        ("baseline", baseline.is_some()),
        ("calibration", !calibration.is_empty()),
        ("quantities", !quantities.is_empty()),
        ("analysis", analysis.is_some()),
        ("trials_of", trials_of.is_some()),
        ("files", !files.is_empty()),
    ];
    written.into_iter().find(|(_, is_written)| *is_written).map(|(key, _)| key)
}

/// Makes the campaign a search for a better program, with one final test of the gain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Improve {
    /// The metric that is to fall.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub minimize: Option<String>,
    /// The metric that is to rise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub maximize: Option<String>,
    /// Inputs, or folders of them, that a driver may change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub editable: Vec<RelPath>,
    /// Parameters whose values a candidate chooses. With no driver, an optimiser proposes them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ranges: BTreeMap<String, Range>,
    /// Their values today.
    #[serde(default, skip_serializing_if = "Case::is_empty")]
    pub start: Case,
    /// The least gain that counts, in the metric's unit.
    #[serde(default)]
    pub margin: f64,
    /// The most candidates that are tried.
    #[serde(default = "Improve::default_candidates")]
    pub candidates: u64,
    #[serde(default, rename = "final")]
    pub final_test: FinalTest,
}

/// The one test of the best candidate against the start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FinalTest {
    /// Cases that the search never runs. The default is a drawn third of 15 cases or more, and else the search's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cases: Option<Cases>,
    /// The trials of each case. The default makes 100 trials in all, or as few as 20 where time is short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seeds: Option<u64>,
}

impl Improve {
    fn default_candidates() -> u64 {
        100
    }

    pub fn metric(&self) -> &str {
        self.minimize.as_deref().or(self.maximize.as_deref()).unwrap_or_default()
    }

    pub fn may_edit(&self, name: &RelPath) -> bool {
        self.editable.iter().any(|editable| name.is_within(editable))
    }

    /// Whether no driver's code has a say in the score.
    pub fn is_pinned(&self, evidence: &Evidence) -> bool {
        self.editable.is_empty() || evidence.judge.is_some()
    }

    /// What the start runs on `cases`, as plain evidence, so that the usual checks and warnings apply to it.
    fn with_start(&self, evidence: &Evidence, cases: &Cases) -> Evidence {
        let mut plain = evidence.clone();
        plain.cases = cases.with_values(&self.start);
        plain.expect.push(Check::stand_in(self.metric()));
        plain
    }

    pub fn on_search_cases(&self, evidence: &Evidence) -> Evidence {
        self.with_start(evidence, &evidence.cases)
    }

    pub fn on_final_cases(&self, evidence: &Evidence) -> Evidence {
        self.with_start(evidence, self.final_cases(evidence))
    }

    /// Refuses values that no range names, or that lie outside theirs.
    pub fn validate_values(&self, key: &str, values: &Case) -> Result<(), Flaw> {
        for (name, value) in values {
            let Some(range) = self.ranges.get(name) else {
                let remedy = match nearest(name, self.ranges.keys().map(String::as_str)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None if self.ranges.is_empty() => format!("there are none, so leave `{key}` out"),
                    None => format!("they are {}", ranges::describe(&self.ranges)),
                };
                let name = clip(name, 80);
                flaw!(key, "`{name}` is not among the ranges", "{remedy}");
            };
            if !value.0.as_f64().is_some_and(|number| range.holds(number)) {
                let value = clip(&value.0.to_string(), 80).into_owned();
                flaw!(format!("{key}.{name}"), "`{name}` is {value}", "give a number in {range}");
            }
        }
        Ok(())
    }

    /// `base` with `values` laid over it. A whole number for an integer range is written without a fraction.
    pub fn values_over(&self, base: &Case, values: &Case) -> Case {
        let tidied = base.iter().chain(values).map(|(name, value)| {
            let whole = self.ranges.get(name).filter(|range| range.integer).zip(value.0.as_f64());
            (name.clone(), whole.map_or_else(|| value.clone(), |(range, number)| range.scalar(number)))
        });
        tidied.collect()
    }

    /// What is wrong with this table, beside the root's `evidence`. The keys are the contract's.
    pub fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        self.validate_aim()
            .and_then(|()| self.validate_ranges(evidence))
            .map_err(|flaw| flaw.under("improve"))?;
        if let Some(key) = foreign_key(evidence) {
            let remedy = match key {
                "given" => "put what every candidate must meet in `expect`",
                "ranges" => "move them to [improve] if they are to be tuned, or else list `cases`",
                "files" => "list them in `inputs`, and in `editable` if they may change",
                "control" | "baseline" | "calibration" => "make it a validation [[claim]] of its own",
                _ => "remove it; Inquest races each candidate against the best so far",
            };
            flaw!(format!("evidence.{key}"), "`{key}` has no place in evidence under [improve]", "{remedy}");
        }
        // The final test has the search's cases unless it names its own, so those are looked at first.
        validate_size("evidence.cases", &evidence.cases)?;
        self.validate_final(evidence).map_err(|flaw| flaw.under("improve"))
    }

    fn validate_aim(&self) -> Result<(), Flaw> {
        if self.minimize.is_some() == self.maximize.is_some() || self.metric().trim().is_empty() {
            flaw!(
                "minimize",
                "[improve] needs one metric, as either `minimize` or `maximize`",
                "name one that the result holds, like minimize = \"error\""
            );
        }
        let metric = self.metric();
        if let Some(near) = nearest(metric, measured::NAMES)
            .filter(|_| metric.starts_with('@') && !measured::is_measured(metric))
        {
            flaw!(
                if self.maximize.is_some() { "maximize" } else { "minimize" },
                "`{metric}` is no measured metric",
                "did you mean `{near}`?"
            );
        }
        if self.editable.is_empty() && self.ranges.is_empty() {
            flaw!(
                "editable",
                "[improve] lets nothing change",
                "name inputs in `editable`, or parameters in `ranges`"
            );
        }
        if !(self.margin >= 0.0 && self.margin.is_finite()) {
            flaw!("margin", "`margin` is the least gain that counts, so it is 0 or more", "drop the sign");
        }
        if !(1..=CANDIDATES).contains(&self.candidates) {
            flaw!("candidates", "`candidates` must be from 1 to {CANDIDATES}", "the default is 100");
        }
        Ok(())
    }

    fn validate_ranges(&self, evidence: &Evidence) -> Result<(), Flaw> {
        if self.ranges.len() > TUNED_RANGES {
            flaw!("ranges", "there are more than {TUNED_RANGES} ranges", "tune those that matter most");
        }
        for (name, range) in &self.ranges {
            range.validate(name)?;
            if evidence.cases.names().contains(name) {
                flaw!("ranges", "`{name}` is in both `ranges` and the evidence's `cases`", "keep it in one");
            }
            if !self.start.contains_key(name) {
                flaw!(
                    "start",
                    "`start` has no value for `{name}`, and the gain is measured from the start",
                    "give the value that you use today, like start = {{ {name} = ... }}"
                );
            }
        }
        self.validate_values("start", &self.start)
    }

    fn validate_final(&self, evidence: &Evidence) -> Result<(), Flaw> {
        let cases = self.final_cases(evidence);
        if self.final_test.cases.is_some() {
            validate_size("final.cases", cases)?;
        }
        let own = cases.names();
        let searched = evidence.cases.names();
        if let Some(name) = own.symmetric_difference(&searched).next() {
            flaw!(
                "final.cases",
                "only one of the search and the final test has the parameter `{name}`",
                "give both the same parameters"
            );
        }
        if !(2..=TRIALS).contains(&self.final_trials(evidence, true, *FINAL_TRIALS.end())) {
            flaw!("final.seeds", "the final test needs from 2 to {TRIALS} trials", "change `seeds`");
        }
        Ok(())
    }
}

fn validate_size(key: &str, cases: &Cases) -> Result<(), Flaw> {
    if !(1..=RACE_CASES).contains(&cases.count()) {
        flaw!(
            key,
            "[improve] takes from 1 to {RACE_CASES} cases, since a candidate that is kept runs them all",
            "let one case stand for a batch"
        );
    }
    if cases.names().iter().any(|name| *name == "seed") {
        flaw!(
            key,
            "under [improve] every trial gets a fresh seed",
            "remove `seed` from the cases, and keep `{{seed}}` in the command"
        );
    }
    Ok(())
}

impl Evidence {
    /// This evidence as the attempt `race` on `cases`, with the values of its entrant and of its rival.
    pub fn raced(&self, race: Race, cases: &Cases, [own, rivals]: [&Case; 2]) -> Self {
        let entrant = race.entrant();
        let arms = [(entrant, own)].into_iter().chain(race.rival().map(|rival| (rival, rivals)));
        let arms: Vec<(String, Case)> = arms.map(|(arm, values)| (arm.to_owned(), values.clone())).collect();
        let wanted = [race.metric.as_str(), measured::EXIT_CODE];
        let wanted = wanted.into_iter().chain(self.measure.iter().map(String::as_str));
        let of_entrant = |check: &Check| Check {
            metric: format!("{entrant}.{}", check.metric),
            other: check.other.as_ref().map(|other| format!("{entrant}.{other}")),
            ..check.clone()
        };
        Self {
            cases: cases.clone(),
            expect: self.expect.iter().map(of_entrant).collect(),
            measure: wanted
                .flat_map(|name| arms.iter().map(move |(arm, _)| format!("{arm}.{name}")))
                .collect(),
            arms: arms.into_iter().collect(),
            rule: RuleSpec::Race(Box::new(race)),
            ..self.clone()
        }
    }
}
