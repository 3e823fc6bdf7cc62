//! The warden: a process between the runner and a command, which outlives neither.
//!
//! It is a subreaper, so every orphan of the command becomes its child. When the command exits, or the
//! runner's end of the lifeline closes (as it does when the runner is killed), it kills and reaps
//! all of them. It is a fork of the runner with no exec, so it needs no helper binary, and for the
//! same reason the code below the fork makes only system calls: no allocation, no lock, no panic.

use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// Runs in the command's process just before exec. It is given the warden's end of the lifeline.
pub type Confine = Box<dyn FnMut(RawFd) -> io::Result<()> + Send + Sync>;

pub struct Warden {
    pub child: Child,
    /// Closing this end ends the whole tree. It reads as closed once the tree is gone.
    pub lifeline: UnixStream,
}

pub fn checked<T: Into<i64> + Copy>(result: T) -> io::Result<T> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Starts `command` under a warden, with no file larger than `file_bytes`.
///
/// # Safety
///
/// `confine` runs after a fork, so it must be async-signal-safe.
pub unsafe fn spawn(mut command: Command, file_bytes: u64, mut confine: Confine) -> io::Result<Warden> {
    let (lifeline, far_end) = UnixStream::pair()?;
    let far = far_end.as_raw_fd();
    // SAFETY: the closure makes only system calls, on values of its own stack, and calls `confine`,
    // which the caller vouches for. `far` stays open until `spawn` has returned.
    unsafe {
        command.pre_exec(move || {
            let (mut all, mut none) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            libc::sigemptyset(&mut none);
            checked(libc::sigprocmask(libc::SIG_SETMASK, &all, std::ptr::null_mut()))?;
            checked(libc::setsid())?;
            checked(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))?;
            // Under a name of its own, the warden survives a `pkill` that is meant for the runner.
            libc::prctl(libc::PR_SET_NAME, c"trial-warden".as_ptr(), 0, 0, 0);
            let pid = checked(libc::fork())?;
            if pid != 0 {
                libc::_exit(stand_guard(pid, far));
            }
            checked(libc::setsid())?;
            checked(libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL, 0, 0, 0))?;
            for (resource, most) in [(libc::RLIMIT_FSIZE, file_bytes), (libc::RLIMIT_CORE, 0)] {
                // This fails only where the runner already has a lower limit, which then stays.
                libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most });
            }
            // Descriptors that the runner inherited must not reach the command.
            if libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) < 0 {
                (3..4096).for_each(|fd| _ = libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC));
            }
            confine(far)?;
            checked(libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut())).map(drop)
        });
    }
    Ok(Warden { child: command.spawn()?, lifeline })
}

/// Waits for the command or the lifeline, clears the tree, and returns the command's exit code.
fn stand_guard(command: libc::pid_t, lifeline: RawFd) -> i32 {
    let mut code = 128 + libc::SIGKILL;
    // SAFETY: these are system calls on values of this stack. No Rust value in this process uses the
    // closed descriptors again, because the caller exits at once.
    unsafe {
        libc::dup2(lifeline, 0);
        if libc::syscall(libc::SYS_close_range, 1, u32::MAX, 0) < 0 {
            (1..4096).for_each(|fd| _ = libc::close(fd));
        }
        let mut children = std::mem::zeroed();
        libc::sigemptyset(&mut children);
        libc::sigaddset(&mut children, libc::SIGCHLD);
        let signals = libc::signalfd(-1, &children, libc::SFD_NONBLOCK);
        let mut watched = [0, signals].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        let mut status = 0;
        while watched[0].revents == 0 {
            match libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) {
                pid if pid == command => {
                    code = if libc::WIFEXITED(status) {
                        libc::WEXITSTATUS(status)
                    } else {
                        128 + libc::WTERMSIG(status)
                    };
                    break;
                }
                0 => {
                    libc::poll(watched.as_mut_ptr(), 2, 1000);
                    libc::read(signals, [0u8; 512].as_mut_ptr().cast(), 512);
                }
                ..0 => break,
                _ => {}
            }
        }
        let mut is_first = true;
        // Each round's victims hand their own children up to the warden, until none is left.
        loop {
            match libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) {
                ..0 => return code,
                // Bubblewrap's last process is gone within a moment, which is quicker than a search for it.
                0 if std::mem::take(&mut is_first) => {
                    libc::read(signals, [0u8; 512].as_mut_ptr().cast(), 512);
                    if libc::waitpid(-1, &mut status, libc::WNOHANG | libc::__WALL) == 0 {
                        libc::poll(&mut watched[1], 1, 1);
                    }
                }
                0 => {
                    kill_children();
                    libc::poll(&mut watched[1], 1, 5);
                    libc::read(signals, [0u8; 512].as_mut_ptr().cast(), 512);
                }
                _ => {}
            }
        }
    }
}

/// Kills each child of this process, and the process group that it leads.
fn kill_children() {
    let mut buffer = [0u8; 4096];
    // SAFETY: these are system calls on values of this stack. `waitid` succeeds only for an unreaped
    // child, whose PID cannot be anyone else's.
    unsafe {
        let folder = libc::open(c"/proc".as_ptr(), libc::O_RDONLY | libc::O_DIRECTORY);
        while let filled @ 1.. =
            libc::syscall(libc::SYS_getdents64, folder, buffer.as_mut_ptr(), buffer.len())
        {
            let mut entries = buffer.get(..filled as usize).unwrap_or_default();
            // An entry has its length at byte 16 and its name from byte 19.
            while let Some(&[low, high, _, ref name @ ..]) = entries.get(16..) {
                let digits = name.iter().take_while(|byte| byte.is_ascii_digit());
                let pid = digits
                    .fold(0i32, |pid, digit| pid.wrapping_mul(10).wrapping_add(i32::from(digit - b'0')));
                let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
                if pid > 1
                    && libc::waitid(libc::P_PID, pid as libc::id_t, &mut std::mem::zeroed(), flags) == 0
                {
                    libc::kill(-pid, libc::SIGKILL);
                    libc::kill(pid, libc::SIGKILL);
                }
                entries =
                    entries.get(usize::from(u16::from_ne_bytes([low, high])).max(1)..).unwrap_or_default();
            }
        }
        libc::close(folder);
    }
}
