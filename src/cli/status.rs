//! `status`: one snapshot, the answer first.

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output;
use crate::base::error::Result;
use crate::view::campaign::snapshot::Snapshot;
use crate::view::campaign::{reading, status};
use crate::view::words::audience::Audience;

/// Show where a campaign stands
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest status artifacts/study --json | jq .verdict")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// Print the snapshot as JSON
    #[arg(long)]
    json: bool,
}

/// The snapshot as it always is, and beside it the reason in another audience's words.
#[derive(serde::Serialize)]
struct WordedSnapshot {
    #[serde(flatten)]
    snapshot: Snapshot,
    worded_reason: Option<String>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let snapshot = reading::snapshot(&dir)?;
    match super::process::audience() {
        _ if !args.json => output::say(status::render(&snapshot))?,
        Audience::CommandLine => output::json(&snapshot)?,
        audience => {
            let worded_reason = snapshot.reason.as_ref().map(|reason| audience.word(reason));
            output::json(&WordedSnapshot { snapshot, worded_reason })?
        }
    }
    Ok(ExitStatus::Success)
}
