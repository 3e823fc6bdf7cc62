//! The warden's own life, from the fork to its exit.

use std::io;
use std::ops::Range;
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use super::call::checked;
use super::confinement::Confinement;
use super::message::{ExitAndUsage, FIRST_STREAM, MappedCommand, Notice};
use super::start::{RUNNING, SpawnArguments, Stacks};
use super::sweep::{self, Reaper};

/// Under a name of its own, the warden survives a `pkill` that is meant for the runner.
const NAME: &std::ffi::CStr = c"trial-warden";
/// It holds a copy of the runner's memory, so it leaves when it has had no request for so many milliseconds.
const IDLE_MS: i32 = 5000;
/// An exec that takes longer, as on a dead network disk, counts as begun, so that it can be timed out and stopped.
const EXEC_MS: i32 = 1000;

const LIFELINE: RawFd = 0;
const SIGNALS: RawFd = 1;

/// Serves the runner at the other end of `lifeline`. `command_line` is where this process's arguments lie.
///
/// # Safety
///
/// This must be a fork with every signal blocked, which uses none of its descriptors or arguments again.
pub unsafe fn serve(lifeline: RawFd, confinement: &mut dyn Confinement, command_line: Range<usize>) {
    // SAFETY: the caller has given the arguments up.
    unsafe { rename(command_line) };
    let stacks = match prepare(confinement) {
        Ok((stacks, listener)) => {
            Notice::Ready.send(lifeline, listener);
            stacks
        }
        Err(error) => return Notice::unprepared(&error).send(lifeline, None),
    };
    // SAFETY: the caller has given the descriptors up.
    if unsafe { keep_only(lifeline) }.is_err() {
        return;
    }
    while is_readable(LIFELINE, IDLE_MS) {
        let ended = MappedCommand::receive(LIFELINE).and_then(|request| run(&request, confinement, stacks));
        match ended {
            Ok(notice) => notice.send(LIFELINE, None),
            Err(error) => return Notice::unprepared(&error).send(LIFELINE, None),
        }
    }
}

/// Also hides the runner's arguments, which a command could read as those of its init.
///
/// # Safety
///
/// `command_line` must be empty, or this process's arguments, which nothing reads again.
unsafe fn rename(command_line: Range<usize>) {
    let start = std::ptr::with_exposed_provenance_mut::<u8>(command_line.start);
    // SAFETY: the name ends in NUL, and both writes stay within the arguments.
    unsafe {
        libc::prctl(libc::PR_SET_NAME, NAME.as_ptr(), 0, 0, 0);
        if !command_line.is_empty() {
            start.write_bytes(0, command_line.len());
            start.copy_from(NAME.as_ptr().cast(), NAME.count_bytes().min(command_line.len() - 1));
        }
    }
}

fn prepare(confinement: &mut dyn Confinement) -> io::Result<(Stacks, Option<RawFd>)> {
    // SAFETY: these are system calls on plain numbers.
    unsafe {
        checked(libc::setsid())?;
        checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))?;
        // A signal that the runner ignores would stay ignored in the command.
        libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
    Ok((Stacks::new()?, confinement.prepare()?))
}

/// Closes all that was inherited, so that none of it reaches a command, and fills the numbers 0 to 2.
///
/// # Safety
///
/// No Rust value may use one of those descriptors again.
unsafe fn keep_only(lifeline: RawFd) -> io::Result<()> {
    // SAFETY: these are system calls on values of this stack.
    unsafe {
        checked(libc::dup2(lifeline, LIFELINE))?;
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) < 0 {
            (1..4096).for_each(|fd| _ = libc::close(fd));
        }
        let mut children = std::mem::zeroed();
        libc::sigemptyset(&mut children);
        libc::sigaddset(&mut children, libc::SIGCHLD);
        checked(libc::signalfd(-1, &children, libc::SFD_NONBLOCK))?;
        checked(libc::dup(SIGNALS)).map(drop)
    }
}

/// Runs one command. Returns the last notice about it, once no process of its tree is left.
fn run(request: &MappedCommand, confinement: &dyn Confinement, stacks: Stacks) -> io::Result<Notice> {
    let mut ends = [0; 2];
    // SAFETY: the array has room for both ends.
    checked(unsafe {
        libc::socketpair(libc::AF_UNIX, libc::SOCK_STREAM | libc::SOCK_CLOEXEC, 0, ends.as_mut_ptr())
    })?;
    let [failures, heard] = ends;
    let start = SpawnArguments { request, confinement, stacks, failures, outlived: AtomicI32::new(RUNNING) };
    let began = Instant::now();
    let child = start.begin()?;
    for fd in FIRST_STREAM..=failures {
        // SAFETY: these came with the request or were made here, and the child has its own copies.
        unsafe { libc::close(fd) };
    }
    let failure = if is_readable(heard, EXEC_MS) { Notice::read(heard) } else { None };
    let has_init = confinement.namespaces() != 0;
    if failure.is_none() {
        let root = if has_init { child as u32 } else { std::process::id() };
        Notice::Started { root }.send(LIFELINE, None);
    }
    let mut reaper = Reaper::new(SIGNALS);
    let outlived = || Some(start.outlived.load(Ordering::Acquire)).filter(|code| *code != RUNNING);
    let mut status = reaper.wait_for(child, LIFELINE, || outlived().is_some());
    let has_ended = status.is_some() || outlived().is_some();
    if has_ended && request.awaits_children() && !(status.is_some() && reaper.wait_for_all(-1, sweep::GRACE))
    {
        Notice::Outlived { child: child as u32 }.send(LIFELINE, None);
        status = status.or_else(|| reaper.wait_for(child, LIFELINE, || false));
        reaper.wait_for_all(LIFELINE, Duration::MAX);
    }
    if status.is_none() {
        sweep::kill(child);
    }
    reaper.clear();
    let totals = ExitAndUsage {
        code: outlived().unwrap_or(sweep::code_of(status)),
        elapsed: began.elapsed(),
        cpu: reaper.cpu,
        peak_bytes: reaper.peak_bytes,
    };
    // A slow exec that failed has left its exit code, but a slow set-up that failed is not the program's doing.
    let late = Notice::read(heard).filter(|notice| matches!(notice, Notice::Unprepared { .. }));
    // SAFETY: it was made here.
    unsafe { libc::close(heard) };
    let is_killed = has_init && status.is_some_and(|status| libc::WIFSIGNALED(status));
    Ok(failure.or(late).unwrap_or(if is_killed { Notice::InitKilled } else { Notice::Ended(totals) }))
}

fn is_readable(fd: RawFd, within_ms: i32) -> bool {
    let mut watched = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    // SAFETY: it is a system call on a value of this stack.
    unsafe { libc::poll(&mut watched, 1, within_ms) > 0 }
}
