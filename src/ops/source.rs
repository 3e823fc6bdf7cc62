//! Everything that can be checked before a run directory exists.

use std::path::{Path, PathBuf};

use super::commits;
use super::input_checks::{
    check_distinct, check_files, check_kinds, check_tuned, check_unseen, checkpoints_in,
};
use super::inputs::{InputKinds, Inputs};
use crate::base::digest::Digest;
use crate::base::document::{self, Document, Flaw};
use crate::base::error::{Context, Error, ErrorKind, Result};
use crate::base::json;
use crate::base::limits::ACTION_BYTES;
use crate::base::path::{InputPath, RelPath};
use crate::base::phrase::Phrase;
use crate::base::units::Size;
use crate::catalog::guide::Guide;
use crate::contract::{BackendChoice, Contract, DaskCluster};
use crate::evidence::cases::Cases;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::files::Files;
use crate::evidence::placeholder::names_in_template;
use crate::evidence::{case_columns, case_file};
use crate::exec::runtime::toolchain::is_own_program;
use crate::format::manifest::Origin;
use crate::process::environment::Environment;
use crate::rules::across_checks;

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
    /// Campaigns, or folders of them, whose trials it may take.
    pub reuse: Vec<PathBuf>,
    /// The earlier revisions in its own directory, from the oldest, whose trials it may take too.
    pub revisions: Vec<PathBuf>,
    /// The contract's file and its files of cases. They are no part of `inputs = ["."]`.
    pub own_files: Vec<PathBuf>,
    /// The folders of libraries that its campaign has used so far.
    pub recalled_libraries: Vec<String>,
    /// The seed of the revision before, which serves unless the contract names one.
    pub kept_seed: Option<u64>,
    /// Whether the paths that a record holds may be followed.
    pub is_trusted: bool,
}

/// Identifies `file` by the way to it from `dir`, which stays the same when a project is moved.
pub fn way_to_contract(file: &Path, dir: &Path) -> Option<Digest> {
    let file = crate::store::disk::folder_of(file).canonicalize().ok()?.join(file.file_name()?);
    let dir = std::path::absolute(dir).ok()?;
    let real = |above: &Path| Some(above.canonicalize().ok()?.join(dir.strip_prefix(above).ok()?));
    let dir = dir.ancestors().find_map(real)?;
    let (steps, shared) = dir.ancestors().enumerate().find(|(_, above)| file.starts_with(above))?;
    Some(Digest::of_json(&(steps, file.strip_prefix(shared).ok()?.to_string_lossy())))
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
            reuse: Vec::new(),
            revisions: Vec::new(),
            own_files: Vec::new(),
            recalled_libraries: Vec::new(),
            kept_seed: None,
            is_trusted: true,
        }
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::read(Document::open(path)?, path)
    }

    /// The contract in `document`, which is at `path` or will be.
    pub fn read(document: Document, path: &Path) -> Result<Self> {
        let source = Self::new(document.parse()?, document.folder());
        let private = Vec::from_iter(
            path.canonicalize().ok().filter(|path| path.is_file() && source.contract.seed.is_some()),
        );
        Self { document: Some(document), private, own_files: vec![path.to_owned()], ..source }.filled_in()
    }

    /// The paths of `contract` are relative to `folder`.
    pub fn of_json(contract: &serde_json::Value, folder: &Path) -> Result<Self> {
        Self::new(document::typed(contract)?, folder).filled_in()
    }

    /// Has the trials run on the cluster of a Python `Client`.
    pub fn move_to(&mut self, cluster: DaskCluster) {
        let execution = &mut self.contract.execution;
        execution.backend = BackendChoice::Dask;
        execution.dask = DaskCluster { cache: execution.dask.cache, ..cluster };
    }

    pub fn seed(&self) -> Option<u64> {
        self.contract.seed.or(self.kept_seed)
    }

    /// The run directory that the contract names.
    pub fn run_directory(&self) -> Option<PathBuf> {
        let folder = self.folder.strip_prefix(".").unwrap_or(&self.folder);
        self.contract.run_directory.as_ref().map(|dir| folder.join(dir))
    }

    /// Identifies the contract's file for the campaign in `dir`.
    pub fn contract_file(&self, dir: &Path) -> Option<Digest> {
        let file = self.own_files.first().filter(|file| self.document.is_some() && file.is_file())?;
        way_to_contract(&self.folder.join(file.file_name()?), dir)
    }

    /// Fills in each file of cases, each commit and each `trials_of`, so that the record holds what they stand for.
    pub fn filled_in(mut self) -> Result<Self> {
        let mut contract = self.contract.clone();
        for (key, evidence) in contract.pinned_mut() {
            let Some((path, cases)) = self.read_cases(&key, evidence, &evidence.cases)? else { continue };
            evidence.cases = cases;
            // The plan's commit must fit into one action.
            if json::is_longer_than(evidence, ACTION_BYTES - 1000) {
                let cause = format!(
                    "with their names, the cases of {} pass {}",
                    path.display(),
                    Size(ACTION_BYTES as u64)
                );
                return Err(self.locate(Flaw::new(
                    format!("{key}.cases"),
                    cause,
                    "shorten the names, or write a product of lists",
                )));
            }
            self.own_files.push(path);
        }
        for (key, evidence) in
            contract.pinned_mut().filter(|(key, _)| self.contract.improve.is_none() || key != "evidence")
        {
            commits::fill_in(evidence, &self.folder).map_err(|flaw| self.locate(flaw.under(&key)))?;
            evidence.set_points_apart();
            let groups = evidence.group_count();
            evidence.rule.share_trials_among(groups);
        }
        if let Some((improve, root)) = contract.improve.as_mut().zip(self.contract.evidence.as_ref())
            && let Some(named) = &mut improve.final_test.cases
            && let Some((path, cases)) = self.read_cases("improve.final", root, named)?
        {
            *named = cases;
            self.own_files.push(path);
        }
        contract.lend_trials().map_err(|flaw| self.locate(flaw))?;
        Ok(Self { contract, ..self })
    }

    /// The path and the cases of the file that `cases` names, for `evidence`.
    fn read_cases(&self, key: &str, evidence: &Evidence, cases: &Cases) -> Result<Option<(PathBuf, Cases)>> {
        let Cases::File(name) = cases else { return Ok(None) };
        let path = self.folder.join(name);
        let bytes = document::read(&path)
            .map_err(|error| self.locate(Flaw { key: format!("{key}.cases"), error }))?;
        let mut needed = evidence.needed_columns();
        needed.retain(|name| self.contract.improve.as_ref().is_none_or(|improve| !improve.sets(name)));
        // A template that cannot be read is refused later, with the other inputs.
        let read = |name: &RelPath| document::read(&name.resolve(&self.folder).ok()?).ok();
        let templates: Vec<Vec<u8>> = evidence.templates.iter().take(16).filter_map(read).collect();
        let likely = templates.iter().flat_map(|text| names_in_template(text)).take(1000).collect();
        let listed = case_file::parse(&bytes, &needed.union(&likely).copied().collect())
            .map_err(|(line, error)| error.at(format!("{}:{line}", path.display())))?;
        case_columns::require(&listed, &needed, &likely).map_err(|error| error.at(path.display()))?;
        Ok(Some((path, Cases::List(listed))))
    }

    /// The placeholders in the templates of `evidence`.
    pub fn template_names(&self, evidence: &Evidence, inputs: &Files) -> Result<TemplateNames, Flaw> {
        let read = |name: &RelPath| {
            name.resolve(&self.folder).and_then(|path| std::fs::read(&path).cannot("read", &path))
        };
        evidence.validate_files(inputs, read)
    }

    pub fn locate(&self, flaw: Flaw) -> Error {
        let error = match &self.document {
            Some(document) => document.locate(flaw),
            None => flaw.error,
        };
        error.with_kind(ErrorKind::Input)
    }

    /// Refuses a contract that has neither evidence nor a driver. `hint` is in the terms of the front end.
    pub fn require_a_test(&self, hint: impl Into<Phrase>) -> Result<()> {
        if self.contract.has_free_driver() || self.contract.pinned().next().is_some() {
            return Ok(());
        }
        // Any other fault of the contract is told first.
        self.inputs()?;
        Err(self.locate(Flaw::new("hypothesis", "nothing would test the hypothesis", hint)))
    }

    /// The paths, the secrets, the endpoints and the cluster outside the run on which the campaign depends.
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
        let secrets = execution.secrets.iter().map(|name| format!("the secret {name}"));
        paths
            .into_iter()
            .map(str::to_owned)
            .chain(secrets)
            .chain(execution.connect.iter().map(ToString::to_string))
            .chain((execution.backend == BackendChoice::Dask).then(|| "a Dask cluster".to_owned()))
            .collect()
    }

    /// The guide that the contract names, and the path of its manifest.
    pub fn guide(&self, environment: &Environment) -> Result<Option<(Guide, PathBuf)>> {
        let path =
            self.contract.guided_commission.as_ref().map(|path| environment.resolve(path, &self.folder));
        path.map(|path| Ok((Guide::load(&path)?, path))).transpose()
    }

    /// Validates the contract and hashes its inputs.
    pub fn inputs(&self) -> Result<Inputs> {
        self.fill(Inputs::default())
    }

    /// Like `inputs`, for a launch into `dir`, where an earlier one may have hashed them.
    pub fn inputs_for(&self, dir: &Path) -> Result<Inputs> {
        self.fill(Inputs::known_to(dir))
    }

    pub(super) fn fill(&self, mut inputs: Inputs) -> Result<Inputs> {
        self.contract.validate().map_err(|flaw| self.locate(flaw))?;
        let outputs = self.outputs();
        let outputs = Vec::from_iter(&outputs);
        for (index, name) in self.contract.inputs.iter().enumerate() {
            let added = match name {
                InputPath::Named(name) => inputs.add_named(&self.folder, name, &outputs),
                InputPath::Whole => inputs.add_whole(&self.folder, self.no_inputs()),
            };
            added.map_err(|error| self.locate(Flaw { key: format!("inputs.{index}"), error }))?;
        }
        check_kinds(&self.contract, &self.folder, &inputs).map_err(|flaw| self.locate(flaw))?;
        let InputKinds { fixed: mut open, editable, .. } = inputs.by_kind(&self.contract);
        open.extend(editable);
        for (key, evidence) in self.contract.runnable() {
            let tuned = self.contract.improve.as_ref().filter(|_| key == "evidence");
            let in_templates = check_unseen(&self.contract, &evidence)
                .and_then(|()| evidence.validate_setup(|name| tuned.is_some_and(|own| own.sets(name))))
                .and_then(|()| across_checks::require_distinct_cases(&evidence))
                .and_then(|()| check_files(&evidence, &inputs.files, &self.folder))
                .and_then(|()| self.template_names(&evidence, &open))
                .map_err(|flaw| self.locate(flaw.under(&key)))?;
            if tuned.is_none() {
                evidence
                    .require_used_parameters(&in_templates)
                    .map_err(|flaw| self.locate(flaw.under(&key)))?;
            } else {
                check_tuned(&self.contract, &evidence, &in_templates)
                    .and_then(|()| check_distinct(&self.contract, &evidence, &in_templates))
                    .map_err(|flaw| self.locate(flaw))?;
            }
        }
        Ok(inputs)
    }

    /// The result files and the checkpoints, which a run by hand may have left in the contract's folder.
    fn outputs(&self) -> Vec<RelPath> {
        let of = |evidence: &Evidence| {
            checkpoints_in(&self.folder, evidence).into_iter().chain(evidence.output.clone())
        };
        self.contract.pinned().flat_map(|(_, evidence)| of(evidence)).collect()
    }

    /// What lies in the contract's folder, and belongs to the campaign in another way.
    pub(super) fn no_inputs(&self) -> Vec<PathBuf> {
        let Contract { execution, skills_directory, capability_directory, .. } = &self.contract;
        let outputs = self.outputs();
        let named = execution
            .data
            .values()
            .chain(skills_directory)
            .chain(capability_directory)
            .map(String::as_str)
            .chain(outputs.iter().map(RelPath::as_str));
        named
            .map(|name| self.folder.join(name))
            .chain(self.own_files.clone())
            .filter_map(|path| path.canonicalize().ok())
            .collect()
    }
}
