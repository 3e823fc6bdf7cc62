//! Running one command, from its checkpoints if it has any.

use std::path::Path;
use std::time::{Duration, Instant};

use super::checkpoints::Checkpoints;
use super::job::{Finished, Job, JobContext, Performed};
use crate::base::error::{Context, Result};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::process::clock::TICK;

/// A shutdown signals processes one by one, and a program may catch that and fail. So a failure counts as the program's
/// own only if no signal has reached its runner within this time.
const OWN_SIGNAL: Duration = Duration::from_secs(2);

fn has_failed_by_itself(finished: &Finished, control: &Control) -> bool {
    let exit = finished.completion.exit;
    let is_killed = [libc::SIGHUP, libc::SIGINT, libc::SIGKILL, libc::SIGTERM].contains(&(exit.code - 128));
    if exit.code == 0 || exit.limit.is_some() || is_killed {
        return false;
    }
    let since = Instant::now();
    while !control.is_stopped() && since.elapsed() < OWN_SIGNAL {
        std::thread::sleep(TICK);
    }
    !control.is_stopped()
}

impl JobContext {
    /// A command that fails after it went on from its checkpoints starts afresh, since a kill may have torn them.
    pub(super) fn perform_resumable(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
    ) -> Result<Performed> {
        let open =
            |identity| Checkpoints::open(&self.run, identity, &self.checkpoints, &self.setting.secrets);
        let Some(mut checkpoints) = job.resumes_as.map(open).transpose()?.flatten() else {
            return self.perform_one(launcher, job, parent, control, &|_| Ok(()), &|_| Ok(()));
        };
        let parent = checkpoints.tries();
        loop {
            let was_resumed = checkpoints.has_files();
            let restore = |place: &Path| checkpoints.restore(place, self.output.as_ref());
            let performed = self
                .perform_one(launcher, job, &parent, control, &restore, &|place| checkpoints.save(place))?;
            let Performed::Finished(finished) = performed else { return Ok(performed) };
            let has_failed =
                (was_resumed || checkpoints.has_files()) && has_failed_by_itself(&finished, control);
            checkpoints.are_spent = finished.completion.exit.succeeded() && !job.leaves_checkpoints;
            if has_failed || checkpoints.are_spent {
                checkpoints.discard().cannot("write to", &parent)?;
            }
            if !(has_failed && was_resumed) {
                return Ok(Performed::Finished(Finished {
                    was_resumed,
                    _checkpoints: Some(checkpoints),
                    ..finished
                }));
            }
        }
    }
}
