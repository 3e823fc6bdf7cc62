//! `explain`: why a claim has its status.

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output::{self, BOLD};
use crate::audit::explain::explain;
use crate::base::error::Result;
use crate::base::text::literal;
use crate::store::record::Record;

/// Walk from a verdict back through its rule, trials, program, review and origin
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest explain artifacts/study fine_steps")]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// The claim
    #[arg(default_value = "root")]
    claim: String,
    /// Print the steps as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let steps = explain(&Record::open(&dir)?, &args.claim)?;
    let indented =
        |lines: &[String]| lines.iter().map(|line| format!("\n  {}", literal(line))).collect::<String>();
    let sections: Vec<String> =
        steps.iter().map(|step| format!("{BOLD}{}{BOLD:#}{}", step.title, indented(&step.lines))).collect();
    if args.json {
        output::json(&steps)?
    } else {
        output::say(sections.join("\n\n"))?
    }
    Ok(ExitStatus::Success)
}
