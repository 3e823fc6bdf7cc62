//! What every rule is told about an attempt's trials, in a size that has a bound.

use serde::{Deserialize, Serialize};

use super::noise::Noise;
use super::same_results::SameResults;
use super::terms::{Counted, Terms};
use super::units::Units;
use crate::evidence::trial::{Outcome, Role, Spec};

/// Trials of cases, by their outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub passes: u64,
    pub violations: u64,
    pub ineligible: u64,
    pub invalid: u64,
}

impl Counts {
    pub fn of(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Pass => &mut self.passes,
            Outcome::Violation => &mut self.violations,
            Outcome::Ineligible => &mut self.ineligible,
            Outcome::Invalid => &mut self.invalid,
        }
    }

    pub fn eligible(self) -> u64 {
        self.passes + self.violations
    }

    pub fn total(self) -> u64 {
        self.eligible() + self.ineligible + self.invalid
    }

    pub fn times(self, factor: f64) -> Self {
        let [passes, violations, ineligible, invalid] =
            [self.passes, self.violations, self.ineligible, self.invalid]
                .map(|count| (count as f64 * factor).round() as u64);
        Self { passes, violations, ineligible, invalid }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            passes: self.passes + other.passes,
            violations: self.violations + other.violations,
            ineligible: self.ineligible + other.ineligible,
            invalid: self.invalid + other.invalid,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Trials of every role.
    pub trials: u64,
    pub cases: Counts,
    pub control: Option<Outcome>,
    pub baseline: Option<Outcome>,
    /// The first invalid case, and what its row says of it. That is quoted, and decides nothing.
    pub first_invalid: Option<(Spec, String)>,
    /// The first calibration that did not pass, and what its row says of it.
    pub failed_calibration: Option<(Spec, String)>,
    /// What the row of the first analysis that failed says of it.
    pub failed_analysis: Option<String>,
    pub any_valid: bool,
    pub noise: Noise,
    pub same_results: SameResults,
    pub units: Units,
}

impl Tally {
    pub fn has_pass(&self) -> bool {
        self.cases.passes > 0 || self.baseline == Some(Outcome::Pass)
    }

    /// Whether a falsification would fall for want of a trial that shows that the checks can be met.
    pub fn lacks_a_pass(&self, terms: Terms) -> bool {
        let needs_one = !terms.pinned || self.baseline.is_some();
        needs_one && !self.has_pass() && !terms.evidence.is_calibrated()
    }

    /// Takes the values of the next trial, which `add` has yet to count.
    pub(super) fn observe(&mut self, terms: Terms, counted: &Counted) {
        let spec = &counted.trial.spec;
        let is_valid = counted.outcome != Outcome::Invalid;
        let shows_noise =
            spec.role == Role::Repeat && self.cases.violations == 0 && self.noise.repeat.is_none();
        if terms.seeks_noise() && (spec.is_of_a_case() || shows_noise) {
            self.noise.observe(terms, counted, self.cases.total());
        }
        if is_valid && matches!(spec.role, Role::Case | Role::Repeat) {
            self.units.observe(&counted.trial);
        }
        if spec.is_of_a_case() && counted.outcome.is_judged() {
            self.same_results.observe(terms, &counted.trial);
        }
    }

    pub(super) fn add(&mut self, spec: &Spec, outcome: Outcome, reason: Option<String>) {
        self.trials += 1;
        self.any_valid |= outcome != Outcome::Invalid;
        match spec.role {
            Role::Control => self.control = Some(outcome),
            Role::Baseline => self.baseline = Some(outcome),
            Role::Case if !spec.shrinking => {
                *self.cases.of(outcome) += 1;
                if outcome == Outcome::Invalid && self.first_invalid.is_none() {
                    self.first_invalid = Some((spec.clone(), reason.unwrap_or_default()));
                }
            }
            Role::Calibration if outcome != Outcome::Pass && self.failed_calibration.is_none() => {
                self.failed_calibration = Some((spec.clone(), reason.unwrap_or_default()));
            }
            Role::Analysis if outcome == Outcome::Invalid && self.failed_analysis.is_none() => {
                self.failed_analysis = Some(reason.unwrap_or_default());
            }
            Role::Case | Role::Repeat | Role::Calibration | Role::Analysis => {}
        }
    }
}
