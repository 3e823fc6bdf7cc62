//! `explain`: why a claim has its status.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::invocation::RunDirectory;
use super::output::{self, BOLD};
use crate::audit::explain::explain;
use crate::base::error::Result;
use crate::base::text::{command_line, literal};
use crate::ops::standalone;
use crate::store::record::Record;

/// Walk from a verdict back through its rule, trials, program, review and origin
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  inquest explain artifacts/study fine_steps\n  inquest explain artifacts/study --contract nightly"
)]
pub struct Args {
    #[command(flatten)]
    dir: RunDirectory,
    /// The claim
    #[arg(default_value = "root")]
    claim: String,
    /// Print the steps as JSON
    #[arg(long)]
    json: bool,
    /// Write the claim's test into this folder, as an inquest.toml that runs with no model
    #[arg(long, value_name = "FOLDER", conflicts_with = "json")]
    contract: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let dir = args.dir.find()?;
    let record = Record::open(&dir)?;
    if let Some(folder) = &args.contract {
        let path = standalone::write(&record, &args.claim, folder)?;
        standalone::flaw(&path).iter().for_each(output::warn);
        let run = literal(&command_line(&["inquest", "run", &path.to_string_lossy()]));
        return output::say(format!("wrote {}\nnext: {run}", output::path(&path)))
            .map(|()| ExitStatus::Success);
    }
    let steps = explain(&record, &args.claim)?;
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
