//! The driver's scratch space. A background command may change it at any moment, so a checked path is then
//! opened with no link followed, and used only through its handle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::document;
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::limits::{
    CHANGES_PER_ACTION, LARGEST_TOOL_OUTPUT, SEALED_FILES, SMALLEST_TOOL_OUTPUT, WORKSPACE_ENTRIES,
};
use crate::base::path::RelPath;
use crate::catalog::guide::Guide;
use crate::contract::Contract;
use crate::evidence::files::{FileRef, Files, are_large};
use crate::ledger::budget::CommandLimits;
use crate::store::disk::{self, Disk};
use crate::store::folder::{Folder, path_of};
use crate::store::journal::Journal;
use crate::store::layout::WORKSPACE;
use crate::store::objects::{copy_out, describe_file};
use crate::store::record::Record;
use crate::store::stamp::Stamp;
use crate::store::tree;

pub type FileChanges = BTreeMap<RelPath, Option<FileRef>>;

pub struct Workspace {
    pub root: PathBuf,
    /// How many bytes a driver is shown at once.
    pub page: usize,
    pub(super) record: Record,
    pub(super) disk: Arc<dyn Disk>,
    limits: CommandLimits,
    /// Whether it has been looked at, and holds the inputs.
    is_ready: bool,
    pub(super) stamps: BTreeMap<RelPath, Stamp>,
    bytes: u64,
    /// What commands have changed, and no outcome has named yet.
    changed: BTreeSet<RelPath>,
    /// The inputs that are to be put back.
    touched: BTreeSet<RelPath>,
}

impl Workspace {
    pub fn open(journal: &Journal, contract: &Contract) -> Result<Self> {
        let window = contract.routes().map(|(_, route)| route.context_tokens / 3).min().unwrap_or(u64::MAX);
        let mut workspace = Self {
            root: journal.record.dir.join(WORKSPACE),
            page: contract
                .execution
                .tool_output
                .0
                .min(window)
                .clamp(SMALLEST_TOOL_OUTPUT, LARGEST_TOOL_OUTPUT) as usize,
            record: journal.record.clone(),
            disk: Arc::clone(&journal.disk),
            limits: contract.budget.limits(),
            is_ready: false,
            stamps: BTreeMap::new(),
            bytes: 0,
            changed: BTreeSet::new(),
            touched: BTreeSet::new(),
        };
        if workspace.root.is_symlink() {
            refuse!("the run's {WORKSPACE} is a symbolic link", "put the folder itself back");
        }
        disk::make_folder(&workspace.root).cannot("make", &workspace.root)?;
        // Large inputs are copied only for a driver that comes to use them.
        if !are_large(workspace.inputs()) {
            workspace.make_ready()?;
        }
        Ok(workspace)
    }

    pub(super) fn inputs(&self) -> &Files {
        &self.record.manifest.inputs
    }

    pub fn make_ready(&mut self) -> Result<()> {
        if !self.is_ready {
            self.settle(true)?;
            self.is_ready = true;
        }
        Ok(())
    }

    /// Puts a guide's files where a driver can run and change them.
    pub fn furnish(&mut self, guide: &Guide) -> Result<()> {
        self.make_ready()?;
        for (name, file) in &guide.files {
            if !self.stamps.contains_key(name) {
                self.write_with_mode(
                    name,
                    &self.record.operator_input(&guide.place(name))?,
                    file.executable,
                )?;
            }
        }
        self.settle(true).map(drop)
    }

    /// Writes the stored `file` under `name`.
    pub fn put_back(&mut self, name: &RelPath, file: &FileRef) -> Result<()> {
        self.write_with_mode(name, &self.record.read_file(name, file)?, file.executable)
    }

    fn write_with_mode(&mut self, name: &RelPath, content: &[u8], is_executable: bool) -> Result<()> {
        self.write(name, content)?;
        let mode = fs::Permissions::from_mode(if is_executable { 0o755 } else { 0o644 });
        self.open_file(name)?.set_permissions(mode).cannot("write", Path::new(name.as_str()))
    }

    pub fn add_missing(&mut self, files: &Files) -> Result<()> {
        let is_missing =
            |(name, _): &(&RelPath, _)| self.root.join(name.as_str()).symlink_metadata().is_err();
        let missing: Vec<_> = files.iter().filter(is_missing).collect();
        missing.into_iter().try_for_each(|(name, file)| self.put_back(name, file))
    }

    pub fn remove(&mut self, name: &RelPath) -> Result<()> {
        let path = self.root.join(name.as_str());
        let removed = self.place(&path, false).and_then(|(_folder, path)| fs::remove_file(path));
        removed.cannot("remove", &path).map_err(drivers_fault)?;
        self.bytes -= self.stamps.remove(name).map_or(0, |stamp| stamp.bytes());
        Ok(())
    }

    /// The plain files that it held when it was last looked at.
    pub fn names(&self) -> impl Iterator<Item = &RelPath> {
        self.stamps.keys()
    }

    fn scan(&self) -> BTreeMap<RelPath, Stamp> {
        let mut stamps = BTreeMap::new();
        tree::walk(&self.root, |path, file| {
            if file.is_file()
                && let Some(name) = RelPath::below(&self.root, path)
            {
                stamps.insert(name, Stamp::of(file));
            }
        });
        stamps
    }

    /// Looks at what commands have done so far.
    pub fn refresh(&mut self) {
        let stamps = self.scan();
        let inputs = &self.record.manifest.inputs;
        let differs = |name: &&RelPath| stamps.get(name) != self.stamps.get(name);
        self.touched
            .extend(inputs.keys().filter(|name| differs(name) || !stamps.contains_key(name)).cloned());
        let names = stamps.keys().chain(self.stamps.keys());
        self.changed.extend(names.filter(differs).filter(|name| !inputs.contains_key(name)).cloned());
        self.bytes = stamps.values().map(|stamp| stamp.bytes()).sum();
        self.stamps = stamps;
    }

    /// Returns what commands have changed. If none is left running, it puts back any input that they touched.
    pub fn settle(&mut self, is_quiet: bool) -> Result<Vec<RelPath>> {
        self.refresh();
        if is_quiet && !self.touched.is_empty() {
            for name in &self.touched {
                let path = self.root.join(name.as_str());
                let above: Vec<&Path> =
                    path.ancestors().skip(1).take_while(|folder| *folder != self.root).collect();
                let in_the_way =
                    above.into_iter().rev().find(|folder| folder.is_symlink() || folder.is_file());
                tree::remove(in_the_way.unwrap_or(&path)).cannot("restore", &path)?;
            }
            for (name, file) in self.inputs().iter().filter(|(name, _)| self.touched.contains(name)) {
                let stored = self.record.dir.join(self.record.stored_at(name, file));
                copy_out(&stored, file, &self.root.join(name.as_str()))?;
            }
            self.refresh();
            self.touched.clear();
        }
        Ok(std::mem::take(&mut self.changed).into_iter().collect())
    }

    pub fn describe(&self, names: &[RelPath]) -> FileChanges {
        let describe = |name: &RelPath| self.stamps.get(name).and_then(|_| self.describe_file(name).ok());
        names.iter().take(CHANGES_PER_ACTION).map(|name| (name.clone(), describe(name))).inserted()
    }

    fn describe_file(&self, name: &RelPath) -> Result<FileRef> {
        describe_file(&path_of(&self.open_file(name)?)).cannot("read", Path::new(name.as_str()))
    }

    /// The held folder of `path`, which has no link in it, and the path to the file through that folder.
    fn place(&self, path: &Path, makes_folders: bool) -> io::Result<(Folder, PathBuf)> {
        let inner = path.strip_prefix(&self.root).map_err(io::Error::other)?;
        let folder = Folder::below(&self.root, inner.parent().unwrap_or(inner), makes_folders)?;
        let path = folder.path().join(inner.file_name().unwrap_or_default());
        Ok((folder, path))
    }

    pub(super) fn open_file(&self, name: &RelPath) -> Result<File> {
        let path = name.resolve(&self.root)?;
        match self.place(&path, false).and_then(|(_folder, path)| disk::open_plain(&path)) {
            Ok(file) => Ok(file),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied || path.is_file() => {
                Err(error).cannot("read", Path::new(name.as_str())).map_err(drivers_fault)
            }
            Err(_) => refuse!("there is no file `{name}` in the workspace", "`list` shows what is there"),
        }
    }

    pub fn write(&mut self, name: &RelPath, content: &[u8]) -> Result<FileChanges> {
        let path = name.resolve(&self.root)?;
        let length = content.len() as u64;
        let real = RelPath::below(&self.root, &path).unwrap_or_else(|| name.clone());
        let old = self.stamps.get(&real).map_or(0, |stamp| stamp.bytes());
        let CommandLimits { file, workspace, .. } = &self.limits;
        if self.inputs().contains_key(&real) {
            refuse!(
                "`{name}` is the operator's input, which is read-only",
                "write a file of your own under another name"
            );
        }
        if path.is_dir() || path.ancestors().skip(1).any(|above| above.exists() && !above.is_dir()) {
            refuse!("`{name}` is a folder, or lies below a file", "choose another path");
        }
        if length > file.0
            || self.bytes.saturating_sub(old) + length > workspace.0
            || self.stamps.len() >= WORKSPACE_ENTRIES
        {
            refuse!(
                "a file may hold {file}, and the workspace {workspace}",
                "write less, or `run` rm on what you no longer need"
            );
        }
        let (_folder, path) = self.place(&path, true).cannot("write", &path).map_err(drivers_fault)?;
        let former = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
        disk::replace(&*self.disk, &path, content).map_err(drivers_fault)?;
        let file = disk::open_plain(&path).cannot("read", &path).map_err(drivers_fault)?;
        if let Some(former) = former {
            let _ = file.set_permissions(former.permissions());
        }
        self.stamps.insert(real.clone(), Stamp::of(&file.metadata().cannot("read", &path)?));
        self.bytes = self.bytes - old + length;
        Ok(self.describe(&[real]))
    }

    pub fn digest(&self, name: &RelPath) -> Option<Digest> {
        Some(self.describe_file(name).ok()?.sha256)
    }

    pub fn content(&self, name: &RelPath) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        let read = self.open_file(name)?.take(self.limits.file.0).read_to_end(&mut content);
        read.cannot("read", Path::new(name.as_str())).map(|_| content)
    }

    /// The content of `name` after replacing the one occurrence of `old`.
    pub fn edited(&self, name: &RelPath, old: &str, new: &str) -> Result<Vec<u8>> {
        let content = document::read(&path_of(&self.open_file(name)?))?;
        let places: Vec<usize> = memchr::memmem::find_iter(&content, old).take(2).collect();
        match places[..] {
            [at] => Ok([&content[..at], new.as_bytes(), &content[at + old.len()..]].concat()),
            [] => refuse!("`old` does not occur in `{name}`", "`read` the file, and copy the text exactly"),
            _ => refuse!("`old` occurs more than once in `{name}`", "include more of the text around it"),
        }
    }

    /// Adds the file or folder `name` to `files`. Inputs are left out: they come from the manifest.
    pub fn gather(&self, name: &RelPath, files: &mut Files, stores: bool) -> Result<()> {
        let inside: Vec<&RelPath> = self.stamps.keys().filter(|file| file.is_within(name)).collect();
        for name in if inside.is_empty() { vec![name] } else { inside } {
            if files.len() >= SEALED_FILES {
                refuse!("an attempt seals at most {SEALED_FILES} files", "name only what the program needs");
            }
            if !self.inputs().contains_key(name) {
                let store = || self.record.objects().put_file(&*self.disk, &path_of(&self.open_file(name)?));
                let file = if stores { store() } else { self.describe_file(name) };
                files.insert(name.clone(), file.map_err(drivers_fault)?);
            }
        }
        Ok(())
    }
}

/// A file that the driver's own command has locked, or is changing, is a refusal. A full or failing disk stays a fault.
pub(super) fn drivers_fault(error: Error) -> Error {
    let is_link = error.os_code() == Some(libc::ELOOP);
    match error.io_kind() {
        Some(io::ErrorKind::PermissionDenied) => {
            Error::input("that path's permissions forbid it", "`run` chmod on it, or use another path")
        }
        Some(io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::IsADirectory) => {
            changing()
        }
        Some(_) if is_link => changing(),
        _ => error,
    }
}

fn changing() -> Error {
    Error::input("a command changed that path just now", "try again, or `wait` for the job")
}
