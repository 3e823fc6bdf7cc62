//! Shrinking a violation to a simple one.
//!
//! Each range in turn first tries its simplest value, and then bisects between that and the violation,
//! always at the roundest number near the middle. The seed stays the same, and a repeat confirms the end.

use serde::{Deserialize, Serialize};

use super::tally::Witness;
use crate::base::limits::{INTEGER_BISECTIONS, REAL_BISECTIONS};
use crate::base::text::round;
use crate::evidence::ranges::{Range, Ranges, Scale};
use crate::evidence::trial::{Outcome, Role, Spec};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shrink {
    pub best: Witness,
    /// The range that is being shrunk, the nearest value in it that was no violation, and the steps taken.
    axis: usize,
    safe: Option<f64>,
    steps: u32,
    moved: bool,
    /// Whether the shrunk violation recurred.
    pub confirmed: Option<bool>,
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
    pub fn new(best: Witness) -> Self {
        Self { best, axis: 0, safe: None, steps: 0, moved: false, confirmed: None }
    }

    fn candidate<'a>(&self, ranges: &'a Ranges) -> Option<(usize, &'a String, Range, f64)> {
        ranges.iter().enumerate().skip(self.axis).find_map(|(axis, (name, range))| {
            let current = self.best.spec.case.get(name)?.0.as_f64()?;
            let value = match self.safe.filter(|_| axis == self.axis) {
                None => Some(simplest(*range)).filter(|value| *value != current),
                Some(_) if self.steps > if range.integer { INTEGER_BISECTIONS } else { REAL_BISECTIONS } => {
                    None
                }
                Some(safe) => bisect(*range, safe, current),
            };
            Some((axis, name, *range, value?))
        })
    }

    pub fn next(&self, ranges: &Ranges, index: u64) -> Option<Spec> {
        let mut spec = Spec { index, role: Role::Case, shrinking: true, ..self.best.spec.clone() };
        match self.candidate(ranges) {
            Some((_, name, range, value)) => _ = spec.case.insert(name.clone(), range.scalar(value)),
            None if self.moved && self.confirmed.is_none() => spec = spec.repeated(index),
            None => return None,
        }
        Some(spec)
    }

    /// Takes the outcome of the trial that `next` called for.
    pub fn record(&mut self, ranges: &Ranges, trial: Witness, outcome: Outcome) {
        let Some((axis, _, _, value)) = self.candidate(ranges) else {
            self.confirmed = Some(outcome == Outcome::Violation);
            return;
        };
        if axis != self.axis {
            self.axis = axis;
            self.safe = None;
            self.steps = 0;
        }
        self.steps += 1;
        match outcome {
            Outcome::Violation => {
                self.best = trial;
                self.moved = true;
            }
            _ => self.safe = Some(value),
        }
    }
}
