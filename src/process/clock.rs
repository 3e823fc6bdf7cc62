//! The two kinds of time: the date, which can jump, and the time for which this process has been awake.

use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::base::sync::locked;

/// How long a wait lasts before it looks again whether to go on.
pub const TICK: Duration = Duration::from_millis(50);
/// A thread reads the time this often, so a gap of [`GAP`] means that the whole process stood still.
const READING: Duration = Duration::from_millis(100);
const GAP: Duration = Duration::from_millis(400);

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;

    /// The time since some fixed moment. Budgets use only this.
    fn elapsed(&self) -> Duration;

    fn sleep(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn elapsed(&self) -> Duration {
        awake()
    }
}

struct Stopwatch {
    read_at: Instant,
    total: Duration,
    /// Without the thread that keeps reading, a gap says nothing.
    is_watched: bool,
}

impl Stopwatch {
    fn read(&mut self, now: Instant) -> Duration {
        let step = now.saturating_duration_since(self.read_at);
        self.read_at = now;
        self.total += if self.is_watched && step > GAP { READING } else { step };
        self.total
    }
}

/// The time since this was first asked, less any for which the process was stopped, frozen or suspended.
pub fn awake() -> Duration {
    static STOPWATCH: LazyLock<Mutex<Stopwatch>> = LazyLock::new(|| {
        let reader = std::thread::Builder::new().spawn(|| {
            loop {
                std::thread::sleep(READING);
                awake();
            }
        });
        Mutex::new(Stopwatch { read_at: Instant::now(), total: Duration::ZERO, is_watched: reader.is_ok() })
    });
    let mut stopwatch = locked(&STOPWATCH);
    stopwatch.read(Instant::now())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_in_the_readings_is_not_counted() {
        let start = Instant::now();
        let mut stopwatch = Stopwatch { read_at: start, total: Duration::ZERO, is_watched: true };
        let readings =
            [100, 350, 4350, 4400].map(|at| stopwatch.read(start + Duration::from_millis(at)).as_millis());
        assert_eq!(readings, [100, 350, 450, 500]);
    }
}
