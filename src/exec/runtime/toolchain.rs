//! All that this machine supplies to a campaign's commands, each thing found and checked once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;
use std::sync::Arc;

use super::capability::InstalledCapability;
use super::data::{self, DataSet};
use super::programs::{Runtimes, Tooling};
use crate::base::document::Flaw;
use crate::base::error::{Error, Result, refuse};
use crate::base::path::RelPath;
use crate::catalog::Catalog;
use crate::contract::Contract;
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files};
use crate::exec::command::Control;
use crate::exec::launcher::Launcher;
use crate::exec::sandbox::devices;
use crate::ledger::event::Runtime;
use crate::process::environment::Environment;

pub struct Toolchain {
    pub contract: Arc<Contract>,
    pub launcher: Arc<Launcher>,
    pub catalog: Catalog,
    pub data: Arc<[DataSet]>,
    /// The GPUs of each trial that runs at once.
    pub gpus: Vec<String>,
    environment: Environment,
    runtimes: Runtimes,
    capabilities: BTreeMap<String, InstalledCapability>,
}

/// The sealed file that a command's first word names, if it is a relative path to one.
fn sealed_program<'a>(word: &str, files: &'a Files) -> Option<&'a FileRef> {
    files.get(&RelPath::try_from(word.to_owned()).ok().filter(|_| word.contains('/'))?)
}

/// Whether the first word of a command is no installed program: it is sealed, or `setup` builds it, or it
/// depends on the case.
pub fn is_own_program(evidence: &Evidence, word: &str, sealed: &Files) -> bool {
    word.contains('{')
        || sealed_program(word, sealed).is_some()
        || evidence.setup.is_some() && word.starts_with("./")
}

impl Toolchain {
    /// `folder` is what the contract's paths are relative to. `inputs` are the files that pinned trials hold.
    pub fn gather(
        contract: &Contract,
        folder: &Path,
        inputs: &Files,
        launcher: Launcher,
        environment: &Environment,
    ) -> Result<Self, Flaw> {
        let execution = &contract.execution;
        let find = |(name, path): (&String, &String)| {
            DataSet::find(name, &environment.resolve(path, folder))
                .map_err(Flaw::at(format!("execution.data.{name}")))
        };
        let gpus = if execution.has_devices_here() { execution.gpus } else { 0 };
        let mut toolchain = Self {
            contract: Arc::new(contract.clone()),
            launcher: Arc::new(launcher),
            catalog: Catalog::load(contract, folder, environment)?,
            data: execution.data.iter().map(find).collect::<Result<_, _>>()?,
            gpus: devices::share(gpus, execution.jobs(), environment).map_err(Flaw::at("execution.gpus"))?,
            environment: environment.clone(),
            runtimes: Runtimes::new(environment.clone(), folder),
            capabilities: BTreeMap::new(),
        };
        for (key, evidence) in contract.pinned() {
            toolchain.admit(evidence, inputs).map_err(|flaw| flaw.under(&key))?;
        }
        let own = toolchain.catalog.capabilities.values().filter(|found| found.folder.is_some());
        for name in
            own.filter(|_| contract.has_free_driver()).map(|found| found.name.clone()).collect::<Vec<_>>()
        {
            toolchain.capability(&name).map_err(Flaw::at("capability_directory"))?;
        }
        // A script or a driver may call for Python later. A campaign that never does can do without it.
        let _ = toolchain.runtimes.admit("python3");
        Ok(toolchain)
    }

    /// Finds the programs of evidence that the operator wrote.
    fn admit(&mut self, evidence: &Evidence, inputs: &Files) -> Result<(), Flaw> {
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
                (_, None) => self.runtimes.admit(word).map(drop),
            };
            found.map_err(Flaw::at(key))?;
        }
        self.check_data_names(evidence).map_err(Flaw::at("command"))
    }

    /// Refuses a command that names a data set which the operator did not give.
    pub fn check_data_names(&self, evidence: &Evidence) -> Result<()> {
        let words = evidence.command.iter().chain(evidence.setup.iter().flatten());
        // In a program's own source, `{data.shape}` is most likely that language's.
        let arguments = words.filter(|word| word.lines().nth(1).is_none() && !word.ends_with('\n'));
        let names = arguments
            .flat_map(|word| word.split("{data.").skip(1))
            .filter_map(|rest| Some(rest.split_once('}')?.0));
        let mut names =
            names.filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
        if let Some(name) = names.find(|name| !self.contract.execution.data.contains_key(*name)) {
            refuse!(
                "there is no data set `{name}`",
                "the operator names data sets in `data` under [execution]"
            );
        }
        Ok(())
    }

    fn capability(&mut self, name: &str) -> Result<&mut InstalledCapability> {
        let vacant = match self.capabilities.entry(name.to_owned()) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(vacant) => vacant,
        };
        let found =
            InstalledCapability::find(self.catalog.capability(name)?, &self.contract, &self.environment);
        let examined = found
            .and_then(|mut found| found.examine(&*self.launcher.executor, &self.contract).map(|()| found));
        Ok(vacant.insert(examined.map_err(|error| error.at(format!("the capability `{name}`")))?))
    }

    /// How to run a command. `word` is its first, unless that is a file of the experiment's own.
    pub fn tooling(&mut self, capability: Option<&str>, word: Option<&str>) -> Result<Tooling> {
        let contract = Arc::clone(&self.contract);
        let mut tooling = match capability {
            Some(name) => self.capability(name)?.tooling(word, &contract)?,
            None => self.runtimes.tooling(word, &contract)?,
        };
        tooling.setting.readable.extend(self.data.iter().map(|set| set.path.clone()));
        tooling.setting.readable.dedup();
        tooling
            .setting
            .env
            .extend(self.gpus.first().map(|names| (devices::VISIBLE[0].to_owned(), names.clone())));
        Ok(tooling)
    }

    /// How to run the program `word` of `evidence`, among the files `sealed`.
    pub fn tooling_for(&mut self, evidence: &Evidence, word: &str, sealed: &Files) -> Result<Tooling> {
        self.tooling(
            evidence.capability.as_deref(),
            Some(word).filter(|word| !is_own_program(evidence, word, sealed)),
        )
    }

    /// The words that are really run: with the program's path, and each data set's.
    pub fn argv(&self, tooling: &Tooling, words: &[String]) -> Vec<String> {
        tooling.argv(words.iter().map(|word| data::fill(&self.data, word)).collect())
    }

    /// The runtime or the data set that the record calls `name`, if it is there now.
    pub fn current(&mut self, name: &str) -> Option<Runtime> {
        if let Some(set) = self.data.iter().find(|set| set.name == name) {
            return Some(set.fingerprint(&Control::default()).ok()?.content);
        }
        match name.split_once(':').filter(|(first, _)| !first.contains('/')) {
            Some((capability, word)) => self.tooling(Some(capability), Some(word)).ok()?.runtime,
            None => self.tooling(None, Some(name)).ok()?.runtime,
        }
    }
}
