//! Finding the program behind a command, and what it needs to see in order to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::text;
use crate::contract::Contract;
use crate::exec::command::Setting;
use crate::exec::sandbox::{devices, visible};
use crate::ledger::event::Runtime;
use crate::process::detach;
use crate::process::environment::{Environment, SYSTEM_PATH, is_executable, search};

/// Prints the version, the real executable, and every folder that the interpreter imports from.
const PYTHON_PROBE: &str = "import sys
print(sys.version.split()[0]); print(sys.executable)
for p in [sys.prefix, getattr(sys, 'base_prefix', ''), getattr(sys, 'base_exec_prefix', '')] + sys.path[1:]: print(p)";

/// Configuration under `/etc` that some system programs cannot start without.
const CONFIGURED: [(&str, &str); 5] = [
    ("python", "/etc/fonts"),
    ("python", "/etc/matplotlibrc"),
    ("R", "/etc/R"),
    ("octave", "/etc/octave.conf"),
    ("gnuplot", "/etc/fonts"),
];

#[derive(Clone, Debug)]
pub struct Program {
    pub runtime: Runtime,
    /// Where it really is. A pyenv shim is resolved to its interpreter.
    pub path: PathBuf,
    readable: Vec<PathBuf>,
    env: BTreeMap<String, String>,
}

/// How a command is run.
#[derive(Clone, Debug)]
pub struct Tooling {
    /// What takes the place of its first word, unless that is a file of the experiment's own.
    pub path: Option<PathBuf>,
    pub runtime: Option<Runtime>,
    pub setting: Setting,
}

impl Tooling {
    pub fn argv(&self, mut argv: Vec<String>) -> Vec<String> {
        argv.iter_mut().zip(&self.path).for_each(|(word, path)| *word = path.display().to_string());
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

fn is_python(name: &str) -> bool {
    let base = name.rsplit('/').next().unwrap_or(name);
    base.strip_prefix("python").is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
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
        Ok(Tooling { path, runtime, setting })
    }

    /// Finds a program that the operator named, on the operator's `PATH` or by its path.
    pub fn admit(&mut self, name: &str) -> Result<&Program> {
        let first =
            self.first.as_ref().filter(|_| !name.contains('/')).and_then(|folders| search(folders, name));
        self.learn(name, first.or_else(|| self.environment.locate(name, &self.folder)))
    }

    /// Finds a program that a driver named. Beyond the admitted ones, it must be one that the sandbox shows.
    pub fn find(&mut self, name: &str) -> Result<&Program> {
        let path = match name.contains('/') {
            // A Python is probed outside the sandbox and reads files beside its path, so the path as
            // written counts: a link in the workspace must never be run here.
            true => Some(PathBuf::from(name)).filter(|path| visible::is_system(path) && !name.contains("..")),
            false => search(&self.search_path(None), name),
        };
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
            self.known.insert(name.to_owned(), program);
        }
        Ok(&self.known[name])
    }

    fn inspect(&self, name: &str, mut path: PathBuf) -> Result<Program> {
        let (mut version, mut readable, mut env) = (None, Vec::new(), BTreeMap::new());
        if is_python(name) {
            let mut probe = self.environment.command(&path);
            detach::tether(&mut probe);
            let said = probe.args(["-E", "-c", PYTHON_PROBE]).output().cannot("run", &path)?;
            let text = text::lossy(&said.stdout);
            let mut lines = text.lines();
            let (Some(number), Some(executable), true) = (lines.next(), lines.next(), said.status.success())
            else {
                let (path, cause) =
                    (path.display(), text::clip(text::lossy(&said.stderr).trim(), 300).into_owned());
                refuse!(
                    "`{name}` at {path} does not start: {cause}",
                    "mend that Python, or put another first on PATH"
                );
            };
            (version, path) = (Some(number.to_owned()), PathBuf::from(executable));
            readable.extend(lines.map(PathBuf::from).filter(|folder| folder.is_absolute()));
            // The user's own packages are found through HOME, which differs in the sandbox.
            let user_base = self.environment.home().map(|home| home.join(".local"));
            if let Some(base) =
                user_base.filter(|base| readable.iter().any(|folder| folder.starts_with(base.join("lib"))))
            {
                env.insert("PYTHONUSERBASE".to_owned(), base.display().to_string());
            }
        }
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
            readable.extend(
                prefix
                    .into_iter()
                    .flat_map(|prefix| ["bin", "lib", "lib64", "libexec"].map(|part| prefix.join(part))),
            );
            readable.push(file);
        }
        let base = name.rsplit('/').next().unwrap_or(name);
        readable.extend(
            CONFIGURED
                .iter()
                .filter(|(program, _)| base.starts_with(program))
                .map(|(_, path)| PathBuf::from(path)),
        );
        readable.retain(|folder| {
            folder.exists()
                && folder.parent().is_some()
                && !folder.components().any(|part| part.as_os_str() == "..")
        });
        let fingerprint = Digest::of_json(&(Digest::of_file(&real).cannot("read", &real)?.0, &version));
        Ok(Program { runtime: Runtime { name: name.to_owned(), version, fingerprint }, path, readable, env })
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
            ("MPLBACKEND", "Agg"),
        ];
        let mut env: BTreeMap<String, String> =
            fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        env.insert("PATH".to_owned(), self.search_path(program));
        env.extend(
            self.known.values().flat_map(|program| program.env.clone()).chain(contract.execution.env.clone()),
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
        }
    }
}
