//! Workers without threads. Whenever the runner waits, one that the dice pick does all its work.

use std::sync::Mutex;
use std::time::Duration;

use super::dice::Dice;
use crate::process::clock::Clock;
use crate::process::threads::Scheduler;

type Work = Box<dyn FnOnce() + Send>;

pub struct Shuffler(Mutex<(Dice, Vec<Work>)>);

impl Shuffler {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new((Dice::new(("order", seed)), Vec::new())))
    }
}

impl Scheduler for Shuffler {
    fn spawn(&self, work: Work) -> std::io::Result<()> {
        self.0.lock().unwrap().1.push(work);
        Ok(())
    }

    fn before_wait(&self) {
        let picked = {
            let (dice, waiting) = &mut *self.0.lock().unwrap();
            (!waiting.is_empty()).then(|| waiting.swap_remove(dice.below(waiting.len() as u64) as usize))
        };
        if let Some(work) = picked {
            work();
        }
    }
}

/// No time passes, so nothing that a runner writes depends on it.
pub struct StillClock;

impl Clock for StillClock {
    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::UNIX_EPOCH
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }
}
