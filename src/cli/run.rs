//! `run`: starts a campaign or, repeated, goes on with it.

use std::path::{Path, PathBuf};

use super::attend::RunOptions;
use super::exit::ExitStatus;
use super::flags::Flags;
use super::invocation::{self, Relaunch};
use super::output;
use crate::base::error::Result;
use crate::base::phrase::{Argument, Mention, phrase};
use crate::base::text::literal;
use crate::contract::DaskCluster;
use crate::ledger::event::Ending;
use crate::ops::resume::{self, Opening, Permit};
use crate::ops::source::Source;
use crate::ops::{outdated, run};
use crate::runner::dispatcher::Ready;
use crate::store::record::Record;
use crate::view::words::halt;

/// Run a campaign; repeated, go on with it, or run again what an edit has changed
#[derive(clap::Args)]
#[command(
    args_override_self = true,
    after_help = "Examples:\n  inquest run study.toml --output artifacts/study\n  \
    inquest run --quiet study.toml --output 'nightly/{date}' --expect supported\n  \
    inquest run --hypothesis-file claim.txt --model my-model --base-url http://127.0.0.1:8080/v1"
)]
pub struct Args {
    /// A launch contract, in TOML or JSON; - is stdin [default: inquest.toml]
    contract: Option<PathBuf>,
    /// The run directory; {date} becomes today's UTC date [default: `run_directory`, or a new one under artifacts/]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Go on after any pause but an unanswered approval
    #[arg(long)]
    resume: bool,
    /// Start the next revision also of a campaign that has a driver, or that was paused or cancelled
    #[arg(long)]
    revise: bool,
    /// Take finished trials from a campaign, or a folder of them; may be repeated
    #[arg(long, value_name = "DIR")]
    reuse: Vec<PathBuf>,
    /// Run the seeded plan twice, under DIR, and name the first step at which the runs differ
    #[arg(long, hide_short_help = true, conflicts_with_all = ["detach", "resume", "expect", "reuse"])]
    golden: bool,
    /// The table [execution.dask] as JSON, which the Python package gives for a `Client`
    #[arg(long, hide = true, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<DaskCluster>(text))]
    dask: Option<DaskCluster>,
    #[command(flatten)]
    options: RunOptions,
    #[command(flatten)]
    flags: Flags,
}

fn warn_of_files_out_of_sight(ready: &mut Ready) {
    for file in ready.equipment.toolchain.files_out_of_sight() {
        output::tell(format!(
            "warning: the command names {}, which the sandbox does not show; \
             list it in `inputs` and name it by a relative path, or make it a data set",
            output::path(&file)
        ));
    }
}

fn tell_of_a_new_revision(ready: &Ready) {
    if let Some(revision) =
        ready.journal.record.manifest.revision.as_ref().filter(|_| ready.journal.state().rows == 0)
    {
        output::tell(literal(&format!("revision {} starts, since {}", revision.number, revision.change)));
    }
}

/// An old result is printed just as a new one is.
fn tell_if_ended(source: &Source, dir: &Path) -> Result<()> {
    let record = Record::open(dir)?;
    if !resume::is_reported(&record)? {
        return Ok(());
    }
    let state = record.fold()?.state;
    let changes = outdated::changes(source, &record, &state, &super::process::environment())?;
    let may_differ = !changes.is_empty() || !source.contract.execution.connect.is_empty();
    output::note(&match state.ending() != Some(Ending::Completed) || may_differ {
        true => phrase![
            "this campaign had already ended, so nothing ran; to run it again, ",
            Mention::TurnOn(Argument::Revise)
        ],
        false => phrase![
            "this campaign had already ended, so nothing ran; to run it again, choose another ",
            Argument::Output
        ],
    });
    for changed in changes {
        let name = literal(&changed.name);
        let (kind, _) = halt::relied_on(&changed.name);
        output::tell(format!("warning: {kind} has changed since this result was found: {name}"));
    }
    Ok(())
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let mut source = args.flags.runnable(args.contract.as_deref())?;
    source.reuse.clone_from(&args.reuse);
    if let Some(cluster) = &args.dask {
        source.move_to(cluster.clone());
    }
    let dir = invocation::directory(args.output.clone().or(source.run_directory()).as_deref())?;
    if args.golden {
        source.origin = Some(invocation::origin(&source)?);
        return super::golden::main(&source, &dir);
    }
    see_through(
        source,
        &dir,
        Permit { lift_pause: args.resume, revise: args.revise, ..Permit::default() },
        &args.options,
    )
}

/// Launches `source` in `dir`, and attends to it as `options` say.
pub fn see_through(
    mut source: Source,
    dir: &Path,
    permit: Permit,
    options: &RunOptions,
) -> Result<ExitStatus> {
    source.origin = Some(invocation::origin(&source)?);
    let permit = Permit { runtime_change: options.accept_runtime_change, ..permit };
    let mut opening = run::open(&source, dir, super::process::runner_services()?, permit);
    if options.is_read() {
        match &mut opening {
            Ok(Opening::Ready(ready)) => {
                tell_of_a_new_revision(ready);
                warn_of_files_out_of_sight(ready);
            }
            // If the record cannot be read, the summary says so.
            Ok(Opening::AtRest) => drop(tell_if_ended(&source, dir)),
            Err(_) => {}
        }
    }
    let again = Relaunch::of(&source, dir);
    options.attend(opening, dir, source.contract.notify.as_ref(), &source.folder, &again)
}
