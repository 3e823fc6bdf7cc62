//! Trying one case from the launch page.

use std::sync::TryLockError;

use super::form_contract::FormContract;
use super::reply::FormAnswer;
use super::state::ServerState;
use super::typing;
use crate::base::error::{Error, Result, refuse};
use crate::base::limits::TRIED_STREAM_BYTES;
use crate::base::text::{command_line, ends, literal};
use crate::evidence::trial::Outcome;
use crate::exec::command::Completion;
use crate::ops::rehearse::Rehearsal;
use crate::process::interrupt::Interrupt;
use crate::runner::services::Services;
use crate::view::page::served::fields::Fields;
use crate::view::planned::rehearsal;
use crate::view::results::logs;

fn printed(completion: &Completion) -> Vec<String> {
    let streams =
        [&completion.stdout, &completion.stderr].map(|bytes| logs::readable(bytes).replace('\t', "    "));
    streams
        .iter()
        .flat_map(|text| Vec::from_iter(ends(text, TRIED_STREAM_BYTES).lines().map(literal)))
        .collect()
}

/// Runs the case in the field `case`, or else the first. Nothing is recorded.
pub fn try_one(state: &ServerState, fields: &Fields, interrupt: Interrupt) -> Result<FormAnswer> {
    let alone = state.trying.try_lock();
    if matches!(alone, Err(TryLockError::WouldBlock)) {
        refuse!("another case is being tried", "wait for it, or leave the page that started it");
    }
    let draft = FormContract::of(state, fields)?;
    draft.check_one_trial(state)?;
    let assignment = |word: &String| {
        let parts = word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        parts.filter(|(name, _)| !name.is_empty()).ok_or_else(|| {
            Error::input(format!("`{word}` gives no parameter a value"), "write it like steps=64")
        })
    };
    let given =
        typing::names("case", fields.text("case"))?.iter().map(assignment).collect::<Result<Vec<_>>>()?;
    let mut trial =
        Rehearsal::new(&draft.source, None, &given, Services { interrupt, ..state.services.clone() })?;
    let mut lines = Vec::new();
    while let Some((name, words)) = trial.next_build()? {
        let (built, failure) = trial.build(|_: &[Vec<u8>; 2]| {})?;
        lines.push(literal(&format!("{name}: {}", command_line(&words))));
        lines.extend(printed(&built));
        if let Some(failure) = failure {
            lines.push(literal(&failure));
            return Ok(FormAnswer { lines, ..FormAnswer::default() });
        }
    }
    for (title, words) in trial.commands() {
        lines.push(literal(&format!("{title}: {}", command_line(&words))));
    }
    let (finished, mut judgement, mut unchecked) = trial.run(|_: &[Vec<u8>; 2]| {})?;
    if trial.evidence.judge.is_some() && !draft.source.contract.hidden.is_empty() {
        judgement.withhold(&trial.evidence.criteria());
        unchecked = None;
    }
    lines.extend(printed(&finished.completion));
    lines.extend([String::new(), rehearsal::cost(&finished.completion)]);
    lines.extend(rehearsal::lines(&trial.evidence, &judgement, unchecked.as_ref(), &trial.cautions));
    Ok(FormAnswer {
        ok: judgement.classification.outcome() != Outcome::Invalid,
        lines,
        ..FormAnswer::default()
    })
}
