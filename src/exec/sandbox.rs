//! Choosing a sandbox, and running a command in it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::warden::{self, Confine, Warden};
use super::{
    Completion, Control, Executor, Invocation, Setting, bubblewrap, landlock, monitor, usage, visible,
};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::contract::{Budget, SandboxChoice};
use crate::ledger::trial::Exit;
use crate::process::environment::Environment;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sandbox {
    Bubblewrap(PathBuf),
    Landlock {
        abi: i32,
    },
    /// Limits and clean-up, and no confinement.
    None,
}

/// A command that does nothing, to see whether a sandbox works.
pub fn probe(folder: &Path) -> Invocation {
    Invocation {
        argv: ["/bin/sh", "-c", ":"].map(String::from).into(),
        directory: folder.to_owned(),
        temporary: folder.to_owned(),
        setting: Setting {
            env: Default::default(),
            readable: Vec::new(),
            hidden: Vec::new(),
            devices: Vec::new(),
            limits: Budget::default(),
        },
    }
}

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
        let done =
            self.execute(&probe(folder.path()), &Control::default()).map_err(|error| error.to_string())?;
        if done.exit.succeeded() {
            Ok(self)
        } else {
            Err(format!("it {}: {}", done.exit, text::lossy(&done.stderr).trim()))
        }
    }

    fn spawn(&self, invocation: &Invocation) -> io::Result<Warden> {
        let (program, arguments) = invocation.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let (mut command, temporary) = (Command::new(program), &invocation.temporary);
        let mut confine: Confine = Box::new(|_| Ok(()));
        command
            .args(arguments)
            .env_clear()
            .env("HOME", temporary)
            .env("TMPDIR", temporary)
            .envs(&invocation.setting.env);
        match self {
            Self::Bubblewrap(bwrap) => {
                command = Command::new(bwrap);
                command
                    .env_clear()
                    .args(bubblewrap::arguments(invocation, &visible::readable(&invocation.setting)));
            }
            Self::Landlock { abi } => {
                confine = landlock::confinement(*abi, invocation, visible::readable(&invocation.setting))?
            }
            Self::None => {}
        }
        command
            .current_dir(&invocation.directory)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // One byte over the limit is allowed, so that a file which was cut can be told from one that fits.
        // SAFETY: `confine` either does nothing or comes from `landlock::confinement`, which is async-signal-safe.
        unsafe { warden::spawn(command, invocation.setting.limits.file.0 + 1, confine) }
    }
}

impl Executor for Sandbox {
    fn name(&self) -> String {
        match self {
            Self::Bubblewrap(_) => "bubblewrap",
            Self::Landlock { .. } => "landlock",
            Self::None => "none",
        }
        .to_owned()
    }

    fn execute(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
        let before = usage::stored(&invocation.directory);
        let mut spawned = self.spawn(invocation);
        // Another thread's fork can hold a freshly copied executable open for an instant.
        for _ in 0..20 {
            if spawned.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::ETXTBSY)) {
                std::thread::sleep(std::time::Duration::from_millis(5));
                spawned = self.spawn(invocation);
            }
        }
        let program_at_fault = [
            libc::ENOENT,
            libc::EACCES,
            libc::ENOEXEC,
            libc::ENOTDIR,
            libc::E2BIG,
            libc::ELOOP,
            libc::ENAMETOOLONG,
        ];
        match spawned {
            Ok(warden) => Ok(monitor::supervise(warden, invocation, before, control)?),
            Err(error) if error.raw_os_error().is_some_and(|code| program_at_fault.contains(&code)) => {
                Ok(Completion {
                    exit: Exit { code: 127, limit: None },
                    stderr: format!("cannot run the program: {error}\n").into_bytes(),
                    ..Completion::default()
                })
            }
            Err(error) => Err(Error::from(error).at(format!("cannot start the sandbox {}", self.name()))),
        }
    }
}

#[cfg(test)]
#[path = "sandbox_tests.rs"]
mod tests;
