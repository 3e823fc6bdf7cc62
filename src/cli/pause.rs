//! `pause`: asks the runner to leave at its next boundary.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::output;
use crate::base::error::Result;
use crate::ops::control;
use crate::view::reading;
use crate::view::snapshot::Phase;

/// Pause a campaign once the command or model turn in flight has finished
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest pause artifacts/study --wait && reboot")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    /// Return only once it is paused
    #[arg(long)]
    wait: bool,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    control::pause(&args.dir, &super::process::services(), args.wait)?;
    let phase = reading::snapshot(&args.dir)?.phase;
    output::say(if phase == Phase::Running { "pause requested" } else { phase.label() })?;
    Ok(if phase == Phase::Incomplete { ExitStatus::Resumable } else { ExitStatus::Success })
}
