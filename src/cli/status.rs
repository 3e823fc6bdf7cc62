//! `status`: one snapshot, the answer first.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::output;
use crate::base::error::Result;
use crate::view::campaign::{reading, status};

/// Show where a campaign stands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest status artifacts/study --json | jq .verdict")]
pub struct Args {
    /// The run directory
    dir: PathBuf,
    /// Print the snapshot as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let snapshot = reading::snapshot(&args.dir)?;
    if args.json {
        output::json(&snapshot)?
    } else {
        output::say(status::render(&snapshot))?
    }
    Ok(ExitStatus::Success)
}
