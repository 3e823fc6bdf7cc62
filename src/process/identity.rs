//! Knowing that a recorded process is still that process. A PID alone proves nothing.

use std::fs;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;

use nix::sys::signal::Signal;
use serde::{Deserialize, Serialize};

use crate::base::text::{lossy, named_enum};

named_enum! {
    /// Whether a recorded process is running. For one on another host, nobody here can tell.
    #[derive(Default)]
    Liveness { Alive = "alive", #[default] Dead = "dead", Unknown = "unknown" }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub host: String,
    pub boot_id: String,
    /// A PID means something only in its own namespace, such as a container's.
    pub pid_namespace: String,
    pub pid: u32,
    /// Clock ticks from boot to the start of the process, which no change of the date moves.
    pub start_ticks: u64,
    pub argv: Vec<String>,
    /// How far the reader's time namespace had moved the boot, in the same ticks.
    #[serde(default)]
    pub boot_offset_ticks: i64,
}

/// The fields of `/proc/PID/stat` from the third, the state, on.
pub fn stat(pid: u32) -> Option<Vec<String>> {
    let text = fs::read(format!("/proc/{pid}/stat")).ok()?;
    Some(lossy(&text).rsplit_once(')')?.1.split_whitespace().map(str::to_owned).collect())
}

fn host() -> String {
    sysinfo::System::host_name().unwrap_or_default()
}

fn pid_namespace() -> String {
    fs::read_link("/proc/self/ns/pid").map(|link| link.display().to_string()).unwrap_or_default()
}

fn boot_offset_ticks() -> i64 {
    let offsets = fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
    let line = offsets.lines().find_map(|line| line.strip_prefix("boottime")).unwrap_or_default();
    let parts: Vec<i64> = line.split_whitespace().filter_map(|part| part.parse().ok()).collect();
    let [seconds, nanoseconds] = parts[..] else { return 0 };
    seconds.saturating_mul(ticks_a_second()).saturating_add(nanoseconds * ticks_a_second() / 1_000_000_000)
}

pub fn ticks_a_second() -> i64 {
    nix::unistd::sysconf(nix::unistd::SysconfVar::CLK_TCK).ok().flatten().unwrap_or(100)
}

fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned()
}

impl Identity {
    pub fn current() -> io::Result<Self> {
        Self::of(std::process::id())
            .ok_or_else(|| io::Error::other("cannot read /proc, which must be mounted"))
    }

    fn of(pid: u32) -> Option<Self> {
        let stat = stat(pid).filter(|fields| fields.first().is_some_and(|state| state != "Z"))?;
        let words = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let words = words.strip_suffix(b"\0").unwrap_or(&words).split(|byte| *byte == 0);
        Some(Self {
            host: host(),
            boot_id: boot_id(),
            pid_namespace: pid_namespace(),
            pid,
            start_ticks: stat.get(19)?.parse().ok()?,
            argv: words.map(|word| lossy(word).into_owned()).collect(),
            boot_offset_ticks: boot_offset_ticks(),
        })
    }

    /// Signals the process if it is verified, and says whether it did.
    pub fn signal(&self, signal: Signal) -> io::Result<bool> {
        // The descriptor is opened before the check, so the process that passes it is the one that is signalled.
        // SAFETY: the call takes plain numbers, and a descriptor that it returns has no other owner.
        let pidfd = unsafe {
            let fd = libc::syscall(libc::SYS_pidfd_open, self.pid, 0);
            (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))
        };
        if self.liveness() != Liveness::Alive {
            return Ok(false);
        }
        let sent = match pidfd {
            // SAFETY: the descriptor is open, and the information pointer may be null.
            Some(fd) => nix::Error::result(unsafe {
                libc::syscall(
                    libc::SYS_pidfd_send_signal,
                    fd.as_raw_fd(),
                    signal as i32,
                    std::ptr::null::<u8>(),
                    0,
                )
            })
            .map(drop),
            None => nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.pid as i32), signal),
        };
        match sent {
            Err(nix::Error::ESRCH) => Ok(false),
            sent => Ok(sent.map(|()| true)?),
        }
    }

    pub fn liveness(&self) -> Liveness {
        if self.host != host() || self.boot_id == boot_id() && self.pid_namespace != pid_namespace() {
            return Liveness::Unknown;
        }
        let is_alike = |now: &Self| now.boot_id == self.boot_id && now.argv == self.argv;
        let start = |of: &Self| i128::from(of.start_ticks) - i128::from(of.boot_offset_ticks);
        match Self::of(self.pid).filter(is_alike) {
            Some(now) if now == *self => Liveness::Alive,
            // Between two time namespaces the ticks are rounded, and can overflow.
            Some(now) if now.boot_offset_ticks != self.boot_offset_ticks => {
                if start(&now).abs_diff(start(self)) <= 1 { Liveness::Alive } else { Liveness::Unknown }
            }
            _ => Liveness::Dead,
        }
    }
}

/// The process on this machine that holds an `flock` on `path`, found without taking the lock.
pub fn lock_holder(path: &std::path::Path) -> Option<u32> {
    let file = path.metadata().ok()?;
    let locks = fs::read_to_string("/proc/locks").ok()?;
    let same = |fd: fs::DirEntry| {
        fd.path().metadata().is_ok_and(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
    };
    locks.lines().find_map(|line| {
        let [_, "FLOCK", _, _, pid, place, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        // Some file systems list another device than `stat` gives, so the open file itself is compared.
        let holds = place.ends_with(&format!(":{}", file.ino()))
            && fs::read_dir(format!("/proc/{pid}/fd")).ok()?.flatten().any(same);
        pid.parse().ok().filter(|_| holds)
    })
}
