//! Putting together the files that a command starts with: the inputs, and what an attempt has laid over them.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::path::PathBuf;

use jiff::Timestamp;

use super::job::{JobContext, Layer};
use crate::base::path::RelPath;
use crate::evidence::files::{Files, Layout};
use crate::exec::command::Setting;
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Built;
use crate::store::layout::INPUTS;
use crate::store::record::Record;

/// All that an attempt holds beside the inputs, or in their place.
#[derive(Clone, Default)]
pub struct SealedFiles {
    pub files: Files,
    /// Those of them that its setup has made.
    pub built: BTreeSet<RelPath>,
    /// How its setup left the directory, if it has one.
    pub layout: Option<Layout>,
}

impl SealedFiles {
    pub fn of(attempt: &Attempt) -> Self {
        Self::new(attempt.files.clone(), attempt.built.as_ref())
    }

    pub fn new(mut files: Files, built: Option<&Built>) -> Self {
        let made = built.map(|built| built.files.clone()).unwrap_or_default();
        let names = made.keys().cloned().collect();
        files.extend(made);
        Self { files, built: names, layout: built.and_then(|built| built.layout.clone()) }
    }
}

impl Deref for SealedFiles {
    type Target = Files;

    fn deref(&self) -> &Files {
        &self.files
    }
}

/// The inputs, as a run directory holds them.
pub struct StoredInputs {
    pub run: PathBuf,
    /// Those that every command has.
    pub fixed: Files,
    pub is_shared: bool,
    /// The editable and the hidden ones, which only some commands have.
    pub others: Files,
    pub layout: Layout,
    /// The time of each file for which no layout has one.
    pub sealed_at: Timestamp,
}

impl StoredInputs {
    pub fn of(record: &Record) -> Self {
        let manifest = &record.manifest;
        let state = manifest.launch_state.as_ref();
        Self {
            run: record.dir.clone(),
            fixed: manifest.inputs.clone(),
            is_shared: manifest.shared_inputs,
            others: manifest.editable.clone().into_iter().chain(manifest.hidden.clone()).collect(),
            layout: state.map(|state| state.layout.clone()).unwrap_or_default(),
            sealed_at: state.map_or(manifest.created_at, |state| state.sealed_at),
        }
    }

    pub fn context(&self, sealed: SealedFiles, setting: Setting) -> JobContext {
        let SealedFiles { mut files, built, layout } = sealed;
        let mut layout =
            layout.unwrap_or_else(|| Layout { folders: self.layout.folders.clone(), ..Layout::default() });
        let mut fixed = self.fixed.clone();
        fixed.retain(|name, _| !files.contains_key(name) && !layout.removed.contains(name));
        files.retain(|name, _| !layout.removed.contains(name));
        let unedited = files.iter().filter(|(name, file)| self.others.get(name) == Some(file));
        for (name, _) in unedited.chain(&fixed) {
            if let Some(time) = self.layout.times.get(name) {
                layout.times.entry(name.clone()).or_insert(*time);
            }
        }
        let mut layers = Vec::new();
        if self.is_shared {
            layers.push(Layer { folder: INPUTS.to_owned(), files: fixed });
        } else {
            files.extend(fixed);
        }
        JobContext {
            run: self.run.clone(),
            files,
            layers,
            built,
            // An overlay would show what the setup has removed.
            must_copy: !layout.removed.is_empty(),
            layout,
            sealed_at: self.sealed_at,
            setting,
            ..JobContext::default()
        }
    }
}
