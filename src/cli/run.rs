//! `run`: starts a campaign or, repeated, goes on with it.

use std::path::PathBuf;

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::flags::Flags;
use super::invocation::{self, Relaunch};
use crate::base::error::Result;
use crate::ops::launch;
use crate::ops::resume::Permit;

/// Run a campaign; repeated on the same directory, go on with it or print its result
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  inquest run study.toml --output artifacts/study\n  \
    inquest run --quiet study.toml --output 'nightly/{date}' --expect supported\n  \
    inquest run --hypothesis-file claim.txt --model my-model --base-url http://127.0.0.1:8080/v1"
)]
pub struct Args {
    /// A launch contract, in TOML or JSON; - is stdin
    contract: Option<PathBuf>,
    /// The run directory; {date} becomes today's UTC date [default: a new one under artifacts/]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Go on after any pause but an unanswered approval
    #[arg(long)]
    resume: bool,
    /// Take finished trials from a campaign, or a folder of them; may be repeated
    #[arg(long, value_name = "DIR")]
    reuse: Vec<PathBuf>,
    /// Run the seeded plan twice, under DIR, and name the first step at which the runs differ
    #[arg(long, conflicts_with_all = ["detach", "resume", "expect", "reuse"])]
    golden: bool,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let mut source = args.flags.runnable(args.contract.as_deref())?;
    source.origin = Some(invocation::origin(&source)?);
    source.reuse.clone_from(&args.reuse);
    let dir = invocation::directory(args.output.as_deref())?;
    if args.golden {
        return super::golden::main(&source, &dir);
    }
    let permit = Permit { lift_pause: args.resume, runtime_change: args.options.accept_runtime_change };
    let opening = launch::launch(&source, &dir, super::process::runner_services()?, permit);
    let again = Relaunch::of(&source, &dir);
    args.options.attend(opening, &dir, source.contract.notify.as_ref(), &source.folder, &again)
}
