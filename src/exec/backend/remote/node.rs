//! Running one job on a machine that a scheduler may take away at any time.

use std::path::Path;
use std::time::Duration;

use crate::base::error::Result;
use crate::exec::backend::job::{Job, JobContext, Performed};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;

/// A scheduler signals a node's processes one by one. A trial that it killed must not be reported as having failed, so
/// its result waits this long for the signal to this process.
const OWN_SIGNAL: Duration = Duration::from_secs(2);

pub fn perform(
    context: &JobContext,
    launcher: &Launcher,
    job: &Job,
    parent: &Path,
    control: &Control,
) -> Result<Performed> {
    let performed = context.perform(launcher, job, parent, control)?;
    if let Performed::Finished(finished) = &performed {
        let exit = finished.completion.exit;
        let is_killed = [128 + libc::SIGTERM, 128 + libc::SIGKILL].contains(&exit.code);
        if is_killed && exit.limit.is_none() && !control.is_stopped() {
            std::thread::sleep(OWN_SIGNAL);
        }
    }
    Ok(performed)
}
