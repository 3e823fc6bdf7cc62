//! A capability on this machine: its runtime found, its mounts there, and its smoke check passed.

use std::path::{Path, PathBuf};

use super::editable::Editable;
use super::programs::{Program, Runtimes, Tooling};
use crate::base::digest::Digest;
use crate::base::error::{Result, refuse};
use crate::base::path::base_name;
use crate::base::text::{self, clip};
use crate::base::units::Span;
use crate::catalog::capability::Capability;
use crate::contract::Contract;
use crate::exec::command::{Completion, Control, Executor, Invocation};
use crate::exec::sandbox::{devices, visible};
use crate::ledger::event::Runtime;
use crate::process::environment::Environment;
use crate::store::scratch::Scratch;

/// The time of a smoke check, or of finding the identity.
const PATIENCE: Span = Span::seconds(120);

pub struct InstalledCapability {
    pub capability: Capability,
    pub mounts: Vec<PathBuf>,
    pub runtimes: Runtimes,
    main: Program,
    /// What the `identity` command printed.
    identity: String,
}

impl InstalledCapability {
    /// Finds what the descriptor names. An error is a missing dependency.
    pub fn find(capability: &Capability, contract: &Contract, environment: &Environment) -> Result<Self> {
        let folder = capability.folder.as_deref().unwrap_or(Path::new("/"));
        let mounts: Vec<PathBuf> =
            capability.mounts.iter().map(|mount| environment.resolve(mount, folder)).collect();
        if let Some(mount) = mounts.iter().find(|mount| !mount.exists()) {
            let mount = mount.display();
            refuse!(
                "the mount {mount} does not exist",
                "mount it on this machine, or mend `mounts` in the descriptor"
            );
        }
        let is_here = contract.execution.has_devices_here();
        if let Some(glob) = capability
            .devices
            .iter()
            .find(|glob| is_here && devices::expand(std::slice::from_ref(glob)).is_empty())
        {
            refuse!("no device matches {glob}", "load its driver, or mend `devices` in the descriptor");
        }
        let mut runtimes =
            Runtimes::new(environment.clone(), folder).searching_first(capability.env.get("PATH"));
        let main = runtimes.admit(&capability.runtime)?.clone();
        // A solver's scripts may call for Python, and the solver's own comes before the operator's.
        if visible::is_system(&main.path) || !main.path.with_file_name("python3").exists() {
            let _ = runtimes.admit("python3");
        }
        Ok(Self { capability: capability.clone(), mounts, runtimes, main, identity: String::new() })
    }

    /// Runs the smoke check and finds the identity. An error means that it is unhealthy.
    pub fn examine(&mut self, executor: &dyn Executor, contract: &Contract) -> Result<()> {
        let can_run = self.capability.devices.is_empty() || contract.execution.has_devices_here();
        for (key, command) in [
            ("smoke", self.capability.smoke.clone().filter(|_| can_run)),
            ("identity", self.capability.identity.clone()),
        ] {
            let Some(command) = command else { continue };
            let Completion { exit, stdout, stderr, .. } = self.run(executor, contract, command)?;
            if !exit.succeeded() {
                let name = &self.capability.name;
                let said = text::ends(text::lossy(&stderr).trim(), 400).into_owned();
                refuse!(
                    "its `{key}` command {exit} in the sandbox: {said}",
                    "add what it needs to `mounts` or `env`; `inquest workbench {name}` tries it again"
                );
            }
            if key == "identity" {
                self.identity = text::lossy(&stdout).into_owned();
            }
        }
        Ok(())
    }

    /// Runs a command in an empty folder.
    pub fn run(
        &mut self,
        executor: &dyn Executor,
        contract: &Contract,
        argv: Vec<String>,
    ) -> Result<Completion> {
        let scratch = Scratch::temporary()?;
        let mut tooling = self.tooling(argv.first().map(String::as_str), contract)?;
        tooling.setting.limits.command = Some(PATIENCE);
        let editables = self.runtimes.known().values().flat_map(|program| &program.needs.editables);
        tooling.setting.readable.extend(editables.map(Editable::path));

        executor.execute(
            &Invocation::new(tooling.argv(argv), scratch.0.clone(), scratch.0.clone(), tooling.setting),
            &Control::default(),
        )
    }

    /// `word` is the command's first, unless that is a file of the experiment's own.
    pub fn tooling(&mut self, word: Option<&str>, contract: &Contract) -> Result<Tooling> {
        let Capability { name, runtime, hash, .. } = &self.capability;
        let is_main = |word: &&str| word == runtime || base_name(runtime) == *word;
        let program = match word.filter(|word| !is_main(word)) {
            Some(other) => self.runtimes.find(other)?.clone(),
            None => self.main.clone(),
        };
        let mut setting = self.runtimes.setting(Some(&self.main), contract);
        let own = self
            .capability
            .env
            .iter()
            .filter(|(name, _)| *name != "PATH" && !contract.execution.env.contains_key(*name));
        setting.env.extend(own.map(|(name, value)| (name.clone(), value.clone())));
        setting.readable.extend(self.mounts.iter().cloned());
        setting.devices.extend(self.capability.devices.iter().cloned());
        let first_line = || self.identity.lines().next().map(|line| clip(line, 80).into_owned());
        let runtime = Runtime {
            name: format!("{name}:{}", word.filter(|word| !is_main(word)).unwrap_or(base_name(runtime))),
            version: self.main.runtime.version.clone().or_else(first_line),
            fingerprint: Digest::of_json(&(
                hash,
                program.runtime.fingerprint,
                self.main.runtime.fingerprint,
                &self.identity,
            )),
        };
        Ok(Tooling::new(word.map(|_| program.path), Some(runtime), setting))
    }
}
