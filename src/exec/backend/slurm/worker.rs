//! One array task, on a node: it runs its trials in the sandbox and writes their results to the spool.

use std::path::{Path, PathBuf};

use super::spool::{Assignment, SCRIPT, Spool, TaskId, TaskLine};
use crate::base::error::{Result, refuse};
use crate::base::limits::slurm::LAST_START;
use crate::exec::backend::job::Performed;
use crate::exec::backend::remote::node;
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::exec::sandbox::kind::Sandbox;
use crate::exec::sandbox::{devices, visible};
use crate::process::clock::awake;
use crate::process::environment::Environment;
use crate::store::folder::Folder;
use crate::store::scratch::Scratch;

pub fn work(folder: &Path, id: TaskId, environment: &Environment) -> Result<()> {
    let start = awake();
    let folder = Folder::hold(folder)?;
    let spool = Spool::at(folder.path().to_owned());
    let Some(Assignment { mut context, sandbox, path, time_limit, .. }) = spool.assignment()? else {
        return Ok(());
    };
    let jobs = spool.jobs(id)?;
    context.take_secrets(environment)?;
    let launcher =
        Launcher::sandboxed(Sandbox::select(sandbox, &path.iter().map(|path| ("PATH", path)).collect())?);
    let run = Folder::hold(&folder.path().join("../.."))?;
    context.run = run.path().to_owned();
    let runs = jobs.iter().map(|job| job.arms.first().map_or(job, |(_, arm)| arm));
    let programs =
        runs.filter_map(|job| job.argv.first()).map(PathBuf::from).filter(|path| path.is_absolute());
    let judges = context.judge.iter().flat_map(|judge| &judge.setting.readable);
    let mounts = context
        .setting
        .readable
        .iter()
        .chain(judges)
        .filter(|path| !visible::is_system(path) && !path.starts_with("/etc"));
    if let Some(missing) = programs.take(1).chain(mounts.cloned()).find(|path| !path.exists()) {
        let missing = missing.display();
        refuse!(
            "this node does not have {missing}",
            "put runtimes, mounts and data on a file system that the nodes share"
        );
    }
    context.setting.env.extend(devices::given_in(environment));
    let Some(file) = spool.claim(id)? else { return Ok(()) };
    let scratch = Scratch::temporary()?;
    for (number, job) in jobs.iter().enumerate() {
        if number > 0
            && (awake() - start > LAST_START.min(time_limit / 2) || !spool.folder().join(SCRIPT).exists())
        {
            break;
        }
        Spool::append(&file, &TaskLine::Began(job.index))?;
        let finished = match node::perform(&context, &launcher, job, &scratch.0, &Control::default())? {
            Performed::Finished(finished) => finished,
            // The rest of its trials go into another task, which may get a better node.
            Performed::Interrupted(fault) => {
                Spool::append(&file, &TaskLine::Lost(job.index, fault))?;
                break;
            }
        };
        Spool::append(&file, &spool.done(id, job.index, &finished)?)?;
    }
    Spool::append(&file, &TaskLine::Closed)
}
