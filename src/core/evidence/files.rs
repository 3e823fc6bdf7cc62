//! The files that a trial holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::base::limits::{SHARED_BYTES, SHARED_FILES};
use crate::base::path::RelPath;

/// A file's content, as the record refers to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    pub sha256: Digest,
    pub bytes: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
}

pub type Files = BTreeMap<RelPath, FileRef>;

/// Whether a file or a folder of this name changes by itself, and would make one program look like another.
pub fn is_litter(name: &str) -> bool {
    ["__pycache__", ".git", ".DS_Store"].contains(&name)
}

pub fn total_bytes(files: &Files) -> u64 {
    files.values().map(|file| file.bytes).fold(0, u64::saturating_add)
}

/// Whether a copy of `files` for each trial would cost much more than starting it.
pub fn are_large(files: &Files) -> bool {
    files.len() >= SHARED_FILES || total_bytes(files) >= SHARED_BYTES
}

/// A name among `files` that others of them need for a folder.
pub fn clash(files: &Files) -> Option<&RelPath> {
    let folders =
        files.keys().flat_map(|name| name.as_str().match_indices('/').map(|(at, _)| &name.as_str()[..at]));
    let folders: std::collections::BTreeSet<&str> = folders.collect();
    files.keys().find(|name| folders.contains(name.as_str()))
}
