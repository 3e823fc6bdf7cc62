//! A folder that is held open. What is done through it stays inside it, whatever becomes of its name.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::base::error::{Context, Result};

#[derive(Debug)]
pub struct Folder {
    handle: File,
    path: PathBuf,
}

impl Folder {
    pub fn hold(path: &Path) -> Result<Self> {
        let handle = File::options().read(true).custom_flags(libc::O_PATH | libc::O_DIRECTORY).open(path);
        let handle = handle.cannot("open", path)?;
        Ok(Self { path: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(), handle })
    }

    /// A path to it for this process alone. A child needs the canonical one.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_removed(&self) -> bool {
        self.handle.metadata().is_ok_and(|found| found.nlink() == 0)
    }
}
