//! Waiting for a command, and then clearing its whole tree away. All of it but `password` runs below the fork.

use std::os::fd::RawFd;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

const KILLED: i32 = 128 + libc::SIGKILL;
/// What a command leaves behind has this long to end by itself. A `tee` may still be passing its output on.
pub const GRACE: Duration = Duration::from_millis(20);

/// How long the warden rests, at most, before it looks at what no signal tells it.
const LOOK_MS: i32 = 20;

static PASSWORD: OnceLock<u64> = OnceLock::new();

/// A warden is under the same seccomp filter as its commands, and must still kill when no runner answers for it. So
/// the filter lets a `kill` through that has this number as a third argument, which no command can read.
pub fn password() -> std::io::Result<u64> {
    let drawn = getrandom::u64().map_err(std::io::Error::other)?;
    Ok(*PASSWORD.get_or_init(|| drawn))
}

pub fn kill(target: libc::pid_t) {
    // SAFETY: it is a system call on plain numbers.
    unsafe { libc::syscall(libc::SYS_kill, target, libc::SIGKILL, PASSWORD.get().copied().unwrap_or(0)) };
}

/// The exit code that a shell would give for a wait status.
pub fn code_of(status: Option<i32>) -> i32 {
    match status {
        Some(status) if libc::WIFEXITED(status) => libc::WEXITSTATUS(status),
        Some(status) => 128 + libc::WTERMSIG(status),
        None => KILLED,
    }
}

enum Reaped {
    Child(libc::pid_t, i32),
    NoneYet,
    NoneLeft,
}

/// Reaps this process's children, and adds up what they used.
pub struct Reaper {
    /// A `signalfd` for SIGCHLD, which does not block.
    signals: RawFd,
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Reaper {
    pub fn new(signals: RawFd) -> Self {
        Self { signals, cpu: Duration::ZERO, peak_bytes: 0 }
    }

    fn reap(&mut self) -> Reaped {
        let mut status = 0;
        // SAFETY: the structure is plain numbers, for which zero is valid.
        let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
        // SAFETY: both pointers are to values of this stack.
        let pid = unsafe { libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut usage) };
        for time in [usage.ru_utime, usage.ru_stime] {
            self.cpu += Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        }
        self.peak_bytes = self.peak_bytes.max(usage.ru_maxrss as u64 * 1024);
        match pid {
            ..0 => Reaped::NoneLeft,
            0 => Reaped::NoneYet,
            _ => Reaped::Child(pid, status),
        }
    }

    /// Waits for a child to end, for at most `milliseconds`. Returns whether `other` became readable.
    fn rest(&self, other: RawFd, milliseconds: i32) -> bool {
        let mut watched =
            [other, self.signals].map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        let mut signal = [0u8; size_of::<libc::signalfd_siginfo>()];
        // SAFETY: these are system calls on values of this stack.
        unsafe {
            libc::poll(watched.as_mut_ptr(), 2, milliseconds);
            libc::read(self.signals, signal.as_mut_ptr().cast(), signal.len());
        }
        watched[0].revents != 0
    }

    /// The wait status of `child`, or nothing if the lifeline closed or `gives_up` held first.
    pub fn wait_for(
        &mut self,
        child: libc::pid_t,
        lifeline: RawFd,
        gives_up: impl Fn() -> bool,
    ) -> Option<i32> {
        loop {
            match self.reap() {
                Reaped::Child(pid, status) if pid == child => return Some(status),
                Reaped::Child(..) => {}
                Reaped::NoneYet if !gives_up() && !self.rest(lifeline, LOOK_MS) => {}
                Reaped::NoneYet | Reaped::NoneLeft => return None,
            }
        }
    }

    /// Whether every child ended within `patience`, and before the lifeline closed.
    pub fn wait_for_all(&mut self, lifeline: RawFd, patience: Duration) -> bool {
        let since = Instant::now();
        loop {
            match self.reap() {
                Reaped::NoneLeft => return true,
                Reaped::Child(..) => {}
                Reaped::NoneYet if since.elapsed() < patience && !self.rest(lifeline, LOOK_MS) => {}
                Reaped::NoneYet => return false,
            }
        }
    }

    /// Returns once this process has no child. Each round's victims hand their own children up to it.
    pub fn clear(&mut self) {
        while !self.wait_for_all(-1, GRACE) {
            kill_children();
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
                    kill(-pid);
                    kill(pid);
                }
                entries =
                    entries.get(usize::from(u16::from_ne_bytes([low, high])).max(1)..).unwrap_or_default();
            }
        }
        libc::close(folder);
    }
}
