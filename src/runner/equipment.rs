//! What this machine supplies to a campaign. All of it is checked before any budget is spent.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::services::Services;
use crate::base::document::{Flaw, flaw};
use crate::contract::{Agent, Contract};
use crate::evidence::files::Files;
use crate::exec::backend::choice::Chosen;
use crate::exec::launcher::Launcher;
use crate::exec::runtime::toolchain::Toolchain;
use crate::exec::sandbox::enclosure::Enclosure;
use crate::exec::sandbox::kind::Sandbox;
use crate::format::manifest::LaunchState;
use crate::provider::{self, Provider};

pub struct Equipment {
    pub toolchain: Toolchain,
    pub backend: Chosen,
    /// The providers, by their table in the contract.
    pub providers: BTreeMap<&'static str, Arc<dyn Provider>>,
    pub agent: Option<InstalledAgent>,
}

#[derive(Clone)]
pub struct InstalledAgent {
    pub settings: Agent,
    pub program: PathBuf,
    pub sandbox: Sandbox,
    /// The hidden inputs and data.
    pub hidden: Vec<PathBuf>,
    /// The variables that it must not get.
    pub secrets: Vec<String>,
}

impl Equipment {
    /// `folder` is what the contract's paths are relative to.
    pub fn gather(
        contract: &Contract,
        folder: &Path,
        inputs: &Files,
        recalled_libraries: &[String],
        state: Option<&LaunchState>,
        hidden_paths: Vec<PathBuf>,
        services: &Services,
    ) -> Result<Self, Flaw> {
        let environment = &services.environment;
        let mut providers = BTreeMap::new();
        for (key, route) in contract.routes() {
            let provider =
                services.provider.clone().map_or_else(|| provider::connect(route, environment), Ok);
            providers.insert(key, provider.map_err(Flaw::at(format!("{key}.api_key_env")))?);
            let mut others = contract.routes().filter(|(other, _)| *other != key);
            others.try_for_each(|(other, spelled)| {
                provider::require_no_key(route, spelled, environment).map_err(Flaw::at(other))
            })?;
        }
        if let Some(program) = contract.notify.as_ref().and_then(|notify| notify.command.first())
            && environment.locate(program, folder).is_none()
        {
            flaw!("notify.command", "there is no program `{program}`", "install it, or mend its path");
        }
        let launcher = match &services.executor {
            Some(executor) => Launcher::plugged_in(Arc::clone(executor)),
            None => Launcher::sandboxed(sandbox(contract, services)?),
        };
        let mut toolchain =
            Toolchain::gather(contract, folder, inputs, launcher, environment, recalled_libraries, state)?;
        toolchain.hidden_paths = hidden_paths;
        toolchain.check_endpoints().map_err(Flaw::at("execution.connect"))?;
        let backend =
            Chosen::find(&toolchain, folder, services.host()).map_err(Flaw::at(backend_key(contract)))?;
        let find = |agent| InstalledAgent::find(agent, folder, &toolchain, services);
        let agent = contract.agent.as_ref().map(find).transpose()?;
        Ok(Self { toolchain, backend, providers, agent })
    }

    /// Refuses a cluster that is out of reach. Only a campaign that is about to run, or to be checked, needs one.
    pub fn reach_cluster(&mut self, services: &Services) -> Result<(), Flaw> {
        let contract = &self.toolchain.contract;
        self.backend.reach(contract, services.host()).map_err(Flaw::at(backend_key(contract)))
    }
}

fn backend_key(contract: &Contract) -> String {
    format!("execution.{}", contract.execution.backend)
}

fn sandbox(contract: &Contract, services: &Services) -> Result<Sandbox, Flaw> {
    Sandbox::select(contract.execution.sandbox, &services.environment).map_err(Flaw::at("execution.sandbox"))
}

impl InstalledAgent {
    fn find(agent: &Agent, folder: &Path, toolchain: &Toolchain, services: &Services) -> Result<Self, Flaw> {
        let name = agent.program();
        let Some(program) = services.environment.locate(name, folder) else {
            flaw!("agent", "there is no program `{name}`", "install it, or give its path in `command`");
        };
        services.program().map_err(Flaw::at("agent"))?;
        let sandbox =
            toolchain.launcher.sandbox.clone().map_or_else(|| sandbox(&toolchain.contract, services), Ok)?;
        Enclosure::check(&sandbox).map_err(Flaw::at("agent"))?;
        Ok(Self {
            settings: agent.clone(),
            program,
            sandbox,
            hidden: toolchain.hidden(),
            secrets: toolchain.secrets.names.clone(),
        })
    }
}
