//! `completions`, `man` and `schema`: files that describe the program to other programs.

use std::io::Write;
use std::path::PathBuf;

use super::exit::ExitStatus;
use super::output;
use crate::base::error::{Context, Result};
use crate::contract::Contract;
use crate::view::campaign::snapshot::Snapshot;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Print a shell's completions
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inquest completions bash > ~/.local/share/bash-completion/completions/inquest"
)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

/// Write a manual page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder to write to
    dir: PathBuf,
}

/// Print the JSON Schema of the launch contract, or of `status --json`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest schema contract > contract.schema.json")]
pub struct Schema {
    /// Which schema
    #[arg(value_parser = ["contract", "status"])]
    name: String,
}

pub fn completions(args: &Completions, whole: clap::Command) -> Result<ExitStatus> {
    let visible = whole.get_subcommands().filter(|verb| !verb.is_hide_set()).cloned();
    let mut program = clap::Command::new("inquest").version(VERSION).subcommands(visible);
    // The generator panics if it cannot write, so it is given memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut program, "inquest", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitStatus::Success)
}

pub fn man(args: &Man, program: clap::Command) -> Result<ExitStatus> {
    let program = program.mut_subcommands(|verb| verb.version(VERSION).disable_version_flag(true));
    std::fs::create_dir_all(&args.dir)
        .and_then(|()| clap_mangen::generate_to(program, &args.dir))
        .cannot("write to", &args.dir)?;
    output::say(format!("wrote the manual pages to {}", output::path(&args.dir)))?;
    Ok(ExitStatus::Success)
}

pub fn schema(args: &Schema) -> Result<ExitStatus> {
    let settings = schemars::generate::SchemaSettings::default();
    output::json(&match args.name.as_str() {
        "contract" => settings.into_generator().into_root_schema_for::<Contract>(),
        _ => settings.for_serialize().into_generator().into_root_schema_for::<Snapshot>(),
    })?;
    Ok(ExitStatus::Success)
}
