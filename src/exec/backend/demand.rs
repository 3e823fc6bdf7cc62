//! How many trials this machine bears at once, from what those so far have used.

use std::sync::Mutex;
use std::time::Duration;

use sysinfo::System;

use crate::base::sync::locked;

/// The share of the free memory that trials may fill, since later ones may need more than the first.
const MEMORY_SHARE: f64 = 0.7;

/// The most that one trial has used.
#[derive(Clone, Copy, Default)]
struct Peak {
    cores: f64,
    bytes: u64,
}

pub struct Demand {
    cores: usize,
    free_bytes: u64,
    peak: Mutex<Option<Peak>>,
}

impl Demand {
    pub fn new(cores: usize) -> Self {
        let free = |mut system: System| {
            system.refresh_memory();
            let in_group =
                system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
            system.available_memory().min(in_group.unwrap_or(u64::MAX))
        };
        // Where the memory is not known, one trial runs at a time.
        Self::within(cores, System::new().map_or(0, free))
    }

    fn within(cores: usize, free_bytes: u64) -> Self {
        Self { cores, free_bytes, peak: Mutex::default() }
    }

    /// Takes what a trial has used in `time`.
    pub fn note(&self, time: Duration, cpu_seconds: f64, bytes: u64) {
        let mut peak = locked(&self.peak);
        let Peak { cores, bytes: most } = peak.unwrap_or_default();
        // The clocks of a brief trial say little.
        *peak = Some(Peak {
            cores: cores.max(cpu_seconds / time.as_secs_f64().max(0.1)),
            bytes: most.max(bytes),
        });
    }

    /// It is one until a trial has shown what it needs.
    pub fn bearable(&self) -> usize {
        let Some(peak) = *locked(&self.peak) else { return 1 };
        let by_cores = self.cores as f64 / peak.cores.round().max(1.0);
        let by_memory = MEMORY_SHARE * self.free_bytes as f64 / peak.bytes.max(1) as f64;
        (by_cores.min(by_memory) as usize).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cores_or_the_memory_set_the_number() {
        assert_eq!(Demand::within(8, 100).bearable(), 1);
        for (cpu_seconds, bytes, bearable) in
            [(0.0, 0, 8), (11.0, 1, 8), (39.0, 1, 2), (10.0, 20, 3), (200.0, 500, 1)]
        {
            let demand = Demand::within(8, 100);
            demand.note(Duration::from_secs(10), cpu_seconds, bytes);
            demand.note(Duration::from_secs(10), 0.0, 0);
            assert_eq!(demand.bearable(), bearable, "{cpu_seconds} s, {bytes} B");
        }
    }
}
