//! The driver's scratch space. No command runs while these methods do, so a checked path stays checked.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::digest::Digest;
use crate::base::document;
use crate::base::error::{Context, Error, Result, refuse};
use crate::base::limits::{CHANGES_PER_ACTION, SEALED_FILES, WORKSPACE_ENTRIES};
use crate::base::path::RelPath;
use crate::base::text;
use crate::catalog::guide::Guide;
use crate::contract::{Budget, Contract};
use crate::evidence::files::{FileRef, Files, are_large};
use crate::store::disk::{self, Disk};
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
    record: Record,
    disk: Arc<dyn Disk>,
    limits: Budget,
    /// Whether it has been looked at, and holds the inputs.
    is_ready: bool,
    stamps: BTreeMap<RelPath, Stamp>,
    bytes: u64,
}

impl Workspace {
    pub fn open(journal: &Journal, contract: &Contract) -> Result<Self> {
        let window = contract.routes().map(|(_, route)| route.context_tokens / 3).min().unwrap_or(u64::MAX);
        let mut workspace = Self {
            root: journal.record.dir.join(WORKSPACE),
            page: contract.execution.tool_output.0.min(window).clamp(256, 1 << 20) as usize,
            record: journal.record.clone(),
            disk: Arc::clone(&journal.disk),
            limits: contract.budget.clone(),
            is_ready: false,
            stamps: BTreeMap::new(),
            bytes: 0,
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

    fn inputs(&self) -> &Files {
        &self.record.manifest.inputs
    }

    pub fn make_ready(&mut self) -> Result<()> {
        if !self.is_ready {
            self.rescan()?;
            self.is_ready = true;
        }
        Ok(())
    }

    /// Puts a guide's files where a driver can run and change them.
    pub fn furnish(&mut self, guide: &Guide) -> Result<()> {
        self.make_ready()?;
        for (name, file) in &guide.files {
            if !self.stamps.contains_key(name) {
                self.write(name, &self.record.operator_input(&guide.place(name))?)?;
                let path = name.resolve(&self.root)?;
                fs::set_permissions(
                    &path,
                    fs::Permissions::from_mode(if file.executable { 0o755 } else { 0o644 }),
                )
                .cannot("write", &path)?;
            }
        }
        self.rescan().map(drop)
    }

    fn scan(&self) -> BTreeMap<RelPath, Stamp> {
        let mut stamps = BTreeMap::new();
        tree::walk(&self.root, |path, file| {
            stamps.extend(
                RelPath::below(&self.root, path)
                    .filter(|_| file.is_file())
                    .map(|name| (name, Stamp::of(file))),
            );
        });
        stamps
    }

    /// Looks at what a command left, and puts back any input that it touched.
    pub fn rescan(&mut self) -> Result<Vec<RelPath>> {
        let mut stamps = self.scan();
        let mut touched = self.inputs().clone();
        touched.retain(|name, _| !stamps.contains_key(name) || stamps.get(name) != self.stamps.get(name));
        if !touched.is_empty() {
            for name in touched.keys() {
                let path = self.root.join(name.as_str());
                let above: Vec<&Path> =
                    path.ancestors().skip(1).take_while(|folder| *folder != self.root).collect();
                let in_the_way =
                    above.into_iter().rev().find(|folder| folder.is_symlink() || folder.is_file());
                tree::remove(in_the_way.unwrap_or(&path)).cannot("restore", &path)?;
            }
            for (name, file) in &touched {
                copy_out(
                    &self.record.dir.join(self.record.stored_at(name, file)),
                    file,
                    &self.root.join(name.as_str()),
                )?;
            }
            stamps = self.scan();
        }
        let before = std::mem::replace(&mut self.stamps, stamps);
        self.bytes = self.stamps.values().map(|stamp| stamp.bytes()).sum();
        let changed =
            self.stamps.iter().filter(|(name, stamp)| before.get(name) != Some(stamp)).map(|(name, _)| name);
        let gone = before.keys().filter(|name| !self.stamps.contains_key(name));
        Ok(changed.chain(gone).filter(|name| !self.inputs().contains_key(name)).cloned().collect())
    }

    pub fn describe(&self, names: &[RelPath]) -> FileChanges {
        let describe = |name: &RelPath| {
            self.stamps.get(name).and_then(|_| describe_file(&self.root.join(name.as_str())).ok())
        };
        names.iter().take(CHANGES_PER_ACTION).map(|name| (name.clone(), describe(name))).collect()
    }

    fn existing_file(&self, name: &RelPath) -> Result<PathBuf> {
        let path = name.resolve(&self.root)?;
        if !path.is_file() {
            refuse!("there is no file `{name}` in the workspace", "`list` shows what is there");
        }
        Ok(path)
    }

    pub fn write(&mut self, name: &RelPath, content: &[u8]) -> Result<FileChanges> {
        let (path, length) = (name.resolve(&self.root)?, content.len() as u64);
        let real = RelPath::below(&self.root, &path).unwrap_or_else(|| name.clone());
        let (old, Budget { file, workspace, .. }) =
            (self.stamps.get(&real).map_or(0, |stamp| stamp.bytes()), &self.limits);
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
            || self.bytes - old + length > workspace.0
            || self.stamps.len() >= WORKSPACE_ENTRIES
        {
            refuse!(
                "a file may hold {file}, and the workspace {workspace}",
                "write less, or `run` rm on what you no longer need"
            );
        }
        let mode = path.metadata().map(|found| found.permissions());
        fs::create_dir_all(disk::folder_of(&path)).cannot("write", &path).map_err(drivers_fault)?;
        disk::replace(&*self.disk, &path, content).map_err(drivers_fault)?;
        let _ = mode.and_then(|mode| fs::set_permissions(&path, mode));
        self.stamps.insert(real.clone(), Stamp::of(&path.metadata().cannot("read", &path)?));
        self.bytes = self.bytes - old + length;
        Ok(self.describe(&[real]))
    }

    pub fn digest(&self, name: &RelPath) -> Option<Digest> {
        Some(describe_file(&self.existing_file(name).ok()?).ok()?.sha256)
    }
    /// The content of `name` after replacing the one occurrence of `old`.
    pub fn edited(&self, name: &RelPath, old: &str, new: &str) -> Result<Vec<u8>> {
        let content = document::read(&self.existing_file(name)?)?;
        let places: Vec<usize> = memchr::memmem::find_iter(&content, old).take(2).collect();
        match places[..] {
            [at] => Ok([&content[..at], new.as_bytes(), &content[at + old.len()..]].concat()),
            [] => refuse!("`old` does not occur in `{name}`", "`read` the file, and copy the text exactly"),
            _ => refuse!("`old` occurs more than once in `{name}`", "include more of the text around it"),
        }
    }

    pub fn read(&self, name: &RelPath, offset: u64) -> Result<String> {
        let (path, mut bytes) = (self.existing_file(name)?, Vec::new());
        let mut read = || {
            let mut file = File::open(&path)?;
            let length = file.metadata()?.len();
            file.seek(SeekFrom::Start(offset.min(length)))?;
            file.take(self.page as u64).read_to_end(&mut bytes).map(|_| length)
        };
        let length = read().cannot("read", Path::new(name.as_str())).map_err(drivers_fault)?;
        // A page ends between characters, and bytes that are not text grow when they are spelled out.
        match std::str::from_utf8(&bytes) {
            Err(cut) if cut.error_len().is_none() && cut.valid_up_to() > 0 => {
                bytes.truncate(cut.valid_up_to())
            }
            Err(_) if text::lossy(&bytes).len() > self.page * 2 => bytes.truncate(self.page / 4),
            _ => {}
        }
        let (text, end) = (text::lossy(&bytes), offset.saturating_add(bytes.len() as u64));
        Ok(match text.is_empty() {
            true => format!("[nothing here; the file has {length} bytes]"),
            false if end < length => format!("{text}\n[{length} bytes in all; go on with offset {end}]"),
            false => text.into_owned(),
        })
    }

    pub fn list(&self, folder: Option<&str>) -> Result<String> {
        let folder = folder
            .filter(|folder| !matches!(*folder, "" | "." | "./"))
            .map(|folder| RelPath::try_from(folder.to_owned()));
        let folder =
            folder.transpose().map_err(|cause| Error::input(cause, "leave `path` out to list everything"))?;
        folder.iter().try_for_each(|folder| folder.resolve(&self.root).map(drop))?;
        let mut files = self
            .stamps
            .iter()
            .filter(|(name, _)| folder.as_ref().is_none_or(|folder| name.is_within(folder)));
        let mut listing = String::new();
        while let Some((name, stamp)) = (listing.len() < self.page).then(|| files.next()).flatten() {
            let note = if self.inputs().contains_key(name) { ", input" } else { "" };
            listing += &format!("{name} ({} bytes{note})\n", stamp.bytes());
        }
        Ok(match files.count() {
            0 if listing.is_empty() => "no files".to_owned(),
            0 => listing,
            more => format!("{listing}[and {more} more files]"),
        })
    }

    /// Stores the files and folders `names` as objects. Inputs are left out: they come from the manifest.
    pub fn seal(&self, names: &[RelPath]) -> Result<Files> {
        let mut sealed = Files::new();
        for name in names {
            let inside: Vec<&RelPath> = self.stamps.keys().filter(|file| file.is_within(name)).collect();
            for file in if inside.is_empty() { vec![name] } else { inside } {
                if sealed.len() >= SEALED_FILES {
                    refuse!(
                        "an attempt seals at most {SEALED_FILES} files",
                        "name only what the program needs"
                    );
                }
                if !self.inputs().contains_key(file) {
                    let stored = self.record.objects().put_file(&*self.disk, &self.existing_file(file)?);
                    sealed.insert(file.clone(), stored.map_err(drivers_fault)?);
                }
            }
        }
        Ok(sealed)
    }
}

/// A file that the driver's own command locked is a refusal. A full or failing disk stays a fault.
fn drivers_fault(error: Error) -> Error {
    match error.io_kind() == Some(std::io::ErrorKind::PermissionDenied) {
        true => Error::input("that path's permissions forbid it", "`run` chmod on it, or use another path"),
        false => error,
    }
}
