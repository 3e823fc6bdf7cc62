//! What this machine offers, and the next step for what it lacks. No variable's value and no endpoint is shown.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::table::Table;
use crate::base::text::{count, literal, named_enum};
use crate::catalog::Catalog;
use crate::catalog::capability::Capability;
use crate::contract::{BackendChoice, Contract, Execution, SandboxChoice};
use crate::exec::backend::dask::access;
use crate::exec::backend::slurm::site::{self, Site};
use crate::exec::runtime::capability::InstalledCapability;
use crate::exec::sandbox::executor::SandboxExecutor;
use crate::exec::sandbox::kind::Sandbox;
use crate::ops::check;
use crate::ops::source::Source;
use crate::process::environment::Environment;
use crate::runner::services::Services;

named_enum! {
    /// How ready something is. A `scaffold` is described, and has no check that shows it to work.
    Health { Configured = "configured", MissingCredentials = "missing_credentials", MissingDependency = "missing_dependency", Unhealthy = "unhealthy", Scaffold = "scaffold" }
}

named_enum! {
    /// What is looked at.
    Facility { Sandbox = "sandbox", Backend = "backend", Provider = "provider", Agent = "agent", Capability = "capability" }
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub kind: Facility,
    pub name: String,
    pub status: Health,
    pub detail: String,
    pub next_step: Option<String>,
}

type HealthFinding = (Health, String, Option<String>);

fn ready(detail: impl Into<String>) -> HealthFinding {
    (Health::Configured, detail.into(), None)
}

fn lacking(status: Health, detail: impl Into<String>, next_step: impl Into<String>) -> HealthFinding {
    (status, detail.into(), Some(next_step.into()))
}

fn failing(status: Health, error: &Error) -> HealthFinding {
    lacking(status, error.to_string(), error.hint().unwrap_or("mend that, and look again"))
}

fn sandbox(choice: SandboxChoice, environment: &Environment) -> HealthFinding {
    match (Sandbox::select(choice, environment), choice) {
        (Ok(Sandbox::Landlock { abi }), _) => ready(format!("a command ran in it, at level {abi}")),
        (Ok(_), _) => ready("a command ran in it"),
        (Err(_), SandboxChoice::Bubblewrap) if environment.which("bwrap").is_none() => lacking(
            Health::MissingDependency,
            "bwrap is not on PATH",
            "install bubblewrap, or rely on Landlock",
        ),
        (Err(error), SandboxChoice::Bubblewrap) => {
            lacking(Health::Unhealthy, error.to_string(), "allow bwrap user namespaces, or rely on Landlock")
        }
        (Err(error), _) => lacking(
            Health::MissingDependency,
            error.to_string(),
            "use Linux 5.13 or later with Landlock enabled, or rely on bubblewrap",
        ),
    }
}

/// Slurm's own words may name a host, so they are left to `check`.
fn slurm(contract: &Contract, environment: &Environment) -> HealthFinding {
    if let Some(missing) = site::COMMANDS.iter().find(|name| environment.which(name).is_none()) {
        return lacking(
            Health::MissingDependency,
            format!("{missing} is not on PATH"),
            "run Inquest on a cluster's login node",
        );
    }
    match Site::new(contract, ("", Path::new("")), environment, Default::default()).preflight() {
        Ok(()) => ready("the scheduler would accept a job"),
        Err(_) => lacking(
            Health::Unhealthy,
            "the scheduler does not answer, or refuses a job",
            "`inquest check` on a contract with `backend = \"slurm\"` gives its words",
        ),
    }
}

/// Without a contract for it, only the Python is looked at. Dask's own words may name a host, so they are left to `check`.
fn dask(source: &Source, services: &Services) -> HealthFinding {
    let Execution { backend, dask: cluster, .. } = &source.contract.execution;
    let environment = &services.environment;
    let has_dask = |python: PathBuf| {
        let mut probe = environment.command(python);
        probe.args(["-c", "import importlib.metadata as m; m.version('distributed')"]).current_dir("/");
        probe.output().is_ok_and(|said| said.status.success())
    };
    if !access::python(cluster, &source.folder, environment).is_ok_and(has_dask) {
        return lacking(
            Health::MissingDependency,
            "its Python lacks Dask",
            "pip install \"dask[distributed]\" cryptography",
        );
    }
    if *backend != BackendChoice::Dask {
        return ready("it is installed, and no cluster was named");
    }
    let next_step = "`inquest check` names each machine and its problem";
    let Ok((_, hosts)) = source.inputs().and_then(|inputs| check::equipped(source, &inputs, services)) else {
        return lacking(
            Health::Unhealthy,
            "the cluster is out of reach, or no worker can run this contract",
            next_step,
        );
    };
    let (fit, unfit): (Vec<_>, Vec<_>) = hosts.iter().partition(|host| host.problem.is_none());
    let found =
        format!("its trials can run on {}", count(fit.iter().map(|host| host.workers).sum(), "worker"));
    match unfit.len() as u64 {
        0 if fit.is_empty() => ready("the scheduler answers, and has no worker yet"),
        0 => ready(found),
        unfit => {
            lacking(Health::Unhealthy, format!("{found}, and not on {}", count(unfit, "machine")), next_step)
        }
    }
}

fn key(variable: Option<&str>, environment: &Environment) -> HealthFinding {
    match variable {
        None => ready("it needs no key, and was not called"),
        Some(name) if environment.get(name).is_some() => ready(format!("{name} is set; it was not called")),
        Some(name) => lacking(
            Health::MissingCredentials,
            format!("{name} is not set"),
            format!("export {name}; a local server needs no key"),
        ),
    }
}

fn capability(
    capability: &Capability,
    contract: &Contract,
    environment: &Environment,
    sandbox: Option<&Sandbox>,
) -> HealthFinding {
    let mut installed = match InstalledCapability::find(capability, contract, environment) {
        Ok(installed) => installed,
        Err(error) => return failing(Health::MissingDependency, &error),
    };
    let Some(sandbox) = sandbox else {
        return lacking(
            Health::MissingDependency,
            "there is no sandbox to try it in",
            "mend a sandbox first",
        );
    };
    let executor = SandboxExecutor::new(sandbox.clone());
    match installed.examine(&executor, contract).and_then(|()| installed.tooling(None, contract)) {
        // What a failed check printed may hold a variable's value.
        Err(_) => lacking(
            Health::Unhealthy,
            "its smoke check or its identity fails in the sandbox",
            format!("`inquest workbench {}` shows why", capability.name),
        ),
        Ok(_) if capability.smoke.is_none() => {
            lacking(Health::Scaffold, "it has no smoke check", "add `smoke` to its descriptor")
        }
        Ok(tooling) => ready(tooling.runtime.map(|runtime| runtime.label()).unwrap_or_default()),
    }
}

/// The providers are the contract's routes or, if it has none, the two public services.
pub fn examine(source: &Source, services: &Services) -> Result<Vec<Diagnosis>> {
    let environment = &services.environment;
    let contract = &source.contract;
    let mut findings = Vec::new();
    let mut add = |kind, name: &str, (status, detail, next_step): HealthFinding| {
        findings.push(Diagnosis { kind, name: name.to_owned(), status, detail, next_step })
    };
    for choice in [SandboxChoice::Bubblewrap, SandboxChoice::Landlock] {
        add(Facility::Sandbox, choice.name(), sandbox(choice, environment));
    }
    add(
        Facility::Backend,
        "local",
        ready(format!("{} processors", std::thread::available_parallelism().map_or(1, usize::from))),
    );
    add(Facility::Backend, "slurm", slurm(contract, environment));
    add(Facility::Backend, "dask", dask(source, services));
    let mut routes: Vec<_> =
        contract.routes().map(|(name, route)| (name, route.api_key_env.as_deref())).collect();
    if routes.is_empty() {
        routes = vec![("openai", Some("OPENAI_API_KEY")), ("anthropic", Some("ANTHROPIC_API_KEY"))];
    }
    routes.into_iter().for_each(|(name, variable)| add(Facility::Provider, name, key(variable, environment)));
    for agent in contract.agent.as_ref().map_or(vec!["claude", "codex"], |agent| vec![agent.program()]) {
        let missing = || {
            lacking(
                Health::MissingDependency,
                "there is no such program",
                "install it, if you want it as the [agent]",
            )
        };
        add(
            Facility::Agent,
            agent,
            environment
                .locate(agent, &source.folder)
                .map_or_else(missing, |_| ready("it is installed, and was not started")),
        );
    }
    let (catalog, broken) =
        Catalog::survey(contract, &source.folder, environment).map_err(|flaw| source.locate(flaw))?;
    let chosen = Sandbox::select(contract.execution.sandbox, environment).ok();
    for found in catalog.capabilities.values() {
        add(Facility::Capability, &found.name, capability(found, contract, environment, chosen.as_ref()));
    }
    broken
        .iter()
        .for_each(|(name, error)| add(Facility::Capability, name, failing(Health::Unhealthy, error)));
    Ok(findings)
}

/// The findings as a table of inert lines.
pub fn lines(findings: &[Diagnosis]) -> Vec<String> {
    let row = |found: &Diagnosis| {
        vec![found.kind.to_string(), found.name.clone(), found.status.to_string(), found.detail.clone()]
    };
    let mut lines = Vec::new();
    for (line, found) in Table(findings.iter().map(row).collect()).aligned().into_iter().zip(findings) {
        lines.push(line);
        lines.extend(found.next_step.iter().map(|step| format!("{:12}next: {}", "", literal(step))));
    }
    lines
}
