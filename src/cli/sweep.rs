//! `sweep`: writes a contract that measures a command over some values, and runs it.

use std::path::Path;

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::invocation::{self, CONTRACT};
use super::{output, run};
use crate::base::document::Document;
use crate::base::error::Result;
use crate::contract::Jobs;
use crate::ops::resume::Permit;
use crate::ops::settings::Syntax;
use crate::ops::source::Source;
use crate::ops::sweep::{self, Axis, Sweep};
use crate::store::disk;

/// Run a command over some values and show a table of what it prints; the contract goes to inquest.toml
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  inquest sweep n=1,2,4 -- python3 model.py {n}\n  \
    inquest sweep dt=1e-4..0.1:7:log method=euler,rk4 -j 4 -- ./solve --dt {dt} --method {method}"
)]
pub struct Args {
    /// A list such as n=1,2,4, or x=0.1..1:10 for ten values with both ends; add :log for a log scale
    #[arg(value_name = "NAME=VALUES", value_parser = Axis::parse)]
    axes: Vec<Axis>,
    /// The run directory
    #[arg(long, short, value_name = "DIR", default_value = "run")]
    output: String,
    /// A further file or folder that the command needs; may be repeated
    #[arg(long, value_name = "PATH")]
    input: Vec<String>,
    /// Trials at once; give 1 if the program times itself
    #[arg(long, short, value_name = "N", default_value = Jobs::AUTO, value_parser = |text: &str| Syntax::Jobs.parse(text))]
    jobs: serde_json::Value,
    #[command(flatten)]
    options: RunOptions,
    /// The command, with {NAME} where each value goes
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let path = Path::new(CONTRACT);
    sweep::require_unedited(path)?;
    let services = super::process::services();
    let Args { axes, output, input, jobs, command, .. } = args;
    let sweep = Sweep { axes, command, inputs: input, run_directory: output, jobs };
    let text = sweep.contract(Path::new("."), &services.environment)?;
    // A sweep that is refused must leave the contract of the last one.
    Source::read(Document::new(path, text.clone()), path)?.inputs()?;
    disk::replace(&*services.disk, path, text.as_bytes())?;
    if args.options.is_read() {
        output::tell(format!("wrote {CONTRACT}"));
    }
    let source = Source::load(path)?;
    let dir = invocation::directory(source.run_directory().as_deref())?;
    run::see_through(source, &dir, Permit::default(), &args.options)
}
