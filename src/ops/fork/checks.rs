//! What a fork may not do.

use std::path::Path;

use serde_json::json;

use super::child;
use crate::base::error::{Error, Result, refuse};
use crate::base::limits::TRIALS;
use crate::base::phrase::{Argument, Operation, phrase};
use crate::contract::Contract;
use crate::ledger::action::ActionId;
use crate::ledger::attempt::Attempt;
use crate::ledger::state::State;
use crate::ops::source::Source;
use crate::store::record::Record;

/// The rows that are copied rest on these.
pub const FIXED: [&str; 12] = [
    "hypothesis",
    "completion",
    "inputs",
    "hidden",
    "improve",
    "alpha",
    "alpha_split",
    "evidence",
    "claim",
    "guided_commission",
    "approval",
    "retractions",
];

/// The child keeps what its rows rest on, and has a place of its own.
pub fn check_child(parent: &Record, source: &Source, dir: &Path) -> Result<()> {
    let mut contracts = [parent.launch()?.contract, source.contract.clone()];
    let [then, now] = &contracts;
    // Cases are large as JSON, and no fork that is allowed changes them.
    if then.clone().with_evidence_of(now) == *then {
        contracts = contracts.map(|contract| contract.with_evidence_of(&Contract::about("")));
    }
    let [then, now] = contracts.map(|contract| json!(contract));
    if then["seed"] != now["seed"] {
        refuse!("a fork draws its own seeds", "leave the seed out");
    }
    let reviewer = (then["reviewer"].is_null() != now["reviewer"].is_null()).then_some("reviewer");
    if let Some(key) = FIXED.into_iter().find(|key| then[key] != now[key]).or(reviewer) {
        refuse!(
            "a fork keeps its parent's `{key}`",
            "change only the budget, the instruction, the driver or the execution; or start a new campaign"
        );
    }
    source.contract.validate()?;
    child::require_a_place(parent, dir)
}

/// A new instruction would never be read where the child is complete from its start.
pub fn check_driver_has_work(parent: &Record, source: &Source, child: &State) -> Result<()> {
    if !child.is_open() && parent.manifest.instruction != source.contract.trimmed_instruction() {
        refuse!(
            "the campaign has its answer at that row, so no driver would read a new instruction",
            [
                "put a further question with ",
                Operation::Ask,
                ", or fork from an earlier row with ",
                Argument::At
            ]
        );
    }
    Ok(())
}

/// Refuses to go on to `most` trials, unless some attempt can, and the parent never will.
pub fn check_prolonging(state: &State, at: u64, most: u64) -> Result<()> {
    if at != state.rows {
        return Err(Error::input(
            phrase![
                Argument::MaxTrials,
                " goes on from the parent's last row, since its later trials cannot be unseen"
            ],
            phrase!["leave ", Argument::At, " out"],
        ));
    }
    if state.ended.is_none() {
        refuse!(
            "the parent has not ended, so it may still take its attempts further",
            ["let it end, or ", Operation::Cancel, " it"]
        );
    }
    let attempts = state.prolongable(most);
    if attempts.is_empty() {
        refuse!(
            "no open claim has an undecided sequential attempt with trials of its own and a `max_trials` under {most}",
            [Operation::Status, " shows how each claim stands; a plain fork tries an open pinned claim anew"]
        );
    }
    for Attempt { claim, evidence, .. } in
        attempts.iter().filter_map(|position| state.attempts.get(*position))
    {
        let planned = evidence.group_count().saturating_mul(most);
        if planned > TRIALS {
            refuse!(
                "`{claim}` would plan {planned} trials, and the limit is {TRIALS}",
                ["give a lower ", Argument::MaxTrials]
            );
        }
    }
    Ok(())
}

/// A child that lacked its parent's final test would get a second one.
pub fn check_final_test(parent: &State, child: &State) -> Result<()> {
    if let Some(ActionId(first)) =
        parent.final_test().map(|test| test.action).filter(|_| child.final_test().is_none())
    {
        refuse!(
            "the final test began at row {first}, and no candidate and no second test may follow it",
            ["start a new campaign from the files that ", Operation::Best, " writes, with new final cases"]
        );
    }
    Ok(())
}
