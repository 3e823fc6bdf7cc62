//! Shrinking a violation to a simple one.
//!
//! Each range in turn first tries its simplest value, and then bisects between that and the violation,
//! always at the roundest number near the middle. The seed stays the same, and a repeat confirms the end.

use serde::{Deserialize, Serialize};

use crate::base::limits::INTEGER_BISECTIONS;
use crate::base::text::round;
use crate::evidence::interval::{Range, Scale};
use crate::evidence::ranges::Ranges;
use crate::evidence::trial::{Outcome, Role, Spec};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shrink {
    best: Spec,
    real_bisections: u32,
    /// The range that is being shrunk, the nearest value in it that was no violation, and the steps taken.
    axis: usize,
    safe: Option<f64>,
    steps: u32,
    moved: bool,
    pub is_over: bool,
}

fn simplest(range: Range) -> f64 {
    f64::from(u8::from(range.scale == Scale::Log)).max(range.min).min(range.max)
}

fn bisect(range: Range, safe: f64, violating: f64) -> Option<f64> {
    let low = safe.min(violating);
    let high = safe.max(violating);
    let [near, middle, far] = [0.25, 0.5, 0.75].map(|share| range.between(low, high, share));
    let value = match range.integer {
        true => middle.round().max(low + 1.0).min(high - 1.0),
        false => (1..=17).map(|digits| round(middle, digits)).find(|value| (near..=far).contains(value))?,
    };
    (low < value && value < high).then_some(value)
}

impl Shrink {
    pub fn new(best: Spec, real_bisections: u32) -> Self {
        Self { best, real_bisections, axis: 0, safe: None, steps: 0, moved: false, is_over: false }
    }

    fn candidate<'a>(&self, ranges: &'a Ranges) -> Option<(usize, &'a String, Range, f64)> {
        // A listed point may lie outside the ranges, and the way from it to them is no part of the claim.
        ranges.iter().try_for_each(|(name, range)| range.place_of(self.best.case.get(name)?).map(drop))?;
        ranges.iter().enumerate().skip(self.axis).find_map(|(axis, (name, range))| {
            let range = range.interval()?;
            let current = self.best.case.get(name)?.0.as_f64()?;
            let most = if range.integer { INTEGER_BISECTIONS } else { self.real_bisections };
            let value = match self.safe.filter(|_| axis == self.axis) {
                None => Some(simplest(range)).filter(|value| *value != current),
                Some(_) if self.steps > most => None,
                Some(safe) => bisect(range, safe, current),
            };
            Some((axis, name, range, value?))
        })
    }

    pub fn next(&mut self, ranges: &Ranges, is_short_of_time: bool) -> Option<Spec> {
        if self.is_over {
            return None;
        }
        let mut spec = Spec { role: Role::Case, shrinking: true, steered: None, ..self.best.clone() };
        let Some((_, name, range, value)) = self.candidate(ranges).filter(|_| !is_short_of_time) else {
            self.is_over = true;
            return self.moved.then(|| spec.repeated());
        };
        spec.case.insert(name.clone(), range.scalar(value));
        Some(spec)
    }

    /// Takes the outcome of the trial that `next` called for.
    pub fn record(&mut self, ranges: &Ranges, trial: &Spec, outcome: Outcome) {
        let Some((axis, _, _, value)) = self.candidate(ranges).filter(|_| !self.is_over) else { return };
        if axis != self.axis {
            self.axis = axis;
            self.safe = None;
            self.steps = 0;
        }
        self.steps += 1;
        match outcome {
            Outcome::Violation => {
                self.best = trial.clone();
                self.moved = true;
            }
            _ => self.safe = Some(value),
        }
    }
}
