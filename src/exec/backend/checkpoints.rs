//! Keeping the files that `checkpoints` names from one try of a command to the next.
//!
//! Such a command runs in a folder that is named by its identity, and that no runner clears. So even after a kill its
//! files are where the next try looks for them.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::globs::Globs;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::path::RelPath;
use crate::exec::folders::WORK;
use crate::exec::secrets::Secrets;
use crate::store::layout::UNFINISHED;
use crate::store::{disk, tree};

const SAVED: &str = "saved";
const DRAFT: &str = "draft";
const TRIES: &str = "tries";
/// A try has this file once it has got all that was saved, so that its own files can take the place of those.
const RESTORED: &str = "restored";

#[derive(Debug)]
pub struct Checkpoints {
    folder: PathBuf,
    globs: Globs,
    secrets: Secrets,
    /// Whether they go when this is dropped.
    pub are_spent: bool,
    _lock: File,
}

impl Checkpoints {
    /// Those of the command `identity` in `run`, unless another job is using them.
    pub fn open(run: &Path, identity: Digest, globs: &[String], secrets: &Secrets) -> Result<Option<Self>> {
        let folder = run.join(UNFINISHED).join(identity.to_string());
        let lock = fs::create_dir_all(folder.join(TRIES)).and_then(|()| File::create(folder.join("lock")));
        let lock = match lock {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            lock => lock.cannot("make", &folder)?,
        };
        let is_held = matches!(lock.try_lock(), Err(TryLockError::WouldBlock));
        let is_ours = |found: fs::Metadata| lock.metadata().is_ok_and(|own| own.ino() == found.ino());
        if is_held || !folder.join("lock").metadata().is_ok_and(is_ours) {
            return Ok(None);
        }
        let own = Self {
            folder,
            globs: Globs::new(globs),
            secrets: secrets.clone(),
            are_spent: false,
            _lock: lock,
        };
        for killed in disk::entries(&own.tries()).map(|entry| entry.path()) {
            own.save(&killed).cannot("write to", &own.folder)?;
            let _ = tree::remove(&killed);
        }
        Ok(Some(own))
    }

    /// The folder in which each try has its own.
    pub fn tries(&self) -> PathBuf {
        self.folder.join(TRIES)
    }

    pub fn has_files(&self) -> bool {
        disk::entries(&self.folder.join(SAVED)).next().is_some()
    }

    fn named_in(&self, directory: &Path) -> Vec<(RelPath, PathBuf)> {
        let mut files = Vec::new();
        tree::walk(directory, |path, found| {
            let name =
                RelPath::below(directory, path).filter(|name| found.is_file() && self.globs.name(name));
            files.extend(name.map(|name| (name, path.to_owned())));
        });
        files
    }

    /// Copies the saved files into the try in `place`. A trial must write its `result` file itself.
    pub fn restore(&self, place: &Path, result: Option<&RelPath>) -> io::Result<()> {
        for (name, source) in self.named_in(&self.folder.join(SAVED)) {
            if Some(&name) != result {
                let target = place.join(WORK).join(name.as_str());
                tree::remove(&target)?;
                fs::create_dir_all(disk::folder_of(&target))?;
                fs::copy(&source, &target)?;
                // A program may take the newest of its files.
                File::open(&target)?.set_modified(source.metadata()?.modified()?)?;
            }
        }
        fs::write(place.join(RESTORED), "")
    }

    /// Puts the files of the try in `place` in the place of the saved ones.
    pub fn save(&self, place: &Path) -> io::Result<()> {
        if !place.join(RESTORED).exists() {
            return Ok(());
        }
        let draft = self.folder.join(DRAFT);
        tree::remove(&draft)?;
        fs::create_dir(&draft)?;
        for (name, source) in self.named_in(&place.join(WORK)) {
            if File::open(&source).is_ok() && self.secrets.find_in_file(&source).is_none() {
                let target = draft.join(name.as_str());
                fs::create_dir_all(disk::folder_of(&target))?;
                fs::hard_link(&source, &target).or_else(|_| fs::copy(&source, &target).map(drop))?;
            }
        }
        self.discard()?;
        fs::rename(&draft, self.folder.join(SAVED))?;
        fs::remove_file(place.join(RESTORED))
    }

    pub fn discard(&self) -> io::Result<()> {
        tree::remove(&self.folder.join(SAVED))
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        // It is moved first, so that a job which begins now makes a folder of its own.
        let spent = self.folder.with_extension(Digest::random().unwrap_or_default().short());
        if (self.are_spent || !self.has_files() && disk::entries(&self.tries()).next().is_none())
            && fs::rename(&self.folder, &spent).is_ok()
        {
            let _ = tree::remove(&spent);
        }
    }
}
