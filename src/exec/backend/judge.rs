//! Running a judge on what a command has left.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::job::{Finished, Job, JobContext, Performed};
use crate::base::error::Result;
use crate::base::path::RelPath;
use crate::evidence::contract::CANDIDATE_FOLDER;
use crate::exec::command::{Completion, Control};
use crate::exec::folders::WORK;
use crate::exec::launcher::Launcher;
use crate::exec::sandbox::devices;
use crate::store::{disk, tree};

/// Copies what the command of `context` wrote in `from`, read-only. A link or a pipe is left out, so the judge can
/// meet neither.
fn copy_written_files(context: &JobContext, from: &Path, to: &Path) -> io::Result<()> {
    let mut files = Vec::new();
    tree::walk(from, |path, found| {
        let is_judged = |name: &RelPath| {
            context.submitted.contains(name)
                || context.made.contains(name)
                || context.was_written(name, path, found)
        };
        let name = RelPath::below(from, path).filter(|name| found.is_file() && is_judged(name));
        files.extend(name.map(|name| (name, found.permissions())));
    });
    fs::create_dir_all(to)?;
    for (name, permissions) in files {
        // One that the program made unreadable is as good as absent.
        let Ok(mut source) = disk::open_plain(&from.join(name.as_str())) else { continue };
        let target = to.join(name.as_str());
        fs::create_dir_all(disk::folder_of(&target))?;
        let mut copy = File::create(&target)?;
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(Permissions::from_mode(permissions.mode() & 0o111 | 0o444))?;
    }
    Ok(())
}

impl JobContext {
    /// Runs a job with no arms, and then its judge if it has one and has succeeded.
    ///
    /// The streams and the times stay the command's. The judge gives the exit and the result.
    pub(super) fn perform_judged(
        &self,
        launcher: &Launcher,
        job: &Job,
        parent: &Path,
        control: &Control,
    ) -> Result<Performed> {
        let performed = self.perform_resumable(launcher, job, parent, control)?;
        let (Some(judges), Some(judge)) = (&self.judge, &job.judge) else { return Ok(performed) };
        let (command, left) = match performed {
            Performed::Finished(command) if command.completion.exit.succeeded() => {
                let left = command.scratch.first().map(|scratch| scratch.0.join(WORK));
                (command, left.unwrap_or_default())
            }
            failed => return Ok(failed),
        };
        let mut judges = Self { run: self.run.clone(), ..Self::clone(judges) };
        judges.setting.env.extend(devices::named_in(&self.setting.env));
        let hand_over =
            |place: &Path| copy_written_files(self, &left, &place.join(WORK).join(CANDIDATE_FOLDER));
        let Finished {
            completion: Completion { exit, stdout, stderr, hindrance, bound, .. }, output, ..
        } = match judges.perform_one(launcher, judge, parent, control, &hand_over, &|_| Ok(()))? {
            Performed::Finished(judged) => judged,
            interrupted @ Performed::Interrupted(_) => return Ok(interrupted),
        };
        let (output, log) = match judges.output {
            Some(_) => (output, [stdout, stderr].concat()),
            None => (Some(stdout), stderr),
        };
        let completion = Completion { exit, hindrance, bound, ..command.completion };
        Ok(Performed::Finished(Finished { completion, output, judge_log: Some(log), ..command }))
    }
}
