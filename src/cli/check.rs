//! `check`: validates a contract and shows what it would do. It writes nothing and calls no model.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::flags::Flags;
use super::{invocation, output};
use crate::base::error::Result;
use crate::ops::check::check_in;

/// Validate a contract and show what it would do
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest check contracts/kepler-energy.toml")]
pub struct Args {
    /// A launch contract, in TOML or JSON; - is stdin [default: inquest.toml]
    contract: Option<PathBuf>,
    /// The run directory, whose campaign a launch would go on with or revise [default: `run_directory`]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Take finished trials from a campaign, or a folder of them; may be repeated
    #[arg(long, value_name = "DIR")]
    reuse: Vec<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let mut source = args.flags.runnable(args.contract.as_deref())?;
    source.reuse.clone_from(&args.reuse);
    let dir = invocation::directory(args.output.clone().or(source.run_directory()).as_deref())?;
    let lines = check_in(&source, &dir, &super::process::services())?.lines();
    let name = args.contract.as_deref().map_or("the contract".to_owned(), output::path);
    output::say(format!("{name} is valid\n\n{}", lines.join("\n")))?;
    Ok(ExitStatus::Success)
}
