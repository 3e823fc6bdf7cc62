//! What a command gets beyond its files: its limits and, if the operator wrote it, the secrets and the endpoints.

use std::path::Path;

use super::programs::Tooling;
use super::toolchain::Toolchain;
use crate::base::error::{Result, refuse};
use crate::base::text::lossy;
use crate::contract::Budget;
use crate::evidence::contract::Evidence;
use crate::exec::command::{Control, Invocation};
use crate::exec::limits;
use crate::store::scratch::Scratch;

/// Whose commands they are, and what the operator allows them.
pub struct Grant<'a> {
    pub evidence: &'a Evidence,
    pub is_pinned: bool,
    pub budget: &'a Budget,
    /// Where their folders will be.
    pub folder: &'a Path,
}

impl Grant<'_> {
    /// A candidate of a race may well be one that never ends.
    pub fn is_generous(&self) -> bool {
        self.is_pinned && self.evidence.rule.race().is_none()
    }
}

impl Toolchain {
    /// Gives `grant` to the command of `tooling`, to its stages and to its judge.
    pub fn grant(&self, tooling: &mut Tooling, grant: &Grant) {
        let execution = &self.contract.execution;
        let limits = match grant.is_generous() {
            true => limits::of_pinned(grant.budget, execution, grant.folder),
            false => grant.budget.clone(),
        };
        let Tooling { setting, stages, judge, .. } = tooling;
        let others = stages.iter_mut().chain(judge.as_deref_mut()).map(|other| &mut other.setting);
        for setting in others.chain([setting]) {
            setting.limits.clone_from(&limits);
            if grant.is_pinned {
                setting.secrets.clone_from(&self.secrets);
                setting.endpoints.clone_from(&execution.connect);
            }
        }
    }

    /// Refuses `connect` unless a command can really be held to it here.
    pub fn check_endpoints(&self) -> Result<()> {
        let endpoints = &self.contract.execution.connect;
        if endpoints.is_empty() {
            return Ok(());
        }
        if !self.launcher.has_own_mounts() {
            let sandbox = self.launcher.executor.name();
            refuse!(
                "the sandbox `{sandbox}` cannot hold a trial to the endpoints of `connect`",
                "use bubblewrap; or remove `connect`, and let trials reach anything with sandbox = \"none\""
            );
        }
        let scratch = Scratch::temporary()?;
        let mut probe = Invocation::probe(&scratch.0, ":");
        probe.setting.endpoints.clone_from(endpoints);
        let done = self.launcher.executor.execute(&probe, &Control::default())?;
        if !done.exit.succeeded() {
            let cause = lossy(&done.stderr);
            refuse!(
                "the endpoints of `connect` cannot be opened in the sandbox: {cause}",
                "allow this user to enter the namespaces that bubblewrap makes; or remove `connect`"
            );
        }
        Ok(())
    }
}
