//! A new campaign from a point of an old one. It holds a copy of the rows up to there, and so verifies alone.

mod checks;
mod child;
pub mod follow_up;
mod workspace;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

pub use self::checks::FIXED;
use self::checks::{check_child, check_driver_has_work, check_final_test, check_prolonging};
use self::child::ChildFolder;
use super::source::Source;
use super::{launch, ownership, resume};
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::path::RelPath;
use crate::base::phrase::{Argument, Mention};
use crate::evidence::files::FileRef;
use crate::format::line;
use crate::format::manifest::{Launch, Manifest};
use crate::ledger::approval::Matter;
use crate::ledger::event::{Event, Forked, Lineage, Row};
use crate::ledger::state::State;
use crate::runner::derived;
use crate::runner::services::Services;
use crate::store::journal::Moment;
use crate::store::layout::{GUIDED, HYPOTHESIS, TRANSCRIPT};
use crate::store::record::{Fold, Record};
use crate::store::{disk, tree};
use crate::view::words::verdict;

const VERDICTS_LISTED: usize = 1000;
const LOST_FILES_NAMED: usize = 20;

/// The parent's contract, as a base for the child's. Its stored paths are followed only if it is `trusted`, or
/// this user's own.
pub fn inherit(parent: &Record, trusted: bool, services: &Services) -> Result<Source> {
    let Launch { contract, outside, origin, private } = parent.launch()?;
    let trusted = trusted || ownership::own_folder(parent, &services.environment).is_some();
    if let Some(path) = outside.first().filter(|_| !trusted) {
        refuse!(
            "the campaign uses {path}, outside the run",
            ["if you trust this record, ", Mention::TurnOn(Argument::Trust)]
        );
    }
    let extra = parent.fold()?.state.extra;
    let mut contract = contract.adjusted(&extra);
    contract.budget.command = contract.budget.command.max(extra.command);
    contract.budget.memory = contract.budget.memory.max(extra.memory);
    contract.budget.deadline.take_if(|deadline| *deadline <= services.clock.now());
    let private = private.into_iter().map(Into::into).chain([parent.dir.canonicalize()?]).collect();
    let folder = origin.as_ref().map_or(parent.place(), |origin| origin.folder.clone().into());
    Ok(Source {
        private,
        origin: origin.clone(),
        is_trusted: trusted,
        originals: [Some(parent.operator_input(HYPOTHESIS)?), None],
        ..Source::new(contract, &folder)
    })
}

/// Where a child branches off.
#[derive(Clone, Copy, Default)]
pub struct Branch {
    /// The last row that it shares. The default is its parent's last.
    pub at: Option<u64>,
    /// The trials with which the undecided sequential attempts go on.
    pub max_trials: Option<u64>,
}

/// Makes the child of `parent`. It is built beside `dir` and moved there whole.
pub fn fork(
    parent: &Record,
    Branch { at, max_trials }: Branch,
    source: &Source,
    dir: &Path,
    services: &Services,
) -> Result<()> {
    check_child(parent, source, dir)?;
    let state = parent.fold()?.state;
    let rows = state.rows;
    let at = at.unwrap_or(rows);
    if at > rows {
        refuse!("the campaign has no row {at}", "give a row from 0 to {rows}; `inquest watch` numbers them");
    }
    if let Some(most) = max_trials {
        check_prolonging(&state, at, most)?;
    }
    let inputs = &parent.manifest.all_inputs();
    let now = services.clock.now();
    let equipment = source.equip(&parent.manifest, services)?;
    let draft = ChildFolder::beside(dir, parent)?;
    let guided = parent.manifest.operator_input.keys().filter(|name| name.as_str().starts_with(GUIDED));
    let guided = guided
        .map(|name| Ok((name.to_string(), parent.operator_input(name.as_str())?)))
        .collect::<Result<_>>()?;
    let manifest = disk::pretty(&Manifest {
        campaign_id: launch::id_for(dir, now)?,
        created_at: now,
        revision: None,
        contract_file: None,
        format_version: line::VERSION,
        instruction: source.contract.trimmed_instruction(),
        budget: source.contract.budget.clone(),
        catalog: equipment.toolchain.catalog.digests(),
        operator_input: launch::write_operator_input(source, inputs, guided, draft.path(), &*services.disk)?,
        ..Manifest::clone(&parent.manifest)
    })?;
    let mut fold = copy_rows(parent, at, Digest::of(&manifest), draft.path())?;
    check_final_test(&state, &fold.state)?;
    check_driver_has_work(parent, source, &fold.state)?;
    let lost = workspace::restore(parent, &fold.state, at == rows, draft.path())?;
    let forked = Forked { max_trials, ..what_followed(parent, &mut fold, lost)? };
    tree::remove(&draft.path().join(workspace::WRITTEN))?;
    let moment = Moment { at: now, active_ms: 0 };
    draft.publish(&manifest, dir, services, |journal| {
        journal.append(None, forked.into(), moment)?;
        journal.upgrade(moment)?;
        derived::write_all(journal)
    })
}

/// An input of `parent` whose original has been edited since. The record does not say where the originals are, so they
/// are looked for in `working_folder` and above the run.
pub fn edited_input(parent: &Record, working_folder: &Path) -> Option<RelPath> {
    let inputs = &parent.manifest.inputs;
    let place = parent.dir.canonicalize().ok()?;
    let mut folders = [working_folder].into_iter().chain(place.ancestors().skip(1).take(3));
    let folder = folders.find(|folder| inputs.keys().all(|name| folder.join(name.as_str()).is_file()))?;
    let differs = |(name, file): &(&RelPath, &FileRef)| {
        Digest::of_file(&folder.join(name.as_str())).is_ok_and(|(now, _)| now != file.sha256)
    };
    inputs.iter().find(differs).map(|(name, _)| name.clone())
}

/// Whether `child` is what a fork of `parent` at `branch`, with `source`, has made.
pub fn is_child(child: &Record, parent: &Record, branch: Branch, source: &Source) -> Result<bool> {
    let state = child.fold()?.state;
    let has_the_lineage = state.lineage.last().is_some_and(|from| {
        from.parent_id == parent.manifest.campaign_id && branch.at.is_none_or(|at| at == from.seq)
    });
    Ok(has_the_lineage
        && state.prolonged_to == branch.max_trials
        && child.launch()?.contract == source.contract)
}

/// Goes on with the child of `parent` in `dir`, which the same `source` made.
pub fn take_up(
    parent: &Record,
    branch: Branch,
    source: &Source,
    dir: &Path,
    services: Services,
    permit: resume::Permit,
) -> Result<resume::Opening> {
    child::take_up(dir, source, services, permit, |child| is_child(child, parent, branch, source))
}

/// Chains the rows up to `at` anew from `head`, and copies their objects.
fn copy_rows(parent: &Record, at: u64, mut head: Digest, dir: &Path) -> Result<Fold> {
    let path = dir.join(TRANSCRIPT);
    let mut fold = parent.fold_from_start()?;
    let mut file = BufWriter::new(File::create_new(&path).cannot("write", &path)?);
    while let Some(row) = (fold.state.rows < at).then(|| fold.step()).transpose()?.flatten() {
        row.event.objects().into_iter().try_for_each(|digest| child::copy_object(parent, digest, dir))?;
        if let Event::Intent(intent) = &row.event {
            workspace::remember(intent, dir)?;
        }
        let line = line::rechain(fold.reader.line(), row.prev, head)?;
        head = Digest::of(&line);
        file.write_all(&line).and_then(|()| file.write_all(b"\n")).cannot("write", &path)?;
    }
    file.flush().cannot("write", &path).map(|()| fold)
}

/// What `row` has cast on the verdicts before it. A fork from an earlier row must not be rid of that.
fn doubt(row: &Row, state: &State) -> Option<String> {
    let request = state
        .approvals
        .back()
        .filter(|request| request.row == row.seq && request.matter == Matter::Retraction);
    match &row.event {
        Event::Approval(answer) => Some(answer.text.clone()),
        Event::Acted(_) if state.summary.is_some() && state.is_disputed => {
            Some("the driver disputed the answer".to_owned())
        }
        _ => request.map(|request| format!("the driver asked to retract {}", request.claim)),
    }
}

/// Reads the rest of the parent, and makes the row that starts the child.
fn what_followed(parent: &Record, fold: &mut Fold, mut lost: Vec<String>) -> Result<Forked> {
    let cursor = fold.cursor;
    let mut went_on = false;
    let mut later_verdicts = Vec::new();
    while let Some(row) = fold.step()? {
        went_on |= matches!(row.event, Event::Trial(_) | Event::Decided(_));
        // What an earlier parent went on to do must not be lost by forking from before its own fork.
        if let Event::Forked(earlier) = &row.event {
            went_on |= !earlier.continues;
            let listed = earlier.lineage.later_verdicts.iter().take(VERDICTS_LISTED - later_verdicts.len());
            later_verdicts
                .extend(listed.map(|verdict| format!("{verdict} (in {})", earlier.lineage.parent_id)));
        }
        if later_verdicts.len() < VERDICTS_LISTED {
            later_verdicts.extend(doubt(&row, &fold.state).map(|doubt| format!("row {}: {doubt}", row.seq)));
        }
        let is_verdict = matches!(row.event, Event::Decided(_) | Event::Reviewed(_));
        let attempt = row.action.filter(|_| is_verdict).and_then(|action| fold.state.attempt(action));
        if let Some((attempt, (word, reason))) = attempt
            .and_then(|attempt| Some((attempt, verdict::standing(attempt)?)))
            .filter(|_| later_verdicts.len() < VERDICTS_LISTED)
        {
            later_verdicts.push(format!(
                "row {}: {} attempt {} {word}: {reason}",
                row.seq, attempt.claim, attempt.number
            ));
        }
    }
    lost.truncate(LOST_FILES_NAMED);
    Ok(Forked {
        lineage: Lineage {
            parent_id: parent.manifest.campaign_id.clone(),
            seq: cursor.seq,
            parent_head: cursor.head,
            later_verdicts,
        },
        seed: launch::fresh_seed()?,
        statistical_attempts: fold.state.statistical_attempts,
        // An attempt that the parent took further, or still can, would get two chances for one share of `alpha`.
        continues: fold.state.ended.is_some() && !went_on,
        lost,
        max_trials: None,
    })
}
