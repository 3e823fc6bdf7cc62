//! `try`: runs one trial with its output live, and shows what was read. It records nothing.

use std::path::PathBuf;

use super::exit::ExitStatus;
use super::flags::Equipping;
use super::invocation::CONTRACT;
use super::mirror::{Mirror, announce};
use super::output::{self, BOLD};
use crate::base::error::Result;
use crate::base::text::literal;
use crate::evidence::rendering::fill_words;
use crate::evidence::trial::Outcome;
use crate::ops::rehearse::Rehearsal;
use crate::view::planned::rehearsal;

/// Run one trial in the sandbox with its output live, and show the metrics and the outcome; nothing is recorded
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest try study.toml --case steps=64")]
pub struct Args {
    /// A launch contract, in TOML or JSON
    #[arg(default_value = CONTRACT)]
    contract: PathBuf,
    /// A parameter's value, or the seed; may be repeated [default: the first case]
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    case: Vec<(String, String)>,
    /// The claim whose evidence is tried [default: the first that has any]
    #[arg(long, value_name = "ID")]
    claim: Option<String>,
    /// The sandbox
    #[arg(long, value_parser = ["auto", "bubblewrap", "landlock"])]
    sandbox: Option<String>,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it like steps=64")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let source = Equipping::with_sandbox(args.sandbox.clone()).source(Some(&args.contract))?;
    let mut trial =
        Rehearsal::new(&source, args.claim.as_deref(), &args.case, super::process::runner_services()?)?;
    let mirror = Mirror::default();
    while let Some((name, words)) = trial.next_build()? {
        announce(&name, &words)?;
        let (_, failure) = trial.build(mirror.echo())?;
        mirror.finish()?;
        if let Some(failure) = failure {
            output::say(format!("\n{}", literal(&failure)))?;
            return Ok(if trial.was_stopped() { ExitStatus::Cancelled } else { ExitStatus::Failure });
        }
    }
    for (title, words) in trial.commands() {
        announce(&title, &words)?;
    }
    let (finished, judgement, unchecked) = trial.run(mirror.echo())?;
    mirror.finish()?;
    if trial.was_stopped() {
        return Ok(ExitStatus::Cancelled);
    }
    if let Some((words, log)) = trial.evidence.judge.as_ref().zip(finished.judge_log.clone()) {
        announce("judge", &fill_words(words, &trial.spec.case, trial.spec.seed))?;
        mirror.echo()(&[finished.output.clone().unwrap_or_default(), log]);
        mirror.finish()?;
    }
    let lines = rehearsal::lines(&trial.evidence, &judgement, unchecked.as_ref(), &trial.cautions);
    output::say(format!("\n{BOLD}{}{BOLD:#}\n{}", rehearsal::cost(&finished.completion), lines.join("\n")))?;
    Ok(if judgement.classification.outcome() == Outcome::Invalid {
        ExitStatus::Failure
    } else {
        ExitStatus::Success
    })
}
