//! The folders that a trial starts with. Each is new, and may have been made while an earlier trial ran.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use crate::base::error::{Context, Result};
use crate::base::sync::locked;
use crate::store::scratch::Scratch;

/// The command's directory and its temporary folder, inside the trial's own.
pub const WORK: &str = "work";
pub const TEMPORARY: &str = "tmp";

/// Those that no trial has had yet.
#[derive(Default)]
pub struct TrialFolders(Mutex<Vec<Scratch>>);

fn make(parent: &Path) -> Result<Scratch> {
    let scratch = Scratch::within(parent, "")?;
    for name in [WORK, TEMPORARY] {
        fs::create_dir(scratch.0.join(name)).cannot("make", &scratch.0)?;
    }
    Ok(scratch)
}

impl TrialFolders {
    fn spares(&self) -> MutexGuard<'_, Vec<Scratch>> {
        locked(&self.0)
    }

    /// A trial's folder in `parent`, and its canonical path.
    pub fn take(&self, parent: &Path) -> Result<(Scratch, PathBuf)> {
        let spare = self.spares().pop_if(|spare| spare.0.parent() == Some(parent));
        let scratch =
            spare.filter(|spare| spare.0.join(TEMPORARY).is_dir()).map_or_else(|| make(parent), Ok)?;
        let place = scratch.0.canonicalize().cannot("open", &scratch.0)?;
        Ok((scratch, place))
    }

    /// Makes one ahead of its trial, unless `most` are waiting. If that fails, the trial makes its own.
    pub fn make_ahead(&self, parent: &Path, most: usize) {
        if self.spares().len() < most
            && let Ok(spare) = make(parent)
        {
            self.spares().push(spare);
        }
    }
}
