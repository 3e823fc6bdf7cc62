//! `doctor`: what works on this machine.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::flags::Equipping;
use super::output;
use crate::base::error::Result;
use crate::ops::doctor::{examine, lines};

/// List each sandbox, back end, provider and capability, with the next step for those that are not ready
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest doctor study.toml --capability-directory lab")]
pub struct Args {
    /// A launch contract, whose models, cluster settings and capabilities are then the ones looked at
    contract: Option<PathBuf>,
    /// Print a JSON list
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: Equipping,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let findings = examine(&args.flags.source(args.contract.as_deref())?, &super::process::services())?;
    if args.json {
        return output::json(&findings).map(|()| ExitStatus::Success);
    }
    output::say(lines(&findings).join("\n"))?;
    Ok(ExitStatus::Success)
}
