//! `doctor`: what works on this machine.

use std::path::PathBuf;

use super::exit::Exit;
use super::flags::Equipping;
use super::output;
use crate::audit::doctor::{Finding, examine};
use crate::base::error::Result;
use crate::base::table::Table;
use crate::base::text::literal;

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

pub fn main(args: &Args) -> Result<Exit> {
    let findings = examine(&args.flags.source(args.contract.as_deref())?, &super::environment())?;
    if args.json {
        return output::json(&findings).map(|()| Exit::Success);
    }
    let row = |found: &Finding| {
        vec![found.kind.to_owned(), found.name.clone(), found.status.to_string(), found.detail.clone()]
    };
    for (line, found) in Table(findings.iter().map(row).collect()).aligned().iter().zip(&findings) {
        output::say(line)?;
        found
            .next_step
            .iter()
            .try_for_each(|step| output::say(format!("{:12}next: {}", "", literal(step))))?;
    }
    Ok(Exit::Success)
}
