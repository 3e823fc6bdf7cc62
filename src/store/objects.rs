//! Content, stored once under its SHA-256.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::{SignedDuration, Timestamp};

use super::disk::{self, Disk, TemporaryFile, folder_of};
use super::layout::OBJECTS;
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, Result};
use crate::evidence::files::FileRef;

/// How many objects this process is storing. Such a one can have its name before that name is durable.
static UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug)]
pub struct Objects(PathBuf);

pub fn describe_file(path: &Path) -> io::Result<FileRef> {
    let (sha256, bytes) = Digest::of_file(path)?;
    Ok(FileRef { sha256, bytes, executable: path.metadata()?.permissions().mode() & 0o100 != 0 })
}

/// The mode that a trial's files have.
pub fn mode_of(file: &FileRef) -> u32 {
    if file.executable { 0o755 } else { 0o644 }
}

pub fn time_of(found: &Metadata) -> Option<Timestamp> {
    Timestamp::try_from(found.modified().ok()?).ok()
}

pub fn set_time(file: &File, time: Timestamp) -> io::Result<()> {
    file.set_modified(time.try_into().map_err(io::Error::other)?)
}

/// Whether a file still has the `time` that it was given. A file system may have rounded that down.
pub fn has_time(found: &Metadata, time: Timestamp) -> bool {
    let step = SignedDuration::from_secs(2);
    time_of(found).is_some_and(|own| own <= time && time.duration_since(own) < step)
}

/// Copies `source`, as a reflink where the file system makes them.
fn copy(source: &Path, mode: u32, target: &Path) -> Result<File> {
    let mut source = File::open(source).cannot("read", source)?;
    let create = || File::options().write(true).create_new(true).mode(mode).open(target);
    let copy = create().or_else(|_| fs::create_dir_all(folder_of(target)).and_then(|()| create()));
    copy.and_then(|mut copy| io::copy(&mut source, &mut copy).map(|_| copy)).cannot("write", target)
}

/// Writes a read-only copy of `file` from `source`.
pub fn copy_out(source: &Path, file: &FileRef, target: &Path) -> Result<()> {
    copy(source, mode_of(file) & 0o555, target).map(drop)
}

/// Writes a copy of `file` as a trial has it: writable, and last written at `time`.
pub fn lay_out(source: &Path, file: &FileRef, time: Timestamp, target: &Path) -> Result<()> {
    set_time(&copy(source, mode_of(file), target)?, time).cannot("write", target)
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
        self.ensure(disk, digest, || Ok(bytes)).map(|_| digest)
    }

    pub fn put_file(&self, disk: &dyn Disk, path: &Path) -> Result<FileRef> {
        let file = describe_file(path).cannot("read", path)?;
        if self.ensure(disk, file.sha256, || File::open(path))? != file.sha256 {
            return Err(Error::input(format!("{} changed while it was copied", path.display()), "try again"));
        }
        Ok(file)
    }

    /// Takes in the object `digest`, which another record has at `path` and which has been checked. Its name is durable
    /// only once the folder is synced, as it is before any reused row.
    pub fn adopt(&self, disk: &dyn Disk, digest: Digest, path: &Path) -> Result<()> {
        if fs::hard_link(path, self.path(digest)).is_ok() || self.path(digest).exists() {
            return Ok(());
        }
        match self.ensure(disk, digest, || File::open(path))? {
            stored if stored == digest => Ok(()),
            _ => Err(Error::damaged("an object changed while it was copied")),
        }
    }

    /// Stores what `open` gives, unless the object `digest` is there. Returns the digest of what is stored.
    fn ensure<R: Read>(
        &self,
        disk: &dyn Disk,
        digest: Digest,
        open: impl Fn() -> io::Result<R>,
    ) -> Result<Digest> {
        let store = || {
            let draft = TemporaryFile::new(disk, &self.0)?;
            let (digest, _) = Digest::of_stream(open()?, |chunk| draft.write(chunk))?;
            draft.publish(&self.path(digest)).map(|()| digest)
        };
        let stored = if !self.path(digest).exists() {
            UNDER_WAY.fetch_add(1, Ordering::SeqCst);
            let stored = disk::patiently(disk, store);
            // After a failure the name may be there and not durable, so the count stays up.
            UNDER_WAY.fetch_sub(stored.is_ok().into(), Ordering::SeqCst);
            stored
        } else if UNDER_WAY.load(Ordering::SeqCst) > 0 {
            disk::patiently(disk, || disk.sync_folder(&self.0)).map(|()| digest)
        } else {
            Ok(digest)
        };
        stored.cannot("write to", &self.0)
    }
}
