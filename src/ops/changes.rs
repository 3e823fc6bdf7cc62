//! How a launch differs from the campaign that its directory holds, and what that calls for.

use serde_json::{Value, json};

use super::by_hand::Difference;
use super::inputs::Inputs;
use super::outdated;
use super::resume::Permit;
use super::source::Source;
use crate::base::error::{Result, refuse};
use crate::base::json::first_difference;
use crate::base::phrase::{Argument, Mention};
use crate::base::text::clip;
use crate::catalog::Catalog;
use crate::contract::Contract;
use crate::evidence::files::Files;
use crate::ledger::event::{Ending, Extended, Pauser};
use crate::ledger::state::State;
use crate::runner::services::Services;
use crate::store::record::Record;
use crate::view::words::halt;

/// So many changed inputs are named.
const INPUTS_NAMED: usize = 5;

#[derive(Debug)]
pub enum NextStep {
    /// It is the same campaign, perhaps with another budget or other `jobs`.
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
    let is_rebudgeted = current.budget != source.contract.budget;
    let has_invalid_trials = state.attempts.iter().any(|attempt| attempt.cases().invalid > 0);
    let change = match state.ending() {
        _ if hindrance.is_some() => None,
        Some(Ending::Cancelled) => Some("the last one was cancelled".to_owned()),
        _ if has_invalid_trials && source.contract.budget.allows_a_trial_more_than(&current.budget) => {
            Some("a trial's limits were raised".to_owned())
        }
        Some(Ending::BudgetExhausted) if is_rebudgeted && !state.can_be_extended() => {
            Some("the budget has changed".to_owned())
        }
        _ if permit.runtime_change => None,
        _ => {
            // Another program on PATH is more often cron's mistake than the operator's wish.
            let changes = outdated::changes(source, record, &state, &services.environment)?;
            let changed = changes.iter().find(|changed| changed.name.contains(':') || permit.revise);
            changed
                .map(|changed| format!("{} has changed: {}", halt::relied_on(&changed.name).0, changed.name))
        }
    };
    let jobs = source.contract.execution.jobs();
    let is_adjusted = is_rebudgeted || jobs != current.execution.jobs() && state.ended.is_none();
    let settings = (is_adjusted && state.can_be_extended()).then(|| Extended {
        budget: Some(Box::new(source.contract.budget.clone())),
        jobs: Some(jobs),
        ..Extended::default()
    });
    Ok(change.map_or(NextStep::GoOn(settings), NextStep::Revise))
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

/// What has been edited since the launch, apart from the budget and `jobs`.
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
    contract.run_directory.clone_from(&launched.run_directory);
    let in_contract = (contract != *launched).then(|| difference("", &json!(launched), &json!(contract)));
    let mut found = Vec::from_iter(in_contract.flatten());
    found.extend(changed_inputs(&record.manifest.all_inputs(), &inputs.files));
    if found.is_empty() {
        found.extend(other_catalog(record, source, services)?);
    }
    match &record.manifest.launch_state {
        _ if !found.is_empty() => Ok(Some(found.join("; ").into())),
        Some(then) => source.difference(then, inputs, &services.environment),
        None => Ok(None),
    }
}

fn changed_inputs(then: &Files, now: &Files) -> Vec<String> {
    let is_changed = |name: &&_| then.get(*name) != now.get(*name);
    let mut names = now.keys().chain(then.keys().filter(|name| !now.contains_key(*name))).filter(is_changed);
    let describe = |name| match (then.contains_key(name), now.contains_key(name)) {
        (false, _) => format!("the input `{name}` is new"),
        (_, false) => format!("the input `{name}` is gone"),
        _ => format!("the input `{name}` has changed"),
    };
    let mut changes: Vec<String> = names.by_ref().take(INPUTS_NAMED).map(describe).collect();
    changes.extend(Some(names.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    changes
}

/// How the operator's skills, capabilities or guide differ from the launch. Built-in ones come with the program.
fn other_catalog(record: &Record, source: &Source, services: &Services) -> Result<Option<String>> {
    let catalog = Catalog::load(&source.contract, &source.folder, &services.environment)
        .map_err(|flaw| source.locate(flaw))?;
    let mut then = json!(record.manifest.catalog);
    let mut now = json!({});
    for (name, hash, is_built_in) in catalog.hashes() {
        now[&name] = if is_built_in { then[&name].clone() } else { json!(hash) };
    }
    then["guide"] = json!(record.manifest.guided_commissioning);
    now["guide"] = json!(source.guide(&services.environment)?.map(|(guide, _)| guide.digest()));
    Ok(difference("the hash of ", &then, &now))
}

fn difference(noun: &str, old: &Value, new: &Value) -> Option<String> {
    let (key, old, new) = first_difference(old, new)?;
    let [old, new] = [old, new].map(|value| {
        if value.is_null() { "absent".to_owned() } else { clip(&value.to_string(), 120).into_owned() }
    });
    Some(format!("{noun}`{key}` was {old} and is now {new}"))
}
