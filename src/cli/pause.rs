//! `pause`: asks the runner to leave at its next boundary.

use std::path::PathBuf;

use super::exit::Exit;
use super::output;
use crate::base::error::Result;
use crate::runner::{Parts, control};
use crate::view::snapshot::{Phase, Snapshot};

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

pub fn main(args: &Args) -> Result<Exit> {
    control::pause(&args.dir, &Parts::new(super::environment()), args.wait)?;
    let phase = Snapshot::read(&args.dir)?.phase;
    output::say(if phase == Phase::Running { "pause requested" } else { phase.label() })?;
    Ok(if phase == Phase::Incomplete { Exit::Resumable } else { Exit::Success })
}
