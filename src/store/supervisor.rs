//! The record of which process runs a campaign.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::disk::{self, Disk};
use super::layout::SUPERVISOR;
use crate::base::error::{Context, Result};
use crate::process::identity::{Identity, Liveness};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supervisor {
    #[serde(flatten)]
    pub identity: Identity,
    /// The run directory's device and inode, so that a copy of it does not claim the same runner.
    pub run_directory: (u64, u64),
}

fn fingerprint(dir: &Path) -> Result<(u64, u64)> {
    dir.metadata().map(|found| (found.dev(), found.ino())).cannot("read", dir)
}

impl Supervisor {
    /// Records this process as the runner.
    pub fn announce(disk: &dyn Disk, dir: &Path) -> Result<Self> {
        let supervisor = Self { identity: Identity::current()?, run_directory: fingerprint(dir)? };
        disk::replace(disk, &dir.join(SUPERVISOR), &disk::pretty(&supervisor)?)?;
        Ok(supervisor)
    }

    /// Takes the record back, since the process may outlive its work on the campaign.
    pub fn retire(dir: &Path) {
        let _ = std::fs::remove_file(dir.join(SUPERVISOR));
    }

    /// The recorded runner, and whether it is alive and working on this very directory.
    pub fn find(dir: &Path) -> (Option<Self>, Liveness) {
        let supervisor: Option<Self> = disk::read_json(&dir.join(SUPERVISOR)).ok().flatten();
        let liveness = supervisor.as_ref().map_or(Liveness::Dead, |found| match found.identity.liveness() {
            Liveness::Alive if fingerprint(dir) != Ok(found.run_directory) => Liveness::Dead,
            liveness => liveness,
        });
        (supervisor, liveness)
    }
}
