//! One claim's test as a contract with its files, which runs with no model.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::source::Source;
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::phrase::Operation;
use crate::contract::{Budget, Contract, Execution};
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::exec::runtime::toolchain::is_own_program;
use crate::format::manifest::Launch;
use crate::ledger::claim::Claim;
use crate::ledger::state::State;
use crate::store::disk;
use crate::store::objects::{copy_out, mode_of};
use crate::store::record::Record;

const FILE: &str = "inquest.toml";
/// The keys that a reader looks for first. The others follow by the alphabet.
const LEADING: [&str; 7] = ["hypothesis", "drafted_by", "command", "cases", "ranges", "given", "expect"];

/// The evidence of `claim`, the files that a driver sealed with it, and whether the operator wrote it.
fn test_of<'a>(state: &'a State, claim: &'a Claim) -> Result<(&'a Evidence, Files, bool)> {
    let id = &claim.id;
    if id.is_root() && state.charter.improve.is_some() {
        refuse!(
            "`root` is a search, and no one test",
            [Operation::Best, " writes its best files and values"]
        );
    }
    let latest = state.attempts_of(claim).rfind(|attempt| !attempt.is_set_aside());
    match (state.charter.plan.pinned(id), latest) {
        (Some(pinned), _) if pinned.commits.is_some() => {
            refuse!("the trials of `{id}` need the repository of its commits", "run its own contract there")
        }
        (Some(pinned), _) => Ok((pinned, state.charter.editable.clone(), true)),
        (None, Some(attempt)) => Ok((&attempt.evidence, attempt.files.clone(), false)),
        (None, None) => refuse!(
            "`{id}` has no evidence of its own",
            ["name a claim that has; ", Operation::Status, " lists them"]
        ),
    }
}

/// The contract of that test. Paths outside the run are written whole, since it lies in another folder.
fn contract(
    launch: Launch,
    claim: &Claim,
    evidence: &Evidence,
    is_pinned: bool,
    files: &Files,
) -> Result<Contract> {
    let Launch { contract: old, origin, .. } = launch;
    let whole = |path: &String| match &origin {
        Some(origin) if !path.starts_with('~') => Path::new(&origin.folder).join(path).display().to_string(),
        _ => path.clone(),
    };
    let mut evidence =
        Evidence { files: Vec::new(), trials_of: None, ..evidence.clone() }.with_points_listed();
    let is_outside = |word: &String| {
        word.contains('/')
            && !word.contains('{')
            && evidence.capability.is_none()
            && !is_own_program(&evidence, word, files)
    };
    if let Some(program) = evidence.command.first().filter(|word| is_outside(word)).map(whole) {
        evidence.command[0] = program;
    }
    let has_a_judge = is_pinned && evidence.judge.is_some();
    let mut execution = Execution { tool_output: Execution::default().tool_output, ..old.execution.clone() };
    execution.data.retain(|name, _| has_a_judge || !old.hides_data(name));
    execution.data.values_mut().for_each(|path| *path = whole(path));
    // What a driver wrote has never had these.
    if !is_pinned {
        execution.secrets.clear();
        execution.connect.clear();
    }
    let Budget { actions, tokens, .. } = Budget::default();
    let inputs = files.keys().map(|name| name.to_string().try_into().map_err(Error::damaged));
    let statement = if claim.id.is_root() && is_pinned { &old.hypothesis } else { &claim.statement };
    Ok(Contract {
        drafted_by: match is_pinned {
            true => old.drafted_by.clone(),
            false => Some(old.driver_name().unwrap_or("an outside driver").to_owned()),
        },
        run_directory: Some("run".to_owned()),
        inputs: inputs.collect::<Result<_>>()?,
        hidden: if has_a_judge { old.hidden.clone() } else { Vec::new() },
        alpha: old.alpha,
        budget: Budget { actions, tokens, cost: None, deadline: None, ..old.budget.clone() },
        capability_directory: old.capability_directory.as_ref().map(whole),
        execution,
        evidence: Some(evidence),
        ..Contract::about(statement)
    })
}

/// A line for each key of `table` that differs from its `default`.
fn lines(table: &Value, default: &Value) -> Result<Vec<String>> {
    let mut entries = Vec::from_iter(
        table.as_object().into_iter().flatten().filter(|(key, value)| default[key] != **value),
    );
    entries.sort_by_key(|(key, _)| LEADING.iter().position(|known| known == key).unwrap_or(LEADING.len()));
    let line = |(key, value): (&String, &Value)| {
        let mut value = value.clone();
        value.as_object_mut().into_iter().for_each(|inner| inner.retain(|_, value| !value.is_null()));
        let value = toml::Value::try_from(value).map_err(|error| {
            Error::input(
                format!("`{key}` cannot be written as TOML: {error}"),
                "copy it from the run's mvp_report.json",
            )
        })?;
        Ok(format!("{key} = {value}"))
    };
    entries.into_iter().map(line).collect()
}

fn text(contract: &Contract, heading: &str) -> Result<String> {
    let plain = Contract { evidence: Some(Evidence::default()), ..Contract::about("") };
    let [mut own, default] = [contract, &plain].map(|contract| json!(contract));
    let mut tables = String::new();
    for key in ["evidence", "execution", "budget"] {
        let inner = lines(&std::mem::replace(&mut own[key], default[key].clone()), &default[key])?;
        tables.extend((!inner.is_empty()).then(|| format!("\n[{key}]\n{}\n", inner.join("\n"))));
    }
    Ok(format!("{heading}\n{}\n{tables}", lines(&own, &default)?.join("\n")))
}

/// Writes the test of the claim `name` into `folder`, and returns its contract's path. No file there is changed.
pub fn write(record: &Record, name: &str, folder: &Path) -> Result<PathBuf> {
    let state = record.fold()?.state;
    let claim = state.require_claim(name)?;
    let (evidence, sealed, is_pinned) = test_of(&state, claim)?;
    let mut files = state.charter.with_inputs(&sealed);
    files.extend(state.charter.hidden.clone().into_iter().filter(|_| is_pinned && evidence.judge.is_some()));
    let contract = contract(record.launch()?, claim, evidence, is_pinned, &files)?;
    let author = if contract.drafted_by.is_some() {
        " A model wrote it, so read it before you rely on it."
    } else {
        ""
    };
    let heading = format!(
        "# The test of `{}`, which is {} in the campaign that it comes from.{author}",
        claim.id, claim.status
    );
    let text = text(&contract, &heading)?;
    let path = folder.join(FILE);
    fs::create_dir_all(folder).cannot("make", folder)?;
    let mut targets = vec![(path.clone(), Digest::of(&text))];
    for (name, file) in &files {
        if name.as_str() == FILE {
            refuse!(
                "the test has a file of its own that is called {FILE}",
                "copy its evidence from the run's mvp_report.json"
            );
        }
        record.check_file(name, file)?;
        targets.push((name.resolve(folder)?, file.sha256));
    }
    let differs = |(target, digest): &&(PathBuf, Digest)| {
        target.symlink_metadata().is_ok() && !Digest::of_file(target).is_ok_and(|(found, _)| found == *digest)
    };
    if let Some((target, _)) = targets.iter().find(differs) {
        let target = target.display();
        refuse!("{target} exists, with other content", "name a new folder");
    }
    for ((name, file), (target, _)) in
        files.iter().zip(&targets[1..]).filter(|(_, (target, _))| !target.exists())
    {
        copy_out(&record.dir.join(record.stored_at(name, file)), file, target)?;
        // The record's copies are read-only, and these are the user's.
        fs::set_permissions(target, Permissions::from_mode(mode_of(file) | 0o200)).cannot("write", target)?;
    }
    disk::replace(&disk::RealDisk, &path, text.as_bytes())?;
    Ok(path)
}

/// What a launch would still refuse in the contract at `path`. A driver is only warned of some things.
pub fn flaw(path: &Path) -> Option<Error> {
    Source::load(path).and_then(|source| source.inputs()).err()
}
