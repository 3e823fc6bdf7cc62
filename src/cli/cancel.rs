//! `cancel`: ends a campaign for good.

use std::path::{Path, PathBuf};

use super::exit::Exit;
use super::{announce, output};
use crate::base::error::Result;
use crate::runner::{Parts, control};
use crate::store::record::Record;
use crate::view::snapshot::Snapshot;

/// End a running, paused or dead campaign, with a report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest cancel artifacts/study")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
}

pub fn main(args: &Args) -> Result<Exit> {
    control::cancel(&args.dir, &Parts::new(super::environment()))?;
    let (snapshot, launch) = (Snapshot::read(&args.dir)?, Record::open(&args.dir)?.launch()?);
    // A stored path is never followed, so such a notification waits for the launch to be repeated.
    if launch.outside.is_empty() {
        announce::announce(&args.dir, &snapshot, launch.contract.notify.as_ref(), Path::new("."));
    }
    output::say(format!("{} · {}", snapshot.phase_label, snapshot.headline))?;
    Ok(Exit::Success)
}
