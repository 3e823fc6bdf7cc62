//! `resume`: goes on with a campaign from its own files.

use std::path::Path;

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::invocation::{Relaunch, RunDirectory};
use crate::base::error::Result;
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
    let launch = Record::open(&dir)?.launch()?;
    let notify = launch.contract.notify.filter(|_| launch.outside.is_empty());
    let again = Relaunch::resume(&dir);
    args.options.attend(opening, &dir, notify.as_ref(), Path::new("."), &again)
}
