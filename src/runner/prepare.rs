//! Everything that can be checked before a run directory exists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Parts;
use crate::base::document::{Document, Flaw, flaw};
use crate::base::error::{Context, Error, ErrorKind, Result, refuse};
use crate::base::limits::{INPUT_BYTES, SEALED_FILES};
use crate::base::path::RelPath;
use crate::base::units::Size;
use crate::catalog::skill::Skills;
use crate::contract::Contract;
use crate::exec::Executor;
use crate::exec::job::Bench;
use crate::exec::runtime::{Program, Runtimes};
use crate::exec::sandbox::Sandbox;
use crate::ledger::attempt::Attempt;
use crate::ledger::evidence::{Evidence, FileRef, Files};
use crate::ledger::state::State;
use crate::provider::{self, Provider};
use crate::store::manifest::Origin;
use crate::store::objects::{Objects, describe_file};
use crate::store::record::Record;

/// A launch contract, and where it came from.
#[derive(Clone, Debug)]
pub struct Source {
    pub contract: Contract,
    /// The file that errors point into, unless the contract was made from flags.
    pub document: Option<Document>,
    /// What its paths are relative to.
    pub folder: PathBuf,
    /// The bytes of the hypothesis and instruction files, which are stored as they were.
    pub originals: [Option<Vec<u8>>; 2],
    /// The command that made it.
    pub origin: Option<Origin>,
}

impl Source {
    pub fn new(contract: Contract, folder: &Path) -> Self {
        Self { contract, document: None, folder: folder.to_owned(), originals: [None, None], origin: None }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::open(path)?;
        Ok(Self { document: Some(document.clone()), ..Self::new(document.parse()?, document.folder()) })
    }

    pub fn locate(&self, flaw: Flaw) -> Error {
        let error = match &self.document {
            Some(document) => document.locate(flaw),
            None => flaw.error,
        };
        error.with_kind(ErrorKind::Input)
    }

    /// The paths outside the run on which the campaign depends.
    pub fn outside(&self, inputs: &Files) -> Vec<String> {
        let programs = self.contract.pinned().filter_map(|(_, evidence)| evidence.command.first());
        let programs = programs.filter(|word| {
            word.contains('/') && !word.contains('{') && sealed_program(word, inputs).is_none()
        });
        let notify = self.contract.notify.iter().flat_map(|notify| notify.command.iter().enumerate());
        let notify = notify.filter(|(at, word)| {
            if *at == 0 {
                word.contains('/')
            } else {
                !word.starts_with('/') && self.folder.join(word).is_file()
            }
        });
        let paths: std::collections::BTreeSet<&String> =
            programs.chain(notify.map(|(_, word)| word)).collect();
        paths.into_iter().cloned().collect()
    }
    /// Validates the contract and hashes its inputs.
    pub fn inputs(&self) -> Result<Inputs> {
        self.contract.validate().map_err(|flaw| self.locate(flaw))?;
        let mut inputs = Inputs::default();
        for (index, name) in self.contract.inputs.iter().enumerate() {
            inputs
                .add(&self.folder, name)
                .map_err(|error| self.locate(Flaw { key: format!("inputs.{index}"), error }))?;
        }
        for (key, evidence) in self.contract.pinned() {
            check_files(evidence, &inputs.files, &self.folder)
                .map_err(|flaw| self.locate(flaw.under(&key)))?;
        }
        Ok(inputs)
    }
}

#[derive(Default)]
pub struct Inputs {
    pub files: Files,
    pub sources: BTreeMap<RelPath, PathBuf>,
    bytes: u64,
}

impl Inputs {
    fn add(&mut self, folder: &Path, name: &RelPath) -> Result<()> {
        let path = name.resolve(folder)?;
        let Ok(found) = path.metadata() else {
            refuse!(
                "the input `{name}` does not exist",
                "paths are relative to the contract; check the name"
            );
        };
        if found.is_dir() {
            if folder
                .join(name.as_str())
                .ancestors()
                .skip(1)
                .any(|above| above.canonicalize().is_ok_and(|above| above == path))
            {
                refuse!("the input `{name}` is a link to a folder that holds it", "remove the link");
            }
            for entry in path.read_dir().cannot("read", &path)? {
                let entry = entry.cannot("read", &path)?;
                // These change by themselves, and would make one campaign look like another.
                if ["__pycache__", ".git", ".DS_Store"].iter().any(|litter| entry.file_name() == *litter)
                    || Record::exists(&entry.path())
                {
                    continue;
                }
                let inner = entry
                    .file_name()
                    .to_str()
                    .and_then(|inner| RelPath::try_from(format!("{name}/{inner}")).ok());
                let Some(inner) = inner else {
                    let path = entry.path().display().to_string();
                    refuse!("the name of {path} is not UTF-8, or is too long", "rename it");
                };
                self.add(folder, &inner)?;
            }
            return Ok(());
        }
        if !found.is_file() {
            refuse!("the input `{name}` is not a file or a folder", "remove it from the inputs");
        }
        self.bytes += found.len();
        if self.files.len() >= SEALED_FILES || self.bytes > INPUT_BYTES {
            let most = Size(INPUT_BYTES);
            refuse!(
                "with `{name}` the inputs pass {SEALED_FILES} files or {most}",
                "name only what the program needs"
            );
        }
        self.files.insert(name.clone(), describe_file(&path).cannot("read", &path)?);
        self.sources.insert(name.clone(), path);
        Ok(())
    }
}

/// The sealed file that a command's first word names, if it is a relative path to one.
pub fn sealed_program<'a>(word: &str, files: &'a Files) -> Option<&'a FileRef> {
    files.get(&RelPath::try_from(word.to_owned()).ok().filter(|_| word.contains('/'))?)
}

/// A pinned trial holds only the inputs, so whatever its contract names must be among them.
fn check_files(evidence: &Evidence, inputs: &Files, folder: &Path) -> Result<(), Flaw> {
    let is_input = |name: &RelPath| inputs.keys().any(|input| input.is_within(name));
    if let Some(name) = evidence.files.iter().find(|name| !is_input(name)) {
        flaw!("files", "`{name}` is not among the inputs", "add it to `inputs`");
    }
    if let Some(name) = evidence.output.as_ref().filter(|name| is_input(name)) {
        flaw!(
            "output",
            "the result file `{name}` is also an input",
            "each trial must write its result anew; take it out of `inputs`"
        );
    }
    let is_script = |name: &RelPath| {
        [".py", ".sh", ".R", ".jl", ".js", ".pl"].iter().any(|ending| name.as_str().ends_with(ending))
    };
    let script = evidence.command.get(1).filter(|word| !word.contains(['{', '=']) && !word.starts_with('-'));
    match script
        .and_then(|word| RelPath::try_from(word.clone()).ok())
        .filter(|name| is_script(name) && !is_input(name))
    {
        Some(name) if folder.join(name.as_str()).exists() => {
            flaw!("command", "the command runs `{name}`, which is not among the inputs", "add it to `inputs`")
        }
        Some(name) => flaw!(
            "command",
            "the command runs `{name}`, which does not exist",
            "put it beside the contract, and add it to `inputs`"
        ),
        None => Ok(()),
    }
}

/// What this machine supplies to a campaign.
pub struct Equipment {
    pub executor: Arc<dyn Executor>,
    pub runtimes: Runtimes,
    /// The providers, by their table in the contract.
    pub providers: BTreeMap<&'static str, Arc<dyn Provider>>,
    pub skills: Skills,
}

impl Equipment {
    /// The installed program behind `word`. A sealed one, or one that depends on the case, has none.
    pub fn program(&mut self, word: &str, sealed: &Files) -> Result<Option<Program>> {
        if word.contains('{') || sealed_program(word, sealed).is_some() {
            Ok(None)
        } else {
            self.runtimes.find(word).cloned().map(Some)
        }
    }

    /// What the trials of `attempt` run in, after a check of its sealed files, and their program.
    pub fn bench(
        &mut self,
        contract: &Contract,
        run: &Path,
        state: &State,
        attempt: &Attempt,
    ) -> Result<(Bench, Option<Program>)> {
        let (files, evidence) = (state.charter.with_inputs(&attempt.files), &attempt.evidence);
        files.values().try_for_each(|file| Objects::of(run).check(file.sha256))?;
        let program = self.program(&evidence.command[0], &files)?;
        let setting = self.runtimes.setting(program.as_ref(), contract, run);
        Ok((
            Bench {
                run: run.to_owned(),
                files,
                output: evidence.output.clone(),
                keep: evidence.keep.clone(),
                setting,
            },
            program,
        ))
    }
    pub fn gather(source: &Source, inputs: &Files, parts: &Parts) -> Result<Self> {
        let (contract, environment) = (&source.contract, &parts.environment);
        let at = |key: String| move |error| source.locate(Flaw { key, error });
        let mut providers = BTreeMap::new();
        for (key, route) in contract.routes() {
            let provider = parts.provider.clone().map_or_else(|| provider::connect(route, environment), Ok);
            providers.insert(key, provider.map_err(at(format!("{key}.api_key_env")))?);
        }
        if let Some(program) = contract.notify.as_ref().and_then(|notify| notify.command.first())
            && environment.locate(program, &source.folder).is_none()
        {
            return Err(at("notify.command".to_owned())(Error::input(
                format!("there is no program `{program}`"),
                "install it, or mend its path",
            )));
        }
        let mut runtimes = Runtimes::new(environment.clone(), &source.folder);
        for (key, evidence) in contract.pinned() {
            let word = &evidence.command[0];
            let found = match sealed_program(word, inputs) {
                Some(file) if !file.executable => {
                    Err(Error::input(format!("`{word}` is not executable"), format!("run `chmod +x {word}`")))
                }
                None if !word.contains('{') => runtimes.admit(word).map(drop),
                _ => Ok(()),
            };
            found.map_err(at(format!("{key}.command")))?;
        }
        // A script or a driver may call for Python later. A campaign that never does can do without it.
        let _ = runtimes.admit("python3");
        let executor = match &parts.executor {
            Some(executor) => Arc::clone(executor),
            None => Arc::new(
                Sandbox::select(contract.execution.sandbox, environment)
                    .map_err(at("execution.sandbox".to_owned()))?,
            ),
        };
        Ok(Self { executor, runtimes, providers, skills: Skills::built_in()? })
    }
}
