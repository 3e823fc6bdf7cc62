//! The table of a campaign's trials, which sorts and filters.

use std::cmp::Ordering;
use std::path::Path;

use serde_json::{Value, json};

use super::fields::Fields;
use super::filter::{self, ComparedValues, Filter};
use super::selection::Selections;
use super::site::{ServedFolder, paging};
use crate::base::error::{Result, refuse};
use crate::base::text::{clip, exact, measurement};
use crate::evidence::metrics;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::event::{Event, Row, Trial};
use crate::store::transcript::Cursor;
use crate::view::page::subject::PageCampaign;
use crate::view::plots::trial_plot::is_counterexample;
use crate::view::words::trial::purpose;

/// The most columns of parameters, and of metrics.
const COLUMNS: usize = 12;

/// A trial's place in the order.
#[derive(PartialEq, PartialOrd)]
enum SortKey {
    Number(f64),
    Text(Box<str>),
    Missing,
}

impl SortKey {
    /// With no column, the failures come first.
    fn of(trial: &Trial, column: &str) -> Self {
        if column.is_empty() {
            return Self::Number(match trial.outcome {
                Outcome::Invalid => 0.0,
                Outcome::Violation if trial.role != Role::Control => 1.0,
                _ => 2.0,
            });
        }
        let text = |value: &Value| Self::Text(clip(&filter::spelled(value), 100).into());
        filter::value(trial, column)
            .map_or(Self::Missing, |value| value.as_f64().map_or_else(|| text(&value), Self::Number))
    }

    fn compare(&self, other: &Self, is_falling: bool) -> Ordering {
        let rising = self.partial_cmp(other).unwrap_or(Ordering::Equal);
        if is_falling && ![self, other].contains(&&Self::Missing) { rising.reverse() } else { rising }
    }
}

/// The trials that a filter admits, and what is known of all.
#[derive(Default)]
pub struct FilteredTrials {
    admitted: Vec<(SortKey, Cursor)>,
    seen: u64,
    parameters: Vec<String>,
    metrics: Vec<String>,
    has_more_columns: bool,
    met: ComparedValues,
}

pub type Tables = Selections<FilteredTrials>;

impl FilteredTrials {
    fn note_columns(&mut self, subject: &PageCampaign, trial: &Trial) {
        let mut note = |known: &mut Vec<String>, name: &str| {
            if !known.iter().any(|own| own == name) {
                self.has_more_columns |= known.len() == COLUMNS;
                known.extend((known.len() < COLUMNS).then(|| name.to_owned()));
            }
        };
        trial.case.keys().for_each(|name| note(&mut self.parameters, name));
        let checked = subject.attempt_of(trial).filter(|_| self.metrics.len() < COLUMNS && trial.index < 10);
        let checked = checked.map(|attempt| trial.checked(&attempt.evidence));
        for (name, _) in checked.iter().chain(&trial.metrics).flat_map(metrics::flatten) {
            note(&mut self.metrics, &name);
        }
    }

    /// Each column's name in a link, and its title.
    fn columns(&self) -> impl Iterator<Item = (String, &str)> {
        let parameters = self.parameters.iter().map(|name| (format!("case.{name}"), name.as_str()));
        let metrics = self.metrics.iter().map(|name| (format!("metrics.{name}"), name.as_str()));
        parameters.chain(metrics).chain([("own.ms".to_owned(), "ms")])
    }

    fn row(&self, subject: &PageCampaign, trial: Trial) -> Value {
        let attempt = subject.attempt_of(&trial);
        let is_near_a_bound = |number: f64| {
            let is_near = |bound: f64| (number - bound).abs() <= 1e-4 * bound.abs();
            let mut checks = attempt.iter().flat_map(|attempt| attempt.evidence.checks());
            checks.any(|check| check.other.is_some() || check.threshold().is_some_and(is_near))
        };
        let cell = |(column, _): (String, &str)| match filter::value(&trial, &column) {
            None => String::new(),
            Some(value) if let Some(number) = value.as_f64().filter(|_| value.is_f64()) => {
                let is_exact =
                    trial.outcome != Outcome::Pass && is_near_a_bound(number) || column.starts_with("case.");
                if is_exact { exact(number) } else { measurement(number) }
            }
            Some(value) => clip(&filter::spelled(&value), 60).into_owned(),
        };
        json!({
            "claim": trial.claim,
            "attempt": trial.attempt,
            "number": trial.index + 1,
            "role": purpose(&trial),
            "outcome": trial.outcome,
            "is_counterexample": attempt.is_some_and(|attempt| is_counterexample(attempt, &trial)),
            "is_uncounted": attempt.is_some_and(|attempt| attempt.finding.is_some() && trial.index >= attempt.trials()),
            "cells": Vec::from_iter(self.columns().map(cell)),
            "reason": trial.reason.as_deref().map(|reason| clip(reason, 300)),
        })
    }
}

/// The field `q` is the filter, `sort` a column, and `falling` turns the order round.
pub fn page(site: &ServedFolder, dir: &Path, tables: &Tables, query: &Fields) -> Result<String> {
    let subject = site.open(dir)?;
    let Some((record, state)) = &subject.own else {
        refuse!("Simjecture's records have no trials", "the overview counts their evidence records");
    };
    let frame = json!({"tab": "trials", "query": query, "has_several": state.attempts.len() > 1});
    let filter = match Filter::parse(query.text("q")) {
        Ok(filter) => filter,
        Err(error) => {
            let refusal = json!({"error": error.to_string(), "hint": error.hint()});
            return site.render_about(&subject, "trials.html", [frame, refusal]);
        }
    };
    let sort = query.text("sort");
    let is_falling = query.filled("falling").is_some();
    let take = |picked: &mut FilteredTrials, row: Row, cursor| {
        let Event::Trial(trial) = row.event else { return };
        picked.seen += 1;
        picked.note_columns(&subject, &trial);
        filter.note(&mut picked.met, &trial);
        picked.admitted.extend(filter.admits(&trial).then(|| (SortKey::of(&trial, sort), cursor)));
    };
    let heading = |(column, title): (String, &str)| {
        let falling = if column == sort && !is_falling { "1" } else { "" };
        let order = (column == sort).then_some(if is_falling { "descending" } else { "ascending" });
        json!({
            "title": clip(title, 60),
            "order": order,
            "link": query.link(&[("sort", &column), ("falling", falling), ("page", "")]),
        })
    };
    let table = tables.with(record, &[query.text("q"), sort], |selection| -> Result<Value> {
        let reader = selection.catch_up(record, state.rows, |kind| kind == b"trial", take)?;
        let picked = &mut selection.picked;
        picked.admitted.sort_by(|a, b| a.0.compare(&b.0, is_falling).then(a.1.seq.cmp(&b.1.seq)));
        let (shown, paging) = paging(query, picked.admitted.len());
        let mut rows = Vec::new();
        for (_, cursor) in &picked.admitted[shown] {
            if let Event::Trial(trial) = reader.row_before(*cursor)?.event {
                rows.push(picked.row(&subject, trial));
            }
        }
        let own = |name: &'static str| heading((format!("own.{name}"), name));
        Ok(json!({
            "own": {"trial": own("trial"), "claim": own("claim"), "outcome": own("outcome")},
            "columns": Vec::from_iter(picked.columns().map(heading)),
            "notes": if picked.seen > 0 { filter.remarks(&picked.met, picked.admitted.is_empty()) } else { Vec::new() },
            "has_more_columns": picked.has_more_columns,
            "seen": picked.seen,
            "rows": rows,
            "paging": paging,
        }))
    })?;
    site.render_about(&subject, "trials.html", [frame, table])
}
