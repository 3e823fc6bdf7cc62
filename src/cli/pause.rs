//! `pause`: asks the runner to leave at its next boundary.

use super::directive::give;
use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// Pause a campaign once the command or model turn in flight has finished
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest pause artifacts/study --wait && reboot")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// Return only once it is paused
    #[arg(long)]
    wait: bool,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    give(Directive::Pause { wait: args.wait }, &dir)
}
