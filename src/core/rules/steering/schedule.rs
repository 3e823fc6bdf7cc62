//! When a search names a probe, and when one of its fixed trials, which are the uniform draws and the corners.
//!
//! A record is replayed through [`next`], so a change to its answers is a change to the record's format.

/// The slots that a search fills once it is under way.
pub const SLOTS: u64 = 8;
/// The search opens with so many draws, and one more for so many ranges.
const OPENING: u64 = 3;
const OPENING_PARTS: u64 = 5;
/// From each of these percentages of the search on, one more trial may be outstanding. Most failures are found early,
/// and this is as slow a ramp as leaves eight slots over five times as fast as one.
const RAMP: [u64; SLOTS as usize - 1] = [1, 9, 14, 18, 21, 24, 27];
/// Early on, one fixed trial comes with so many probes.
const PROBES_PER_FIXED: u64 = 16;
/// One probe in so many waits for the last fixed trial, so that whatever that shows can be followed up.
const RESERVE_PARTS: u64 = 5;
/// While both are left, one fixed trial in so many is a corner.
const CORNER_PARTS: u64 = 4;

/// How far a search has come. Each `named_` count is a part of the count before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SearchProgress {
    pub ranges: u64,
    pub probes: u64,
    pub named_probes: u64,
    pub draws: u64,
    pub named_draws: u64,
    pub corners: u64,
    pub named_corners: u64,
    /// The trials that are named and have no outcome yet.
    pub outstanding: u64,
    /// Whether no two valid trials so far differ in any margin.
    pub is_flat: bool,
}

/// What to name next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScheduleStep {
    Wait,
    Probe,
    Draws(u64),
    Corners(u64),
}

impl SearchProgress {
    fn named_fixed(&self) -> u64 {
        self.named_draws.saturating_add(self.named_corners)
    }

    fn fixed(&self) -> u64 {
        self.draws.saturating_add(self.corners)
    }

    fn done(&self) -> u64 {
        self.named_fixed().saturating_add(self.named_probes).saturating_sub(self.outstanding)
    }

    /// The fixed trials that come before the first probe.
    fn opening(&self) -> u64 {
        (self.ranges / OPENING_PARTS + OPENING).min(self.fixed())
    }

    /// How many trials may be outstanding. A probe learns nothing from those, so they are few at first.
    fn window(&self) -> u64 {
        let length = self.probes.saturating_add(self.fixed().min(self.probes.max(100)));
        let since_opening = self.done().saturating_sub(self.opening());
        let percent = since_opening.saturating_mul(100) / length.max(1);
        let window = 1 + RAMP.iter().filter(|from| percent >= **from).count() as u64;
        window.max(self.named_probes / 32)
    }

    /// The probes that may be named before the last fixed trial.
    fn early_probes(&self) -> u64 {
        self.probes - self.probes / RESERVE_PARTS
    }

    /// The fixed trials that are due before the next probe. Their share grows, since a search that has long found
    /// nothing needs new places to start from.
    fn fixed_due(&self) -> u64 {
        let late = self.named_probes.saturating_sub(self.early_probes() / 2);
        self.opening() + self.named_probes / PROBES_PER_FIXED + late / 2
    }

    /// Up to `count` fixed trials of the kind that is behind.
    fn fixed_step(&self, count: u64) -> ScheduleStep {
        let draws = self.draws.saturating_sub(self.named_draws);
        let corners = self.corners.saturating_sub(self.named_corners);
        let is_corner_due = self
            .named_fixed()
            .checked_sub(self.opening())
            .is_some_and(|mixed| self.named_corners < 2 + mixed / CORNER_PARTS);
        if corners > 0 && (is_corner_due || draws == 0) {
            ScheduleStep::Corners(count.min(corners))
        } else if draws > 0 {
            ScheduleStep::Draws(count.min(draws))
        } else {
            ScheduleStep::Wait
        }
    }
}

/// The next step. Call it again after each step and after each outcome, until it says to wait.
pub fn next(progress: &SearchProgress) -> ScheduleStep {
    let has_probes = progress.named_probes < progress.probes;
    let has_fixed = progress.named_draws < progress.draws || progress.named_corners < progress.corners;
    if has_fixed && progress.named_fixed() < progress.opening() {
        return progress.fixed_step(1);
    }
    let is_steering = has_probes && (!has_fixed || progress.named_probes < progress.early_probes());
    if is_steering && !(progress.is_flat && has_fixed) {
        return if progress.outstanding >= progress.window() {
            ScheduleStep::Wait
        } else if has_fixed && progress.named_fixed() < progress.fixed_due() {
            progress.fixed_step(1)
        } else {
            ScheduleStep::Probe
        };
    }
    // Nothing is steered for now. The batches grow with the trials done, so a violation wastes a bounded share.
    let least = if is_steering { progress.window() } else { SLOTS };
    let batch = (progress.done() / 8).max(1);
    if progress.outstanding >= least.max(batch) { ScheduleStep::Wait } else { progress.fixed_step(batch) }
}
