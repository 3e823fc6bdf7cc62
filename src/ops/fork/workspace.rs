//! A fork's workspace. The record holds only some of its files, so each is looked for in several places.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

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
    text.iter()
        .try_for_each(|text| {
            fs::create_dir_all(&written)
                .and_then(|()| fs::write(written.join(Digest::of(text).to_string()), text))
        })
        .cannot("write", dir)
}

/// Puts the workspace back as it was, and returns the files whose content is kept nowhere.
pub fn restore(parent: &Record, state: &State, is_latest: bool, dir: &Path) -> Result<Vec<String>> {
    let (old, new, mut lost) = (parent.dir.join(WORKSPACE), dir.join(WORKSPACE), Vec::new());
    let copy = |from: &Path, to: &Path| {
        fs::create_dir_all(disk::folder_of(to)).and_then(|()| fs::copy(from, to)).cannot("write", to)
    };
    if is_latest && !old.is_symlink() {
        let mut files = Vec::new();
        tree::walk(&old, |path, found| {
            files.extend(path.strip_prefix(&old).ok().map(|name| (name.to_owned(), found.is_file())))
        });
        // The child lays out the inputs itself.
        files.retain(|(name, _)| {
            RelPath::below(&old, &old.join(name))
                .is_none_or(|name| !parent.manifest.inputs.contains_key(&name))
        });
        let link = |from: &Path, to: &Path| {
            fs::create_dir_all(disk::folder_of(to))
                .and_then(|()| std::os::unix::fs::symlink(from.read_link()?, to))
        };
        files.retain(|(name, is_file)| {
            if *is_file {
                copy(&old.join(name), &new.join(name)).is_err()
            } else {
                link(&old.join(name), &new.join(name)).is_err()
            }
        });
        return Ok(files.iter().map(|(name, _)| name.display().to_string()).collect());
    }
    for (name, origin) in &state.provenance {
        let (digest, target) = (origin.file.sha256, new.join(name.as_str()));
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
