//! `cancel`: ends a campaign for good.

use super::directive::give;
use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// End a running, paused or dead campaign, with a report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest cancel artifacts/study")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    give(Directive::Cancel, &dir)
}
