//! What a thread of another process is waiting for, as `/proc` tells it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

use crate::store::disk;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wait {
    /// It computes, or waits for a processor or a disk.
    Running,
    /// For this much time to pass, in whole seconds.
    Sleep(Duration),
    /// For another process or thread, with no end.
    Event,
    EventOrTimer(Duration),
    /// The machine does not let its calls be seen.
    Unknown,
}

pub fn of_threads(pid: u32) -> Vec<Wait> {
    disk::entries(format!("/proc/{pid}/task").as_ref()).map(|task| of_thread(&task.path())).collect()
}

fn of_thread(task: &Path) -> Wait {
    let stat = fs::read(task.join("stat")).unwrap_or_default();
    match stat.rsplit(|byte| *byte == b')').next().and_then(|fields| fields.get(1)) {
        Some(b'S') => {}
        // One that has just gone may have handed its work to a process that was not yet listed.
        Some(b'R' | b'D') | None => return Wait::Running,
        Some(_) => return Wait::Event,
    }
    let Ok(call) = fs::read_to_string(task.join("syscall")) else { return Wait::Unknown };
    let mut words = call.split_whitespace();
    let Some(number) = words.next().and_then(|number| number.parse().ok()) else { return Wait::Running };
    let mut arguments = [0; 6];
    for (argument, word) in arguments.iter_mut().zip(words) {
        *argument = u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap_or(0);
    }
    in_call(task, number, arguments)
}

/// The length of the `timespec` or `timeval` at `address`. With a `clock`, it names a moment.
fn length_at(task: &Path, address: u64, clock: Option<libc::clockid_t>) -> Duration {
    let mut seconds = [0; 8];
    let _ = File::open(task.join("mem")).and_then(|memory| memory.read_exact_at(&mut seconds, address));
    let now = clock.and_then(|clock| clock_gettime(ClockId::from_raw(clock)).ok());
    let left = i64::from_ne_bytes(seconds).saturating_sub(now.map_or(0, |now| now.tv_sec()));
    Duration::from_secs(left.clamp(0, i32::MAX.into()).unsigned_abs())
}

fn in_call(task: &Path, number: i64, arguments: [u64; 6]) -> Wait {
    let in_milliseconds = |at: usize| match u64::try_from(arguments[at] as i32) {
        Ok(length) => Wait::EventOrTimer(Duration::from_millis(length)),
        Err(_) => Wait::Event,
    };
    let by_pointer = |at: usize, clock| match arguments[at] {
        0 => Wait::Event,
        address => Wait::EventOrTimer(length_at(task, address, clock)),
    };
    // With no descriptor to watch, `select` is how some languages sleep.
    let selecting = || match by_pointer(4, None) {
        Wait::EventOrTimer(length) if arguments[0] == 0 => Wait::Sleep(length),
        wait => wait,
    };
    match number {
        libc::SYS_nanosleep => Wait::Sleep(length_at(task, arguments[0], None)),
        libc::SYS_clock_nanosleep => {
            let is_moment = arguments[1] as i32 & libc::TIMER_ABSTIME != 0;
            Wait::Sleep(length_at(task, arguments[2], is_moment.then_some(arguments[0] as i32)))
        }
        libc::SYS_futex => {
            let operation = arguments[1] as i32;
            let is_real = operation & libc::FUTEX_CLOCK_REALTIME != 0;
            let clock = if is_real { libc::CLOCK_REALTIME } else { libc::CLOCK_MONOTONIC };
            by_pointer(3, (operation & 0x7f == libc::FUTEX_WAIT_BITSET).then_some(clock))
        }
        libc::SYS_pselect6 => selecting(),
        libc::SYS_ppoll | libc::SYS_rt_sigtimedwait => by_pointer(2, None),
        libc::SYS_epoll_pwait => in_milliseconds(3),
        libc::SYS_epoll_pwait2 => by_pointer(3, None),
        // Only a call with a timer is restarted in this way.
        libc::SYS_restart_syscall => Wait::EventOrTimer(Duration::ZERO),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => selecting(),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => in_milliseconds(2),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => in_milliseconds(3),
        _ => Wait::Event,
    }
}
