//! `resume`: goes on with a campaign from its own files.

use std::path::{Path, PathBuf};

use super::attend::{self, Manner};
use super::exit::Exit;
use crate::base::error::Result;
use crate::runner::resume::{Permit, resume};
use crate::store::record::Record;

/// Go on with a paused, stopped or crashed campaign
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest resume artifacts/study --detach")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    #[command(flatten)]
    manner: Manner,
}

pub fn main(args: &Args) -> Result<Exit> {
    let permit = Permit { lift_pause: true, runtime_change: args.manner.accept_runtime_change };
    let opening = resume(&args.dir, attend::parts()?, permit);
    let launch = Record::open(&args.dir)?.launch()?;
    let notify = launch.contract.notify.filter(|_| launch.outside.is_empty());
    let again = ["resume".into(), "--".into(), args.dir.clone().into()];
    args.manner.attend(opening, &args.dir, notify.as_ref(), Path::new("."), &again)
}
