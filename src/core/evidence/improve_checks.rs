//! What is refused in the table `[improve]`.

use super::cases::{Case, Cases};
use super::contract::Evidence;
use super::improve::{Improve, foreign_key};
use super::race::FINAL_TRIALS;
use super::{measured, ranges, tuned_range};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::{CANDIDATES, OBJECTIVES, RACE_CASES, TRIALS, TUNED_RANGES};
use crate::base::text::{clip, nearest};

impl Improve {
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
            if range.values.place_of(value).is_none() {
                let value = clip(&value.0.to_string(), 80).into_owned();
                let kind = match range.values.interval() {
                    None => "one of",
                    Some(interval) if interval.integer => "one of the",
                    Some(_) => "a number in",
                };
                let values = &range.values;
                flaw!(format!("{key}.{name}"), "`{name}` is {value}", "give {kind} {values}");
            }
        }
        Ok(())
    }

    /// What is wrong with this table, beside the root's `evidence`. The keys are the contract's.
    pub fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        self.validate_aim()
            .and_then(|()| self.validate_effort(evidence))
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

    fn validate_objectives(&self) -> Result<(), Flaw> {
        let objectives = self.objectives();
        if objectives.is_empty() || self.metrics().any(|metric| metric.trim().is_empty()) {
            flaw!(
                "minimize",
                "[improve] needs a metric in `minimize` or `maximize`",
                "name one that the result holds, like minimize = \"error\""
            );
        }
        for (at, objective) in objectives.iter().enumerate() {
            let key = if objective.maximizes { "maximize" } else { "minimize" };
            let metric = &objective.metric;
            if at >= OBJECTIVES {
                flaw!(
                    key,
                    "there are more than {OBJECTIVES} objectives",
                    "put limits on the others in `expect`"
                );
            }
            if objectives[..at].iter().any(|earlier| earlier.metric == *metric) {
                flaw!(
                    key,
                    "`{metric}` is an objective twice",
                    "name it once, in either `minimize` or `maximize`"
                );
            }
            if let Some(near) = nearest(metric, measured::NAMES)
                .filter(|_| metric.starts_with('@') && !measured::is_measured(metric))
            {
                flaw!(key, "`{metric}` is no measured metric", "did you mean `{near}`?");
            }
        }
        if objectives.len() > 1 && self.margin != 0.0 {
            flaw!("margin", "`margin` has one unit, and there are several objectives", "remove it");
        }
        Ok(())
    }

    fn validate_effort(&self, evidence: &Evidence) -> Result<(), Flaw> {
        let Some(ladder) = self.ladder() else { return Ok(()) };
        let name = ladder.name;
        let range = ladder.range();
        let key = format!("effort.{name}");
        if self.effort.len() > 1 {
            flaw!(
                "effort",
                "`effort` names more than one parameter",
                "let the program derive the others from one"
            );
        }
        if range.validate(name).is_err() || range.max.is_infinite() {
            flaw!(
                key,
                "the effort `{name}` needs a `min` above 0 and under `max`",
                "write {name} = {{ min = 1, max = 27 }}"
            );
        }
        if self.ranges.contains_key(name) || evidence.cases.names().contains(name) {
            flaw!(key, "`{name}` is in `effort`, and in `ranges` or `cases` too", "keep it in one");
        }
        if self.start.get(name).is_some_and(|value| value.0.as_f64() != Some(range.max)) {
            flaw!(
                format!("start.{name}"),
                "the start runs at the full effort, as the final test does",
                "take `{name}` out of `start`, or make today's value the `max` of `effort`"
            );
        }
        Ok(())
    }

    fn validate_aim(&self) -> Result<(), Flaw> {
        self.validate_objectives()?;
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
        tuned_range::validate(&self.ranges)?;
        for name in self.ranges.keys() {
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
        let mut start = self.start.clone();
        start.retain(|name, _| !self.effort.contains_key(name));
        self.validate_values("start", &start)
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
