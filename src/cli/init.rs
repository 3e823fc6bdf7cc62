//! `init`: writes a contract and a program that run as they are.

use std::io::Write;
use std::path::PathBuf;

use super::exit::ExitStatus;
use super::output;
use crate::base::error::{Context, ErrorKind, Result, refuse};
use crate::base::text::command_line;
use crate::store::disk::folder_of;

static EXAMPLES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/contracts");
const NAMES: [&str; 7] =
    ["starter", "kepler-energy", "interval-coverage", "newton-start", "prime-count", "stiff-solver", "suite"];

/// Write a contract and its program, which run as they are
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  inquest init study && inquest run study/inquest.toml\n  inquest init --example kepler-energy orbit"
)]
pub struct Args {
    /// A folder, or the name of a .toml or .json contract
    #[arg(default_value = "inquest.toml")]
    path: PathBuf,
    /// The example to write; `suite` is the evaluation suite
    #[arg(long, default_value = "starter", value_parser = NAMES)]
    example: String,
}

fn example(name: &str) -> std::io::Result<&'static str> {
    EXAMPLES
        .get_file(name)
        .and_then(include_dir::File::contents_utf8)
        .ok_or(std::io::ErrorKind::NotFound.into())
}

pub fn main(args: &Args) -> Result<ExitStatus> {
    let (is_suite, ending) =
        (args.example == "suite", args.path.extension().and_then(|ending| ending.to_str()));
    let (folder, name, verb) =
        if is_suite { ("suite/", "suite.toml", "eval") } else { ("", "inquest.toml", "run") };
    let contract =
        if matches!(ending, Some("toml" | "json")) { args.path.clone() } else { args.path.join(name) };
    let text = example(&format!("{folder}{}.toml", args.example))?;
    let value = serde_json::json!(text.parse::<toml::Table>().map_err(std::io::Error::other)?);
    let mut files = vec![(
        contract.clone(),
        if ending == Some("json") { format!("{value:#}\n") } else { text.to_owned() },
    )];
    let tables = value["case"].as_array().into_iter().flatten().chain([&value]);
    let inputs: std::collections::BTreeSet<&str> = tables
        .filter_map(|table| table["inputs"].as_array())
        .flatten()
        .filter_map(|input| input.as_str())
        .collect();
    for input in inputs {
        let (path, text) = (contract.with_file_name(input), example(&format!("{folder}{input}"))?);
        files.extend(
            (std::fs::read(&path).ok().as_deref() != Some(text.as_bytes())).then(|| (path, text.to_owned())),
        );
    }
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let taken = taken.display();
        refuse!("{taken} already exists", "give `init` another name or folder");
    }
    for (path, text) in &files {
        let written = std::fs::create_dir_all(folder_of(path))
            .and_then(|()| std::fs::File::create_new(path)?.write_all(text.as_bytes()));
        written.cannot("write", path).map_err(|error| error.with_kind(ErrorKind::Input))?;
        output::say(format!("wrote {}", output::path(path)))?;
    }
    output::say(format!("next: {}", command_line(&["inquest", verb, &output::path(&contract)])))?;
    Ok(ExitStatus::Success)
}
