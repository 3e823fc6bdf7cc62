//! The directory of a campaign that comes from another. It is built beside its place, and moved there whole.

use std::fs::{self, File};
use std::path::Path;

use crate::base::digest::Digest;
use crate::base::error::{Context, ErrorKind, Result, refuse};
use crate::base::phrase::{Argument, Operation};
use crate::ops::resume::{self, Opening, Permit};
use crate::ops::source::Source;
use crate::ops::{launch, ownership};
use crate::runner::services::Services;
use crate::store::journal::Journal;
use crate::store::layout::{self, MANIFEST, OBJECTS, OPERATOR, WORKSPACE};
use crate::store::lock::Lock;
use crate::store::objects::copy_out;
use crate::store::record::Record;
use crate::store::scratch::Scratch;
use crate::store::{disk, tree};

const DRAFT: &str = ".forking-";

pub struct ChildFolder {
    lock: Lock,
    scratch: Scratch,
}

pub fn require_a_place(parent: &Record, dir: &Path) -> Result<()> {
    let name = dir.display();
    if launch::real_place(dir)?.starts_with(parent.dir.canonicalize()?) {
        refuse!(
            "{name} lies inside the parent, which is left untouched",
            ["choose another directory for ", Argument::Output]
        );
    }
    if dir.symlink_metadata().is_ok() && !dir.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        refuse!("{name} is not empty", ["choose a new or empty directory for ", Argument::Output]);
    }
    Ok(())
}

/// Removes what a launch that was killed has left in `folder`.
fn remove_abandoned_drafts(folder: &Path) {
    let drafts = disk::entries(folder)
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(DRAFT.as_bytes()));
    for draft in drafts.map(|entry| entry.path()).filter(|draft| draft.join(layout::LOCK).exists()) {
        let _ = Lock::take(&draft).map(|_held| tree::remove(&draft));
    }
}

pub fn copy_object(parent: &Record, digest: Digest, dir: &Path) -> Result<()> {
    let target = dir.join(layout::object(digest));
    if target.exists() {
        return Ok(());
    }
    parent.check_object(digest)?;
    fs::copy(parent.objects().path(digest), &target).map(drop).cannot("write", &target)
}

impl ChildFolder {
    /// It starts with the inputs of `parent`.
    pub fn beside(dir: &Path, parent: &Record) -> Result<Self> {
        let above = disk::folder_of(dir);
        remove_abandoned_drafts(above);
        let scratch = Scratch::within(above, DRAFT).map_err(|error| error.with_kind(ErrorKind::Input))?;
        [OBJECTS, OPERATOR, WORKSPACE]
            .iter()
            .try_for_each(|name| fs::create_dir_all(scratch.0.join(name)))
            .cannot("make", dir)?;
        let lock = Lock::take(&scratch.0)?;
        for (name, input) in &parent.manifest.all_inputs() {
            if parent.manifest.shared_inputs && parent.manifest.inputs.contains_key(name) {
                let stored = parent.stored_at(name, input);
                parent.check_file(name, input)?;
                copy_out(&parent.dir.join(&stored), input, &scratch.0.join(&stored))?;
            } else {
                copy_object(parent, input.sha256, &scratch.0)?;
            }
        }
        Ok(Self { lock, scratch })
    }

    pub fn path(&self) -> &Path {
        &self.scratch.0
    }

    /// Gives it its manifest and the rows that `begin` writes, and moves it to `dir`.
    pub fn publish(
        self,
        manifest: &[u8],
        dir: &Path,
        services: &Services,
        begin: impl FnOnce(&mut Journal) -> Result<()>,
    ) -> Result<()> {
        let Self { lock, scratch } = self;
        let disk = &services.disk;
        nix::unistd::syncfs(File::open(&scratch.0)?).cannot("sync", dir)?;
        disk::replace(&**disk, &scratch.0.join(MANIFEST), manifest)?;
        let mut journal = Journal::open(Record::open(&scratch.0)?, lock, disk.clone())?;
        ownership::seal(&journal.record, &services.environment);
        begin(&mut journal)?;
        disk.rename(&scratch.0, dir).and_then(|()| disk.sync_folder(disk::folder_of(dir))).cannot("make", dir)
    }
}

/// Goes on with the campaign in `dir`, if it `is_the_child` that `source` made.
pub fn take_up(
    dir: &Path,
    source: &Source,
    services: Services,
    permit: Permit,
    is_the_child: impl FnOnce(&Record) -> Result<bool>,
) -> Result<Opening> {
    let child = Record::hold(dir)?;
    if !is_the_child(&child)? {
        let dir = dir.display();
        refuse!(
            "{dir} holds a different campaign, or was started with other flags",
            ["choose another ", Argument::Output, ", or go on with that one by ", Operation::Resume]
        );
    }
    resume::take_up_unless_reported(child, source, services, permit)
}
