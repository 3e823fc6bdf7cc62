//! `fork`: a new campaign from a point of an old one.

use std::path::PathBuf;

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::flags::Flags;
use super::invocation::{self, Relaunch};
use super::output;
use crate::base::error::Result;
use crate::ops::fork;
use crate::ops::resume::Permit;
use crate::store::record::Record;

/// Start a new campaign from any row of an old one, with a new budget, instruction or model
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    mut_args(hide_if_fixed),
    after_help = "Examples:\n  inquest fork artifacts/study --output artifacts/longer --max-wall-seconds 86400\n  inquest fork artifacts/study --at 120 --output artifacts/other --instruction 'Try implicit methods.'"
)]
pub struct Args {
    /// The parent's run directory, which is not written to
    dir: PathBuf,
    /// The last row that the child shares [default: the parent's last]
    #[arg(long, value_name = "SEQ")]
    at: Option<u64>,
    /// Go on with each undecided `rate` or sequential `mean`, with its trials and its level, up to so many a group
    #[arg(long, value_name = "N")]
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

/// A fork keeps these settings of its parent, so its help leaves their flags out.
fn hide_if_fixed(flag: clap::Arg) -> clap::Arg {
    let fixed = ["hypothesis", "hypothesis_file", "completion", "input", "seed", "guided_commission"];
    if fixed.contains(&flag.get_id().as_str()) { flag.hide(true) } else { flag }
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
    }
    if args.no_run {
        return output::say(output::path(&dir)).map(|()| ExitStatus::Success);
    }
    let permit = Permit { lift_pause: args.resume, runtime_change: args.options.accept_runtime_change };
    let opening = fork::take_up(&parent, branch, &source, &dir, services, permit);
    let again = Relaunch::of(&source, &dir);
    args.options.attend(opening, &dir, source.contract.notify.as_ref(), &source.folder, &again)
}
