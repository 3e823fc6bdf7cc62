//! Starting one command from the warden. All of it runs below the fork.
//!
//! The new processes share the warden's memory until the exec, which saves copying it twice for each trial.

use std::io;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Instant;

use super::call::{checked, map};
use super::confinement::Confinement;
use super::message::{FIRST_EXTRA, FIRST_STREAM, MappedCommand, Notice};
use super::sweep;

/// Only pages that are used cost memory. For a script with no `#!`, `execvp` puts all the arguments on the stack.
const COMMAND_STACK: usize = 8 << 20;
const INIT_STACK: usize = 256 << 10;
/// No exit code is this.
pub const RUNNING: i32 = -1;

unsafe extern "C" {
    static mut environ: *const *const libc::c_char;
}

/// The upper ends of the stacks of a command and of its init.
#[derive(Clone, Copy)]
pub struct Stacks {
    command: *mut libc::c_void,
    init: *mut libc::c_void,
}

impl Stacks {
    pub fn new() -> io::Result<Self> {
        let stack = |bytes| map(bytes).map(|start| start.wrapping_byte_add(bytes));
        Ok(Self { command: stack(COMMAND_STACK)?, init: stack(INIT_STACK)? })
    }
}

/// All that the new processes read. It must stay in place until they are reaped.
pub struct SpawnArguments<'a> {
    pub request: &'a MappedCommand,
    pub confinement: &'a dyn Confinement,
    pub stacks: Stacks,
    /// Where a process says why it could not go on. It closes at the exec.
    pub failures: RawFd,
    /// Where an init puts the command's exit code, while it waits for what the command has left behind.
    pub outlived: AtomicI32,
}

impl SpawnArguments<'_> {
    /// Returns the PID of the command or, where it has one, of its init.
    pub fn begin(&self) -> io::Result<libc::pid_t> {
        match self.confinement.namespaces() {
            0 => self.clone_into(command, self.stacks.command, 0),
            namespaces => self.clone_into(init, self.stacks.init, namespaces),
        }
    }

    fn clone_into(
        &self,
        entry: extern "C" fn(*mut libc::c_void) -> libc::c_int,
        stack: *mut libc::c_void,
        flags: libc::c_int,
    ) -> io::Result<libc::pid_t> {
        let own = std::ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the stack is free, since the last command has been reaped, and `entry` only reads `self`. The
        // processes share `errno`, but the warden only waits for as long as another one reads it.
        checked(unsafe { libc::clone(entry, stack, flags | libc::CLONE_VM | libc::SIGCHLD, own) })
    }

    fn fail(&self, notice: Notice) -> libc::c_int {
        notice.send(self.failures, None);
        127
    }

    /// All that comes before the exec.
    fn set_command_up(&self) -> io::Result<()> {
        // SAFETY: these are system calls on values of this stack, and on a path that ends in NUL.
        unsafe {
            checked(libc::setsid())?;
            checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0))?;
            for (resource, most) in [(libc::RLIMIT_FSIZE, self.request.file_bytes()), (libc::RLIMIT_CORE, 0)]
            {
                // This fails only where the runner already has a lower limit, which then stays.
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
            }
            for received in FIRST_STREAM..FIRST_EXTRA {
                checked(libc::dup2(received, received - FIRST_STREAM))?;
                libc::close(received);
            }
            checked(libc::chdir(self.request.directory().as_ptr()))?;
            self.confinement.confine(self.request)?;
            let mut none = std::mem::zeroed();
            libc::sigemptyset(&mut none);
            checked(libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut())).map(drop)
        }
    }
}

extern "C" fn command(start: *mut libc::c_void) -> libc::c_int {
    // SAFETY: `clone_into` passes a `Start`, which outlives this process.
    let start = unsafe { &*start.cast::<SpawnArguments>() };
    if let Err(error) = start.set_command_up() {
        return start.fail(Notice::unprepared(&error));
    }
    // SAFETY: both lists end in a null pointer, and the first is not empty. `execvp` searches the `PATH` of
    // `environ`, which the warden never reads.
    unsafe {
        environ = start.request.env();
        libc::execvp(start.request.argv().read(), start.request.argv());
    }
    start.fail(Notice::NotExecuted { errno: nix::Error::last_raw() })
}

/// The first process of a PID namespace. It exits with the command's code, once it has reaped all the others.
extern "C" fn init(start: *mut libc::c_void) -> libc::c_int {
    // SAFETY: `clone_into` passes a `Start`, which outlives this process.
    let start = unsafe { &*start.cast::<SpawnArguments>() };
    // SAFETY: these are system calls on plain numbers. The lifeline must close when the warden dies.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0);
        libc::close(0);
        libc::dup(1);
    }
    // In a user namespace of its own, the command has no say over the others, nor over this process.
    let flags = libc::CLONE_VFORK | libc::CLONE_NEWUSER;
    let started = start
        .confinement
        .furnish(start.request)
        .and_then(|()| start.clone_into(command, start.stacks.command, flags));
    let child = match started {
        Ok(child) => child,
        Err(error) => return start.fail(Notice::unprepared(&error)),
    };
    for fd in FIRST_STREAM..=start.failures {
        // SAFETY: the command has its own copies, and nothing here uses them again.
        unsafe { libc::close(fd) };
    }
    sweep::code_of(outlast(child, start))
}

/// Reaps every other process of this PID namespace, and returns the wait status of `command`.
fn outlast(command: libc::pid_t, start: &SpawnArguments) -> Option<i32> {
    let mut ended: Option<(i32, Instant)> = None;
    loop {
        let is_lenient = ended.is_some_and(|(_, at)| at.elapsed() < sweep::GRACE);
        let overdue = ended.filter(|_| !is_lenient).map(|(status, _)| sweep::code_of(Some(status)));
        let is_awaited = start.request.awaits_children();
        if let Some(code) = overdue.filter(|_| is_awaited) {
            start.outlived.store(code, Ordering::Release);
        }
        let mut status = 0;
        // SAFETY: these are system calls on values of this stack. In here, -1 means the namespace's other processes.
        let reaped = unsafe {
            if overdue.is_some() && !is_awaited {
                libc::kill(-1, libc::SIGKILL);
            }
            libc::waitpid(-1, &mut status, libc::__WALL | if is_lenient { libc::WNOHANG } else { 0 })
        };
        match reaped {
            ..0 => return ended.map(|(status, _)| status),
            0 => std::thread::sleep(sweep::GRACE / 40),
            pid if pid == command => ended = Some((status, Instant::now())),
            _ => {}
        }
    }
}
