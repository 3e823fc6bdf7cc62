//! Every write, sync and rename of the record goes through here, so that a test can fail each one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::error::{Context, Error, Result};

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
}

pub struct RealDisk;

impl Disk for RealDisk {}

/// A new file under a temporary name. Dropping it removes that name.
pub struct Draft<'a> {
    disk: &'a dyn Disk,
    pub file: File,
    path: PathBuf,
}

impl<'a> Draft<'a> {
    pub fn new(disk: &'a dyn Disk, folder: &Path) -> io::Result<Self> {
        let path = folder.join(format!(".draft-{}", std::process::id()));
        // An experiment can leave anything under this name in the workspace, a symbolic link included.
        let file = File::create_new(&path)
            .or_else(|_| fs::remove_file(&path).and_then(|()| File::create_new(&path)))?;
        Ok(Self { disk, file, path })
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

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces a file atomically and durably.
pub fn replace(disk: &dyn Disk, path: &Path, bytes: &[u8]) -> Result<()> {
    let draft = Draft::new(disk, folder_of(path));
    draft.and_then(|draft| draft.write(bytes).and_then(|()| draft.publish(path))).cannot("write", path)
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
        serde_json::from_slice(&bytes).map_err(|e| Error::damaged(e.to_string()).at(path.display()))
    };
    read_optional(path)?.map(parse).transpose()
}

/// Opens a file in a folder that may be anyone's: it follows no link, and waits for no pipe.
pub fn open_plain(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a plain file")) }
}
