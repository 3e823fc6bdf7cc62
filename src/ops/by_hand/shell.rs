//! What a run by hand would take from the operator's shell: variables, and programs on its `PATH`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::program::{self, ProgramText, variable_names};
use super::secrets::{is_plain, is_secret_name, is_surely_secret};
use super::tools::{LIBRARY_VARIABLES, is_among};
use crate::base::document::{Flaw, flaw};
use crate::base::limits::SEARCHED_BYTES;
use crate::base::limits::{COMPANION_NAMES, LOADED_NAMES};
use crate::base::path::base_name;
use crate::contract::Contract;
use crate::evidence::files::Files;
use crate::exec::runtime::companions;
use crate::exec::runtime::inherited::{self, CONDA_PREFIX};
use crate::exec::sandbox::variables::IMPORTS;
use crate::exec::sandbox::visible;
use crate::format::manifest::NamedByProgram;
use crate::process::environment::{Environment, SYSTEM_PATH, search};
use crate::store::disk;

/// These describe the operator's session, or Inquest gives trials its own.
const NEVER_PASSED: [&str; 40] = [
    "_",
    "PATH",
    "HOME",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "SHELL",
    "TMPDIR",
    "TMP",
    "TEMP",
    "USER",
    "LOGNAME",
    "HOSTNAME",
    "TERM",
    "COLORTERM",
    "COLUMNS",
    "LINES",
    "DISPLAY",
    "EDITOR",
    "PAGER",
    "LANG",
    "LANGUAGE",
    "LC_",
    "SSH_",
    "XDG_",
    "DBUS_",
    "SLURM_",
    "LD_",
    "INQUEST_",
    "VIRTUAL_ENV",
    "PYTHONHOME",
    "PYTHONUSERBASE",
    "R_LIBS",
    "R_LIBS_USER",
    "MAKEFLAGS",
    "MPLBACKEND",
    "OMP_NUM_THREADS",
    "CUDA_VISIBLE_DEVICES",
    "CONDA_",
    "PS1",
];

#[derive(Default)]
pub struct Shell {
    pub variables: BTreeMap<String, String>,
    pub programs: BTreeMap<String, String>,
    pub named: NamedByProgram,
}

pub struct Survey<'a> {
    pub program: &'a ProgramText,
    pub contract: &'a Contract,
    /// The real path of the contract's folder.
    pub folder: &'a Path,
    pub inputs: &'a Files,
    pub environment: &'a Environment,
}

/// Every word of the scripts by which conda activates the environment in `prefix`.
fn activation_words(prefix: &Path) -> BTreeSet<String> {
    let scripts = ["etc/conda/activate.d", "etc/conda/env_vars.d"].map(|folder| prefix.join(folder));
    let scripts = scripts.iter().flat_map(|folder| disk::entries(folder)).map(|entry| entry.path());
    let mut words = BTreeSet::new();
    for text in scripts.chain([prefix.join("conda-meta/state")]).filter_map(|path| program::read(&path)) {
        words.extend(text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').map(str::to_owned));
    }
    words
}

impl Survey<'_> {
    pub fn run(&self) -> Result<Shell, Flaw> {
        let commands = self.commands();
        let called =
            self.program.called.iter().filter(|word| !word.contains('/') && !commands.contains(*word));
        let is_own = |path: &PathBuf| !visible::is_system(path) && !path.iter().any(|part| part == "shims");
        let find = |word: &String| self.environment.locate(word, self.folder).filter(is_own);
        let on_path = self.names_on_path();
        let programs: BTreeMap<String, PathBuf> = called
            .filter(|word| on_path.contains(*word))
            .filter_map(|word| Some((word.clone(), find(word)?)))
            .collect();
        let installed: Vec<PathBuf> =
            commands.iter().filter_map(find).chain(programs.values().cloned()).collect();
        let programs =
            programs.into_iter().filter_map(|(name, path)| Some((name, path.to_str()?.to_owned())));
        let named = self.named(&on_path);
        Ok(Shell { variables: self.variables(&installed)?, programs: programs.collect(), named })
    }

    fn named(&self, on_path: &BTreeSet<String>) -> NamedByProgram {
        let ProgramText { started, loaded, texts, .. } = self.program;
        let is_installed = |word: &&String| on_path.contains(*word) || search(SYSTEM_PATH, word).is_some();
        // The system's libraries differ with each update, and a folder such as /usr/share holds too much.
        let is_its_data = |path: &&String| {
            let found = Path::new(path);
            let is_a_share =
                found.ancestors().skip(1).any(|above| above.ends_with("share")) && found.is_dir();
            visible::is_system(found) && (is_a_share || found.is_file() && !base_name(path).contains(".so"))
        };
        let mentioned = texts.iter().flat_map(|text| &text.mentions).map(|mention| &mention.path);
        NamedByProgram {
            programs: started.iter().filter(is_installed).take(COMPANION_NAMES).cloned().collect(),
            modules: loaded.iter().take(LOADED_NAMES).cloned().collect(),
            paths: mentioned.filter(is_its_data).take(COMPANION_NAMES).cloned().collect(),
        }
    }

    /// The programs that the contract itself names, and Python, which any campaign may come to use.
    fn commands(&self) -> BTreeSet<String> {
        let mut words = BTreeSet::from(["python3".to_owned()]);
        for (_, evidence) in self.contract.pinned() {
            words.extend(evidence.programs().map(|(_, word)| word.to_owned()));
            words.extend(companions::names(evidence));
        }
        words
    }

    fn names_on_path(&self) -> BTreeSet<String> {
        let folders = self.environment.get("PATH").unwrap_or_default().split(':').map(Path::new);
        let entries = folders.filter(|folder| !visible::is_system(folder)).flat_map(disk::entries);
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }

    /// The variables that could be passed on. The contract's own win, and a model's key is never a trial's.
    fn exported(&self) -> Vec<(&str, &str)> {
        let is_given = |name: &str| {
            let mut pinned = self.contract.pinned().peekable();
            self.contract.execution.env.contains_key(name)
                || self.contract.execution.secrets.iter().any(|secret| secret == name)
                || pinned.peek().is_some() && pinned.all(|(_, evidence)| evidence.env.contains_key(name))
                || self.contract.routes().any(|(_, route)| route.api_key_env.as_deref() == Some(name))
        };
        let is_the_sessions = |name: &str| {
            is_among(name, &NEVER_PASSED)
                || name.to_lowercase().ends_with("_proxy")
                || name.contains("CONDA_BACKUP")
        };
        let all =
            self.environment.variables().iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        all.filter(|(name, _)| !is_given(name) && !is_the_sessions(name)).collect()
    }

    /// The names of variables in the code that runs and is no input: `installed` programs, and modules on `PYTHONPATH`.
    fn named_outside(&self, installed: &[PathBuf]) -> BTreeSet<String> {
        let imports = inherited::imports(self.environment.get(IMPORTS).unwrap_or_default());
        let modules = imports.into_iter().flat_map(|editable| editable.beside(self.inputs).live_files());
        let is_imported = |path: &PathBuf| {
            path.extension().is_some_and(|ending| ending == "py")
                && path
                    .with_extension("")
                    .iter()
                    .any(|part| self.program.called.contains(&*part.to_string_lossy()))
        };
        let is_python = |path: &&PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"python"))
        };
        let files =
            installed.iter().filter(|path| !is_python(path)).cloned().chain(modules.filter(is_imported));
        let mut names = BTreeSet::new();
        let mut room = SEARCHED_BYTES;
        for text in files.filter_map(|path| program::read(&path)) {
            names.extend(variable_names(&text).map(str::to_owned));
            room = room.saturating_sub(text.len());
            if room == 0 {
                break;
            }
        }
        names
    }

    fn variables(&self, installed: &[PathBuf]) -> Result<BTreeMap<String, String>, Flaw> {
        let exported = self.exported();
        let is_used = |prefix: &&str| {
            self.contract.has_free_driver()
                || self.program.variables.contains(CONDA_PREFIX)
                || installed.iter().any(|program| program.starts_with(prefix))
        };
        let conda = self.environment.get(CONDA_PREFIX).filter(is_used);
        let activation = conda.map(|prefix| activation_words(prefix.as_ref())).unwrap_or_default();
        let outside = if exported.is_empty() { BTreeSet::new() } else { self.named_outside(installed) };
        let beginnings = self.program.variables.iter().filter(|name| name.len() > 3 && name.ends_with('_'));
        let beginnings: Vec<&str> = beginnings.map(String::as_str).collect();
        let mut passed = BTreeMap::new();
        for (name, value) in exported {
            let is_named = self.program.variables.contains(name);
            let is_a_tools = self.program.tools().any(|tool| is_among(name, tool.variables));
            let is_heeded = is_among(name, &LIBRARY_VARIABLES)
                && !name.ends_with("_NUM_THREADS")
                && !value.starts_with('/');
            let is_activation = activation.contains(name);
            let may_be_read = is_a_tools
                || is_heeded
                || is_activation
                || outside.contains(name)
                || is_among(name, &beginnings);
            if !is_named && !may_be_read && name != IMPORTS {
                continue;
            }
            let is_condas = is_activation && conda.is_some_and(|prefix| value.contains(prefix));
            match self
                .obstacle(name, value)
                .filter(|_| name != IMPORTS && (!is_condas || is_secret_name(name)))
            {
                None => _ = passed.insert(name.to_owned(), value.to_owned()),
                Some(obstacle) if is_named && !is_surely_secret(name, value) => flaw!(
                    "execution.env",
                    "the program names the variable `{name}`, which your shell sets and which {obstacle}",
                    "give trials a value in `env` under [execution], which is recorded, or name it in `secrets`; \
                     if they are to do without it, launch with `env -u {name} inquest ...`"
                ),
                Some(_) => {}
            }
        }
        let needs_conda = passed.keys().any(|name| activation.contains(name))
            || self.program.variables.contains(CONDA_PREFIX);
        passed
            .extend(conda.filter(|_| needs_conda).map(|prefix| (CONDA_PREFIX.to_owned(), prefix.to_owned())));
        Ok(passed)
    }

    /// Why a variable is not passed on unasked.
    fn obstacle(&self, name: &str, value: &str) -> Option<&'static str> {
        let is_a_path = |part: &str| part.contains('/') && self.folder.join(part).exists();
        if is_secret_name(name) || !value.split(':').all(is_a_path) && !is_plain(value) {
            return Some("may be a secret");
        }
        let can_be_shown = |place: &PathBuf| inherited::can_be_watched(place, self.folder, self.environment);
        (!inherited::places(value).iter().all(can_be_shown))
            .then_some("leads to more than a trial is shown unasked")
    }
}
