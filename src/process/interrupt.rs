//! A request to stop, which a signal handler can make and the runner polls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::Signal;

#[derive(Clone, Default)]
pub struct Interrupt {
    signal: Arc<AtomicUsize>,
}

impl Interrupt {
    /// Routes SIGINT, SIGTERM and SIGHUP here. Only a program's `main` should do this.
    pub fn from_signals() -> std::io::Result<Self> {
        let interrupt = Self::default();
        // Whoever started this process with SIGHUP ignored, as `nohup` does, wants it to outlive the terminal.
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let hangup = (ignored.unwrap_or(0) & 1 == 0).then_some(Signal::SIGHUP);
        for signal in [Signal::SIGINT, Signal::SIGTERM].into_iter().chain(hangup) {
            signal_hook::flag::register_usize(signal as i32, Arc::clone(&interrupt.signal), signal as usize)?;
        }
        // With a handler, a write past RLIMIT_FSIZE is an ordinary error, like a full disk.
        signal_hook::flag::register(Signal::SIGXFSZ as i32, Arc::default())?;
        Ok(interrupt)
    }

    pub fn pending(&self) -> Option<Signal> {
        Signal::try_from(self.signal.load(Ordering::Relaxed) as i32).ok()
    }

    /// Stops the runner as a dropped terminal would.
    pub fn hang_up(&self) {
        self.signal.store(Signal::SIGHUP as usize, Ordering::Relaxed);
    }
}
