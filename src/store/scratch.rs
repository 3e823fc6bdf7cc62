//! A folder that is removed, with whatever is in it, when it is dropped.

use std::path::{Path, PathBuf};

use super::tree;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};

#[derive(Debug)]
pub struct Scratch(pub PathBuf);

impl Scratch {
    /// A new folder among the machine's temporary files.
    pub fn temporary() -> Result<Self> {
        Ok(Self(tempfile::tempdir()?.keep()))
    }

    /// A new folder in `parent`. No name comes twice, since a killed runner's trial may still be dying in its own.
    pub fn within(parent: &Path, prefix: &str) -> Result<Self> {
        let path = parent.join(format!("{prefix}{}", Digest::random()?.short()));
        std::fs::create_dir_all(&path).cannot("make", &path)?;
        Ok(Self(path))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = tree::remove(&self.0);
    }
}
