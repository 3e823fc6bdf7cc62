//! A trial's value under a column's name, as filters, tables and plots read it.

use serde_json::{Value, json};

use crate::base::text::{clip, exact, measurement};
use crate::evidence::cases::Case;
use crate::evidence::measured::{CPU_SECONDS, EXIT_CODE, MEMORY_BYTES, SECONDS};
use crate::evidence::metrics;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::ledger::state::State;
use crate::view::words::trial::purpose;

/// The column that tells the arms of a trial apart.
pub const ARM: &str = "arm";
pub const CANDIDATE: &str = "candidate";
pub const HOST: &str = "host";
pub const TRIAL: &str = "trial";

/// Reads the trials of one attempt.
#[derive(Clone, Copy)]
pub struct ColumnReader<'a> {
    pub attempt: &'a Attempt,
    /// The number of the candidate that it tests.
    pub candidate: Option<usize>,
    /// The arm whose values and metrics need no prefix. In a race that is the entrant.
    pub arm: Option<&'a str>,
}

impl<'a> ColumnReader<'a> {
    pub fn new(state: &State, attempt: &'a Attempt) -> Self {
        let race = attempt.evidence.rule.race();
        let candidate = race.map(|_| state.number_of(attempt).unwrap_or(state.search.best));
        Self { attempt, candidate, arm: race.map(|race| race.entrant()) }
    }

    /// The values of its arm, which in a race are the tuned ones.
    pub fn arm_values(&self) -> Option<&'a Case> {
        self.attempt.evidence.arms.get(self.arm?)
    }

    pub fn is_counterexample(&self, trial: &Trial) -> bool {
        is_counterexample(self.attempt, trial)
    }

    pub fn metric<'t>(&self, trial: &'t Trial, name: &str) -> Option<&'t Value> {
        let found = trial.metrics.as_ref()?;
        let of_its_arm = || metrics::lookup(found, &format!("{}.{name}", self.arm?));
        metrics::lookup(found, name).or_else(of_its_arm)
    }

    fn own(&self, trial: &Trial, name: &str) -> Option<Value> {
        Some(match name {
            TRIAL => json!(trial.index + 1),
            CANDIDATE => json!(self.candidate?),
            ARM => json!(self.arm?),
            HOST => json!(trial.host.as_ref()?),
            "claim" => json!(trial.claim),
            "attempt" => json!(trial.attempt),
            "role" => json!(purpose(trial)),
            "outcome" => json!(trial.outcome),
            "seed" => json!(trial.seed),
            "ms" => json!(trial.duration_ms),
            _ => return None,
        })
    }

    /// A bare name is a parameter's, else a tuned value's, else a metric's, else one of the table's own.
    pub fn value(&self, trial: &Trial, column: &str) -> Option<Value> {
        let parameter = |name: &str| Some(trial.case.get(name)?.meaning());
        let tuned = |name: &str| Some(self.arm_values()?.get(name)?.meaning());
        let metric = |name: &str| self.metric(trial, name).cloned();
        let prefixed = match column.split_once('.') {
            Some(("case", name)) => parameter(name),
            Some(("values", name)) => tuned(name),
            Some(("metrics", name)) => metric(name),
            Some(("own", name)) => self.own(trial, name),
            _ => None,
        };
        prefixed
            .or_else(|| parameter(column))
            .or_else(|| tuned(column))
            .or_else(|| metric(column))
            .or_else(|| self.own(trial, column))
    }

    /// The unit with which the metric of `column` was printed.
    pub fn unit<'t>(&self, trial: &'t Trial, column: &str) -> Option<&'t str> {
        self.metric(trial, &format!("{}{}", bare(column), metrics::UNIT))?.as_str()
    }
}

pub fn is_counterexample(attempt: &Attempt, trial: &Trial) -> bool {
    attempt.rule.counterexample().is_some_and(|witness| witness.spec.index == trial.index)
}

/// A control must be a violation, so that is no failure of its own.
pub fn has_failed(trial: &Trial) -> bool {
    trial.outcome == Outcome::Invalid || trial.outcome == Outcome::Violation && trial.role != Role::Control
}

/// A column's name without the prefix that says what kind it is.
pub fn bare(column: &str) -> &str {
    let prefixes = ["case.", "values.", "metrics.", "own."];
    prefixes.iter().find_map(|prefix| column.strip_prefix(prefix)).unwrap_or(column)
}

/// What an axis calls a column: "error (mm)", or "wall time (s)" for `@seconds`.
pub fn title(column: &str, unit: Option<&str>) -> String {
    let measured = [
        (SECONDS, "wall time", Some("s")),
        (CPU_SECONDS, "CPU time", Some("s")),
        (MEMORY_BYTES, "peak memory", Some("bytes")),
        (EXIT_CODE, "exit code", None),
    ];
    let mut title = clip(bare(column), 120).into_owned();
    let mut unit = unit.map(str::trim).filter(|unit| !unit.is_empty());
    for (name, words, its_unit) in measured {
        if title.contains(name) {
            title = title.replace(&format!(".{name}"), &format!(" {words}")).replace(name, words);
            unit = its_unit;
        }
    }
    title + &unit.map(|unit| format!(" ({})", clip(unit, 40))).unwrap_or_default()
}

/// The same for words about the `metric` that `attempt` checks, such as "mean error".
pub fn checked_title(attempt: &Attempt, words: &str, metric: &str) -> String {
    title(words, attempt.tally().units.of(metric))
}

/// What an axis calls the objective `metric`.
pub fn score_title(state: &State, metric: &str) -> String {
    let of_the_start = |(_, start): (_, &Attempt)| {
        Some(checked_title(start, metric, &format!("{}.{metric}", start.evidence.rule.race()?.entrant())))
    };
    state.candidate(0).and_then(of_the_start).unwrap_or(metric.to_owned())
}

pub fn spelled(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().map(exact).unwrap_or_default(),
        other => other.to_string(),
    }
}

/// A metric as a table shows it.
pub fn rounded(value: &Value) -> String {
    value.as_f64().filter(|_| value.is_f64()).map_or_else(|| spelled(value), measurement)
}
