//! Taking turns among all nodes of one machine, by locks on files. A node that is killed loses its own.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::base::error::{Context, Result};
use crate::exec::backend::dask::bridge::failure;
use crate::exec::backend::dask::messages::Requirements;
use crate::exec::command::Control;
use crate::exec::sandbox::devices;
use crate::process::clock::TICK;
use crate::process::environment::Environment;

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    Alone,
    Shared,
}

/// The lock at `path`, unless another holds it.
pub fn try_take(path: &Path, hold: Hold) -> Result<Option<File>> {
    let file = File::options().create(true).append(true).read(true).open(path).cannot("write", path)?;
    match if hold == Hold::Alone { file.try_lock() } else { file.try_lock_shared() } {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).cannot("lock", path),
    }
}

/// What `look` finds, once it does.
pub fn wait_for<T>(control: &Control, mut look: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    while !control.is_stopped() {
        match look()? {
            Some(found) => return Ok(found),
            None => std::thread::sleep(TICK / 10),
        }
    }
    Err(failure("it was called off"))
}

pub fn take(path: &Path, hold: Hold, control: &Control) -> Result<File> {
    wait_for(control, || try_take(path, hold))
}

/// A job's share of its machine.
pub struct Turn {
    /// The names of its GPUs.
    pub gpus: Option<String>,
    _locks: Vec<File>,
}

impl Turn {
    pub fn take(
        locks: &Path,
        needs: &Requirements,
        environment: &Environment,
        control: &Control,
    ) -> Result<Self> {
        // A job that waits for the whole machine keeps the door shut, so that later ones do not pass it for ever.
        let door =
            take(&locks.join("door"), if needs.runs_alone { Hold::Alone } else { Hold::Shared }, control)?;
        let machine =
            take(&locks.join("machine"), if needs.runs_alone { Hold::Alone } else { Hold::Shared }, control)?;
        drop(door);
        if needs.gpus == 0 {
            return Ok(Self { gpus: None, _locks: vec![machine] });
        }
        let offered = devices::offered_here(environment);
        let (names, mut held) = wait_for(control, || {
            let mut free = Vec::new();
            for name in &offered {
                if free.len() < needs.gpus as usize {
                    let lock = try_take(&locks.join(format!("gpu-{}", name.replace('/', "-"))), Hold::Alone)?;
                    free.extend(lock.map(|lock| (name.as_str(), lock)));
                }
            }
            Ok((free.len() == needs.gpus as usize).then(|| free.into_iter().unzip::<_, _, Vec<_>, Vec<_>>()))
        })?;
        held.push(machine);
        Ok(Self { gpus: Some(names.join(",")), _locks: held })
    }
}
