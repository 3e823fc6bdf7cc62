//! `resume`: goes on with a campaign from its own files.

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::invocation::{Relaunch, RunDirectory};
use crate::base::error::Result;
use crate::ops::announce;
use crate::ops::resume::{Permit, resume};
use crate::store::record::Record;

/// Go on with a paused, stopped or crashed campaign
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest resume artifacts/study --detach")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    #[command(flatten)]
    options: RunOptions,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let permit =
        Permit { lift_pause: true, runtime_change: args.options.accept_runtime_change, revise: false };
    let opening = resume(&dir, super::process::runner_services()?, permit);
    let stored = announce::stored(&Record::open(&dir)?, &super::process::environment())?;
    let (notify, folder) = stored.unzip();
    let again = Relaunch::resume(&dir);
    args.options.attend(opening, &dir, notify.as_ref(), &folder.unwrap_or_default(), &again)
}
