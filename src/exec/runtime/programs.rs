//! Finding the program behind a command, and what it needs to see in order to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::footprint::Footprint;
use super::inventory;
use super::libraries::{self, LinkedLibraries};
use super::probe::{self, Needs};
use super::reliance::Reliance;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::text;
use crate::contract::{Contract, SandboxChoice};
use crate::exec::command::Setting;
use crate::exec::sandbox::{devices, visible};
use crate::format::manifest::{Installer, Software};
use crate::ledger::event::Runtime;
use crate::process::environment::{Environment, SYSTEM_PATH, is_executable, search};

#[derive(Clone, Debug)]
pub struct Program {
    pub runtime: Runtime,
    /// Where it really is. A pyenv shim is resolved to its interpreter.
    pub path: PathBuf,
    readable: Vec<PathBuf>,
    pub needs: Needs,
    /// What it links, where that may not be the system's.
    pub linked: LinkedLibraries,
    /// The program that its `#!` line names, as it is known here.
    pub interpreter: Option<String>,
}

/// How a command is run.
#[derive(Clone, Debug)]
pub struct Tooling {
    /// What takes the place of its first word, unless that is a file of the experiment's own.
    pub path: Option<PathBuf>,
    pub runtime: Option<Runtime>,
    pub setting: Setting,
    pub footprint: Footprint,
    /// The thread counts among its variables that Inquest chose.
    pub threads: BTreeMap<String, String>,
    /// Identifies what a result can depend on in the folders of the inputs. A record of format 1 or 2
    /// has none, so its trials, which lacked their times and folders, stand for no new one.
    pub layout: Option<Digest>,
    pub sees_hidden: bool,
    /// That of the judge that follows it.
    pub judge: Option<Box<Tooling>>,
    /// Those of the stages before it.
    pub stages: Vec<Tooling>,
}

impl Program {
    pub fn is_system(&self) -> bool {
        visible::is_system(&self.path) && self.readable.iter().all(|path| visible::is_system(path))
    }

    pub fn describe(&self) -> Software {
        let packages = inventory::packages(&self.path, &self.needs.packages);
        let base_of_r = packages.get(&Installer::R).and_then(|all| all.get("base")).cloned();
        Software {
            name: self.runtime.name.clone(),
            version: self.runtime.version.clone().or(base_of_r),
            path: (!self.is_system()).then(|| self.path.display().to_string()),
            packages,
        }
    }

    pub fn reliance(&self) -> Reliance {
        let libraries = self.linked.found.iter().filter(|library| !visible::is_system(library));
        Reliance {
            files: libraries.chain([&self.path]).cloned().collect(),
            package_folders: self.needs.packages.iter().cloned().collect(),
            ..Reliance::default()
        }
    }

    /// For a program that a script may or may not start. The list of its packages names their versions.
    pub fn add_outline_to(&self, footprint: &mut Footprint) {
        footprint.programs.insert(self.path.clone());
        footprint.folders.extend(self.needs.packages.iter().cloned());
    }

    pub fn add_to(&self, footprint: &mut Footprint) {
        footprint.reliance.add(&self.reliance());
        footprint.programs.insert(self.path.clone());
        footprint.trees.extend(self.needs.packages.iter().cloned());
        let own = |path: &&PathBuf| !visible::is_system(path);
        let tops = self
            .needs
            .prefixes
            .iter()
            .filter(own)
            .flat_map(|prefix| ["bin", "lib", "conda-meta"].map(|part| prefix.join(part)));
        footprint.folders.extend(tops);
        // An interpreter has said where its packages are, and the rest of its folders is much larger.
        if self.needs.packages.is_empty() {
            footprint.trees.extend(self.readable.iter().filter(own).cloned());
        }
    }
}

impl Tooling {
    pub fn new(path: Option<PathBuf>, runtime: Option<Runtime>, setting: Setting) -> Self {
        Self {
            path,
            runtime,
            setting,
            footprint: Footprint::default(),
            threads: BTreeMap::new(),
            layout: None,
            sees_hidden: false,
            judge: None,
            stages: Vec::new(),
        }
    }

    /// What its command, its stages and its judge rely on.
    pub fn reliance(&self) -> Reliance {
        let mut all = self.footprint.reliance.clone();
        self.stages.iter().chain(self.judge.as_deref()).for_each(|other| all.add(&other.reliance()));
        all
    }

    pub fn argv(&self, mut argv: Vec<String>) -> Vec<String> {
        if let Some(path) = &self.path
            && let Some(first) = argv.first_mut()
        {
            *first = path.display().to_string();
        }
        argv
    }
}

/// The programs that a campaign may run: Python, those that the operator named, and the system's.
pub struct Runtimes {
    environment: Environment,
    /// What a path in the contract is relative to.
    folder: PathBuf,
    known: BTreeMap<String, Program>,
    /// Folders that come first on the experiment's `PATH`.
    first: Option<String>,
}

/// The folders of an installation that its programs need. A home's `share` and `etc` hold much else.
fn installation(prefix: &Path, environment: &Environment) -> Vec<PathBuf> {
    let is_home =
        environment.home().is_some_and(|home| home.starts_with(prefix) || prefix == home.join(".local"));
    let has_settings =
        prefix.join("conda-meta").is_dir() || prefix.join("etc/openmpi-mca-params.conf").exists();
    let parts = ["bin", "lib", "lib64", "libexec"].into_iter().chain((!is_home).then_some("share"));
    parts.chain((has_settings && !is_home).then_some("etc")).map(|part| prefix.join(part)).collect()
}

impl Runtimes {
    pub fn new(environment: Environment, folder: &Path) -> Self {
        Self { environment, folder: folder.to_owned(), known: BTreeMap::new(), first: None }
    }

    pub fn searching_first(self, folders: Option<&String>) -> Self {
        Self { first: folders.cloned(), ..self }
    }

    /// `word` is the command's first, unless that is a file of the experiment's own.
    pub fn tooling(&mut self, word: Option<&str>, contract: &Contract) -> Result<Tooling> {
        let program = word.map(|word| self.find(word).cloned()).transpose()?;
        let setting = self.setting(program.as_ref(), contract);
        let (path, runtime) = program.map(|program| (program.path, program.runtime)).unzip();
        Ok(Tooling::new(path, runtime, setting))
    }

    /// Finds a program that the operator named, on the operator's `PATH` or by its path.
    pub fn admit(&mut self, name: &str) -> Result<&Program> {
        let first =
            self.first.as_ref().filter(|_| !name.contains('/')).and_then(|folders| search(folders, name));
        self.learn(name, first.or_else(|| self.environment.locate(name, &self.folder)))
    }

    /// Takes the program `name` from where the launch found it.
    pub fn admit_at(&mut self, name: &str, path: &Path) -> Result<&Program> {
        self.learn(name, Some(path.to_owned()))
    }

    pub fn known(&self) -> &BTreeMap<String, Program> {
        &self.known
    }

    /// The known programs that any script may start: Python, and those that are not the system's.
    pub fn within_reach(&self) -> impl Iterator<Item = &Program> {
        self.known.values().filter(|program| !program.is_system() || program.runtime.name == "python3")
    }

    /// Finds a program that a driver named. Beyond the admitted ones, it must be one that the sandbox shows.
    pub fn find(&mut self, name: &str) -> Result<&Program> {
        let path = match name.contains('/') {
            // A Python is probed outside the sandbox and reads files beside its path, so the path as
            // written counts: a link in the workspace must never be run here.
            true => Some(PathBuf::from(name)).filter(|path| visible::is_system(path) && !name.contains("..")),
            false => search(&self.search_path(None), name),
        };
        if path.is_none() && name.starts_with('/') && !self.known.contains_key(name) {
            let name = text::clip(name, 200);
            refuse!(
                "there is no program `{name}` among those that a driver may run",
                "name it without its folder, as in `python3`; only the operator can give a path outside the system's"
            );
        }
        self.learn(name, path)
    }

    fn learn(&mut self, name: &str, path: Option<PathBuf>) -> Result<&Program> {
        if !self.known.contains_key(name) {
            let Some(path) = path.filter(|path| is_executable(path)) else {
                let name = text::clip(name, 200);
                if name.contains(char::is_whitespace) {
                    refuse!(
                        "there is no program `{name}`",
                        "a command is a list of words and no shell reads it: [\"python3\", \"main.py\"]"
                    );
                }
                refuse!("there is no program `{name}`", "use a program that is installed and on PATH");
            };
            let program = self.inspect(name, path)?;
            let interpreter = program.interpreter.clone();
            self.known.insert(name.to_owned(), program);
            // A script such as a venv's `pytest` runs with its own Python. If that is broken, the trial says so.
            if let Some(interpreter) = interpreter {
                let _ = self.admit(&interpreter);
            }
        }
        Ok(&self.known[name])
    }

    fn inspect(&self, name: &str, path: PathBuf) -> Result<Program> {
        let needs = probe::needs(name, &path, &self.environment)?;
        let path = needs.executable.clone().unwrap_or(path);
        let mut readable = [needs.prefixes.clone(), needs.packages.clone()].concat();
        let real = path.canonicalize().cannot("read", &path)?;
        // The program may be a chain of links, and each must be visible to be followed.
        let links = std::iter::successors(Some(path.clone()), |link| {
            Some(link.parent()?.join(link.read_link().ok()?))
        });
        for file in links
            .take(16)
            .chain([real.clone()])
            .filter(|file| !visible::is_system(file) && !file.starts_with("/etc"))
        {
            let prefix = file.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
            readable.extend(prefix.into_iter().flat_map(|prefix| installation(prefix, &self.environment)));
            readable.push(file);
        }
        let is_plain = visible::is_system(&real) || needs.version.is_some();
        let may_link_more = !is_plain || self.environment.get(libraries::SEARCH_PATH).is_some();
        let linked =
            may_link_more.then(|| libraries::linked(&real, &self.environment)).flatten().unwrap_or_default();
        readable.extend(linked.found.iter().filter(|library| !visible::is_system(library)).cloned());
        readable.retain(|folder| {
            folder.exists()
                && folder.parent().is_some()
                && !folder.components().any(|part| part.as_os_str() == "..")
        });
        let fingerprint = Digest::of_json(&(Digest::of_file(&real).cannot("read", &real)?.0, &needs.version));
        let runtime = Runtime { name: name.to_owned(), version: needs.version.clone(), fingerprint };
        let interpreter =
            libraries::interpreter(&real).filter(|word| word.starts_with('/') || !word.contains('/'));
        Ok(Program { runtime, path, readable, needs, linked, interpreter })
    }

    fn search_path(&self, first: Option<&Program>) -> String {
        let programs = first.into_iter().chain(self.known.get("python3")).chain(self.known.values());
        let mut folders = Vec::from_iter(self.first.as_deref());
        for folder in programs
            .filter_map(|program| program.path.parent()?.to_str())
            .filter(|folder| !visible::is_system(Path::new(folder)))
        {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders.push(SYSTEM_PATH);
        folders.join(":")
    }

    /// What a command that starts with `program` may see and use.
    pub fn setting(&self, program: Option<&Program>, contract: &Contract) -> Setting {
        let fixed = [
            ("LANG", "C.UTF-8"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PYTHONHASHSEED", "0"),
            ("PYTHONUNBUFFERED", "1"),
            ("MPLBACKEND", "Agg"),
        ];
        let mut env: BTreeMap<String, String> =
            fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        env.insert("PATH".to_owned(), self.search_path(program));
        // Open MPI refuses root, who has none of root's powers in a sandbox.
        if nix::unistd::geteuid().is_root() && contract.execution.sandbox != SandboxChoice::None {
            env.extend(
                ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"]
                    .map(|name| (name.to_owned(), "1".to_owned())),
            );
        }
        let order = self.environment.get(devices::ORDER).filter(|_| contract.execution.gpus > 0);
        env.extend(order.map(|order| (devices::ORDER.to_owned(), order.to_owned())));
        env.extend(
            self.known
                .values()
                .chain(program)
                .flat_map(|program| program.needs.env.clone())
                .chain(contract.execution.env.clone()),
        );
        Setting {
            env,
            readable: self.known.values().flat_map(|program| program.readable.clone()).collect(),
            hidden: self.environment.home().into_iter().collect(),
            devices: devices::GPU
                .iter()
                .filter(|_| contract.execution.gpus > 0)
                .map(|glob| (*glob).to_owned())
                .collect(),
            limits: contract.budget.clone(),
            ..Setting::default()
        }
    }
}
