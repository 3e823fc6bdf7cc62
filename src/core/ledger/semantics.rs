//! The versions of the code that judges a record. A correction gets a new number, and earlier rows keep theirs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Semantics {
    /// How a result is read from a program's output.
    pub reading: u32,
    /// Which actions are allowed, and how they are ordered.
    pub gate: u32,
    /// How outcomes become a verdict.
    pub rules: u32,
}

impl Semantics {
    pub const FIRST: Self = Self { reading: 1, gate: 1, rules: 1 };
    pub const CURRENT: Self = Self { reading: 3, gate: 2, rules: 3 };

    /// Whether this build can judge by them.
    pub fn are_known(self) -> bool {
        let current = Self::CURRENT;
        let pairs = [(self.reading, current.reading), (self.gate, current.gate), (self.rules, current.rules)];
        pairs.into_iter().all(|(version, newest)| (1..=newest).contains(&version))
    }

    /// Whether the plan's actions may overlap, and results come in any order.
    pub fn overlaps(self) -> bool {
        self.gate >= 2
    }

    /// Whether a driver has jobs, notes and retractions, and can dispute an answer.
    pub fn has_jobs(self) -> bool {
        self.gate >= 2
    }

    /// Whether results are read by the grammar of records, with patterns and measured metrics.
    pub fn reads_records(self) -> bool {
        self.reading >= 2
    }

    /// Whether reading heeds signs of failure, units, and records that a rank or a fold tells apart.
    pub fn heeds_failures(self) -> bool {
        self.reading >= 3
    }

    /// Whether an attempt that can reach no verdict stops, and a fork keeps the seeds of the trials that it can reuse.
    pub fn spares_trials(self) -> bool {
        self.rules >= 2
    }

    /// Whether a search has probes, tries known violations first, and runs at most 64 corners.
    pub fn steers(self) -> bool {
        self.rules >= 3
    }

    /// Whether a program's noise is found out and allowed for, and a mean allows for skew and drift.
    pub fn heeds_noise(self) -> bool {
        self.rules >= 3
    }

    /// Whether a candidate may be measured with no rival beside it, and the start tries the final cases first.
    pub fn measures_candidates(self) -> bool {
        self.rules >= 3
    }

    /// Whether an attempt with no valid case binds no correction of it, and its warnings go with it.
    pub fn forgives_slips(self) -> bool {
        self.rules >= 3
    }

    /// Whether a campaign whose budget is spent goes on when it gets more.
    pub fn outlives_its_budget(self) -> bool {
        self.rules >= 3
    }

    /// Whether statements are compared with care for units, and for letters beyond ASCII.
    pub fn knows_units(self) -> bool {
        self.gate >= 2
    }
}

impl Default for Semantics {
    fn default() -> Self {
        Self::CURRENT
    }
}
