//! `run`: starts a campaign.

use std::path::{Path, PathBuf};

use super::exit::Exit;
use super::flags::Flags;
use super::{output, progress, status};
use crate::base::document::Flaw;
use crate::base::error::Result;
use crate::process::interrupt::Interrupt;
use crate::runner::{Parts, launch};
use crate::view::snapshot::{Phase, Snapshot};

/// Run a campaign
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  inquest run study.toml --output artifacts/study\n  \
    inquest run --hypothesis-file claim.txt --model my-model --base-url http://127.0.0.1:8080/v1")]
pub struct Args {
    /// A launch contract, in TOML or JSON
    contract: Option<PathBuf>,
    /// The run directory [default: a new one under artifacts/]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Show no progress
    #[arg(long, short)]
    quiet: bool,
    /// Exit with 5 if the campaign completes with the other verdict
    #[arg(long, value_name = "VERDICT", value_parser = ["supported", "falsified"])]
    expect: Option<String>,
    #[command(flatten)]
    flags: Flags,
}

pub fn main(args: &Args) -> Result<Exit> {
    let source = args.flags.source(args.contract.as_deref())?;
    let contract = &source.contract;
    if contract.model.is_none() && contract.pinned().next().is_none() {
        source.inputs()?;
        let hint = "add an [evidence] table or a [model], or give --model and --base-url";
        return Err(source.locate(Flaw::new("hypothesis", "nothing would test the hypothesis", hint)));
    }
    let parts = Parts { interrupt: Interrupt::from_signals()?, ..Parts::new(super::environment()) };
    let dir = match &args.output {
        Some(dir) => dir.clone(),
        None => Path::new("artifacts").join(launch::campaign_id(parts.clock.now())?),
    };
    let mut runner = launch::start(&source, &dir, parts)?;
    if !args.quiet {
        runner.observe(progress::observer());
    }
    runner.run()?;
    drop(runner);
    let snapshot = Snapshot::read(&dir)?;
    let _ = output::say(format!("{}\nrun directory: {}", status::render(&snapshot), output::path(&dir)));
    let surprising = snapshot.phase == Phase::Completed
        && args.expect.as_ref().is_some_and(|verdict| *verdict != snapshot.verdict);
    Ok(if surprising { Exit::Unexpected } else { snapshot.phase.into() })
}
