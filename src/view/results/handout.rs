//! The trials of each group, as the files that its analysis reads.

use std::collections::BTreeMap;

use serde_json::json;

use super::trial_table::{self, TableReader};
use crate::base::collections::Inserted;
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::evidence::groups;
use crate::evidence::trial::{Outcome, Role};
use crate::exec::backend::job::Handout;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::store::record::Record;
use crate::store::trials::with_trials;

fn place(trial: &Trial, name: &RelPath) -> String {
    format!("kept/{}/{name}", trial.index + 1)
}

fn handout(trials: &[Trial]) -> Result<Handout> {
    let listed = trials.iter().map(|trial| {
        let kept: BTreeMap<&RelPath, String> =
            trial.kept.keys().map(|name| (name, place(trial, name))).inserted();
        json!({
            "trial": trial.index + 1,
            "case": trial.case,
            "seed": trial.seed,
            "metrics": trial.metrics,
            "kept": kept,
        })
    });
    let mut csv = Vec::new();
    trial_table::csv_of(
        |visit| trials.iter().try_for_each(|trial| visit(trial.clone(), true)),
        &[],
        TableReader::Program,
        &mut csv,
    )?;
    let kept = trials.iter().flat_map(|trial| {
        trial
            .kept
            .iter()
            .filter_map(move |(name, file)| Some((RelPath::try_from(place(trial, name)).ok()?, *file)))
    });
    Ok(Handout {
        tables: vec![("trials.json", serde_json::to_vec(&listed.collect::<Vec<_>>())?), ("trials.csv", csv)],
        kept: kept.inserted(),
    })
}

/// Those of the eligible cases of `attempt`, by the key of their group.
pub fn by_group(record: &Record, attempt: &Attempt) -> Result<BTreeMap<String, Handout>> {
    let mut groups: BTreeMap<String, Vec<Trial>> = BTreeMap::new();
    with_trials(record, attempt, |trials| {
        for trial in trials.filter(|trial| trial.role == Role::Case && trial.outcome == Outcome::Pass) {
            groups.entry(groups::key(&trial.case, attempt.evidence.rule.by())).or_default().push(trial);
        }
    })?;
    groups
        .values()
        .flatten()
        .flat_map(|trial| trial.kept.values())
        .try_for_each(|file| record.check_object(file.sha256))?;
    groups.into_iter().map(|(key, trials)| Ok((key, handout(&trials)?))).collect()
}
