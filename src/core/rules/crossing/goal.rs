//! What a search for a threshold is asked, and what a bracket says of that.

use super::axis::Axis;
use crate::evidence::cases::{CaseValue, Scalar};
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::ordered::OrderedValues;
use crate::rules::finding::Decision;
use crate::rules::judging;

/// With no `precision`, the edge of a stretch that has no valid trials is sought to this share of the range.
const FINEST_SHARE: f64 = 1e-3;

#[derive(Clone, Copy)]
pub struct CrossingGoal<'a> {
    pub evidence: &'a Evidence,
    pub values: &'a OrderedValues,
}

impl CrossingGoal<'_> {
    pub(super) fn axis(self) -> Axis {
        Axis(self.values.places)
    }

    pub fn seeks_a_commit(self) -> bool {
        self.evidence.is_a_commit(&self.values.name)
    }

    pub fn is_listed(self) -> bool {
        !self.values.values.is_empty()
    }

    /// Whether there is no value between the ends of `bracket`.
    pub fn is_closed(self, [before, after]: [f64; 2]) -> bool {
        self.values.places.integer && after - before <= 1.0
    }

    /// Where the threshold lies, if the values are numbers. In a range of integers it is the first one past the change.
    pub fn interval(self, [before, after]: [f64; 2]) -> Option<[f64; 2]> {
        let step = if self.values.places.integer && !self.is_listed() { 1.0 } else { 0.0 };
        Some([self.values.number_at(before)? + step, self.values.number_at(after)?])
    }

    /// A gap that is no wider needs no further place in it.
    pub(super) fn finest(self) -> f64 {
        let range = self.values.places;
        let of_range = || FINEST_SHARE * (range.max - range.min);
        if range.integer { 0.0 } else { self.evidence.precision().map_or_else(of_range, |half| half / 2.0) }
    }

    fn standing(self, check: &Check, bracket: [f64; 2]) -> Decision {
        if self.is_listed() && !check.op.orders() {
            let named =
                check.value.as_ref().and_then(|value| self.values.place_of(&CaseValue(value.0.clone())));
            let among_places = Check { value: named.map(|place| Scalar(place.into())), ..check.clone() };
            return judging::standing(&among_places, [bracket[0] + 1.0, bracket[1]]);
        }
        let past = |[low, high]: [f64; 2]| [if self.is_listed() { low.next_up() } else { low }, high];
        self.interval(bracket)
            .map_or(Decision::Inconclusive, |interval| judging::standing(check, past(interval)))
    }

    pub fn decision(self, bracket: [f64; 2]) -> Decision {
        if !self.evidence.expect.is_empty() {
            return judging::together(self.evidence.expect.iter().map(|check| self.standing(check, bracket)));
        }
        judging::measured_if(self.is_narrow(bracket))
    }

    /// How far the answer may lie from the crossing. A whole number cannot be a part of a step away.
    pub(super) fn precision(self) -> Option<f64> {
        let is_whole = self.values.places.integer && !self.is_listed();
        self.evidence.rule.precision().map(|precision| if is_whole { precision.floor() } else { precision })
    }

    /// Whether `bracket` is narrow enough for one value to stand for it.
    pub fn is_narrow(self, bracket: [f64; 2]) -> bool {
        let widths = self.interval(bracket).zip(self.precision());
        self.is_closed(bracket)
            || widths.is_some_and(|(interval, precision)| judging::is_precise(interval, precision))
    }

    /// Whether a narrower bracket is neither needed nor possible.
    pub(super) fn is_reached(self, bracket: [f64; 2]) -> bool {
        self.is_closed(bracket) || self.decision(bracket) != Decision::Inconclusive
    }
}
