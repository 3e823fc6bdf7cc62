//! Every write, sync and rename of the record goes through here, so that a test can fail each one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Context, Error, Result, is_disk_full, shown};
pub use crate::base::path::folder_of;

/// A full disk is looked at this often, and so many times before it counts as staying full.
const ROOM_POLL: Duration = Duration::from_millis(100);
const ROOM_POLLS: u32 = 100;
pub const DRAFT_PREFIX: &str = ".draft-";

pub trait Disk: Send + Sync {
    fn write(&self, mut file: &File, _path: &Path, bytes: &[u8]) -> io::Result<()> {
        file.write_all(bytes)
    }

    fn sync(&self, file: &File, _path: &Path) -> io::Result<()> {
        file.sync_data()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }

    /// Lets some time pass, in which a full disk may clear.
    fn wait_for_room(&self) {
        std::thread::sleep(ROOM_POLL);
    }
}

/// Does `work` from its start again for as long as the disk is full, up to a bound.
pub fn patiently<T>(disk: &dyn Disk, mut work: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..ROOM_POLLS {
        match work() {
            Err(error) if is_disk_full(error.kind()) => disk.wait_for_room(),
            done => return done,
        }
    }
    work()
}

/// Gives what root makes in another user's folder to that user, whose runner must be able to read and remove it.
pub fn adopt(made: &File, folder: &Path) {
    if nix::unistd::geteuid().is_root()
        && let Ok(owner) = folder.metadata()
        && owner.uid() != 0
    {
        let _ = std::os::unix::fs::fchown(made, Some(owner.uid()), Some(owner.gid()));
    }
}

/// Makes a folder in one that exists, unless it is there.
pub fn make_folder(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made.and_then(|()| File::open(path)).map(|folder| adopt(&folder, folder_of(path))),
    }
}

/// The entries of `folder` that can be read. One that is not there has none.
pub fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    folder.read_dir().into_iter().flatten().flatten()
}

/// Removes the drafts that a killed writer left in `folder`.
pub fn remove_drafts(folder: &Path) {
    for entry in entries(folder) {
        if entry.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub struct RealDisk;

impl Disk for RealDisk {}

/// A new file under a temporary name. Dropping it removes that name.
pub struct TemporaryFile<'a> {
    disk: &'a dyn Disk,
    pub file: File,
    path: PathBuf,
}

impl<'a> TemporaryFile<'a> {
    pub fn new(disk: &'a dyn Disk, folder: &Path) -> io::Result<Self> {
        static DRAFTS: AtomicU64 = AtomicU64::new(0);
        loop {
            let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
            let path = folder.join(format!("{DRAFT_PREFIX}{}-{number}", std::process::id()));
            match File::create_new(&path) {
                // An experiment, or a process of the same number elsewhere, can have taken the name.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                made => {
                    return made.inspect(|file| adopt(file, folder)).map(|file| Self { disk, file, path });
                }
            }
        }
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<()> {
        self.disk.write(&self.file, &self.path, bytes)
    }

    /// Gives the file its name. After a crash, that name holds the old content or the new.
    pub fn publish(self, target: &Path) -> io::Result<()> {
        self.disk.sync(&self.file, &self.path)?;
        self.disk.rename(&self.path, target)?;
        self.disk.sync_folder(folder_of(target))
    }

    /// Gives the file its name with no sync, for a cache that carries its own checksum.
    pub fn publish_unsynced(self, target: &Path) -> io::Result<()> {
        self.disk.rename(&self.path, target)
    }
}

impl Drop for TemporaryFile<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Makes a file and its folders, and never writes over one.
pub fn create_new(path: &Path, content: &[u8]) -> Result<()> {
    let file = fs::create_dir_all(folder_of(path)).and_then(|()| File::create_new(path));
    file.and_then(|mut file| file.write_all(content)).cannot("write", path)
}

/// Replaces a file atomically and durably, and waits for a full disk to clear.
pub fn replace(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> Result<()> {
    patiently(disk, || replace_now(disk, path, bytes)).cannot("write", path)
}

/// Like `replace`, with no wait.
pub fn replace_now(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = TemporaryFile::new(disk, folder_of(path))?;
    draft.write(bytes)?;
    draft.publish(path)
}

pub fn pretty(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// A file's bytes, or nothing if there is no such file.
pub fn read_optional(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).cannot("read", path),
    }
}

/// A JSON file that Inquest wrote, or nothing if there is no such file.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(&bytes).map_err(|e| Error::damaged_by(e).at(shown(path).display()))
    };
    read_optional(path)?.map(parse).transpose()
}

/// Opens a file in a folder that may be anyone's: it follows no link, and waits for no pipe.
pub fn open_plain(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::new(io::ErrorKind::IsADirectory, "it is not a plain file"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_that_replace_one_file_lose_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("file");
        std::thread::scope(|scope| {
            for byte in 0..4 {
                scope.spawn(move || (0..50).for_each(|_| replace(&RealDisk, path, &[byte; 1000]).unwrap()));
            }
        });
        let bytes = fs::read(path).unwrap();
        assert_eq!(bytes, [bytes[0]; 1000]);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
