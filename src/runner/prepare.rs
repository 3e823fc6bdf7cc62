//! Everything that can be checked before a run directory exists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::document::{Document, Flaw, flaw};
use crate::base::error::{Context, Error, ErrorKind, Result, refuse};
use crate::base::limits::{INPUT_BYTES, SEALED_FILES};
use crate::base::path::RelPath;
use crate::base::units::Size;
use crate::catalog::guide::Guide;
use crate::contract::Contract;
use crate::ledger::evidence::{Evidence, FileRef, Files};
use crate::process::environment::Environment;
use crate::store::manifest::Origin;
use crate::store::objects::describe_file;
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
    /// Paths that an agent must not see, beside the run directory.
    pub private: Vec<PathBuf>,
}

impl Source {
    pub fn new(contract: Contract, folder: &Path) -> Self {
        Self {
            contract,
            document: None,
            folder: folder.to_owned(),
            originals: [None, None],
            origin: None,
            private: Vec::new(),
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        let document = Document::open(path)?;
        let source = Self::new(document.parse()?, document.folder());
        let private = Vec::from_iter(
            path.canonicalize().ok().filter(|path| path.is_file() && source.contract.seed.is_some()),
        );
        Ok(Self { document: Some(document), private, ..source })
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
        let Contract { skills_directory, capability_directory, execution, .. } = &self.contract;
        let programs = self.contract.pinned().filter(|(_, evidence)| evidence.capability.is_none()).flat_map(
            |(_, evidence)| {
                evidence
                    .programs()
                    .map(|(_, word)| word)
                    .filter(|word| word.contains('/') && !is_own_program(evidence, word, inputs))
            },
        );
        let agent = self.contract.agent.iter().flat_map(|agent| {
            agent.command.first().filter(|word| word.contains('/')).into_iter().chain(&agent.writable)
        });
        let folders =
            skills_directory.iter().chain(capability_directory).chain(execution.data.values()).chain(agent);
        let notify = self.contract.notify.iter().flat_map(|notify| notify.command.iter().enumerate());
        let notify = notify.filter(|(at, word)| {
            if *at == 0 {
                word.contains('/')
            } else {
                !word.starts_with('/') && self.folder.join(word).is_file()
            }
        });
        let paths: std::collections::BTreeSet<&str> =
            programs.chain(notify.map(|(_, word)| word).chain(folders).map(String::as_str)).collect();
        paths.into_iter().map(str::to_owned).collect()
    }

    /// The guide that the contract names, and the path of its manifest.
    pub fn guide(&self, environment: &Environment) -> Result<Option<(Guide, PathBuf)>> {
        let path =
            self.contract.guided_commission.as_ref().map(|path| environment.resolve(path, &self.folder));
        path.map(|path| Ok((Guide::load(&path)?, path))).transpose()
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
                "give large files as `data` under [execution], which are not copied"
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

/// Whether the first word of a command is no installed program: it is sealed, or `setup` builds it, or it
/// depends on the case.
pub fn is_own_program(evidence: &Evidence, word: &str, sealed: &Files) -> bool {
    word.contains('{')
        || sealed_program(word, sealed).is_some()
        || evidence.setup.is_some() && word.starts_with("./")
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
        .filter(|name| is_script(name) && !is_input(name) && evidence.setup.is_none())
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
