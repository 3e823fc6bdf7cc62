//! Putting the next revision of a campaign in the place of the current one, which moves to `revisions/N`.
//!
//! The next revision is written whole under a hidden name. One rename then decides the change-over, and all that follows
//! is renames that can be taken up again after a crash. The manifest leaves first and arrives last, so no reader takes
//! parts of two revisions for one.

use std::fs;
use std::path::{Path, PathBuf};

use super::disk::{self, Disk};
use super::layout::{MANIFEST, NEXT_REVISION, REVISIONS, UNFINISHED};
use super::lock::Lock;
use super::record::Record;
use super::tree;
use crate::base::error::{Context, Result};

const LOCK: &str = "revisions/.lock";
const DRAFT: &str = "revisions/.draft";
const LEAVING: &str = "revisions/.leaving";

/// The right to change the revisions of one run directory.
pub struct Changeover<'a> {
    dir: &'a Path,
    disk: &'a dyn Disk,
    _lock: Lock,
}

pub fn place_of(dir: &Path, revision: u64) -> PathBuf {
    dir.join(REVISIONS).join(revision.to_string())
}

/// The earlier revisions that `dir` holds, oldest first.
pub fn earlier(dir: &Path) -> Vec<PathBuf> {
    let names = disk::entries(&dir.join(REVISIONS)).map(|entry| entry.file_name());
    let mut numbers: Vec<u64> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    numbers.sort_unstable();
    numbers.into_iter().map(|number| place_of(dir, number)).filter(|place| Record::exists(place)).collect()
}

/// Completes a change-over that a crash has cut short, if there is one.
pub fn take_up(dir: &Path, disk: &dyn Disk) -> Result<()> {
    if dir.join(NEXT_REVISION).exists() { Changeover::begin(dir, disk)?.complete() } else { Ok(()) }
}

impl<'a> Changeover<'a> {
    pub fn begin(dir: &'a Path, disk: &'a dyn Disk) -> Result<Self> {
        let folder = dir.join(REVISIONS);
        disk::make_folder(&folder).cannot("make", &folder)?;
        Ok(Self { dir, disk, _lock: Lock::on(&dir.join(LOCK), dir)? })
    }

    /// An empty folder to write the next revision into.
    pub fn draft(&self) -> Result<PathBuf> {
        let draft = self.dir.join(DRAFT);
        tree::remove(&draft).and_then(|()| disk::make_folder(&draft)).cannot("make", &draft)?;
        Ok(draft)
    }

    /// Makes the draft the current revision.
    pub fn commit(self) -> Result<()> {
        self.sync(self.dir)?;
        self.rename(&self.dir.join(DRAFT), &self.dir.join(NEXT_REVISION))?;
        self.sync(&self.dir.join(REVISIONS))?;
        self.complete()
    }

    fn complete(self) -> Result<()> {
        let next = self.dir.join(NEXT_REVISION);
        if Record::exists(&next) {
            let earlier =
                place_of(self.dir, Record::open(&next)?.manifest.revision_number().saturating_sub(1));
            if !earlier.exists() {
                self.move_out(&earlier)?;
            }
            self.move_entries(&next, self.dir, |name| name != MANIFEST)?;
            self.move_entries(&next, self.dir, |_| true)?;
        }
        tree::remove(&next).cannot("remove", &next)?;
        self.sync(&self.dir.join(REVISIONS))
    }

    fn move_out(&self, place: &Path) -> Result<()> {
        let leaving = self.dir.join(LEAVING);
        disk::make_folder(&leaving).cannot("make", &leaving)?;
        self.sync(&self.dir.join(REVISIONS))?;
        self.move_entries(self.dir, &leaving, |name| name == MANIFEST)?;
        self.move_entries(self.dir, &leaving, |name| name != REVISIONS && name != UNFINISHED)?;
        self.rename(&leaving, place)?;
        self.sync(&self.dir.join(REVISIONS))
    }

    fn move_entries(&self, from: &Path, to: &Path, moves: impl Fn(&std::ffi::OsStr) -> bool) -> Result<()> {
        let entries =
            fs::read_dir(from).and_then(Iterator::collect::<Result<Vec<_>, _>>).cannot("read", from)?;
        for entry in entries.iter().filter(|entry| moves(&entry.file_name())) {
            self.rename(&entry.path(), &to.join(entry.file_name()))?;
        }
        self.sync(to)?;
        self.sync(from)
    }

    fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        disk::patiently(self.disk, || self.disk.rename(from, to)).cannot("move", from)
    }

    fn sync(&self, folder: &Path) -> Result<()> {
        disk::patiently(self.disk, || self.disk.sync_folder(folder)).cannot("sync", folder)
    }
}
