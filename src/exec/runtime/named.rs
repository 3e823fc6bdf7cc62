//! The installed programs that a script names, and so may start.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::digest::Digest;
use crate::base::limits::SEARCHED_TEXT_BYTES;
use crate::base::path::{RelPath, base_name, is_script};
use crate::evidence::files::FileRef;
use crate::store::disk;

/// The programs of one `PATH`, by their names.
pub struct ProgramsOnPath(BTreeMap<Vec<u8>, PathBuf>);

/// Whether an input may start programs.
pub fn may_be_code(name: &RelPath, file: &FileRef) -> bool {
    let name = base_name(name.as_str());
    file.bytes <= SEARCHED_TEXT_BYTES
        && (file.executable || is_script(name) || name.ends_with(".r") || !name.contains('.'))
}

impl ProgramsOnPath {
    pub fn list(path: &str) -> Self {
        let entries = path.rsplit(':').flat_map(|folder| disk::entries(Path::new(folder)));
        let mut programs = BTreeMap::new();
        for entry in entries {
            programs.insert(entry.file_name().into_encoded_bytes(), entry.path());
        }
        Self(programs)
    }

    /// Identifies those that are a word of `text`, by the size and the time of each.
    pub fn named_in(&self, text: &[u8]) -> Digest {
        let words = text.split(|byte| !byte.is_ascii_alphanumeric() && !b"._+-".contains(byte));
        let named: BTreeSet<&PathBuf> = words.filter_map(|word| self.0.get(word)).collect();
        let stamp = |path: &PathBuf| {
            let found = path.metadata().ok()?;
            Some((path.to_string_lossy().into_owned(), found.len(), found.mtime(), found.mtime_nsec()))
        };
        Digest::of_json(&Vec::from_iter(named.into_iter().filter_map(stamp)))
    }
}
