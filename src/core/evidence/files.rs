//! The files that a trial holds.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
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

/// It holds keys, so it is no input unless it is named.
pub const DOT_ENV: &str = ".env";

pub type Files = BTreeMap<RelPath, FileRef>;

/// What a folder holds beside the content of its files. None of it is part of a program's digest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    /// When each file was last written.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub times: BTreeMap<RelPath, Timestamp>,
    /// The folders that hold no file.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub folders: BTreeSet<RelPath>,
    /// The symbolic links that a setup made, with their targets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<RelPath, String>,
    /// The files that a setup was given, and removed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub removed: BTreeSet<RelPath>,
}

impl Layout {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The files from the oldest to the newest, with those of one time together.
    pub fn order(&self) -> Vec<Vec<&RelPath>> {
        let mut by_time: BTreeMap<Timestamp, Vec<&RelPath>> = BTreeMap::new();
        for (name, time) in &self.times {
            by_time.entry(*time).or_default().push(name);
        }
        by_time.into_values().collect()
    }
}

/// Those of `folders` that hold neither one of `files` nor another of them.
pub fn empty_folders<'a>(
    folders: &'a BTreeSet<RelPath>,
    files: impl Iterator<Item = &'a RelPath>,
) -> BTreeSet<RelPath> {
    let above = |name: &'a RelPath| name.as_str().match_indices('/').map(|(at, _)| &name.as_str()[..at]);
    let filled: BTreeSet<&str> = files.chain(folders).flat_map(above).collect();
    folders.iter().filter(|folder| !filled.contains(folder.as_str())).cloned().collect()
}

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
    let folders: BTreeSet<&str> = folders.collect();
    files.keys().find(|name| folders.contains(name.as_str()))
}
