//! `ask`: a follow-up question about a campaign.

use std::path::PathBuf;

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::flags::DriverFlags;
use super::invocation::{self, Relaunch};
use crate::base::error::Result;
use crate::ops::fork::{self, follow_up};
use crate::ops::resume::Permit;
use crate::store::record::Record;

/// Put a further question to a campaign's driver, which starts with its answer, notes, files and trials
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Example:\n  inquest ask artifacts/study 'Below which step does it hold?' --output artifacts/step"
)]
pub struct Args {
    /// The earlier run directory, which is not written to
    dir: PathBuf,
    /// The new question or hypothesis
    question: String,
    /// The follow-up's run directory; repeating the command goes on with it
    #[arg(long, short, value_name = "NEW")]
    output: PathBuf,
    /// Use the paths outside the run that the earlier record names
    #[arg(long)]
    trust: bool,
    /// Also go on after a pause of the follow-up
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    flags: DriverFlags,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let parent = Record::open(&args.dir)?;
    let services = super::process::runner_services()?;
    let dir = invocation::directory(Some(&args.output))?;
    let inherited = fork::inherit(&parent, args.trust, &services)?;
    let mut source = args.flags.over(follow_up::source(inherited, &args.question))?;
    source.origin = Some(invocation::origin(&source)?);
    let permit =
        Permit { lift_pause: args.resume, runtime_change: args.options.accept_runtime_change, revise: false };
    let opening = follow_up::open(&parent, &source, &dir, services, permit);
    let again = Relaunch::of(&source, &dir);
    args.options.attend(opening, &dir, source.contract.notify.as_ref(), &source.folder, &again)
}
