//! Content, stored once under its SHA-256.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::disk::{Disk, Draft, folder_of};
use super::layout::OBJECTS;
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result};
use crate::ledger::evidence::{FileRef, Files};

#[derive(Clone, Debug)]
pub struct Objects(PathBuf);

pub fn describe_file(path: &Path) -> io::Result<FileRef> {
    let (sha256, bytes) = Digest::of_file(path)?;
    Ok(FileRef { sha256, bytes, executable: path.metadata()?.permissions().mode() & 0o100 != 0 })
}

impl Objects {
    pub fn of(dir: &Path) -> Self {
        Self(dir.join(OBJECTS))
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        self.0.join(digest.to_string())
    }

    /// Stores bytes durably, so that a row may then refer to them.
    pub fn put(&self, disk: &dyn Disk, bytes: &[u8]) -> Result<Digest> {
        let digest = Digest::of(bytes);
        if self.path(digest).exists() { Ok(digest) } else { self.put_stream(disk, bytes) }
    }

    pub fn put_file(&self, disk: &dyn Disk, path: &Path) -> Result<FileRef> {
        let file = describe_file(path).cannot("read", path)?;
        if !self.path(file.sha256).exists()
            && self.put_stream(disk, File::open(path).cannot("read", path)?)? != file.sha256
        {
            return Err(Error::input(format!("{} changed while it was copied", path.display()), "try again"));
        }
        Ok(file)
    }

    fn put_stream(&self, disk: &dyn Disk, content: impl Read) -> Result<Digest> {
        let store = || {
            let draft = Draft::new(disk, &self.0)?;
            let (digest, _) = Digest::of_stream(content, |chunk| draft.write(chunk))?;
            draft.publish(&self.path(digest)).map(|()| digest)
        };
        store().cannot("write to", &self.0)
    }

    pub fn read(&self, digest: Digest) -> Result<Vec<u8>> {
        let bytes = fs::read(self.path(digest))
            .map_err(|error| damage(digest, &format!("cannot be read: {error}")))?;
        if Digest::of(&bytes) == digest { Ok(bytes) } else { Err(damage(digest, "was changed")) }
    }

    pub fn check(&self, digest: Digest) -> Result<()> {
        match Digest::of_file(&self.path(digest)) {
            Ok((found, _)) if found == digest => Ok(()),
            Ok(_) => Err(damage(digest, "was changed")),
            Err(error) => Err(damage(digest, &format!("cannot be read: {error}"))),
        }
    }

    /// Writes read-only copies of `files` below `root`, where none of them may exist yet.
    pub fn copy_out(&self, files: &Files, root: &Path) -> Result<()> {
        for (name, file) in files {
            let target = name.resolve(root)?;
            let copy = || {
                fs::create_dir_all(folder_of(&target))?;
                let mode = if file.executable { 0o555 } else { 0o444 };
                let mut copy = File::options().write(true).create_new(true).mode(mode).open(&target)?;
                io::copy(&mut File::open(self.path(file.sha256))?, &mut copy)
            };
            copy().cannot("write", &target)?;
        }
        Ok(())
    }
}

fn damage(digest: Digest, what: &str) -> Error {
    Error::damaged(format!("the object {OBJECTS}/{digest} {what}")).with_hint("restore it from a backup")
}
