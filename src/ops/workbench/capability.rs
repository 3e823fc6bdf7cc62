//! The checks of a capability, in each sandbox that works here.

use std::time::Instant;

use super::checklist::{CheckOutcome, Checklist};
use crate::base::error::Error;
use crate::base::text::count;
use crate::base::units::Span;
use crate::catalog::capability::Capability;
use crate::contract::{Contract, SandboxChoice};
use crate::exec::runtime::capability::InstalledCapability;
use crate::exec::sandbox::executor::SandboxExecutor;
use crate::exec::sandbox::kind::Sandbox;
use crate::process::environment::Environment;

impl Checklist {
    pub fn capability(
        &mut self,
        capability: &Capability,
        contract: &Contract,
        environment: &Environment,
    ) -> Option<()> {
        self.private.extend(capability.env.values().map(|value| (value.clone(), "[value]")));
        self.add(
            "descriptor",
            CheckOutcome::Pass,
            format!(
                "hash {}, skill {}",
                capability.hash.short(),
                capability.skill.as_deref().unwrap_or("none")
            ),
        );
        let found = InstalledCapability::find(capability, contract, environment);
        let mut installed = self.need("runtime, mounts and devices", found, |installed| {
            format!("{}, {}", capability.runtime, count(installed.mounts.len() as u64, "mount"))
        })?;
        let sandboxes = [SandboxChoice::Bubblewrap, SandboxChoice::Landlock]
            .map(|choice| (choice, Sandbox::select(choice, environment)));
        let absent = if sandboxes.iter().any(|(_, found)| found.is_ok()) {
            CheckOutcome::Skip
        } else {
            CheckOutcome::Fail
        };
        for (choice, sandbox) in sandboxes {
            let Ok(sandbox) = sandbox else {
                self.add(choice.name(), absent, "this sandbox does not work here");
                continue;
            };
            let sandbox = SandboxExecutor::new(sandbox);
            let mut examine = || {
                installed.examine(&sandbox, contract).and_then(|()| {
                    Ok(installed.tooling(None, contract)?.runtime.map(|runtime| runtime.label()))
                })
            };
            let start = Instant::now();
            let Some(first) = self
                .need(&format!("{choice}: it runs"), examine(), |_| format!("in {}", Span(start.elapsed())))
            else {
                continue;
            };
            let again = examine().and_then(|second| {
                second
                    .filter(|now| Some(now) == first.as_ref())
                    .ok_or(Error::input("it differs between two runs", "let `identity` print only versions"))
            });
            self.need(&format!("{choice}: its identity is steady"), again, String::clone);
        }
        if capability.smoke.is_none() {
            self.add(
                "smoke check",
                CheckOutcome::Warn,
                "there is none, so a broken runtime shows only as invalid trials",
            );
        }
        Some(())
    }
}
