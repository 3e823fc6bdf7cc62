//! `tui`: the dashboard.

use std::path::PathBuf;

use super::exit::ExitStatus;
use crate::base::error::Result;
use crate::view::runs::history::DEFAULT_ROOT;

/// Open the dashboard
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inquest tui\n  ssh -t server inquest tui artifacts/study")]
pub struct Args {
    /// A run directory, or a folder of them
    #[arg(default_value = DEFAULT_ROOT)]
    dir: PathBuf,
}

#[cfg(feature = "tui")]
pub fn main(args: &Args) -> Result<ExitStatus> {
    crate::tui::run(&args.dir, super::process::services()).map(|()| ExitStatus::Success)
}

#[cfg(not(feature = "tui"))]
pub fn main(_: &Args) -> Result<ExitStatus> {
    super::output::tell("this build has no dashboard; install Inquest again with `--features tui`");
    Ok(ExitStatus::Refused)
}
