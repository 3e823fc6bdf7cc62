//! Choosing a sandbox that works on this machine.

use super::executor::SandboxExecutor;
use super::kind::Sandbox;
use super::landlock;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::contract::SandboxChoice;
use crate::exec::command::{Control, Executor, Invocation};
use crate::process::environment::Environment;

impl Sandbox {
    /// The chosen sandbox, after a command has really run in it.
    pub fn select(choice: SandboxChoice, environment: &Environment) -> Result<Self> {
        let bubblewrap = || match environment.which("bwrap") {
            Some(program) => {
                Self::Bubblewrap(program).tried().map_err(|cause| format!("bubblewrap fails ({cause})"))
            }
            None => Err("bubblewrap is not installed".to_owned()),
        };
        let landlock = || match landlock::abi() {
            0 => Err("this kernel has no Landlock".to_owned()),
            abi => Self::Landlock { abi }.tried().map_err(|cause| format!("Landlock fails ({cause})")),
        };
        let found = match choice {
            SandboxChoice::None => Ok(Self::None),
            SandboxChoice::Bubblewrap => bubblewrap(),
            SandboxChoice::Landlock => landlock(),
            SandboxChoice::Auto => {
                bubblewrap().or_else(|first| landlock().map_err(|second| format!("{first}, and {second}")))
            }
        };
        found.map_err(|cause| {
            Error::input(
                format!("no sandbox: {cause}"),
                "install bubblewrap and allow it user namespaces, or use Linux 5.13 or later with Landlock; \
                 `sandbox = \"none\"` in [execution] runs experiments unconfined",
            )
        })
    }

    fn tried(self) -> Result<Self, String> {
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let done = SandboxExecutor::new(self.clone())
            .execute(&Invocation::probe(folder.path(), ":"), &Control::default())
            .map_err(|error| error.to_string())?;
        if done.exit.succeeded() {
            Ok(self)
        } else {
            Err(format!("it {}: {}", done.exit, text::lossy(&done.stderr).trim()))
        }
    }
}
