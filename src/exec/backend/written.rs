//! Telling what a command wrote from what it was given.

use std::collections::BTreeSet;
use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::globs::Globs;
use super::job::JobContext;
use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::evidence::files::{Layout, empty_folders};
use crate::store::objects::{has_time, time_of};
use crate::store::tree;

impl JobContext {
    /// Whether the plain file `name`, which is at `path`, is new or was written again.
    pub(super) fn was_written(&self, name: &RelPath, path: &Path, found: &Metadata) -> bool {
        let Some(given) = self.given(name) else { return true };
        // `cp -p` and `mv` can change the content and leave both the size and the time.
        found.len() != given.bytes
            || !has_time(found, self.time_of(name))
            || Digest::of_file(path).is_ok_and(|(digest, _)| digest != given.sha256)
    }

    /// The first `most` bytes of the result file. A link out of `directory`, a pipe or a device is no result.
    pub(super) fn result_in(&self, directory: &Path, most: u64) -> Option<Vec<u8>> {
        let path = self.output.as_ref()?.resolve(directory).ok()?;
        let found = path.metadata().ok().filter(Metadata::is_file)?;
        if !self.was_written(&RelPath::below(directory, &path)?, &path, &found) {
            return None;
        }
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(most).read_to_end(&mut bytes).ok().map(|_| bytes)
    }

    /// The plain files in `directory` that the command or its stages wrote, and that `keep` names.
    pub(super) fn kept_in(&self, directory: &Path) -> Vec<(RelPath, PathBuf)> {
        let globs = Globs::new(&self.keep);
        let mut kept = Vec::new();
        if !self.keep.is_empty() {
            tree::walk(directory, |path, found| {
                let name = RelPath::below(directory, path)
                    .filter(|name| found.is_file() && globs.name(name))
                    .filter(|name| self.made.contains(name) || self.was_written(name, path, found));
                kept.extend(name.map(|name| (name, path.to_owned())));
            });
        }
        kept.sort();
        kept
    }

    /// All that a setup has changed in `directory`, which it knew as `seen_as`.
    pub(super) fn built_in(&self, directory: &Path, seen_as: &Path) -> (Vec<(RelPath, PathBuf)>, Layout) {
        let mut built = Vec::new();
        let mut layout = Layout { removed: self.given_names().cloned().collect(), ..Layout::default() };
        let mut folders = BTreeSet::new();
        let mut files = Vec::new();
        tree::walk_with_folders(directory, |path, found| {
            let Some(name) = RelPath::below(directory, path) else { return };
            if found.is_dir() {
                folders.insert(name);
            } else if found.is_symlink() {
                layout.links.extend(link_target(path, &name, seen_as).map(|target| (name, target)));
            } else if found.is_file() {
                let is_executable = found.permissions().mode() & 0o100 != 0;
                let has_new_mode = self.given(&name).is_some_and(|given| given.executable != is_executable);
                if has_new_mode || self.was_written(&name, path, found) {
                    layout.times.extend(time_of(found).map(|time| (name.clone(), time)));
                    built.push((name.clone(), path.to_owned()));
                }
                layout.removed.remove(&name);
                files.push(name);
            }
        });
        layout.folders = empty_folders(&folders, files.iter());
        built.sort();
        (built, layout)
    }
}

/// Where the link `name` leads. A trial has another directory, so a whole path into the setup's becomes a relative one.
fn link_target(path: &Path, name: &RelPath, seen_as: &Path) -> Option<String> {
    let target = path.read_link().ok()?;
    let up = "../".repeat(name.as_str().matches('/').count());
    match target.strip_prefix(seen_as) {
        Ok(inner) => Some(format!("./{up}{}", inner.to_str()?)),
        Err(_) => target.to_str().map(str::to_owned),
    }
}
