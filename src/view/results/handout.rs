//! The trials of each group, as the files that its analysis reads.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::trial_table::{self, TableReader};
use crate::base::collections::Inserted;
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::evidence::cases::{Case, Cases};
use crate::evidence::contract::Evidence;
use crate::evidence::groups;
use crate::evidence::trial::{Outcome, Role, Spec};
use crate::exec::backend::job::Handout;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Trial;
use crate::rules::replication;
use crate::store::record::Record;
use crate::store::trials::with_trials;

fn place(trial: &Trial, name: &RelPath) -> String {
    format!("kept/{}/{name}", trial.index + 1)
}

/// The parameters that hold numbers or booleans, of which a file of cases has kept some as they were typed.
fn typed_columns(cases: &Cases) -> BTreeSet<&String> {
    let mut names = cases.names();
    let mut spellings = BTreeMap::new();
    for (name, value) in cases.values() {
        let is_a_text = value.0.is_string() && !value.is_as_typed();
        // `1.1` and `1.10` are versions.
        if is_a_text || *spellings.entry((name, value.meaning().to_string())).or_insert(value) != value {
            names.remove(name);
        }
    }
    names.retain(|_| matches!(cases, Cases::List(_)));
    names
}

fn handout(trials: &[Trial], typed: &BTreeSet<&String>) -> Result<Handout> {
    let listed = trials.iter().map(|trial| {
        let kept: BTreeMap<&RelPath, String> =
            trial.kept.keys().map(|name| (name, place(trial, name))).inserted();
        let case = trial
            .case
            .iter()
            .map(|(name, own)| (name, if typed.contains(name) { own.meaning() } else { own.0.clone() }));
        json!({
            "trial": trial.index + 1,
            "case": BTreeMap::from_iter(case),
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

fn key_of(evidence: &Evidence, case: &Case, round: u64) -> String {
    format!("{round} {}", groups::key(case, evidence.rule.by()))
}

/// Where [`by_group`] has the files of `analysis`. Its seed is the number of its round, or 0 for all the trials.
pub fn key(evidence: &Evidence, analysis: &Spec) -> String {
    key_of(evidence, &analysis.case, analysis.seed.into())
}

/// Those of the eligible cases of `attempt`, for each group and, if the program is noisy, each round.
pub fn by_group(record: &Record, attempt: &Attempt) -> Result<BTreeMap<String, Handout>> {
    let evidence = &attempt.evidence;
    let has_rounds = replication::analysed_rounds(evidence, attempt.tally()).is_some();
    let mut groups: BTreeMap<String, Vec<Trial>> = BTreeMap::new();
    with_trials(record, attempt, |trials| {
        let cases = (0..).zip(trials.filter(|trial| trial.role == Role::Case));
        for (position, trial) in cases.filter(|(_, trial)| trial.outcome == Outcome::Pass) {
            let round = if has_rounds { 1 + position / evidence.planned().max(1) } else { 0 };
            groups.entry(key_of(evidence, &trial.case, round)).or_default().push(trial);
        }
    })?;
    groups
        .values()
        .flatten()
        .flat_map(|trial| trial.kept.values())
        .try_for_each(|file| record.check_object(file.sha256))?;
    let typed = typed_columns(&attempt.evidence.cases);
    groups.into_iter().map(|(key, trials)| Ok((key, handout(&trials, &typed)?))).collect()
}
