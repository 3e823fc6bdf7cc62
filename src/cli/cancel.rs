//! `cancel`: ends a campaign for good.

use std::path::PathBuf;

use super::directive::give;
use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::ops::directive::Directive;

/// End a running, paused or dead campaign, with a report
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest cancel artifacts/study")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    give(Directive::Cancel, &args.dir)
}
