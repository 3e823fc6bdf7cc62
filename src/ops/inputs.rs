//! The operator's inputs: finding them, hashing them, and storing them in a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::by_hand::left_out::{holds_a_secret, is_a_contract, is_a_key_file};
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::limits::{INPUT_BYTES, SEALED_FILES, WORKSPACE_ENTRIES};
use crate::base::path::{RelPath, base_name};
use crate::base::units::Size;
use crate::contract::Contract;
use crate::evidence::files::{DOT_ENV, FileRef, Files, Layout, are_large, empty_folders, is_litter};
use crate::exec::runtime::editable::is_foreign;
use crate::store::disk::{self, Disk};
use crate::store::layout::{INPUT_STAMPS, INPUTS};
use crate::store::objects::{Objects, describe_file, lay_out, time_of};
use crate::store::record::Record;
use crate::store::stamp::Stamp;
use crate::store::tree;
use crate::store::tree::identity_of;

/// A whole folder is taken without litter, and without these. The first holds keys, and the rest are caches.
const NO_INPUT: [&str; 5] = [DOT_ENV, ".pytest_cache", ".mypy_cache", ".ruff_cache", ".ipynb_checkpoints"];

type Stamps = BTreeMap<RelPath, (Stamp, FileRef)>;

#[derive(Default)]
pub struct Inputs {
    pub files: Files,
    sources: BTreeMap<RelPath, PathBuf>,
    bytes: u64,
    times: BTreeMap<RelPath, Timestamp>,
    folders: BTreeSet<RelPath>,
    /// What each file looked like when an earlier launch hashed it, and what it looks like now.
    earlier: Stamps,
    stamps: Stamps,
    /// Where a whole folder is taken without the links that lead out of it or nowhere, how many those were.
    pub skipped_links: Option<usize>,
}

pub struct InputKinds {
    /// Those that every command has as they are.
    pub fixed: Files,
    pub editable: Files,
    pub hidden: Files,
}

impl Inputs {
    /// A file that has not been written to since the launch of the run in `dir` is not read again.
    pub fn known_to(dir: &Path) -> Self {
        Self {
            earlier: disk::read_json(&dir.join(INPUT_STAMPS)).ok().flatten().unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn without_outer_links() -> Self {
        Self { skipped_links: Some(0), ..Self::default() }
    }

    /// Adds a file or a folder that the contract lists. From a folder, the result files `outputs` are left out.
    pub fn add_named(&mut self, folder: &Path, name: &RelPath, outputs: &[&RelPath]) -> Result<()> {
        if base_name(name.as_str()) == DOT_ENV && holds_a_secret(&folder.join(name.as_str())) {
            refuse!(
                "the input `{name}` seems to hold a key, and every input is stored in the record",
                "take it out of `inputs`, and give its other settings in `env` under [execution]"
            );
        }
        self.add(folder, name, outputs)
    }

    fn add(&mut self, folder: &Path, name: &RelPath, outputs: &[&RelPath]) -> Result<()> {
        let path = name.resolve(folder)?;
        let Ok(found) = path.metadata() else {
            refuse!(
                "the input `{name}` does not exist",
                "paths are relative to the contract; check the name"
            );
        };
        if found.is_dir() {
            return self.add_folder(folder, name, &path, outputs);
        }
        if !found.is_file() {
            refuse!("the input `{name}` is not a file or a folder", "remove it from the inputs");
        }
        if self.files.contains_key(name) {
            return Ok(());
        }
        self.bytes += found.len();
        if self.files.len() >= SEALED_FILES || self.bytes > INPUT_BYTES {
            let most = Size(INPUT_BYTES);
            refuse!(
                "with `{name}` the inputs pass {SEALED_FILES} files or {most}",
                "give large files as `data` under [execution], which are not copied"
            );
        }
        let stamp = Stamp::of(&found);
        let is_settled = stamp.is_settled(Timestamp::now());
        let file = match self.earlier.get(name) {
            Some((then, file)) if *then == stamp => *file,
            _ => describe_file(&path).cannot("read", &path)?,
        };
        self.stamps.extend(is_settled.then(|| (name.clone(), (stamp, file))));
        self.files.insert(name.clone(), file);
        self.times.extend(time_of(&found).map(|time| (name.clone(), time)));
        self.sources.insert(name.clone(), path);
        Ok(())
    }

    /// Adds all of `folder` that git would not ignore, but for the paths `apart`, environments, runs and secrets.
    pub fn add_whole(&mut self, folder: &Path, apart: Vec<PathBuf>) -> Result<()> {
        let root = folder.canonicalize().cannot("open", folder)?;
        let is_in_git = root.ancestors().any(|above| above.join(".git").exists());
        let is_wanted = move |entry: &ignore::DirEntry| {
            let is_litter =
                entry.file_name().to_str().is_some_and(|name| is_litter(name) || NO_INPUT.contains(&name));
            let is_apart = apart.iter().any(|path| path == entry.path())
                || entry.path().is_dir() && is_foreign(entry.path());
            entry.depth() == 0
                || !(is_litter || is_apart || is_a_contract(entry.path()) || is_a_key_file(entry.path()))
        };
        let mut walk = ignore::WalkBuilder::new(&root);
        // The user's own global list is left out, since cron and a colleague would not have it.
        walk.standard_filters(false)
            .git_ignore(true)
            .git_exclude(true)
            .parents(is_in_git)
            .require_git(is_in_git);
        for entry in walk.filter_entry(is_wanted).build() {
            let entry = entry.map_err(std::io::Error::other).cannot("read", folder)?;
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                RelPath::below(&root, entry.path()).iter().try_for_each(|name| self.note_folder(name))?;
            } else if let Some(skipped) = &mut self.skipped_links
                && !entry.path().canonicalize().is_ok_and(|real| real.starts_with(&root))
            {
                *skipped += 1;
            } else if entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()) {
                let path = entry.path().display();
                let Some(name) = RelPath::below(&root, entry.path()) else {
                    refuse!("the name of {path} is not UTF-8, or is too long", "rename it")
                };
                self.add(&root, &name, &[]).map_err(|error| {
                    error.with_hint("list it in .gitignore, or give it as `data` under [execution]")
                })?;
            }
        }
        self.add_ignored_empty_folders(&root)
    }

    fn note_folder(&mut self, name: &RelPath) -> Result<()> {
        if self.folders.len() >= WORKSPACE_ENTRIES / 2 {
            let most = WORKSPACE_ENTRIES / 2;
            refuse!("with `{name}` the inputs pass {most} folders", "list only those that the program needs");
        }
        self.folders.insert(name.clone());
        Ok(())
    }

    /// Git is often told to ignore a folder for results, which the program expects to be there.
    fn add_ignored_empty_folders(&mut self, root: &Path) -> Result<()> {
        let taken = self.folders.iter().map(|name| root.join(name.as_str())).chain([root.to_owned()]);
        let inner = taken.flat_map(|folder| disk::entries(&folder));
        let folders =
            inner.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
        let empty = folders.filter(|folder| disk::entries(folder).next().is_none());
        let names: Vec<RelPath> = empty.filter_map(|folder| RelPath::below(root, &folder)).collect();
        names.iter().try_for_each(|name| self.note_folder(name))
    }

    /// The times of the files, and those of its folders and of `more` that hold none and are not hidden.
    pub fn layout(&self, contract: &Contract, more: &BTreeSet<RelPath>) -> Layout {
        let open = self.files.keys().filter(|name| !contract.hides(name));
        let folders = self.folders.union(more).filter(|name| !contract.hides(name)).cloned().collect();
        Layout { times: self.times.clone(), folders: empty_folders(&folders, open), ..Layout::default() }
    }

    fn add_folder(&mut self, folder: &Path, name: &RelPath, path: &Path, outputs: &[&RelPath]) -> Result<()> {
        self.note_folder(name)?;
        let real = path.canonicalize().cannot("open", path)?;
        if folder
            .join(name.as_str())
            .ancestors()
            .skip(1)
            .any(|above| above.canonicalize().is_ok_and(|above| above == real))
        {
            refuse!("the input `{name}` is a link to a folder that holds it", "remove the link");
        }
        for entry in path.read_dir().cannot("read", path)? {
            let entry = entry.cannot("read", path)?;
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if entry.file_name().to_str().is_some_and(|name| is_litter(name) || name == DOT_ENV)
                || is_a_key_file(&entry.path())
                || !is_file && Record::exists(&entry.path())
            {
                continue;
            }
            let inner = entry
                .file_name()
                .to_str()
                .and_then(|inner| RelPath::try_from(format!("{name}/{inner}")).ok());
            let Some(inner) = inner else {
                let path = entry.path().display().to_string();
                refuse!("the name of {path} is not UTF-8, or is too long", "rename it");
            };
            if !outputs.contains(&&inner) {
                self.add(folder, &inner, outputs)?;
            }
        }
        Ok(())
    }

    pub fn by_kind(&self, contract: &Contract) -> InputKinds {
        let (hidden, open): (Files, Files) =
            self.files.clone().into_iter().partition(|(name, _)| contract.hides(name));
        let (editable, fixed) = open.into_iter().partition(|(name, _)| contract.may_edit(name));
        InputKinds { fixed, editable, hidden }
    }

    /// An input that is not hidden, and the hidden one that it is a link to.
    pub fn link_to_hidden(&self, contract: &Contract) -> Option<(&RelPath, &RelPath)> {
        let identity = |path: &PathBuf| path.metadata().ok().map(|found| identity_of(&found));
        let (hidden, open): (Vec<_>, Vec<_>) =
            self.sources.iter().partition(|(name, _)| contract.hides(name));
        let hidden: BTreeMap<_, _> =
            hidden.into_iter().filter_map(|(name, path)| Some((identity(path)?, name))).inserted();
        let mut open = open.into_iter().filter(|_| !hidden.is_empty());
        open.find_map(|(name, path)| Some((name, *hidden.get(&identity(path)?)?)))
    }

    /// Stores them in the run in `dir`. If those that every command has are large, they lie under their own names,
    /// where trials can share them.
    pub fn store(&self, contract: &Contract, disk: &dyn Disk, dir: &Path) -> Result<()> {
        let fixed = self.by_kind(contract).fixed;
        let is_shared = are_large(&fixed);
        let folder = dir.join(INPUTS);
        tree::remove(&folder).cannot("remove", &folder)?;
        for ((name, path), file) in self.sources.iter().zip(self.files.values()) {
            let stored = if is_shared && fixed.contains_key(name) {
                let target = folder.join(name.as_str());
                lay_out(path, file, self.times.get(name).copied().unwrap_or_default(), &target)?;
                Digest::of_file(&target).cannot("read", &target)?.0
            } else {
                Objects::of(dir).put_file(disk, path)?.sha256
            };
            if stored != file.sha256 {
                refuse!("the input `{name}` changed during the launch", "try again");
            }
        }
        if is_shared {
            nix::unistd::syncfs(File::open(&folder).cannot("open", &folder)?).cannot("sync", &folder)?;
        }
        self.remember(dir);
        Ok(())
    }

    /// Leaves the stamps for the next launch. They only save time, so a failure is no matter.
    pub fn remember(&self, dir: &Path) {
        if are_large(&self.files) && self.stamps != self.earlier {
            let _ = serde_json::to_vec(&self.stamps).map(|bytes| fs::write(dir.join(INPUT_STAMPS), bytes));
        }
    }
}
