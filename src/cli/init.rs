//! `init`: writes a contract and a program that run as they are.

use std::io::Write;
use std::path::PathBuf;

use super::exit::Exit;
use super::output;
use crate::base::error::{Context, ErrorKind, Result, refuse};
use crate::base::text::command_line;
use crate::store::disk::folder_of;

const CONTRACT: &str = include_str!("../../contracts/starter.toml");
const PROGRAM: (&str, &str) = ("starter.py", include_str!("../../contracts/starter.py"));

/// Write a starter contract and its program
#[derive(clap::Args)]
#[command(after_help = "Example:\n  inquest init study && inquest run study/inquest.toml")]
pub struct Args {
    /// A folder, or the name of a .toml or .json contract
    #[arg(default_value = "inquest.toml")]
    path: PathBuf,
}

pub fn main(args: &Args) -> Result<Exit> {
    let ending = args.path.extension().and_then(|ending| ending.to_str());
    let contract = if matches!(ending, Some("toml" | "json")) {
        args.path.clone()
    } else {
        args.path.join("inquest.toml")
    };
    let text = match ending {
        Some("json") => {
            serde_json::to_string_pretty(&CONTRACT.parse::<toml::Table>().map_err(std::io::Error::other)?)?
                + "\n"
        }
        _ => CONTRACT.to_owned(),
    };
    let program = contract.with_file_name(PROGRAM.0);
    let mut files = vec![(&contract, text.as_str())];
    files.extend(
        (std::fs::read(&program).ok().as_deref() != Some(PROGRAM.1.as_bytes()))
            .then_some((&program, PROGRAM.1)),
    );
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let taken = taken.display();
        refuse!("{taken} already exists", "give `init` another name or folder");
    }
    for (path, text) in files {
        let written = std::fs::create_dir_all(folder_of(path))
            .and_then(|()| std::fs::File::create_new(path)?.write_all(text.as_bytes()));
        written.cannot("write", path).map_err(|error| error.with_kind(ErrorKind::Input))?;
        output::say(format!("wrote {}", output::path(path)))?;
    }
    output::say(format!("next: {}", command_line(&["inquest", "run", &output::path(&contract)])))?;
    Ok(Exit::Success)
}
