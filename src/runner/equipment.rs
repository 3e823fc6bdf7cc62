//! What this machine supplies to a campaign. All of it is checked before any budget is spent.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::Parts;
use super::prepare::{Source, is_own_program, sealed_program};
use crate::base::digest::Digest;
use crate::base::document::Flaw;
use crate::base::error::{Error, Result, refuse};
use crate::catalog::Catalog;
use crate::contract::{BackendChoice, Contract};
use crate::exec::backend::Backend;
use crate::exec::data::DataSet;
use crate::exec::enclosure::Enclosure;
use crate::exec::job::{Bench, Job};
use crate::exec::kit::Kit;
use crate::exec::local::Local;
use crate::exec::runtime::{Runtimes, Tooling};
use crate::exec::sandbox::Sandbox;
use crate::exec::slurm::site::{self, Site};
use crate::exec::slurm::{Assignment, Slurm};
use crate::exec::{Executor, devices};
use crate::ledger::attempt::Attempt;
use crate::ledger::event::Runtime;
use crate::ledger::evidence::{Evidence, Files, substitute};
use crate::ledger::state::State;
use crate::ledger::trial::Spec;
use crate::provider::{self, Provider};
use crate::store::layout::CLUSTER;
use crate::store::objects::Objects;
use crate::store::record::Record;

pub struct Equipment {
    pub executor: Arc<dyn Executor>,
    /// The providers, by their table in the contract.
    pub providers: BTreeMap<&'static str, Arc<dyn Provider>>,
    pub catalog: Catalog,
    pub data: Vec<DataSet>,
    /// An agent's program, and the sandbox that encloses it.
    pub agent: Option<(std::path::PathBuf, Sandbox)>,
    runtimes: Runtimes,
    kits: BTreeMap<String, Kit>,
    /// The GPUs of each trial that runs at once.
    gpus: Vec<String>,
    contract: Contract,
    parts: Parts,
}

impl Equipment {
    pub fn gather(source: &Source, inputs: &Files, parts: &Parts) -> Result<Self> {
        let (contract, environment, execution) =
            (&source.contract, &parts.environment, &source.contract.execution);
        let at = |key: &str| {
            let key = key.to_owned();
            move |error| source.locate(Flaw { key, error })
        };
        let mut providers = BTreeMap::new();
        for (key, route) in contract.routes() {
            let provider = parts.provider.clone().map_or_else(|| provider::connect(route, environment), Ok);
            providers.insert(key, provider.map_err(at(&format!("{key}.api_key_env")))?);
        }
        if let Some(program) = contract.notify.as_ref().and_then(|notify| notify.command.first())
            && environment.locate(program, &source.folder).is_none()
        {
            return Err(at("notify.command")(Error::input(
                format!("there is no program `{program}`"),
                "install it, or mend its path",
            )));
        }
        let find = |(name, path): (&String, &String)| {
            DataSet::find(name, &environment.resolve(path, &source.folder))
                .map_err(at(&format!("execution.data.{name}")))
        };
        let mut equipment = Self {
            providers,
            catalog: Catalog::load(contract, &source.folder, environment)
                .map_err(|flaw| source.locate(flaw))?,
            data: execution.data.iter().map(find).collect::<Result<_>>()?,
            runtimes: Runtimes::new(environment.clone(), &source.folder),
            kits: BTreeMap::new(),
            agent: None,
            gpus: Vec::new(),
            contract: contract.clone(),
            parts: parts.clone(),
            executor: match &parts.executor {
                Some(executor) => Arc::clone(executor),
                None => Arc::new(
                    Sandbox::select(execution.sandbox, environment).map_err(at("execution.sandbox"))?,
                ),
            },
        };
        match execution.backend {
            BackendChoice::Local => {
                equipment.gpus = devices::share(execution.gpus, execution.jobs(), environment)
                    .map_err(at("execution.gpus"))?
            }
            BackendChoice::Slurm => equipment.check_cluster().map_err(at("execution.slurm"))?,
        }
        for (key, evidence) in contract.pinned() {
            equipment.admit(evidence, inputs).map_err(|flaw| source.locate(flaw.under(&key)))?;
        }
        if let Some(agent) = &contract.agent {
            let missing = || {
                Error::input(
                    format!("there is no program `{}`", agent.program()),
                    "install it, or give its path in `command`",
                )
            };
            let program = environment
                .locate(agent.program(), &source.folder)
                .ok_or_else(missing)
                .map_err(at("agent"))?;
            let sandbox = parts
                .program()
                .and_then(|_| Sandbox::select(execution.sandbox, environment))
                .map_err(at("agent"))?;
            Enclosure::check(&sandbox).map_err(at("agent"))?;
            equipment.agent = Some((program, sandbox));
        }
        if contract.has_free_driver() {
            let own: Vec<String> = equipment
                .catalog
                .capabilities
                .values()
                .filter(|found| found.folder.is_some())
                .map(|found| found.name.clone())
                .collect();
            own.iter()
                .try_for_each(|name| equipment.kit(name).map(drop))
                .map_err(at("capability_directory"))?;
        }
        // A script or a driver may call for Python later. A campaign that never does can do without it.
        let _ = equipment.runtimes.admit("python3");
        Ok(equipment)
    }

    fn check_cluster(&self) -> Result<()> {
        if self.parts.executor.is_some() {
            refuse!("a plugged-in executor cannot run on a cluster's nodes", "use the local back end");
        }
        self.parts.program()?;
        Site::new(&self.contract, ("", Path::new("")), &self.parts.environment, self.parts.interrupt.clone())
            .preflight()
    }

    /// Finds the programs of evidence that the operator wrote.
    fn admit(&mut self, evidence: &Evidence, inputs: &Files) -> Result<(), Flaw> {
        let at = |key: &'static str| move |error| Flaw { key: key.to_owned(), error };
        evidence.capability.iter().try_for_each(|name| self.kit(name).map(drop)).map_err(at("capability"))?;
        for (key, word) in evidence.programs() {
            let found = match (sealed_program(word, inputs), &evidence.capability) {
                (Some(file), _) if !file.executable => {
                    Err(Error::input(format!("`{word}` is not executable"), format!("run `chmod +x {word}`")))
                }
                _ if is_own_program(evidence, word, inputs) => Ok(()),
                (_, Some(name)) => self.tooling(Some(name), Some(word), Path::new("")).map(drop),
                (_, None) => self.runtimes.admit(word).map(drop),
            };
            found.map_err(at(key))?;
        }
        self.check_data(evidence).map_err(at("command"))
    }

    /// Refuses a command that names a data set which the operator did not give.
    pub fn check_data(&self, evidence: &Evidence) -> Result<()> {
        let words =
            self.with_data(evidence.command.iter().chain(evidence.setup.iter().flatten()).cloned().collect());
        let is_name = |name: &&str| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
                && !words.iter().any(|word| word.contains('\n'))
        };
        if let Some(name) = words
            .iter()
            .filter_map(|word| Some(word.split_once("{data.")?.1.split_once('}')?.0))
            .find(is_name)
        {
            refuse!(
                "there is no data set `{name}`",
                "the operator names data sets in `data` under [execution]"
            );
        }
        Ok(())
    }

    /// The contract comes with the kit, whose borrow keeps the caller from reaching it.
    fn kit(&mut self, name: &str) -> Result<(&mut Kit, &Contract)> {
        let vacant = match self.kits.entry(name.to_owned()) {
            std::collections::btree_map::Entry::Occupied(kit) => return Ok((kit.into_mut(), &self.contract)),
            std::collections::btree_map::Entry::Vacant(vacant) => vacant,
        };
        let found = Kit::find(self.catalog.capability(name)?, &self.contract, &self.parts.environment);
        let examined = found.and_then(|mut kit| kit.examine(&*self.executor, &self.contract).map(|()| kit));
        let kit = examined.map_err(|error| error.at(format!("the capability `{name}`")))?;
        Ok((vacant.insert(kit), &self.contract))
    }

    /// How to run a command in the run at `run`. `word` is its first, unless that is a file of the experiment's own.
    pub fn tooling(&mut self, capability: Option<&str>, word: Option<&str>, run: &Path) -> Result<Tooling> {
        let mut tooling = match capability {
            Some(name) => {
                let (kit, contract) = self.kit(name)?;
                kit.tooling(word, contract, run)?
            }
            None => self.runtimes.tooling(word, &self.contract, run)?,
        };
        tooling.setting.readable.extend(self.data.iter().map(|set| set.path.clone()));
        tooling
            .setting
            .env
            .extend(self.gpus.first().map(|names| (devices::VISIBLE[0].to_owned(), names.clone())));
        Ok(tooling)
    }

    /// How to run the program `word` of `evidence`, among the files `sealed`.
    pub fn tooling_for(
        &mut self,
        evidence: &Evidence,
        word: &str,
        sealed: &Files,
        run: &Path,
    ) -> Result<Tooling> {
        self.tooling(
            evidence.capability.as_deref(),
            Some(word).filter(|word| !is_own_program(evidence, word, sealed)),
            run,
        )
    }

    /// The runtime or the data set that the record calls `name`, as it is now.
    pub fn current(&mut self, name: &str) -> Result<Option<Runtime>> {
        if let Some(set) = self.data.iter_mut().find(|set| set.name == name) {
            return set.identity(&mut || Ok(())).map(Some);
        }
        let (capability, word) = name
            .split_once(':')
            .filter(|(first, _)| !first.contains('/'))
            .map_or((None, name), |(capability, word)| (Some(capability), word));
        Ok(self.tooling(capability, Some(word), Path::new(""))?.runtime)
    }

    /// Replaces each `{data.NAME}`.
    pub fn with_data(&self, argv: Vec<String>) -> Vec<String> {
        let path = |name: &str| {
            Some(
                self.data
                    .iter()
                    .find(|set| set.name.strip_prefix("data:") == name.strip_prefix("data."))?
                    .path
                    .display()
                    .to_string(),
            )
        };
        if self.data.is_empty() { argv } else { argv.iter().map(|word| substitute(word, path)).collect() }
    }

    pub fn job(&self, evidence: &Evidence, spec: &Spec, tooling: &Tooling) -> Job {
        Job { index: spec.index, argv: tooling.argv(self.with_data(evidence.argv(&spec.case, spec.seed))) }
    }

    /// What the program `word` of `attempt` runs in, after a check of the sealed files.
    pub fn bench(
        &mut self,
        run: &Path,
        state: &State,
        attempt: &Attempt,
        word: &str,
    ) -> Result<(Bench, Tooling)> {
        let (mut files, evidence) = (state.charter.with_inputs(&attempt.files), &attempt.evidence);
        files.extend(attempt.built.iter().flat_map(|built| built.files.clone()));
        files.values().try_for_each(|file| Objects::of(run).check(file.sha256))?;
        let tooling = self.tooling_for(evidence, word, &files, run)?;
        Ok((
            Bench {
                run: run.to_owned(),
                files,
                output: evidence.output.clone(),
                keep: evidence.keep.clone(),
                setting: tooling.setting.clone(),
            },
            tooling,
        ))
    }

    pub fn local(&self, bench: Bench, jobs: u64) -> Local {
        Local::new(Arc::clone(&self.executor), bench, jobs, self.gpus.clone())
    }

    pub fn backend(
        &self,
        record: &Record,
        attempt: &Attempt,
        mut bench: Bench,
        conditions: Digest,
    ) -> Result<Box<dyn Backend>> {
        let (execution, Parts { environment, interrupt, .. }) = (&self.contract.execution, &self.parts);
        if execution.backend == BackendChoice::Local {
            return Ok(Box::new(self.local(bench, execution.jobs())));
        }
        bench.setting.readable.dedup();
        let site = Site::new(
            &self.contract,
            (&record.manifest.campaign_id, &record.dir),
            environment,
            interrupt.clone(),
        );
        let assignment = Assignment {
            bench,
            conditions,
            sandbox: execution.sandbox,
            path: environment.get("PATH").map(str::to_owned),
            time_limit: site::time_limit(&self.contract),
        };
        let (folder, command) = (
            record.dir.join(CLUSTER).join(attempt.committed_at.to_string()),
            attempt.evidence.command.concat().len() as u64 + 200,
        );
        Ok(Box::new(Slurm::open(
            site,
            folder,
            &assignment,
            &self.parts.program()?,
            execution.jobs(),
            command,
        )?))
    }
}
