//! The campaigns below a folder.

use std::path::{Path, PathBuf};

pub use super::name::name;
use crate::base::error::{Result, refuse};
use crate::base::limits::{HISTORY_DEPTH, HISTORY_FOLDERS};
use crate::process::identity::Liveness;
use crate::store::disk;
use crate::store::layout::{EVALUATION, REVISIONS};
use crate::store::record::Record;
use crate::view::campaign::reading;
use crate::view::campaign::snapshot::Snapshot;

/// Where campaigns are unless the operator says otherwise.
pub const DEFAULT_ROOT: &str = "artifacts";

#[derive(Clone, Debug, PartialEq)]
pub struct ListedCampaign {
    pub dir: PathBuf,
    /// Its path below the folder, or the folder's own name if that is the campaign.
    pub name: String,
    pub snapshot: Result<Snapshot>,
}

pub fn is_campaign(dir: &Path) -> bool {
    Record::exists(dir)
}

/// Refuses a folder that is not there, unless it is the default one, which the first campaign makes.
pub fn require(root: &Path) -> Result<()> {
    if !root.is_dir() && root != Path::new(DEFAULT_ROOT) {
        let root = root.display();
        refuse!("there is no folder {root}", "give a run directory, or a folder of them");
    }
    Ok(())
}

/// Whether `entry` is an ended campaign of Inquest's below `root` that holds no other, and that no score links to.
pub fn is_removable(root: &Path, entry: &ListedCampaign) -> bool {
    let is_over = |found: &Snapshot| {
        found.imported.is_none() && found.phase.has_ended() && found.runner.state == Liveness::Dead
    };
    let is_scored = || {
        entry
            .dir
            .canonicalize()
            .is_ok_and(|dir| dir.ancestors().any(|above| above.join(EVALUATION).is_file()))
    };
    let holds_another = || {
        disk::entries(&entry.dir)
            .any(|inner| inner.file_name() != REVISIONS && !find(&inner.path()).is_empty())
    };
    entry.snapshot.as_ref().is_ok_and(is_over) && entry.dir != root && !is_scored() && !holds_another()
}

/// The run directories at or below `root`. No link is followed, and no campaign is looked into.
pub fn find(root: &Path) -> Vec<PathBuf> {
    let mut folders = std::collections::VecDeque::from([(root.to_owned(), 0)]);
    let mut found = Vec::new();
    for _ in 0..HISTORY_FOLDERS {
        let Some((folder, depth)) = folders.pop_front() else { break };
        if is_campaign(&folder) {
            found.push(folder);
        } else if depth < HISTORY_DEPTH {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let inner = entries.filter(|entry| {
                entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && !entry.file_name().as_encoded_bytes().starts_with(b".")
            });
            folders
                .extend(inner.take(HISTORY_FOLDERS - folders.len()).map(|entry| (entry.path(), depth + 1)));
        }
    }
    found
}

/// The campaigns at or below `root`, newest first.
pub fn list(root: &Path) -> Vec<ListedCampaign> {
    let read =
        |dir: PathBuf| ListedCampaign { name: name(root, &dir), snapshot: reading::snapshot(&dir), dir };
    let mut entries: Vec<ListedCampaign> = find(root).into_iter().map(read).collect();
    entries.sort_by_cached_key(|entry| {
        std::cmp::Reverse((
            entry.snapshot.as_ref().ok().and_then(|found| found.created_at),
            entry.name.clone(),
        ))
    });
    entries
}
