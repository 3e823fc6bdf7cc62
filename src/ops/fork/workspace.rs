//! A fork's workspace. The record holds only some of its files, so each is looked for in several places.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::path::RelPath;
use crate::ledger::action::Action;
use crate::ledger::event::Intent;
use crate::ledger::state::State;
use crate::store::layout::WORKSPACE;
use crate::store::record::Record;
use crate::store::{disk, tree};

/// Where the texts that a driver wrote wait while a fork is made.
pub const WRITTEN: &str = ".written";

/// Keeps the text that a `write` or an `edit` made.
pub fn remember(intent: &Intent, dir: &Path) -> Result<()> {
    let written = dir.join(WRITTEN);
    let text = match intent.request.parse() {
        Ok(Action::Write(write)) => Some(write.content),
        Ok(Action::Edit(edit)) => intent
            .base
            .and_then(|base| fs::read_to_string(written.join(base.to_string())).ok())
            .map(|old| old.replacen(&edit.old, &edit.new, 1)),
        _ => None,
    };
    let Some(text) = text else { return Ok(()) };
    fs::create_dir_all(&written).cannot("write", dir)?;
    fs::write(written.join(Digest::of(&text).to_string()), text).cannot("write", dir)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(disk::folder_of(to))?;
    fs::copy(from, to).map(drop)
}

fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(disk::folder_of(to))?;
    std::os::unix::fs::symlink(from.read_link()?, to)
}

/// Copies the workspace `old` as it is now, and returns the files for which that failed.
fn copy_whole(parent: &Record, old: &Path, new: &Path) -> Vec<String> {
    let mut lost = Vec::new();
    tree::walk(old, |path, found| {
        let Ok(name) = path.strip_prefix(old) else { return };
        // The child lays out the inputs itself.
        if RelPath::below(old, path).is_some_and(|name| parent.manifest.inputs.contains_key(&name)) {
            return;
        }
        let target = new.join(name);
        let copied = if found.is_file() { copy(path, &target) } else { copy_link(path, &target) };
        if copied.is_err() {
            lost.push(name.display().to_string());
        }
    });
    lost
}

/// Puts the workspace back as it was, and returns the files whose content is kept nowhere.
pub fn restore(parent: &Record, state: &State, is_latest: bool, dir: &Path) -> Result<Vec<String>> {
    let old = parent.dir.join(WORKSPACE);
    let new = dir.join(WORKSPACE);
    if is_latest && !old.is_symlink() {
        return Ok(copy_whole(parent, &old, &new));
    }
    let mut lost = Vec::new();
    for (name, origin) in &state.provenance {
        let digest = origin.file.sha256;
        let target = new.join(name.as_str());
        let places = [
            Some(dir.join(WRITTEN).join(digest.to_string())),
            Some(parent.objects().path(digest)),
            name.resolve(&old).ok(),
        ];
        match places
            .into_iter()
            .flatten()
            .find(|path| path.is_file() && Digest::of_file(path).is_ok_and(|found| found.0 == digest))
        {
            Some(source) if copy(&source, &target).is_ok() => fs::set_permissions(
                &target,
                fs::Permissions::from_mode(if origin.file.executable { 0o755 } else { 0o644 }),
            )?,
            _ => lost.push(name.to_string()),
        }
    }
    Ok(lost)
}
