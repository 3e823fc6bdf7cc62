//! How many jobs go into one task, and how many tasks wait at a worker, by how long jobs take.
//!
//! A task costs Dask several milliseconds of work, and its worker a round trip to the runner before the next.

use std::time::Duration;

/// Brief jobs are packed into tasks of about this long. No further job of a task begins after twice this time.
pub const PACK: Duration = Duration::from_millis(100);
/// What a node spends on a job beside its command.
const OVERHEAD: Duration = Duration::from_millis(3);
/// A longer job does not wait behind another, since some other worker may be free sooner.
const SHORT: Duration = Duration::from_secs(5);

/// The first jobs to finish are the briefest, so each is taken to be long until so many have.
const FEWEST: u64 = 8;

#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// About the longest time of the latest jobs.
    time: Duration,
    finished: u64,
}

impl Pace {
    pub fn note(&mut self, time: Duration) {
        self.time = time.max(self.time.mul_f64(0.8));
        self.finished += 1;
    }

    pub fn jobs_in_a_task(self) -> u64 {
        (PACK.div_duration_f64(self.time + OVERHEAD) as u64).min(self.finished / FEWEST).max(1)
    }

    pub fn tasks_for_a_slot(self) -> u64 {
        if self.finished >= FEWEST && self.time < SHORT { 2 } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_jobs_that_were_all_brief_lately_are_packed_or_wait() {
        let table = [
            (0, 1, 1, 1, 1),
            (5, 1, 1, 1, 1),
            (40, 1, 1, 5, 2),
            (400, 1, 1, 25, 2),
            (400, 1000, 1000, 1, 2),
            (400, 1, 60_000, 1, 1),
        ];
        for (count, usual, latest, jobs, tasks) in table {
            let mut pace = Pace::default();
            let times = std::iter::repeat_n(usual, count).chain([latest, usual]);
            times.for_each(|time| pace.note(Duration::from_millis(time)));
            assert_eq!(
                (pace.jobs_in_a_task(), pace.tasks_for_a_slot()),
                (jobs, tasks),
                "{count} of {usual} ms"
            );
        }
    }
}
