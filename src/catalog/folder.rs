//! Listing a folder of skills or capabilities.

use std::path::{Path, PathBuf};

use crate::base::error::{Context, Result, refuse};
use crate::base::limits::CATALOG_ENTRIES;

/// What is in `folder`, in order, without hidden names.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = folder.read_dir().cannot("read", folder)?.flatten();
    let visible = listed.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = visible.map(|entry| entry.path()).take(CATALOG_ENTRIES + 1).collect();
    if paths.len() > CATALOG_ENTRIES {
        let folder = folder.display();
        refuse!(
            "{folder} has more than {CATALOG_ENTRIES} entries",
            "give a folder that holds only what the campaign needs"
        );
    }
    paths.sort();
    Ok(paths)
}
