//! `check`: validates a contract and shows what it would do. It writes nothing and calls no model.

use std::path::PathBuf;

use super::exit::Exit;
use super::output;
use crate::base::error::Result;
use crate::runner::Parts;
use crate::runner::prepare::Source;
use crate::view::preview::preview;

/// Validate a contract and show what it would do
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest check contracts/kepler-energy.toml")]
pub struct Args {
    /// A launch contract, in TOML or JSON
    contract: PathBuf,
}

pub fn main(args: &Args) -> Result<Exit> {
    let lines = preview(&Source::load(&args.contract)?, &Parts::new(super::environment()))?;
    output::say(format!("{} is valid\n\n{}", output::path(&args.contract), lines.join("\n")))?;
    Ok(Exit::Success)
}
