//! `init`: writes a contract and a program that run as they are, or a contract for a command.

use std::path::{Path, PathBuf};

use super::exit::ExitStatus;
use super::mirror::{Mirror, announce};
use super::output;
use crate::base::error::{ErrorKind, Result, refuse};
use crate::base::text::command_line;
use crate::ops::examples::{Example, NAMES};
use crate::ops::rehearse::Rehearsal;
use crate::ops::scaffold::Scaffold;
use crate::store::disk::{create_new, folder_of};
use crate::view::planned::rehearsal;

/// Write an example that runs as it is, or a contract for your own command
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inquest init study && inquest run study/inquest.toml\n  inquest init --example kepler-energy orbit\n  inquest init -- python3 train.py --epochs 3"
)]
pub struct Args {
    /// A folder, or the name of a .toml or .json contract
    #[arg(default_value = "inquest.toml")]
    path: PathBuf,
    /// The example to write; `suite` is the evaluation suite
    #[arg(long, default_value = "starter", value_parser = NAMES)]
    example: String,
    /// A further file or folder that the command needs; may be repeated
    #[arg(long, value_name = "PATH", requires = "command")]
    input: Vec<String>,
    /// A command to run once in the sandbox; the contract lists the metrics that it gives
    #[arg(last = true, conflicts_with = "example")]
    command: Vec<String>,
}

fn refuse_if_taken(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        let taken = path.display();
        refuse!("{taken} already exists", "give `init` another name or folder");
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    create_new(path, text.as_bytes()).map_err(|error| error.with_kind(ErrorKind::Input))?;
    output::say(format!("wrote {}", output::path(path)))
}

/// The contract is written after a failure too, since mending it and trying again is the way on.
fn for_command(args: &Args, contract: &Path) -> Result<ExitStatus> {
    refuse_if_taken(contract)?;
    if contract.extension().is_some_and(|ending| ending == "json") {
        refuse!(
            "a contract for a command has comments, which JSON lacks",
            "give it a name that ends in .toml"
        );
    }
    let folder = folder_of(contract);
    let services = super::process::runner_services()?;
    let mut scaffold = Scaffold::new(&args.command, &Default::default(), &args.input, folder)?;
    while scaffold.add_files_read(folder, &services.environment)? {}
    let mut trial = Rehearsal::new(&scaffold.source(folder)?, None, &[], services)?;
    let mirror = Mirror::default();
    announce(&format!("in {}", trial.sandbox()), &trial.evidence.argv(&trial.spec.case, trial.spec.seed))?;
    let (finished, judgement, found) = trial.run(mirror.echo())?;
    mirror.finish()?;
    if trial.was_stopped() {
        return Ok(ExitStatus::Cancelled);
    }
    scaffold.take(&finished, found);
    let lines = rehearsal::lines(&trial.evidence, &judgement, scaffold.found.as_ref(), &[]);
    output::say(format!("\n{}\n{}\n", rehearsal::cost(&finished.completion), lines.join("\n")))?;
    write(contract, &scaffold.text(&finished))?;
    let has_run = finished.completion.exit.succeeded();
    let step =
        if has_run { "write its hypothesis and `expect`" } else { "add any file that it lacks to `inputs`" };
    output::say(format!(
        "next: {step}, then {}",
        command_line(&["inquest", "try", &output::path(contract)])
    ))?;
    Ok(if has_run { ExitStatus::Success } else { ExitStatus::Failure })
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let is_suite = args.example == "suite";
    let ending = args.path.extension().and_then(|ending| ending.to_str());
    let (name, verb) = if is_suite { ("suite.toml", "eval") } else { ("inquest.toml", "run") };
    let contract =
        if matches!(ending, Some("toml" | "json")) { args.path.clone() } else { args.path.join(name) };
    if !args.command.is_empty() {
        return for_command(args, &contract);
    }
    let Example { text, value, inputs } = Example::named(&args.example)?;
    let mut files = vec![(
        contract.clone(),
        if ending == Some("json") { format!("{value:#}\n") } else { text.to_owned() },
    )];
    for (input, text) in inputs {
        let path = contract.with_file_name(input);
        files.extend(
            (std::fs::read(&path).ok().as_deref() != Some(text.as_bytes())).then(|| (path, text.to_owned())),
        );
    }
    files.iter().try_for_each(|(path, _)| refuse_if_taken(path))?;
    files.iter().try_for_each(|(path, text)| write(path, text))?;
    let needs_driver = value["improve"].is_object() && value["improve"]["ranges"].is_null();
    let first = if needs_driver { "add a [model] or an [agent], then " } else { "" };
    output::say(format!("next: {first}{}", command_line(&["inquest", verb, &output::path(&contract)])))?;
    Ok(ExitStatus::Success)
}
