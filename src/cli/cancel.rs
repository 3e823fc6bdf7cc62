//! `cancel`: ends a campaign for good.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::output;
use crate::base::error::Result;
use crate::ops::announce::announce_stored;
use crate::ops::control;
use crate::view::reading;

/// End a running, paused or dead campaign, with a report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest cancel artifacts/study")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    control::cancel(&args.dir, &super::process::services())?;
    let snapshot = reading::snapshot(&args.dir)?;
    announce_stored(&args.dir, &snapshot, &super::process::environment())?.iter().for_each(output::warn);
    output::say(format!("{} · {}", snapshot.phase_label, snapshot.headline))?;
    Ok(ExitStatus::Success)
}
