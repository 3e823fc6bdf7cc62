//! The inputs that a command reads and that its own `inputs` leave out. It might go on with a default, in silence.

use std::path::Path;

use super::by_hand::left_out::Search;
use super::by_hand::program::ProgramText;
use crate::base::document::{Flaw, flaw};
use crate::base::path::RelPath;
use crate::contract::Contract;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::stages::files_within;
use crate::process::environment::Environment;

/// The file of each Python module that `program` imports, with the script that does.
fn imported(program: &ProgramText) -> impl Iterator<Item = (RelPath, String)> {
    program.texts.iter().flat_map(|text| {
        text.module_files().filter_map(move |(file, _)| Some((RelPath::try_from(file).ok()?, text.label())))
    })
}

/// `folder` is the real path of the contract's.
pub fn check(
    contract: &Contract,
    folder: &Path,
    inputs: &Files,
    environment: &Environment,
) -> Result<(), Flaw> {
    for (table, evidence) in contract.pinned() {
        for (key, command) in evidence.narrowed_commands() {
            let paths = command.seen_paths(&command.every_listing().concat(), inputs);
            let names = paths.iter().flat_map(|path| files_within(inputs, path));
            let seen: Files = names.map(|name| (name.clone(), inputs[name])).collect();
            let alone = Evidence {
                command: command.command.clone(),
                env: command.env.clone(),
                ..Evidence::default()
            };
            let contract = &Contract { evidence: Some(alone), ..Contract::about("") };
            let program = &ProgramText::of(contract, folder, &seen);
            let missed = Search { program, contract, folder, inputs: &seen, apart: &[], environment }.run();
            let read = missed.into_iter().filter_map(|file| Some((file.name?, file.by)));
            if let Some((name, by)) = read
                .chain(imported(program))
                .find(|(name, _)| inputs.contains_key(name) && !seen.contains_key(name))
            {
                flaw!(
                    format!("{table}.{key}"),
                    "{by} reads `{name}`, which these `inputs` leave out, so it would run without it",
                    "add \"{name}\" to them"
                );
            }
        }
    }
    Ok(())
}
