//! An attempt's trials for a driver: a line for each case, with its outcomes and its values.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::base::text::{clip, number};
use crate::evidence::trial::{Limit, Outcome, Role};
use crate::evidence::{cases, metrics};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::words::trial::purpose;

/// So many cases are held whose trials all pass, and as many others. No page has room for more.
const CASES: usize = 500;
/// The metrics of one case, beyond the checked ones.
const METRICS: usize = 12;

/// The values of one metric in one case.
struct Column {
    name: String,
    first: Value,
    numbers: u64,
    sum: f64,
    range: [f64; 2],
    is_constant: bool,
}

#[derive(Default)]
struct CaseGroup {
    label: String,
    is_plain_case: bool,
    /// Whether its checks are a threshold's `where`, so that neither outcome is a fault.
    is_of_a_condition: bool,
    outcomes: BTreeMap<Outcome, u64>,
    columns: Vec<Column>,
    /// Why its first invalid trial is so.
    failure: Option<String>,
}

#[derive(Default)]
pub struct CaseSummary {
    groups: Vec<CaseGroup>,
    /// The trials of cases for which there was no room.
    left_out: u64,
    /// The stdout and the stderr of the first trial that failed by itself.
    pub first_failure: Option<[Option<Digest>; 2]>,
}

impl Column {
    fn add(&mut self, value: &Value) {
        self.is_constant &= *value == self.first;
        if let Some(number) = value.as_f64() {
            self.numbers += 1;
            self.sum += number;
            self.range = [self.range[0].min(number), self.range[1].max(number)];
        }
    }

    fn describe(&self) -> String {
        let name = &self.name;
        if self.is_constant {
            return metrics::describe(&[(name.clone(), self.first.clone())].into_iter().collect());
        }
        let [low, high] = self.range.map(crate::base::text::measurement);
        match self.numbers {
            0 => format!("{name} varies"),
            numbers => format!("{name}: mean {}, from {low} to {high};", number(self.sum / numbers as f64)),
        }
    }
}

impl CaseGroup {
    fn add(&mut self, attempt: &Attempt, trial: &Trial) {
        *self.outcomes.entry(trial.outcome).or_default() += 1;
        let has_failed =
            trial.outcome == Outcome::Invalid || trial.outcome == Outcome::Ineligible && trial.exit.code != 0;
        if has_failed && self.failure.is_none() {
            let seed = attempt.uses("seed").then(|| format!("with seed {}, ", trial.seed));
            self.failure = Some(seed.unwrap_or_default() + trial.reason.as_deref().unwrap_or_default());
        }
        let Some(found) = trial.metrics.as_ref().filter(|_| trial.outcome != Outcome::Invalid) else {
            return;
        };
        let checked = trial.checked(&attempt.evidence);
        for (name, value) in metrics::checked_first(&checked, found) {
            let position = self.columns.iter().position(|column| column.name == name);
            if position.is_none() && self.columns.len() < checked.len() + METRICS {
                let range = [f64::INFINITY, f64::NEG_INFINITY];
                self.columns.push(Column {
                    name: name.clone(),
                    first: value.clone(),
                    numbers: 0,
                    sum: 0.0,
                    range,
                    is_constant: true,
                });
            }
            self.columns.iter_mut().filter(|column| column.name == name).for_each(|column| column.add(value));
        }
    }

    fn line(&self) -> String {
        let is_single = self.outcomes.values().sum::<u64>() == 1;
        let outcome = |(outcome, times): (&Outcome, &u64)| {
            let word = match outcome {
                Outcome::Pass if self.is_of_a_condition => "`where` holds".to_owned(),
                Outcome::Violation if self.is_of_a_condition => "`where` fails".to_owned(),
                _ => outcome.to_string(),
            };
            if is_single { word } else { format!("{times} {word}") }
        };
        let mut parts: Vec<String> = self.outcomes.iter().map(outcome).collect();
        let values = self.columns.iter().map(Column::describe).collect::<Vec<_>>().join(" ");
        parts.extend((!values.is_empty()).then(|| clip(values.trim_end_matches(';'), 300).into_owned()));
        parts.extend(self.failure.iter().map(|failure| clip(failure, 400).into_owned()));
        format!("{}: {}", self.label, parts.join(", "))
    }

    /// Where not all fit, the guards and the cases that did not pass come first.
    fn is_routine(&self) -> bool {
        self.is_plain_case
            && self.outcomes.keys().all(|outcome| matches!(outcome, Outcome::Pass | Outcome::Ineligible))
    }
}

impl CaseSummary {
    pub fn of(record: &Record, attempt: &Attempt) -> Result<Self> {
        let mut summary = Self::default();
        let mut positions = HashMap::new();
        let has_conditions = attempt.evidence.rule.conditions().is_some_and(|checks| !checks.is_empty());
        with_trials(record, attempt, |trials| {
            for trial in trials {
                if trial.outcome == Outcome::Invalid && trial.exit.limit != Some(Limit::Stopped) {
                    summary.first_failure.get_or_insert([trial.stdout, trial.stderr]);
                }
                let key = (purpose(&trial), Digest::of_json(&trial.case));
                let is_routine =
                    trial.role == Role::Case && matches!(trial.outcome, Outcome::Pass | Outcome::Ineligible);
                if !positions.contains_key(&key)
                    && summary.groups.len() < if is_routine { CASES } else { 2 * CASES }
                {
                    positions.insert(key, summary.groups.len());
                    summary.groups.push(CaseGroup {
                        label: format!("{} {}", key.0, clip(&cases::describe(&trial.case), 200)),
                        is_plain_case: trial.role == Role::Case,
                        is_of_a_condition: has_conditions && trial.role != Role::Calibration,
                        ..CaseGroup::default()
                    });
                }
                match positions.get(&key) {
                    Some(position) => summary.groups[*position].add(attempt, &trial),
                    None => summary.left_out += 1,
                }
            }
        })?;
        Ok(summary)
    }

    /// The lines that fit into `room` bytes, in the committed order.
    pub fn describe(&self, room: usize) -> String {
        let mut lines: Vec<(usize, &CaseGroup)> = self.groups.iter().enumerate().collect();
        lines.sort_by_key(|(_, group)| (group.is_plain_case, group.is_routine()));
        let mut left_out = self.left_out;
        let mut used = 0;
        let mut shown = BTreeMap::new();
        for (position, group) in lines {
            if used < room {
                let line = group.line();
                used += line.len() + 1;
                shown.insert(position, line);
            } else {
                left_out += group.outcomes.values().sum::<u64>();
            }
        }
        let rest = (left_out > 0)
            .then(|| format!("[and {left_out} more trials, which `trials` writes into a table]"));
        shown.into_values().chain(rest).collect::<Vec<_>>().join("\n")
    }
}
