//! Trials as JSON and as CSV.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use serde_json::{Value, json};

use super::columns::{CANDIDATE, ColumnReader, HOST};
use super::trials::PickedTrials;
use crate::base::collections::Inserted;
use crate::base::error::Result;
use crate::base::text::{cell, inert_json};
use crate::evidence::cases::Case;
use crate::evidence::metrics;
use crate::format::rows::StoredTrial;
use crate::ledger::claim::ClaimId;
use crate::ledger::event::Trial;

/// The most columns of parameters, and of metrics, in a table.
const COLUMNS: usize = 1000;

#[derive(serde::Serialize)]
struct ListedTrial {
    #[serde(flatten)]
    trial: StoredTrial,
    /// False for one that finished past a sequential rule's stop.
    counted: bool,
    reused: bool,
}

pub fn json(picked: &PickedTrials, out: &mut impl Write) -> Result<()> {
    let mut separator = "";
    write!(out, "[")?;
    picked.each(|mut trial, counted| {
        trial.metrics.get_or_insert_default();
        let trial = ListedTrial { reused: trial.reused_from.is_some(), trial: trial.into(), counted };
        write!(out, "{separator}\n{}", inert_json(&serde_json::to_string(&trial)?))?;
        separator = ",";
        Ok(())
    })?;
    Ok(writeln!(out, "\n]")?)
}

/// Who opens a table. A spreadsheet must not take text for a formula, and a program needs the text as it is.
#[derive(Clone, Copy)]
pub enum TableReader {
    Spreadsheet,
    Program,
}

/// Is shown a trial, and whether it counts.
type Visit<'a> = &'a mut dyn FnMut(Trial, bool) -> Result<()>;

/// The columns that differ from one table to another.
struct Columns<'a> {
    parameters: BTreeSet<String>,
    metrics: BTreeSet<String>,
    has_steered: bool,
    has_hosts: bool,
    /// The ranges that an improvement campaign tunes, and each of its races by its attempt.
    ranges: BTreeSet<&'a String>,
    races: BTreeMap<(&'a ClaimId, u32), ColumnReader<'a>>,
}

impl<'a> Columns<'a> {
    fn survey(each: impl Fn(Visit) -> Result<()>, readers: &[ColumnReader<'a>]) -> Result<Self> {
        let mut parameters = BTreeSet::new();
        let mut metrics = BTreeSet::new();
        let mut has_steered = false;
        let mut has_hosts = false;
        each(&mut |trial, _| {
            has_steered |= trial.steered.is_some();
            has_hosts |= trial.host.is_some();
            parameters.extend(trial.case.into_keys().take(COLUMNS - parameters.len()));
            let names = trial.metrics.iter().flat_map(metrics::flatten).map(|(name, _)| name);
            metrics.extend(names.take(COLUMNS - metrics.len()));
            Ok(())
        })?;
        let races = readers.iter().filter(|reader| reader.candidate.is_some());
        let races: BTreeMap<_, _> =
            races.map(|reader| ((&reader.attempt.claim, reader.attempt.number), *reader)).inserted();
        let ranges = races.values().filter_map(ColumnReader::arm_values).flat_map(Case::keys).inserted();
        Ok(Self { parameters, metrics, has_steered, has_hosts, ranges, races })
    }

    fn titles(&self) -> Vec<String> {
        let first = ["claim", "attempt", "role", "seed", "outcome", "reason", "duration_ms", "shrinking"];
        let mut titles = Vec::from(first.map(String::from));
        titles.extend(self.parameters.iter().map(|name| format!("case.{name}")));
        titles.extend(self.metrics.iter().map(|name| format!("metrics.{name}")));
        titles.extend(["counted", "trial", "reused"].map(String::from));
        titles.extend(self.ranges.iter().map(|name| format!("values.{name}")));
        titles.extend(self.has_steered.then(|| "steered".to_owned()));
        titles.extend((!self.races.is_empty()).then(|| CANDIDATE.to_owned()));
        titles.extend(self.has_hosts.then(|| HOST.to_owned()));
        titles
    }

    /// A cell for each title. It is empty where the trial has no such value.
    fn row(&self, trial: &Trial, counted: bool) -> Vec<Option<Value>> {
        let value = |case: &Case, name: &String| case.get(name).map(|value| value.0.clone());
        let mut cells = vec![
            Some(json!(trial.claim)),
            Some(json!(trial.attempt)),
            Some(json!(trial.role)),
            Some(json!(trial.seed)),
            Some(json!(trial.outcome)),
            trial.reason.as_deref().map(Value::from),
            Some(json!(trial.duration_ms)),
            Some(json!(trial.shrinking)),
        ];
        cells.extend(self.parameters.iter().map(|name| value(&trial.case, name)));
        cells.extend(self.metrics.iter().map(|name| metrics::lookup(trial.metrics.as_ref()?, name).cloned()));
        cells.extend([json!(counted), json!(trial.index + 1), json!(trial.reused_from.is_some())].map(Some));
        let race = self.races.get(&(&trial.claim, trial.attempt));
        cells.extend(self.ranges.iter().map(|name| value(race?.arm_values()?, name)));
        cells.extend(self.has_steered.then(|| trial.steered.map(|steered| json!(steered))));
        cells.extend((!self.races.is_empty()).then(|| Some(json!(race?.candidate))));
        cells.extend(self.has_hosts.then(|| trial.host.as_deref().map(Value::from)));
        cells
    }
}

/// The table of `csv` as JSON, where a cell keeps its type: its `columns`, and its rows as `data`.
pub fn typed(picked: &PickedTrials, out: &mut impl Write) -> Result<()> {
    let columns = Columns::survey(|visit| picked.each(visit), &picked.readers)?;
    write!(out, "{{\"columns\":{},\"data\":[", inert_json(&json!(columns.titles()).to_string()))?;
    let mut separator = "";
    picked.each(|trial, counted| {
        write!(out, "{separator}\n{}", inert_json(&json!(columns.row(&trial, counted)).to_string()))?;
        separator = ",";
        Ok(())
    })?;
    Ok(writeln!(out, "\n]}}")?)
}

pub fn csv(picked: &PickedTrials, reader: TableReader, out: &mut impl Write) -> Result<()> {
    csv_of(|visit| picked.each(visit), &picked.readers, reader, out)
}

/// `each` shows its argument every trial. Any races among `readers` give their trials the values of the ranges.
pub fn csv_of(
    each: impl Fn(Visit) -> Result<()>,
    readers: &[ColumnReader],
    reader: TableReader,
    out: &mut impl Write,
) -> Result<()> {
    let guarded = |text: &str| match reader {
        TableReader::Spreadsheet => cell(text),
        TableReader::Program => text.to_owned(),
    };
    let spelled = |value: Option<Value>| match value {
        None => String::new(),
        Some(Value::String(text)) => guarded(&text),
        Some(other) => other.to_string(),
    };
    let columns = Columns::survey(&each, readers)?;
    let mut writer = csv::Writer::from_writer(out);
    let mut write = |fields: Vec<String>| {
        writer.write_record(fields).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => std::io::Error::other(format!("{other:?}")),
        })
    };
    write(columns.titles().iter().map(|title| guarded(title)).collect())?;
    each(&mut |trial, counted| Ok(write(columns.row(&trial, counted).into_iter().map(spelled).collect())?))?;
    Ok(writer.flush()?)
}
