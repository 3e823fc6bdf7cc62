//! Checking an attempt's files before its trials use them, and laying the large ones out to be shared.

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use jiff::Timestamp;

use super::job::{JobContext, Layer};
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::path::RelPath;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files, are_large};
use crate::evidence::race::Race;
use crate::exec::command::{Control, Setting};
use crate::exec::launcher::Launcher;
use crate::exec::runtime::programs::Tooling;
use crate::ledger::attempt::Attempt;
use crate::ledger::state::State;
use crate::store::layout::{INPUTS, SHARED};
use crate::store::objects::{copy_out, mode_of};
use crate::store::record::Record;
use crate::store::scratch::Scratch;
use crate::store::stamp::Stamp;

/// The set of stamps only saves work, so it may forget.
const STAMPS_KEPT: usize = 100_000;

pub struct SharedFiles {
    record: Record,
    /// Sets this runner's layers apart from an earlier one's, which were never synced.
    opened_at: Timestamp,
    /// What each stored file looked like when it last matched its digest.
    checked: Mutex<HashMap<String, Stamp>>,
}

/// All that `attempt` holds beside the inputs.
pub fn sealed_files(attempt: &Attempt) -> Files {
    let built = attempt.built.iter().flat_map(|built| &built.files);
    attempt.files.iter().chain(built).map(|(name, file)| (name.clone(), *file)).inserted()
}

/// The files of an attempt's trials, beside the inputs that every command has.
#[derive(Clone, Default)]
pub struct Holdings {
    pub own: Files,
    /// The other arm of a race, with its own.
    pub rival: Option<(String, Files)>,
    pub judges: Files,
    /// Whether the operator wrote its judge, which then gets the hidden files and data.
    pub is_trusted: bool,
}

impl Holdings {
    pub fn of(state: &State, attempt: &Attempt) -> Self {
        let race = attempt.evidence.rule.race();
        let rivals = attempt.rival.and_then(|position| state.attempts.get(position)).map(sealed_files);
        // No candidate has a hand in what the judge holds, even by way of `setup`.
        let unedited = race.and(state.candidate(0)).map_or(attempt, |(_, start)| start);
        let is_trusted = state.charter.plan.pinned(&attempt.claim).is_some();
        let mut judges = sealed_files(unedited);
        judges.extend(state.charter.hidden.clone().into_iter().filter(|_| is_trusted));
        let rival = race.and_then(Race::rival).map(str::to_owned).zip(rivals);
        Self { own: sealed_files(attempt), rival, judges, is_trusted }
    }
}

impl SharedFiles {
    pub fn new(record: Record) -> Self {
        Self { record, opened_at: Timestamp::now(), checked: Mutex::default() }
    }

    /// A context with the inputs and `sealed`, once each of them is known to be what the record says.
    pub fn context(&self, sealed: Files, setting: Setting, control: &Control) -> Result<JobContext> {
        let manifest = &self.record.manifest;
        for (name, file) in manifest.inputs.iter().chain(&sealed).take_while(|_| !control.is_stopped()) {
            self.check(name, file)?;
        }
        let run = self.record.dir.clone();
        let mut context = JobContext::new(run, sealed, setting);
        if manifest.shared_inputs {
            self.record.check_shared_inputs()?;
            context.layers.push(Layer { folder: INPUTS.to_owned(), files: manifest.inputs.clone() });
        } else {
            context.files.extend(manifest.inputs.clone());
        }
        Ok(context)
    }

    /// The context of the trials of `evidence`, with that of its rival and its judge.
    pub fn for_trials(
        &self,
        evidence: &Evidence,
        holdings: &Holdings,
        tooling: &Tooling,
        control: &Control,
    ) -> Result<JobContext> {
        let with =
            |files: &Files, tooling: &Tooling| self.context(files.clone(), tooling.setting.clone(), control);
        let mut context = with(&holdings.own, tooling)?.for_trials(evidence);
        if let Some((arm, files)) = &holdings.rival {
            context.rival = Some((arm.clone(), with(files, tooling)?.files));
        }
        Ok(match &tooling.judge {
            Some(judge) => context.judged_in(with(&holdings.judges, judge)?, judge.sees_hidden),
            None => context,
        })
    }

    fn check(&self, name: &RelPath, file: &FileRef) -> Result<()> {
        let stored = self.record.stored_at(name, file);
        let path = self.record.dir.join(&stored);
        let found = path.symlink_metadata().ok();
        let checked = || self.checked.lock().unwrap_or_else(PoisonError::into_inner);
        // Git, zip and a backup all lose modes, and trials see those of the shared inputs.
        if stored.starts_with(INPUTS)
            && found
                .as_ref()
                .is_some_and(|found| found.is_file() && found.permissions().mode() & 0o777 != mode_of(file))
        {
            fs::set_permissions(&path, Permissions::from_mode(mode_of(file))).cannot("write", &path)?;
        }
        let stamp = found.map(|found| Stamp::of(&found)).filter(|stamp| stamp.is_settled(Timestamp::now()));
        if stamp.is_some() && checked().get(&stored) == stamp.as_ref() {
            return Ok(());
        }
        self.record.check_file(name, file)?;
        let mut checked = checked();
        if checked.len() >= STAMPS_KEPT {
            checked.clear();
        }
        checked.extend(stamp.map(|stamp| (stored, stamp)));
        Ok(())
    }

    /// Makes a layer of the files that `context` would copy for each trial, if they are large and can be shared.
    pub fn share(&self, context: &mut JobContext, launcher: &Launcher, scratch: &Path) -> Result<()> {
        if !are_large(&context.files) || !launcher.can_overlay(scratch, &context.layer_paths()?) {
            return Ok(());
        }
        let folder = format!("{SHARED}/{}", Digest::of_json(&(self.opened_at, &context.files)).short());
        let target = self.record.dir.join(&folder);
        if !target.exists() {
            let draft = Scratch::within(&self.record.dir.join(SHARED), "draft-")?;
            for (name, file) in &context.files {
                copy_out(&self.record.objects().path(file.sha256), file, &draft.0.join(name.as_str()))?;
            }
            // Another attempt with the same files may have been quicker.
            fs::rename(&draft.0, &target)
                .or_else(|error| if target.exists() { Ok(()) } else { Err(error) })
                .cannot("make", &target)?;
        }
        context.layers.push(Layer { folder, files: std::mem::take(&mut context.files) });
        Ok(())
    }
}
