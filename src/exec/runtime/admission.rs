//! Refusing evidence that names a program or a data set which this machine does not supply.

use super::toolchain::{Toolchain, is_own_program, sealed_program};
use super::{companions, libraries};
use crate::base::document::{Flaw, flaw};
use crate::base::error::{Error, Result, refuse};
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::stages::data_entry;

/// In a program's own source, `{data.shape}` is most likely that language's, so a word of several lines names none.
fn data_names(word: &str) -> impl Iterator<Item = &str> {
    let is_argument = word.lines().nth(1).is_none() && !word.ends_with('\n');
    let names = word.split("{data.").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter(move |name| {
        is_argument && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    })
}

impl Toolchain {
    /// Refuses a path in a data set that a command lists and that is not there.
    pub(super) fn check_data_parts(&self, evidence: &Evidence) -> Result<(), Flaw> {
        for (key, command) in evidence.narrowed_commands() {
            for entry in command.every_listing().concat() {
                let Some((name, inner)) = data_entry(&entry) else { continue };
                let set = self.data.iter().find(|set| set.declared_name() == Some(name));
                if set.is_some_and(|set| !inner.is_empty() && !set.path.join(inner).exists()) {
                    flaw!(
                        key,
                        "the data set `{name}` has no `{inner}`",
                        "mend the entry or the case, or put it there"
                    );
                }
            }
        }
        Ok(())
    }

    /// Refuses a program whose libraries the loader cannot find, unless the contract says where they are.
    fn admit_program(&mut self, evidence: &Evidence, word: &str) -> Result<()> {
        let is_told = [&self.contract.execution.env, &evidence.env]
            .iter()
            .any(|env| env.contains_key(libraries::SEARCH_PATH));
        if let Some(library) = self.runtimes.admit(word)?.linked.missing.first().filter(|_| !is_told) {
            refuse!(
                "`{word}` needs {library}, which the loader cannot find",
                "launch with LD_LIBRARY_PATH=FOLDER, or give a capability mounts = [\"FOLDER\"] and env = {{ LD_LIBRARY_PATH = \"FOLDER\" }}"
            );
        }
        Ok(())
    }

    /// Finds the programs of evidence that the operator wrote.
    pub(super) fn admit(&mut self, evidence: &Evidence, inputs: &Files) -> Result<(), Flaw> {
        if let Some(name) = &evidence.capability {
            self.capability(name).map_err(Flaw::at("capability"))?;
        }
        for (key, word) in evidence.programs() {
            let found = match (sealed_program(word, inputs), &evidence.capability) {
                (Some(file), _) if !file.executable => {
                    Err(Error::input(format!("`{word}` is not executable"), format!("run `chmod +x {word}`")))
                }
                _ if is_own_program(evidence, word, inputs) => Ok(()),
                (_, Some(name)) => self.tooling(Some(name), Some(word)).map(drop),
                (_, None) => self.admit_program(evidence, word),
            };
            found.map_err(Flaw::at(key))?;
        }
        let is_installed =
            |name: &String| self.environment.which(name).is_some() && evidence.capability.is_none();
        for name in companions::names(evidence).into_iter().filter(is_installed).collect::<Vec<_>>() {
            // The word may only look like a program's name.
            let _ = self.runtimes.admit(&name);
        }
        self.check_data_names(evidence, true).map_err(Flaw::at("command"))
    }

    /// Refuses a command that names a data set which the operator did not give, or hid from it.
    pub fn check_data_names(&self, evidence: &Evidence, is_pinned: bool) -> Result<()> {
        let words = evidence.commands().flat_map(|(key, words)| words.iter().map(move |word| (key, word)));
        let listed = evidence.input_lists().flat_map(|(_, entries)| entries).map(|entry| ("inputs", entry));
        for (key, word) in words.chain(listed).chain(evidence.env.values().map(|value| ("env", value))) {
            for name in data_names(word) {
                if !self.contract.execution.data.contains_key(name) {
                    refuse!(
                        "there is no data set `{name}`",
                        "the operator names data sets in `data` under [execution]"
                    );
                }
                if self.contract.hides_data(name) && !(key == "judge" && is_pinned) {
                    refuse!(
                        "the data set `{name}` is hidden, so only the `judge` of pinned evidence can name it",
                        "take it out of `{key}`"
                    );
                }
            }
        }
        Ok(())
    }
}
