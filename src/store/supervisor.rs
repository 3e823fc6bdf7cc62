//! The record of which process runs a campaign, and the signs of life that a runner gives through it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::disk::{self, Disk};
use super::layout::{SUPERVISOR, TRANSCRIPT};
use crate::base::error::{Context, Result};
use crate::process::identity::{Identity, Liveness};
use crate::store::tree::identity_of;

/// How often a runner touches its record.
const TOUCH: Duration = Duration::from_secs(1);
/// How long a runner that cannot be verified is watched for a sign of life.
const WATCH: Duration = Duration::from_secs(5);
/// After so long with no sign it is not watched at all. This allows for clocks that differ between hosts.
const LONG_GONE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Supervisor {
    #[serde(flatten)]
    pub identity: Identity,
    /// The run directory's device and inode, so that a copy of it does not claim the same runner.
    pub run_directory: (u64, u64),
}

fn fingerprint(dir: &Path) -> Result<(u64, u64)> {
    dir.metadata().map(|found| identity_of(&found)).cannot("read", dir)
}

impl Supervisor {
    fn read(dir: &Path) -> Option<Self> {
        disk::read_json(&dir.join(SUPERVISOR)).ok().flatten()
    }

    /// The recorded runner, and whether it is alive and working on this very directory.
    pub fn find(dir: &Path) -> (Option<Self>, Liveness) {
        let supervisor = Self::read(dir);
        let liveness = supervisor.as_ref().map_or(Liveness::Dead, |found| match found.identity.liveness() {
            Liveness::Alive if fingerprint(dir) != Ok(found.run_directory) => Liveness::Dead,
            liveness => liveness,
        });
        (supervisor, liveness)
    }

    /// Another process that still runs the campaign, although its lock does not show here.
    pub fn rival(dir: &Path) -> Option<Identity> {
        let (supervisor, liveness) = Self::find(dir);
        let is_living = match liveness {
            Liveness::Dead => false,
            Liveness::Alive => supervisor.as_ref()?.identity.pid != std::process::id(),
            Liveness::Unknown => shows_life(dir),
        };
        Some(supervisor?.identity).filter(|_| is_living)
    }
}

fn shows_life(dir: &Path) -> bool {
    // Opening a file makes a network file system look at it afresh.
    let look = || {
        [SUPERVISOR, TRANSCRIPT].map(|name| File::open(dir.join(name)).ok()?.metadata().ok()?.modified().ok())
    };
    let first = look();
    if first.iter().flatten().all(|changed| changed.elapsed().is_ok_and(|age| age > LONG_GONE)) {
        return false;
    }
    let start = Instant::now();
    while start.elapsed() < WATCH {
        std::thread::sleep(TOUCH / 10);
        match look() {
            [None, _] => return false,
            now if now != first => return true,
            _ => {}
        }
    }
    false
}

/// This process's place as the runner. Dropping it takes the record back, since the process may live on.
pub struct Presence {
    dir: PathBuf,
    own: Supervisor,
    toucher: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Presence {
    pub fn announce(disk: &dyn Disk, dir: &Path) -> Result<Self> {
        let own = Supervisor { identity: Identity::current()?, run_directory: fingerprint(dir)? };
        let path = dir.join(SUPERVISOR);
        disk::replace(disk, &path, &disk::pretty(&own)?)?;
        let file = File::open(&path).cannot("open", &path)?;
        let (sender, gone) = channel();
        let toucher = std::thread::Builder::new().spawn(move || {
            while gone.recv_timeout(TOUCH) == Err(RecvTimeoutError::Timeout) {
                let _ = file.set_modified(SystemTime::now());
            }
        });
        Ok(Self { dir: dir.to_owned(), own, toucher: toucher.ok().map(|thread| (sender, thread)) })
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.toucher.take() {
            drop(sender);
            let _ = thread.join();
        }
        if Supervisor::read(&self.dir).as_ref() == Some(&self.own) {
            let _ = std::fs::remove_file(self.dir.join(SUPERVISOR));
        }
    }
}
