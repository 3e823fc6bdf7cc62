//! `resume`: goes on with a campaign from its own files.

use std::path::{Path, PathBuf};

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::invocation::Relaunch;
use crate::base::error::Result;
use crate::ops::resume::{Permit, resume};
use crate::store::record::Record;

/// Go on with a paused, stopped or crashed campaign
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest resume artifacts/study --detach")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    #[command(flatten)]
    options: RunOptions,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let permit = Permit { lift_pause: true, runtime_change: args.options.accept_runtime_change };
    let opening = resume(&args.dir, super::process::runner_services()?, permit);
    let launch = Record::open(&args.dir)?.launch()?;
    let notify = launch.contract.notify.filter(|_| launch.outside.is_empty());
    let again = Relaunch::resume(&args.dir);
    args.options.attend(opening, &args.dir, notify.as_ref(), Path::new("."), &again)
}
