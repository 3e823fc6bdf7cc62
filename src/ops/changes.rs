//! How a launch differs from the campaign that its directory holds, and what that calls for.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::by_hand::Difference;
use super::forecast::Forecaster;
use super::inputs::Inputs;
use super::resume::Permit;
use super::reuse::ReusableTrials;
use super::source::Source;
use super::{outdated, revision};
use crate::base::error::{Result, refuse};
use crate::base::phrase::{Argument, Mention};
use crate::catalog::Catalog;
use crate::contract::{Contract, Jobs};
use crate::evidence::files::Files;
use crate::ledger::event::{Ending, Extended, Pauser, Runtime};
use crate::ledger::state::State;
use crate::process::environment::is_own_output;
use crate::runner::services::Services;
use crate::store::record::Record;
use crate::view::planned::forecast::MachineChange;
use crate::view::words::halt;

/// So many changes are named, and a value is quoted up to this length.
const NAMED: usize = 6;
const QUOTED_BYTES: usize = 60;

#[derive(Debug)]
pub enum NextStep {
    /// It is the same campaign, perhaps with another budget, other `jobs` or another Dask cluster.
    GoOn(Option<Extended>),
    /// The next revision is due, because of this.
    Revise(String),
}

pub fn next_step(
    source: &Source,
    inputs: &Inputs,
    record: &Record,
    services: &Services,
    permit: Permit,
) -> Result<NextStep> {
    let launched = record.launch()?.contract;
    let state = record.fold()?.state;
    let hindrance = hindrance(&launched, &source.contract, &state).filter(|_| !permit.revise);
    if let Some(Difference { words: change, lacks_a_variable }) =
        edits(source, inputs, record, &launched, services)?
    {
        let hindrance = hindrance
            .or((lacks_a_variable && !permit.revise).then_some("this shell lacks it, as cron's may"));
        let dir = record.place();
        let is_its_contract = record.manifest.contract_file == source.contract_file(&dir)
            || record.manifest.contract_file.is_none() && launched.hypothesis == source.contract.hypothesis;
        let dir = dir.display();
        if !is_its_contract && !permit.revise {
            refuse!(
                "{dir} holds a different campaign, of another contract file: {change}",
                [
                    "choose another ",
                    Argument::Output,
                    "; give ",
                    Argument::Reuse,
                    " this one to take the trials that still fit"
                ]
            );
        }
        if let Some(hindrance) = hindrance {
            refuse!(
                "{dir} holds a different campaign: {change}",
                [
                    hindrance,
                    ", so ",
                    Mention::TurnOn(Argument::Revise),
                    " to start its next revision, or undo that change"
                ]
            );
        }
        return Ok(NextStep::Revise(change));
    }
    let current = launched.adjusted(&state.extra);
    let budget = &source.contract.budget;
    let is_as_it_was = record.manifest.format_version < 3 && current.budget == budget.spelled_out();
    let is_rebudgeted = current.budget != *budget && !is_as_it_was;
    let jobs_of =
        |contract: &Contract| contract.execution.jobs.unwrap_or(Jobs::Count(contract.execution.jobs()));
    let jobs = jobs_of(&source.contract);
    let cluster = &source.contract.execution.dask;
    let dask = (*cluster != current.execution.dask).then(|| Box::new(cluster.clone()));
    let runs_otherwise = jobs != jobs_of(&current) || dask.is_some();
    let mut adjusted =
        Extended { budget: Some(Box::new(budget.clone())), jobs: Some(jobs), dask, ..Extended::default() };
    let with_extensions = budget.with(&Extended { budget: None, ..state.extra.clone() });
    adjusted.raises_limits =
        is_rebudgeted && with_extensions.allows_a_trial_more_than(&current.budget.with(&state.extra));
    let goes_on = (is_rebudgeted || runs_otherwise && state.ended.is_none()) && state.takes(&adjusted);
    let was_cut_short = state.search.cut_for_ms.is_some();
    let change = match state.ending() {
        _ if hindrance.is_some() => None,
        Some(Ending::Cancelled) => Some("the last one was cancelled".to_owned()),
        _ if adjusted.raises_limits && !goes_on && has_invalid_trials(&state) => {
            Some("a trial's limits were raised".to_owned())
        }
        Some(_) if adjusted.dask.is_some() && !goes_on && has_invalid_trials(&state) => {
            Some("it is on another cluster".to_owned())
        }
        Some(Ending::BudgetExhausted) if is_rebudgeted && !goes_on => {
            Some("the budget has changed".to_owned())
        }
        Some(_)
            if !goes_on
                && with_extensions.wall.0 > current.budget.with(&state.extra).wall.0
                && was_cut_short =>
        {
            Some("there is more time for a search that was cut short".to_owned())
        }
        _ if permit.runtime_change => None,
        Some(ending) if permit.revise && ending != Ending::Completed && !goes_on => {
            Some("the last one had no answer".to_owned())
        }
        Some(Ending::Completed) if permit.revise && !source.contract.execution.connect.is_empty() => {
            Some("its servers may answer otherwise now".to_owned())
        }
        _ => on_the_machine(source, inputs, record, &state, services, permit)?,
    };
    Ok(change.map_or(NextStep::GoOn(goes_on.then_some(adjusted)), NextStep::Revise))
}

/// What has changed outside the contract and its inputs.
fn on_the_machine(
    source: &Source,
    inputs: &Inputs,
    record: &Record,
    state: &State,
    services: &Services,
    permit: Permit,
) -> Result<Option<String>> {
    // A run that may have failed for want of a package is worth the time that comparing them all takes.
    let has_failed = state.ended.is_some() && has_invalid_trials(state);
    // Another interpreter on PATH is more often cron's mistake than the operator's wish.
    let counts = |changed: &&Runtime| {
        changed.name.contains(':')
            || permit.revise
            || has_failed
            || changed.version.is_none() && state.ended.is_some()
    };
    if let Some(changed) =
        outdated::changes(source, record, state, &services.environment)?.iter().find(counts)
    {
        return Ok(Some(format!("{} has changed: {}", halt::relied_on(&changed.name).0, changed.name)));
    }
    if !has_failed && !permit.revise {
        return Ok(None);
    }
    let source = &revision::after(source, record, state);
    let mut toolchain = source.equip_new(inputs, services)?.0.toolchain;
    let reusable = ReusableTrials::gather(source, &inputs.files)?;
    let forecasts = Forecaster::plan(source, &inputs.files, reusable, &mut toolchain)?;
    let has_other_packages =
        forecasts.iter().any(|(_, forecast)| matches!(forecast.change, Some(MachineChange::Packages)));
    Ok(has_other_packages.then(|| "an installed package or library has changed".to_owned()))
}

fn has_invalid_trials(state: &State) -> bool {
    state.attempts.iter().any(|attempt| !attempt.is_void() && attempt.cases().invalid > 0)
}

/// Why no revision starts unasked. Cron must neither pay a model again nor undo what the operator did.
fn hindrance(launched: &Contract, contract: &Contract, state: &State) -> Option<&'static str> {
    let pauser = state.paused.as_ref().filter(|_| state.ended.is_none()).map(|paused| paused.by);
    let has_driver = launched.has_free_driver() || contract.has_free_driver() || state.dialogue.has_guest;
    match state.ending() {
        _ if has_driver || state.charter.plan.evidence().next().is_none() => Some("it has a driver"),
        Some(Ending::Cancelled) => Some("it was cancelled"),
        _ => matches!(pauser, Some(Pauser::Operator | Pauser::Intervention)).then_some("it was paused"),
    }
}

/// What has been edited since the launch, apart from the budget, `jobs` and the place of a Dask cluster.
fn edits(
    source: &Source,
    inputs: &Inputs,
    record: &Record,
    launched: &Contract,
    services: &Services,
) -> Result<Option<Difference>> {
    let mut contract = source.contract.clone();
    contract.budget.clone_from(&launched.budget);
    contract.execution.jobs = launched.execution.jobs;
    contract.execution.dask.clone_from(&launched.execution.dask);
    contract.run_directory.clone_from(&launched.run_directory);
    let in_contract = (contract != *launched).then(|| differences("", &json!(launched), &json!(contract)));
    let mut found = in_contract.unwrap_or_default();
    found.extend(changed_inputs(source, &record.manifest.all_inputs(), &inputs.files)?);
    if found.is_empty() {
        found.extend(other_catalog(record, source, services)?);
    }
    if found.len() > NAMED {
        let more = format!("and {} more", found.len() - NAMED);
        found.splice(NAMED.., [more]);
    }
    match &record.manifest.launch_state {
        _ if !found.is_empty() => Ok(Some(found.join("; ").into())),
        Some(then) => source.difference(then, inputs, &services.environment),
        None => Ok(None),
    }
}

fn changed_inputs(source: &Source, then: &Files, now: &Files) -> Result<Vec<String>> {
    let names = now.keys().chain(then.keys().filter(|name| !now.contains_key(*name)));
    let mut changes = Vec::new();
    for name in names.filter(|name| then.get(*name) != now.get(*name)) {
        if is_own_output(&source.folder.join(name.as_str())) {
            refuse!(
                "this command prints into the input `{name}`, so every repeat would start a revision",
                "keep that file in another folder, or name it in .gitignore"
            );
        }
        changes.push(match (then.contains_key(name), now.contains_key(name)) {
            (false, _) => format!("the input `{name}` is new"),
            (_, false) => format!("the input `{name}` is gone"),
            _ => format!("the input `{name}` has changed"),
        });
    }
    Ok(changes)
}

/// How the operator's skills, capabilities or guide differ from the launch. Built-in ones come with the program.
fn other_catalog(record: &Record, source: &Source, services: &Services) -> Result<Vec<String>> {
    let catalog = Catalog::load(&source.contract, &source.folder, &services.environment)
        .map_err(|flaw| source.locate(flaw))?;
    let mut then = json!(record.manifest.catalog);
    let mut now = json!({});
    for (name, hash, is_built_in) in catalog.hashes() {
        now[&name] = if is_built_in { then[&name].clone() } else { json!(hash) };
    }
    then["guide"] = json!(record.manifest.guided_commissioning);
    now["guide"] = json!(source.guide(&services.environment)?.map(|(guide, _)| guide.digest()));
    Ok(differences("", &then, &now))
}

/// Each key whose value differs, in words. A list counts as one value.
fn differences(key: &str, old: &Value, new: &Value) -> Vec<String> {
    if let Some((before, after)) = old.as_object().zip(new.as_object()) {
        let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        let inner = |name: &String| if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
        return names
            .into_iter()
            .flat_map(|name| differences(&inner(name), &old[name], &new[name]))
            .collect();
    }
    let is_absent = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    let words = match [old, new].map(Value::to_string) {
        _ if old == new => return Vec::new(),
        _ if is_absent(old) => "is new".to_owned(),
        _ if is_absent(new) => "is gone".to_owned(),
        [old, new] if old.len().max(new.len()) <= QUOTED_BYTES => format!("was {old} and is now {new}"),
        _ => "has changed".to_owned(),
    };
    vec![format!("`{key}` {words}")]
}
