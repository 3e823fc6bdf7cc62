//! All that this machine supplies to a campaign's commands, each thing found and checked once.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::capability::InstalledCapability;
use super::data::{self, DataSet};
use super::footprint::{Footprint, Footprints};
use super::programs::{Program, Runtimes, Tooling};
use super::reliance::Reliance;
use super::surroundings::Surroundings;
use super::{companions, inherited, inventory, libraries, threads};
use crate::base::digest::Digest;
use crate::base::document::Flaw;
use crate::base::error::Result;
use crate::base::limits::COMPANION_NAMES;
use crate::base::path::RelPath;
use crate::catalog::Catalog;
use crate::contract::{Contract, Jobs};
use crate::evidence::contract::Evidence;
use crate::evidence::files::{FileRef, Files, Layout};
use crate::evidence::measured;
use crate::exec::checkout::Checkouts;
use crate::exec::command::{Control, Setting};
use crate::exec::launcher::Launcher;
use crate::exec::sandbox::kind::Sandbox;
use crate::exec::sandbox::{devices, variables, visible};
use crate::exec::secrets::Secrets;
use crate::exec::visibility::Machine;
use crate::format::manifest::{LaunchState, NamedByProgram, Software};
use crate::ledger::circumstances::Unseen;
use crate::ledger::event::Runtime;
use crate::process::environment::{Environment, SYSTEM_PATH, search};

pub struct Toolchain {
    pub contract: Arc<Contract>,
    pub launcher: Arc<Launcher>,
    pub catalog: Catalog,
    pub data: Arc<[DataSet]>,
    /// The GPUs of each trial that runs at once.
    pub gpus: Vec<String>,
    /// Whether its contract's `jobs` are this machine's cores, of which trials get as many as it bears.
    pub fills_the_machine: bool,
    pub footprints: Arc<Footprints>,
    /// Where the originals of the hidden inputs are. A data set or a runtime may lie around them.
    pub hidden_paths: Vec<PathBuf>,
    pub secrets: Secrets,
    pub checkouts: Checkouts,
    surroundings: Surroundings,
    /// The variables that trials inherit from the shell of the launch, and the places that those name.
    variables: BTreeMap<String, String>,
    named_places: Vec<PathBuf>,
    named: NamedByProgram,
    layout: Option<Digest>,
    /// The times of the inputs, if the program shows a sign of comparing them.
    times: Option<Arc<Layout>>,
    pub(super) environment: Environment,
    pub(super) runtimes: Runtimes,
    capabilities: BTreeMap<String, InstalledCapability>,
}

/// The sealed file that a command's first word names, if it is a relative path to one.
pub(super) fn sealed_program<'a>(word: &str, files: &'a Files) -> Option<&'a FileRef> {
    files.get(&RelPath::try_from(word.to_owned()).ok().filter(|_| word.contains('/'))?)
}

/// Whether the first word of a command is no installed program: it is sealed, or an earlier command builds it, or it
/// depends on the case.
pub fn is_own_program(evidence: &Evidence, word: &str, sealed: &Files) -> bool {
    word.contains('{')
        || sealed_program(word, sealed).is_some()
        || evidence.builds() && word.starts_with("./")
}

impl Toolchain {
    /// `folder` is what the contract's paths are relative to. `inputs` are the files that pinned trials hold.
    /// `recalled` are the record's folders of libraries. A record may be anyone's, so only the sandbox loads from them.
    pub fn gather(
        contract: &Contract,
        folder: &Path,
        inputs: &Files,
        launcher: Launcher,
        environment: &Environment,
        recalled: &[String],
        state: Option<&LaunchState>,
    ) -> Result<Self, Flaw> {
        let variables = state.map(|state| state.variables.clone()).unwrap_or_default();
        let execution = &contract.execution;
        let data: Vec<DataSet> = data::find_each(&execution.data, folder, environment)
            .map(|(name, found)| found.map_err(Flaw::at(format!("execution.data.{name}"))))
            .collect::<Result<_, _>>()?;
        let gpus = if execution.has_devices_here() { execution.gpus } else { 0 };
        let (named_places, named_sets) = inherited::mounts(&variables, folder, environment);
        let fills_the_machine = contract.fills_the_machine();
        let hidden = inputs.iter().filter(|(name, _)| contract.hides(name));
        let mut own = contract.clone();
        own.execution.jobs = fills_the_machine.then(|| Jobs::Count(threads::cores())).or(execution.jobs);
        let mut toolchain = Self {
            contract: Arc::new(own),
            fills_the_machine,
            launcher: Arc::new(launcher),
            catalog: Catalog::load(contract, folder, environment)?,
            data: Arc::default(),
            footprints: Arc::new(Footprints::new(environment.clone())),
            hidden_paths: Vec::new(),
            secrets: Secrets::take(&execution.secrets, environment).map_err(Flaw::at("execution.secrets"))?,
            checkouts: Checkouts::new(folder, state, hidden.map(|(_, file)| file.sha256).collect()),
            surroundings: Surroundings::default(),
            variables,
            named_places,
            named: state.map(|state| state.named.clone()).unwrap_or_default(),
            layout: state.map(LaunchState::layout_digest),
            times: state.filter(|state| state.order.is_some()).map(|state| Arc::new(state.layout.clone())),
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
        for (name, path) in state.into_iter().flat_map(|state| &state.programs) {
            // The word may only look like a program's name.
            let _ = toolchain.runtimes.admit_at(name, Path::new(path));
        }
        toolchain.surroundings = toolchain.look_around(inputs, recalled);
        toolchain.data = data.into_iter().chain(named_sets).chain(toolchain.surroundings.watched()).collect();
        for (key, evidence) in contract.runnable() {
            toolchain.check_data_parts(&evidence).map_err(|flaw| flaw.under(&key))?;
        }
        Ok(toolchain)
    }

    pub fn machine(&self) -> Machine {
        Machine {
            sandbox: self.launcher.executor.name(),
            tracked: Arc::clone(&self.checkouts.tracked),
            data: Arc::clone(&self.data),
            footprints: Arc::clone(&self.footprints),
            times: self.times.clone(),
        }
    }

    fn programs(&self) -> impl Iterator<Item = &Program> {
        let own = self.capabilities.values().map(|found| &found.runtimes);
        own.chain([&self.runtimes]).flat_map(|runtimes| runtimes.known().values())
    }

    /// A plan of compiled programs alone is not held up by a change to some Python package or other library.
    fn look_around(&mut self, inputs: &Files, recalled: &[String]) -> Surroundings {
        let contract = Arc::clone(&self.contract);
        let loads_more = |(_, evidence): (String, &Evidence)| {
            let (programs, starter) = self.involved(evidence, inputs);
            starter.is_some()
                || evidence.capability.is_some()
                || programs.iter().any(|program| !program.needs.packages.is_empty())
        };
        let is_open = contract.has_free_driver()
            || contract.pinned().next().is_none()
            || contract.pinned().any(loads_more);
        let imports =
            self.variables.get(variables::IMPORTS).into_iter().flat_map(|list| inherited::imports(list));
        let editables = self.programs().flat_map(|program| program.needs.editables.clone());
        let editables = editables.chain(imports).filter(|_| is_open);
        let mut folders = libraries::search_folders(&self.environment, recalled);
        let is_linked = |folder: &PathBuf| {
            self.programs()
                .flat_map(|program| &program.linked.found)
                .any(|library| library.starts_with(folder))
        };
        folders.retain(|folder| {
            (is_open || is_linked(folder) || recalled.iter().any(|known| folder == Path::new(known)))
                && !contract.execution.env.contains_key(libraries::SEARCH_PATH)
        });
        Surroundings::new(editables.collect(), folders, inputs)
    }

    /// The installed programs that `evidence` runs, and a word of it that may start any other.
    fn involved(&mut self, evidence: &Evidence, sealed: &Files) -> (Vec<Program>, Option<String>) {
        let runtimes = match evidence.capability.as_ref().and_then(|name| self.capabilities.get_mut(name)) {
            Some(capability) => &mut capability.runtimes,
            None => &mut self.runtimes,
        };
        let firsts = evidence.programs().map(|(_, word)| word.to_owned());
        let (own, mut words): (Vec<String>, Vec<String>) =
            firsts.partition(|word| is_own_program(evidence, word, sealed));
        words.extend(companions::names(evidence));
        let mut programs: Vec<Program> =
            words.iter().filter_map(|word| runtimes.find(word).ok().cloned()).collect();
        let interpreters: Vec<String> =
            programs.iter().filter_map(|program| program.interpreter.clone()).collect();
        let mut installed = words.iter().chain(&interpreters);
        let starter =
            own.first().or_else(|| installed.find(|word| companions::starts_anything(word))).cloned();
        programs.extend(interpreters.iter().filter_map(|word| runtimes.known().get(word)).cloned());
        if evidence.capability.is_some() {
            programs.extend(runtimes.within_reach().cloned());
        }
        (programs, starter)
    }

    /// The installed programs that the campaign's commands run or may start, with their packages. `called` are the
    /// words of its scripts that may name more of the system's.
    pub fn software(&mut self, inputs: &Files, called: &BTreeSet<String>) -> Vec<Software> {
        if self.launcher.sandbox.is_none() {
            return Vec::new();
        }
        let contract = Arc::clone(&self.contract);
        let mut programs = Vec::new();
        let mut may_start_others = contract.has_free_driver() || contract.pinned().next().is_none();
        for (_, evidence) in contract.pinned() {
            let (involved, starter) = self.involved(evidence, inputs);
            programs.extend(involved);
            may_start_others |= starter.is_some();
        }
        programs.extend(self.runtimes.within_reach().filter(|_| may_start_others).cloned());
        let mut seen = BTreeSet::new();
        programs.retain(|program| seen.insert((program.runtime.name.clone(), program.path.clone())));
        let others = called
            .iter()
            .filter(|word| !word.contains('/') && programs.iter().all(|own| own.runtime.name != **word));
        let found = others.filter_map(|word| Some((word, self.environment.which(word)?)));
        let of_the_system = found.filter(|(_, path)| visible::is_system(path)).take(COMPANION_NAMES);
        let described = of_the_system.filter_map(|(name, path)| inventory::describe_system(name, &path));
        programs.iter().map(Program::describe).chain(described).collect()
    }

    /// What scripts name. Those that a driver writes or edits may start anything within reach.
    fn reliance_of_scripts(&self) -> Reliance {
        let (files, mounts) = self.named.paths.iter().map(PathBuf::from).partition(|path| path.is_file());
        let mut reliance =
            Reliance { files, mounts, modules: self.named.modules.clone(), ..Reliance::default() };
        for name in &self.named.programs {
            match self.runtimes.known().get(name) {
                Some(program) => reliance.add(&program.reliance()),
                None => reliance.files.extend(search(SYSTEM_PATH, name)),
            }
        }
        let is_edited = self.contract.improve.as_ref().is_some_and(|improve| !improve.editable.is_empty());
        if is_edited || self.contract.has_free_driver() || self.contract.pinned().next().is_none() {
            self.runtimes.within_reach().for_each(|program| reliance.add(&program.reliance()));
        }
        reliance
    }

    /// What the trials of all pinned evidence rely on.
    pub fn reliance_of_the_plan(&mut self, inputs: &Files) -> Result<Reliance> {
        let mut reliance = self.reliance_of_scripts();
        for (_, evidence) in Arc::clone(&self.contract).pinned() {
            reliance.add(&self.trial_tooling(evidence, inputs, inputs, true)?.reliance());
        }
        Ok(reliance)
    }

    fn footprint(&mut self, evidence: &Evidence, sealed: &Files, setting: &Setting) -> Footprint {
        if self.launcher.sandbox.is_none() {
            return Footprint { unseen: Some(Unseen::Executor), ..Footprint::default() };
        }
        let (programs, starter) = self.involved(evidence, sealed);
        let mut footprint = Footprint::default();
        programs.iter().for_each(|program| program.add_to(&mut footprint));
        if starter.is_some() {
            self.runtimes.within_reach().for_each(|program| program.add_outline_to(&mut footprint));
        }
        let capability = evidence.capability.as_ref().and_then(|name| self.capabilities.get(name));
        footprint.trees.extend(capability.iter().flat_map(|found| found.mounts.clone()));
        footprint.reliance.mounts.extend(capability.iter().flat_map(|found| found.mounts.clone()));
        footprint.reliance.add(&self.reliance_of_scripts());
        let builds =
            programs.iter().any(|program| companions::starts_unnamed_programs(&program.runtime.name));
        let searched = setting.env.get("PATH").filter(|_| starter.is_some());
        let folders = searched.into_iter().flat_map(|path| path.split(':')).map(PathBuf::from);
        // Of the system's programs, those that a script names are identified with that script.
        footprint.folders.extend(folders.filter(|folder| builds || !visible::is_system(folder)));
        Footprint { unseen: starter.map(Unseen::StartedBy), ..footprint }
    }

    /// The programs beside its first words that `evidence` names and that are not the system's.
    pub fn companions(&self, evidence: &Evidence) -> Vec<Runtime> {
        let names = companions::names(evidence).into_iter().filter(|_| evidence.capability.is_none());
        let known = names.filter_map(|name| self.runtimes.known().get(&name));
        known.filter(|program| !program.is_system()).map(|program| program.runtime.clone()).collect()
    }

    pub(super) fn capability(&mut self, name: &str) -> Result<&mut InstalledCapability> {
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

    pub fn is_hidden(&self, set: &DataSet) -> bool {
        set.declared_name().is_some_and(|name| self.contract.hides_data(name))
    }

    fn hidden_data(&self) -> impl Iterator<Item = &PathBuf> {
        self.data.iter().filter(|set| self.is_hidden(set)).flat_map(DataSet::mounts)
    }

    /// The real path of all that is hidden.
    pub fn hidden(&self) -> Vec<PathBuf> {
        self.hidden_paths
            .iter()
            .chain(self.hidden_data())
            .filter_map(|path| path.canonicalize().ok())
            .collect()
    }

    /// How to run a command. `word` is its first, unless that is a file of the experiment's own.
    pub fn tooling(&mut self, capability: Option<&str>, word: Option<&str>) -> Result<Tooling> {
        let contract = Arc::clone(&self.contract);
        let mut tooling = match capability {
            Some(name) => self.capability(name)?.tooling(word, &contract)?,
            None => self.runtimes.tooling(word, &contract)?,
        };
        let own = capability.and_then(|name| self.capabilities.get(name)).map(|found| &found.capability.env);
        let inherited = self.variables.iter().filter(|(name, _)| {
            !contract.execution.env.contains_key(*name) && own.is_none_or(|own| !own.contains_key(*name))
        });
        tooling.setting.env.extend(inherited.map(|(name, value)| (name.clone(), value.clone())));
        tooling.setting.readable.extend(self.named_places.iter().cloned());
        tooling.layout = self.layout;
        let open = self.data.iter().filter(|set| !self.is_hidden(set));
        tooling.setting.readable.extend(open.flat_map(DataSet::mounts).cloned());
        tooling.setting.hidden.extend(self.hidden());
        self.surroundings.add_to(&mut tooling.setting);
        tooling.setting.readable.dedup();
        tooling
            .setting
            .env
            .extend(self.gpus.first().map(|names| (devices::VISIBLE[0].to_owned(), names.clone())));
        Ok(tooling)
    }

    /// How to run the program `word` of `evidence`, among the files `sealed`.
    pub fn tooling_for(&mut self, evidence: &Evidence, word: &str, sealed: &Files) -> Result<Tooling> {
        let installed = Some(word).filter(|word| !is_own_program(evidence, word, sealed));
        let mut tooling = self.tooling(evidence.capability.as_deref(), installed)?;
        tooling.footprint = self.footprint(evidence, sealed, &tooling.setting);
        let is_set = |name: &str| tooling.setting.env.contains_key(name) || evidence.env.contains_key(name);
        tooling.threads = threads::share(&self.contract.execution, &self.environment, is_set);
        tooling.setting.env.extend(tooling.threads.clone());
        tooling.setting.measures_memory = evidence.reads(measured::MEMORY_BYTES);
        Ok(tooling)
    }

    /// How to run the command of `evidence` among `files`, with its stages, and its judge among `judges`.
    pub fn trial_tooling(
        &mut self,
        evidence: &Evidence,
        files: &Files,
        judges: &Files,
        is_trusted: bool,
    ) -> Result<Tooling> {
        let mut tooling = self.tooling_for(evidence, &evidence.command[0], files)?;
        for stage in evidence.of_stages() {
            let mut own = self.tooling_for(&stage, &stage.command[0], files)?;
            own.setting.measures_memory = false;
            tooling.stages.push(own);
        }
        tooling.judge = self.judge_tooling(evidence, judges, is_trusted)?;
        Ok(tooling)
    }

    fn judge_tooling(
        &mut self,
        evidence: &Evidence,
        files: &Files,
        is_trusted: bool,
    ) -> Result<Option<Box<Tooling>>> {
        let Some(word) = evidence.judge.iter().flatten().next() else { return Ok(None) };
        let mut tooling = self.tooling_for(evidence, word, files)?;
        tooling.setting.measures_memory = false;
        if is_trusted && !self.contract.hidden.is_empty() {
            let hidden = self.hidden();
            tooling.sees_hidden = true;
            tooling.setting.hidden.retain(|path| !hidden.contains(path));
            tooling.setting.readable.extend(self.hidden_data().cloned());
        }
        Ok(Some(Box::new(tooling)))
    }

    /// The paths that some pinned command may read where they lie, unless nothing is hidden from it.
    pub fn shown_paths(&mut self) -> Option<Vec<PathBuf>> {
        if matches!(self.launcher.sandbox, None | Some(Sandbox::None)) {
            return None;
        }
        let contract = Arc::clone(&self.contract);
        let capabilities: BTreeSet<_> =
            contract.pinned().map(|(_, evidence)| evidence.capability.as_deref()).collect();
        let toolings = capabilities.into_iter().filter_map(|capability| self.tooling(capability, None).ok());
        let mut shown: Vec<PathBuf> =
            toolings.flat_map(|tooling| visible::readable(&tooling.setting)).collect();
        shown.extend(self.hidden());
        Some(shown)
    }

    /// The files of this machine that pinned commands name by a whole path, and that their sandbox does not show.
    pub fn files_out_of_sight(&mut self) -> BTreeSet<PathBuf> {
        let contract = Arc::clone(&self.contract);
        let named =
            contract.pinned().flat_map(|(_, evidence)| evidence.command.iter().skip(1)).map(PathBuf::from);
        let is_own = |path: &PathBuf| ["/proc", "/dev"].iter().all(|mount| !path.starts_with(mount));
        let mut files: BTreeSet<_> =
            named.filter(|path| path.is_absolute() && is_own(path) && path.is_file()).collect();
        let shown = (!files.is_empty()).then(|| self.shown_paths()).flatten();
        files.retain(|file| {
            shown.as_ref().is_some_and(|shown| !shown.iter().any(|place| file.starts_with(place)))
        });
        files
    }

    /// The runtime or the data set that the record calls `name`, if it is there now.
    pub fn current(&mut self, name: &str) -> Option<Runtime> {
        if let Some(set) = self.data.iter().find(|set| set.name == name) {
            return Some(set.fingerprint(&Control::default()).ok()?.content);
        }
        if name.starts_with("code:") || name.starts_with("libraries:") {
            return None;
        }
        match name.split_once(':').filter(|(first, _)| !first.contains('/')) {
            Some((capability, word)) => self.tooling(Some(capability), Some(word)).ok()?.runtime,
            None => self.tooling(None, Some(name)).ok()?.runtime,
        }
    }
}
