//! Running a command in a sandbox, and telling the program's failures from the machine's.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use super::kind::Sandbox;
use super::monitor::{self, CommandFolders};
use super::standby::{IdleWardens, PreparedWarden, Scope};
use super::warden::confinement::Unconfined;
use super::warden::handle::{NotStarted, Started, Warden};
use super::warden::message::CommandDescription;
use super::{bubblewrap, landlock, overlay, replica, variables, visible};
use crate::base::error::{Result, refuse};
use crate::base::text;
use crate::evidence::trial::{Exit, Interruption};
use crate::exec::command::{Completion, Control, Executor, Hindrance, Invocation, MachineFault};

/// The ways in which starting a program fails because of that program.
const PROGRAM_AT_FAULT: [i32; 7] =
    [libc::ENOENT, libc::EACCES, libc::ENOEXEC, libc::ENOTDIR, libc::E2BIG, libc::ELOOP, libc::ENAMETOOLONG];
/// Another thread's fork can hold a freshly copied executable open for an instant. It is tried so often, so far apart.
const BUSY_TRIES: u32 = 20;
const BUSY_REST: Duration = Duration::from_millis(5);

pub struct SandboxExecutor {
    sandbox: Sandbox,
    standby: IdleWardens,
    /// Some machines let only bubblewrap itself use namespaces. Each trial there starts it anew. The first trial
    /// settles this, since the two ways take different times to start.
    can_replicate: OnceLock<bool>,
}

fn stdin_of(invocation: &Invocation) -> io::Result<File> {
    File::open(invocation.stdin.as_deref().unwrap_or(Path::new("/dev/null")))
}

/// What a command that never began comes to. `at_fault` are the errors of its exec that it has caused itself.
fn unstarted(why: NotStarted, at_fault: &[i32]) -> Result<Completion> {
    match why {
        NotStarted::Killed => Ok(MachineFault::new(Interruption::WardenKilled, "").into()),
        NotStarted::NotExecuted(error)
            if error.raw_os_error().is_some_and(|code| at_fault.contains(&code)) =>
        {
            Ok(Completion {
                exit: Exit { code: 127, limit: None },
                stderr: format!("cannot run the program: {error}\n").into_bytes(),
                ..Completion::default()
            })
        }
        why => Err(io::Error::from(why).into()),
    }
}

impl SandboxExecutor {
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, standby: IdleWardens::default(), can_replicate: OnceLock::new() }
    }

    fn new_post(&self, invocation: &Invocation) -> io::Result<PreparedWarden> {
        let scope = Scope::of(invocation);
        let mut readable = Vec::new();
        let warden = match (&self.sandbox, &invocation.nursery) {
            (Sandbox::Bubblewrap(bwrap), Some(nursery)) => replica::warden(bwrap, invocation, nursery)?,
            (Sandbox::Bubblewrap(_), None) => return Err(io::ErrorKind::InvalidInput.into()),
            (Sandbox::Landlock { abi }, _) => {
                readable = visible::readable(&invocation.setting);
                Warden::start(landlock::Landlocked::new(*abi)?)?
            }
            (Sandbox::None, _) => Warden::start(Unconfined)?,
        };
        Ok(PreparedWarden::new(warden, readable, scope))
    }

    fn launch_at(
        &self,
        prepared: &mut PreparedWarden,
        invocation: &Invocation,
    ) -> Result<Started, NotStarted> {
        let stdin = stdin_of(invocation)?;
        let in_place = |imports| CommandDescription {
            env: variables::all(invocation, &invocation.directory, &invocation.temporary, imports),
            ..variables::launch(invocation)
        };
        match (&self.sandbox, &invocation.nursery) {
            (Sandbox::Bubblewrap(_), nursery) => {
                let launch =
                    replica::launch(invocation, nursery.as_deref().unwrap_or(&invocation.directory))?;
                prepared.warden.launch(&launch, stdin.as_fd(), &[])
            }
            (Sandbox::Landlock { abi }, _) => {
                let launch = in_place(variables::stand_in_for_imports(invocation)?);
                let ruleset = landlock::ruleset_for(*abi, invocation, &prepared.readable)?;
                prepared.warden.launch(&launch, stdin.as_fd(), &[ruleset.as_fd()])
            }
            (Sandbox::None, _) => prepared.warden.launch(&in_place(None), stdin.as_fd(), &[]),
        }
    }

    /// Starts the command under a warden that stands by, or else under a new one.
    fn start(&self, invocation: &Invocation) -> Result<(PreparedWarden, Started), NotStarted> {
        let mut standing = self.standby.take(&Scope::of(invocation));
        let mut tries = 0;
        loop {
            let mut prepared = standing.take().map_or_else(|| self.new_post(invocation), Ok)?;
            tries += 1;
            match self.launch_at(&mut prepared, invocation) {
                Err(NotStarted::Absent) if tries == 1 => {}
                Err(NotStarted::NotExecuted(error))
                    if error.raw_os_error() == Some(libc::ETXTBSY) && tries <= BUSY_TRIES =>
                {
                    std::thread::sleep(BUSY_REST);
                }
                started => return started.map(|started| (prepared, started)),
            }
        }
    }

    fn run(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
        let bwrap = match &self.sandbox {
            Sandbox::Bubblewrap(bwrap) => Some(bwrap),
            _ if !invocation.setting.endpoints.is_empty() => {
                refuse!("only bubblewrap can hold a command to `connect`", "install it")
            }
            _ => None,
        };
        let is_replica = || {
            invocation.nursery.is_some()
                && self.can_replicate.get() != Some(&false)
                && replica::suits(invocation)
        };
        if let Some(bwrap) = bwrap.filter(|_| !is_replica()) {
            return run_in_bubblewrap(bwrap, invocation, control);
        }
        let folders = CommandFolders::new(invocation)?;
        match (self.start(invocation), bwrap) {
            (Ok((mut prepared, started)), _) => {
                let _ = self.can_replicate.set(true);
                let done = monitor::supervise(&mut prepared.warden, started, invocation, &folders, control)?;
                self.standby.give_back(prepared);
                Ok(done)
            }
            (Err(why @ NotStarted::Killed), _) | (Err(why), None) => unstarted(why, &PROGRAM_AT_FAULT),
            (Err(NotStarted::Unprepared(error)), _) if self.can_replicate.get() == Some(&true) => {
                Err(error.into())
            }
            // Nothing has run. Bubblewrap itself may do better, or can say whose fault it is.
            (Err(why), Some(bwrap)) => {
                let done = run_in_bubblewrap(bwrap, invocation, control)?;
                if matches!(why, NotStarted::Unprepared(_)) && done.fault.is_none() {
                    let _ = self.can_replicate.set(false);
                }
                Ok(done)
            }
        }
    }
}

/// Bubblewrap exits with 1 for its own failures, as a program might, and so is asked whether the command ran.
fn run_reported(bwrap: &Path, invocation: &Invocation, control: &Control) -> Result<Completion> {
    let folders = CommandFolders::new(invocation)?;
    let bubblewrap::RunningSandbox { mut warden, started, reports, forwarder } =
        match bubblewrap::start(bwrap, invocation, stdin_of(invocation)?.as_fd()) {
            Ok(running) => running,
            // What is executed here is not yet the program, but has its arguments.
            Err(why) => return unstarted(why, &[libc::E2BIG]),
        };
    let mut done = monitor::supervise(&mut warden, started, invocation, &folders, control)?;
    if forwarder.is_some_and(|forwarder| forwarder.has_failed()) {
        done.hindrance = Some(Hindrance::Endpoint);
    }
    let reports = bubblewrap::Reports::read(reports);
    if !warden.is_fit {
        reports.kill_init();
    }
    let is_explained = done.fault.is_some() || done.exit.limit.is_some() || done.exit.code == 127;
    if is_explained || control.is_stopped() || reports.has_run() {
        return Ok(done);
    }
    let cause = if done.exit.code > 128 { Interruption::WardenKilled } else { Interruption::NoSandbox };
    Ok(MachineFault::new(cause, text::clip(text::lossy(&done.stderr).trim(), 300)).into())
}

fn run_in_bubblewrap(bwrap: &Path, invocation: &Invocation, control: &Control) -> Result<Completion> {
    let done = run_reported(bwrap, invocation, control)?;
    if done.fault.as_ref().is_none_or(|fault| fault.cause != Interruption::NoSandbox) {
        return Ok(done);
    }
    // Nothing has run, either for the sandbox's fault or because the program cannot be executed. With a
    // shell in between, the second is that shell's exit code.
    let shell = ["/bin/sh", "-c", "exec \"$@\"", "sh"].map(String::from);
    overlay::reset(invocation)?;
    let with_shell = Invocation { argv: [&shell[..], &invocation.argv].concat(), ..invocation.clone() };
    run_reported(bwrap, &with_shell, control)
}

impl Executor for SandboxExecutor {
    fn name(&self) -> String {
        self.sandbox.name().to_owned()
    }

    fn execute(&self, invocation: &Invocation, control: &Control) -> Result<Completion> {
        let done = self.run(invocation, control);
        Ok(done.unwrap_or_else(|error| MachineFault::new(Interruption::NoSandbox, error).into()))
    }
}
