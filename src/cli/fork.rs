//! `fork`: a new campaign from a point of an old one.

use std::path::{Path, PathBuf};

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::flags::{self, Flags};
use super::invocation::{self, Relaunch};
use super::output;
use crate::base::error::Result;
use crate::base::text::literal;
use crate::ops::fork;
use crate::ops::resume::Permit;
use crate::ops::settings::{FORK_ROW, FORK_TRIALS, SEED};
use crate::store::record::Record;

/// Start a new campaign from any row of an old one, with a new budget, instruction or model
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    mut_args(adjusted),
    after_help = "Examples:\n  inquest fork artifacts/study --output artifacts/longer --max-wall-seconds 86400\n  inquest fork artifacts/study --at 120 --output artifacts/other --instruction 'Try implicit methods.'"
)]
pub struct Args {
    /// The parent's run directory, which is not written to
    dir: PathBuf,
    #[arg(long)]
    at: Option<u64>,
    #[arg(long)]
    max_trials: Option<u64>,
    /// The child's run directory; repeating the command goes on with it
    #[arg(long, short, value_name = "NEW")]
    output: PathBuf,
    /// Only make the child; `inquest resume` runs it
    #[arg(long, conflicts_with = "detach")]
    no_run: bool,
    /// Use the paths outside the run that the parent's record names
    #[arg(long)]
    trust: bool,
    /// Also go on after a pause of the child
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    flags: Flags,
}

/// Describes a fork's own flags. The help leaves out those of the settings that a fork keeps.
fn adjusted(flag: clap::Arg) -> clap::Arg {
    let long = flag.get_long().unwrap_or_default();
    if let Some(own) = [FORK_ROW, FORK_TRIALS].iter().find(|own| own.flag == long) {
        return flags::described(flag, own);
    }
    if flags::key_of(long).is_some_and(|key| key == SEED.key || fork::FIXED.contains(&key)) {
        flag.hide(true)
    } else {
        flag
    }
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let parent = Record::open(&args.dir)?;
    let services = super::process::runner_services()?;
    let dir = invocation::directory(Some(&args.output))?;
    let mut source = args.flags.over(Some(fork::inherit(&parent, args.trust, &services)?))?;
    source.origin = Some(invocation::origin(&source)?);
    let branch = fork::Branch { at: args.at, max_trials: args.max_trials };
    let is_made = Record::exists(&dir)
        && (!args.no_run || fork::is_child(&Record::open(&dir)?, &parent, branch, &source)?);
    if !is_made {
        fork::fork(&parent, branch, &source, &dir, &services)?;
        if let Some(name) = fork::edited_input(&parent, Path::new(".")) {
            output::tell(literal(&format!(
                "warning: `{name}` has been edited, and a fork runs the copy that its parent has; \
                 `inquest run` into the parent's directory, with --revise, runs the new one"
            )));
        }
    }
    if args.no_run {
        return output::say(output::path(&dir)).map(|()| ExitStatus::Success);
    }
    let permit =
        Permit { lift_pause: args.resume, runtime_change: args.options.accept_runtime_change, revise: false };
    let opening = fork::take_up(&parent, branch, &source, &dir, services, permit);
    let again = Relaunch::of(&source, &dir);
    args.options.attend(opening, &dir, source.contract.notify.as_ref(), &source.folder, &again)
}
