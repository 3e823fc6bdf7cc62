//! Choosing a sandbox, and running a command in it.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::{Deserialize, Serialize};

use super::monitor::{self, Watched};
use super::warden::{self, Confine, Warden, checked};
use super::{bubblewrap, landlock, names, overlay, variables, visible};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::contract::SandboxChoice;
use crate::evidence::trial::{Exit, Interruption};
use crate::exec::command::{Completion, Control, Executor, Invocation, MachineFault};
use crate::process::environment::Environment;

/// The ways in which starting a program fails because of that program.
const PROGRAM_AT_FAULT: [i32; 7] =
    [libc::ENOENT, libc::EACCES, libc::ENOEXEC, libc::ENOTDIR, libc::E2BIG, libc::ELOOP, libc::ENAMETOOLONG];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Sandbox {
    Bubblewrap(PathBuf),
    Landlock {
        abi: i32,
    },
    /// Limits and clean-up, and no confinement.
    None,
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
        let done = self
            .execute(&Invocation::probe(folder.path(), ":"), &Control::default())
            .map_err(|error| error.to_string())?;
        if done.exit.succeeded() {
            Ok(self)
        } else {
            Err(format!("it {}: {}", done.exit, text::lossy(&done.stderr).trim()))
        }
    }

    /// `status` is where bubblewrap reports.
    fn spawn(&self, invocation: &Invocation, status: Option<&UnixStream>) -> io::Result<Warden> {
        let (program, arguments) = invocation.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = Command::new(program);
        let mut confine: Confine = Box::new(|_| Ok(()));
        let is_landlock = matches!(self, Self::Landlock { .. });
        let imports = if is_landlock { variables::stand_in_for_imports(invocation)? } else { None };
        command.args(arguments).env_clear();
        command.envs(variables::all(invocation, &invocation.directory, &invocation.temporary, imports));
        match self {
            Self::Bubblewrap(bwrap) => {
                let status = status.ok_or(io::ErrorKind::InvalidInput)?.as_raw_fd();
                let overlay = overlay::Mount::of(invocation)?;
                let files = names::open()?;
                let sources: Vec<_> = files.iter().map(|(path, file)| (*path, file.as_raw_fd())).collect();
                let readable = visible::readable(&invocation.setting);
                command = Command::new(bwrap);
                command.env_clear().args(bubblewrap::arguments(invocation, &readable, status, &sources));
                confine = Box::new(move |_| {
                    for fd in files.iter().map(|(_, file)| file.as_raw_fd()).chain([status]) {
                        // SAFETY: it is a system call on a descriptor that stays open until the command has started.
                        checked(unsafe { libc::fcntl(fd, libc::F_SETFD, 0) })?;
                    }
                    overlay.as_ref().map_or(Ok(()), overlay::Mount::enter)
                });
            }
            Self::Landlock { abi } => {
                confine = landlock::confinement(*abi, invocation, visible::readable(&invocation.setting))?
            }
            Self::None => {}
        }
        command
            .current_dir(&invocation.directory)
            .stdin(
                invocation
                    .stdin
                    .as_ref()
                    .map(std::fs::File::open)
                    .transpose()?
                    .map_or_else(Stdio::null, Stdio::from),
            )
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // One byte over the limit is allowed, so that a file which was cut can be told from one that fits.
        // SAFETY: each `confine` above makes only system calls.
        unsafe { warden::spawn(command, invocation.setting.limits.file.0 + 1, confine) }
    }

    fn run(
        &self,
        invocation: &Invocation,
        status: Option<&UnixStream>,
        control: &Control,
    ) -> Result<Completion> {
        let folders = Watched::new(invocation)?;
        let mut spawned = self.spawn(invocation, status);
        // Another thread's fork can hold a freshly copied executable open for an instant.
        for _ in 0..20 {
            if spawned.as_ref().is_err_and(|error| error.raw_os_error() == Some(libc::ETXTBSY)) {
                std::thread::sleep(std::time::Duration::from_millis(5));
                spawned = self.spawn(invocation, status);
            }
        }
        // Under bubblewrap, what is started here is not yet the program.
        let at_fault: &[i32] = if status.is_some() { &[libc::E2BIG] } else { &PROGRAM_AT_FAULT };
        match spawned {
            Ok(warden) => Ok(monitor::supervise(warden, invocation, &folders, control)?),
            Err(error) if error.raw_os_error().is_some_and(|code| at_fault.contains(&code)) => {
                Ok(Completion {
                    exit: Exit { code: 127, limit: None },
                    stderr: format!("cannot run the program: {error}\n").into_bytes(),
                    ..Completion::default()
                })
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Runs under bubblewrap, which exits with 1 for its own failures as a program might, and so is asked.
    fn run_reported(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
        let (reports, status) = UnixStream::pair()?;
        reports.set_nonblocking(true)?;
        let done = self.run(invocation, Some(&status), control)?;
        let is_explained = done.fault.is_some() || done.exit.limit.is_some() || done.exit.code == 127;
        if is_explained || control.is_stopped() || bubblewrap::has_run(reports) {
            return Ok(done);
        }
        let cause = if done.exit.code > 128 { Interruption::WardenKilled } else { Interruption::NoSandbox };
        Ok(MachineFault::new(cause, text::clip(text::lossy(&done.stderr).trim(), 300)).into())
    }

    fn run_in_bubblewrap(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
        let done = self.run_reported(invocation, control)?;
        if done.fault.as_ref().is_none_or(|fault| fault.cause != Interruption::NoSandbox) {
            return Ok(done);
        }
        // Nothing has run, either for the sandbox's fault or because the program cannot be executed. With a
        // shell in between, the second is that shell's exit code.
        let shell = ["/bin/sh", "-c", "exec \"$@\"", "sh"].map(String::from);
        overlay::reset(invocation)?;
        self.run_reported(
            &Invocation { argv: [&shell[..], &invocation.argv].concat(), ..invocation.clone() },
            control,
        )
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
        let done = match self {
            Self::Bubblewrap(_) => self.run_in_bubblewrap(invocation, control),
            _ => self.run(invocation, None, control),
        };
        Ok(done.unwrap_or_else(|error| MachineFault::new(Interruption::NoSandbox, error).into()))
    }
}
