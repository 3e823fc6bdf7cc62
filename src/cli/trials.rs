//! `trials`: every trial, as a table, JSON or CSV.

use std::collections::BTreeSet;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use serde_json::Value;

use super::exit::ExitStatus;
use super::output;
use crate::base::error::Result;
use crate::base::text::{cell, literal};
use crate::evidence::cases;
use crate::evidence::metrics;
use crate::format::rows::StoredTrial;
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::view::trial::{purpose, result};
use crate::view::trials::each;

/// The most columns of parameters, and of metrics, in the CSV form.
const COLUMNS: usize = 1000;

/// List every trial with its case, seed, outcome and metrics
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest trials artifacts/study --csv > trials.csv")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    /// Print a JSON list
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV, with a column for each parameter and metric
    #[arg(long)]
    csv: bool,
    /// Write the files that trials kept below this folder, as CLAIM/ATTEMPT/TRIAL/NAME
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["json", "csv"])]
    extract: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let record = Record::open(&args.dir)?;
    if let Some(folder) = &args.extract {
        let written = crate::view::trials::extract(&record, folder)?;
        output::say(format!(
            "wrote {} below {}",
            crate::base::text::count(written, "file"),
            output::path(folder)
        ))?;
        return Ok(ExitStatus::Success);
    }
    let state = record.fold()?.state;
    let mut out = BufWriter::new(std::io::stdout().lock());
    match (args.json, args.csv) {
        (true, _) => json(&record, &state, &mut out)?,
        (_, true) => csv(&record, &state, &mut out)?,
        _ => table(&record, &state, &mut out)?,
    }
    out.flush()?;
    Ok(ExitStatus::Success)
}

#[derive(serde::Serialize)]
struct ListedTrial {
    #[serde(flatten)]
    trial: StoredTrial,
    /// False for one that finished past a sequential rule's stop.
    counted: bool,
    reused: bool,
}

fn json(record: &Record, state: &State, out: &mut impl Write) -> Result<()> {
    let mut separator = "";
    write!(out, "[")?;
    each(record, state, |mut trial, counted| {
        trial.metrics.get_or_insert_default();
        let trial = ListedTrial { reused: trial.reused_from.is_some(), trial: trial.into(), counted };
        Ok(write!(
            out,
            "{}\n{}",
            std::mem::replace(&mut separator, ","),
            output::inert_json(&serde_json::to_string(&trial)?)
        )?)
    })?;
    Ok(writeln!(out, "\n]")?)
}

fn table(record: &Record, state: &State, out: &mut impl Write) -> Result<()> {
    let (mut name, mut case) = ("claim".len(), "case".len());
    each(record, state, |trial, _| {
        (name, case) =
            (name.max(trial.claim.as_str().len()), case.max(cases::describe(&trial.case).len().min(48)));
        Ok(())
    })?;
    writeln!(
        out,
        "{:name$}  attempt  trial  role      {:case$}        seed  outcome     metrics",
        "claim", "case"
    )?;
    each(record, state, |trial, counted| {
        let role = purpose(&trial);
        let number = trial.index + 1;
        let found = result(&trial) + if counted { "" } else { " (not counted)" };
        let (values, found) = (literal(&cases::describe(&trial.case)), literal(&found));
        let (claim, attempt, seed, outcome) = (trial.claim, trial.attempt, trial.seed, trial.outcome);
        Ok(writeln!(
            out,
            "{claim:name$}  {attempt:>7}  {number:>5}  {role:8}  {values:case$}  {seed:>10}  {outcome:10}  {found}"
        )?)
    })
}

fn csv(record: &Record, state: &State, out: &mut impl Write) -> Result<()> {
    let (mut parameters, mut measured) = (BTreeSet::new(), BTreeSet::new());
    each(record, state, |trial, _| {
        parameters.extend(trial.case.into_keys().take(COLUMNS - parameters.len()));
        measured.extend(
            trial
                .metrics
                .iter()
                .flat_map(metrics::flatten)
                .map(|(name, _)| name)
                .take(COLUMNS - measured.len()),
        );
        Ok(())
    })?;
    let mut writer = csv::Writer::from_writer(out);
    let mut write = |fields: Vec<String>| {
        writer.write_record(fields).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => std::io::Error::other(format!("{other:?}")),
        })
    };
    let fixed = ["claim", "attempt", "role", "seed", "outcome", "reason", "duration_ms", "shrinking"]
        .map(String::from);
    let named = parameters
        .iter()
        .map(|name| format!("case.{name}"))
        .chain(measured.iter().map(|name| format!("metrics.{name}")));
    write(
        fixed
            .into_iter()
            .chain(named.map(|name| cell(&name)))
            .chain(["counted", "trial", "reused"].map(String::from))
            .collect(),
    )?;
    each(record, state, |trial, counted| {
        let shown = |value: Option<&Value>| {
            value.map_or(String::new(), |value| value.as_str().map_or_else(|| value.to_string(), cell))
        };
        let mut fields = vec![
            trial.claim.to_string(),
            trial.attempt.to_string(),
            trial.role.to_string(),
            trial.seed.to_string(),
        ];
        fields.extend([
            trial.outcome.to_string(),
            cell(&trial.reason.unwrap_or_default()),
            trial.duration_ms.to_string(),
            trial.shrinking.to_string(),
        ]);
        fields.extend(parameters.iter().map(|name| shown(trial.case.get(name).map(|value| &value.0))));
        fields.extend(
            measured
                .iter()
                .map(|name| shown(trial.metrics.as_ref().and_then(|found| metrics::lookup(found, name)))),
        );
        fields.extend([
            counted.to_string(),
            (trial.index + 1).to_string(),
            trial.reused_from.is_some().to_string(),
        ]);
        Ok(write(fields)?)
    })?;
    Ok(writer.flush()?)
}
