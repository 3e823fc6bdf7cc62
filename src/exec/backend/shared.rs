//! Checking an attempt's files before its trials use them, and laying the large ones out to be shared.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Mutex;

use jiff::Timestamp;

use super::inputs::{SealedFiles, StoredInputs};
use super::job::{JobContext, Layer};
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::path::RelPath;
use crate::base::sync::locked;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, are_large};
use crate::evidence::race::Race;
use crate::exec::command::{Control, Setting};
use crate::exec::launcher::Launcher;
use crate::exec::runtime::programs::Tooling;
use crate::ledger::attempt::Attempt;
use crate::ledger::state::State;
use crate::store::layout::{INPUTS, SHARED};
use crate::store::objects::{lay_out, mode_of, set_time, time_of};
use crate::store::record::Record;
use crate::store::scratch::Scratch;
use crate::store::stamp::Stamp;

/// The set of stamps only saves work, so it may forget.
const STAMPS_KEPT: usize = 100_000;

pub struct SharedFiles {
    record: Record,
    inputs: StoredInputs,
    /// Sets this runner's layers apart from an earlier one's, which were never synced.
    opened_at: Timestamp,
    /// What each stored file looked like when it last matched its digest.
    checked: Mutex<HashMap<String, Stamp>>,
}

/// The files of an attempt's trials, beside the inputs that every command has.
#[derive(Clone, Default)]
pub struct Holdings {
    pub own: SealedFiles,
    /// The other arm of a race, with its own.
    pub rival: Option<(String, SealedFiles)>,
    pub judges: SealedFiles,
    /// The files that make up the candidates of a race.
    pub submitted: BTreeSet<RelPath>,
    /// Whether the operator wrote its judge, which then gets the hidden files and data, and all that
    /// it runs, which then gets the secrets.
    pub is_trusted: bool,
}

impl Holdings {
    pub fn of(state: &State, attempt: &Attempt) -> Self {
        let race = attempt.evidence.rule.race();
        let rivals = attempt.rival.and_then(|position| state.attempts.get(position));
        let candidates = race.map(|_| attempt).into_iter().chain(rivals);
        let submitted = candidates.flat_map(|candidate| candidate.files.keys().cloned()).collect();
        // No candidate has a hand in what the judge holds, even by way of `setup`.
        let unedited = race.and(state.candidate(0)).map_or(attempt, |(_, start)| start);
        let is_trusted = state.charter.plan.pinned(&attempt.claim).is_some();
        let mut judges = SealedFiles::of(unedited);
        judges.files.extend(state.charter.hidden.clone().into_iter().filter(|_| is_trusted));
        let rival = race.and_then(Race::rival).map(str::to_owned).zip(rivals.map(SealedFiles::of));
        Self { own: SealedFiles::of(attempt), rival, judges, submitted, is_trusted }
    }
}

impl SharedFiles {
    pub fn new(record: Record) -> Self {
        Self {
            inputs: StoredInputs::of(&record),
            record,
            opened_at: Timestamp::now(),
            checked: Mutex::default(),
        }
    }

    /// A context with the inputs and `sealed`, once each of them is known to be what the record says.
    pub fn context(&self, sealed: SealedFiles, setting: Setting, control: &Control) -> Result<JobContext> {
        let mut must_copy = false;
        if self.inputs.is_shared {
            self.record.check_shared_inputs()?;
            must_copy = self.restore_shared_inputs().is_err();
        }
        for (name, file) in
            self.inputs.fixed.iter().chain(&sealed.files).take_while(|_| !control.is_stopped())
        {
            self.check(name, file)?;
        }
        let mut context = self.inputs.context(sealed, setting);
        context.must_copy |= must_copy;
        Ok(context)
    }

    /// Git, zip and a backup lose modes and times, and an overlay shows trials those of the shared inputs.
    fn restore_shared_inputs(&self) -> std::io::Result<()> {
        for (name, file) in &self.inputs.fixed {
            let path = self.record.dir.join(INPUTS).join(name.as_str());
            let found = path.symlink_metadata()?;
            let time = self.inputs.layout.times.get(name).copied().unwrap_or(self.inputs.sealed_at);
            if found.permissions().mode() & 0o777 != mode_of(file) {
                fs::set_permissions(&path, Permissions::from_mode(mode_of(file)))?;
            }
            if time_of(&found) != Some(time) {
                set_time(&File::open(&path)?, time)?;
            }
        }
        Ok(())
    }

    /// The context of the trials of `evidence`, with that of its rival and its judge.
    pub fn for_trials(
        &self,
        evidence: &Evidence,
        holdings: &Holdings,
        tooling: &Tooling,
        control: &Control,
    ) -> Result<JobContext> {
        let with = |files: &SealedFiles, tooling: &Tooling| {
            self.context(files.clone(), tooling.setting.clone(), control)
        };
        let of_arm = |files: &SealedFiles| -> Result<JobContext> {
            let mut context = with(files, tooling)?.for_trials(evidence);
            context.submitted.clone_from(&holdings.submitted);
            context.stage_settings = tooling.stages.iter().map(|stage| stage.setting.clone()).collect();
            Ok(match &tooling.judge {
                Some(judge) => context.judged_in(with(&holdings.judges, judge)?, judge.sees_hidden),
                None => context,
            })
        };
        let mut context = of_arm(&holdings.own)?;
        if let Some((arm, files)) = &holdings.rival {
            context.rival = Some((arm.clone(), Box::new(of_arm(files)?)));
        }
        Ok(context)
    }

    fn check(&self, name: &RelPath, file: &FileRef) -> Result<()> {
        let stored = self.record.stored_at(name, file);
        let path = self.record.dir.join(&stored);
        let found = path.symlink_metadata().ok();
        let checked = || locked(&self.checked);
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
        if context.must_copy
            || !are_large(&context.files)
            || !launcher.can_overlay(scratch, &context.layer_paths()?)
        {
            return Ok(());
        }
        let folder = format!(
            "{SHARED}/{}",
            Digest::of_json(&(self.opened_at, &context.files, &context.layout.times)).short()
        );
        let target = self.record.dir.join(&folder);
        if !target.exists() {
            let draft = Scratch::within(&self.record.dir.join(SHARED), "draft-")?;
            for (name, file) in &context.files {
                let source = self.record.objects().path(file.sha256);
                lay_out(&source, file, context.time_of(name), &draft.0.join(name.as_str()))?;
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
