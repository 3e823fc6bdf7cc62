//! `pause`: asks the runner to leave at its next boundary.

use std::path::PathBuf;

use super::directive::give;
use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::ops::directive::Directive;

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
    give(Directive::Pause { wait: args.wait }, &args.dir)
}
