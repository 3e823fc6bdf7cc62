//! The way between a candidate's values and a point of steering, whose listed cases are the combinations of choices.
//!
//! The effort is the last range. A model learns from every level of it, and a proposal is always for the full effort.

use crate::evidence::cases::{Case, CaseValue};
use crate::evidence::improve::Improve;
use crate::evidence::interval::Range;
use crate::evidence::tuned_range;
use crate::rules::steering::{Branch, DomainPoint};

pub struct TuningDomain<'a> {
    improve: &'a Improve,
    start: Case,
    intervals: Vec<&'a String>,
    choices: Vec<(&'a String, &'a [CaseValue])>,
    pub ranges: Vec<Range>,
    pub factors: Vec<u64>,
}

impl<'a> TuningDomain<'a> {
    pub fn new(improve: &'a Improve) -> Self {
        let all = || improve.ranges.iter();
        let intervals = all().filter_map(|(name, range)| Some((name, range.values.interval()?)));
        let (intervals, ranges) =
            intervals.chain(improve.ladder().map(|own| (own.name, own.range()))).unzip();
        let choices: Vec<_> =
            all().filter_map(|(name, range)| Some((name, range.values.choices()?))).collect();
        let factors = choices.iter().map(|(_, own)| own.len() as u64).collect();
        Self { improve, start: improve.start_values(), intervals, choices, ranges, factors }
    }

    /// The parameters in the order of steering.
    pub fn names(&self) -> impl Iterator<Item = &'a String> {
        self.intervals.iter().copied().chain(self.choices.iter().map(|(name, _)| *name))
    }

    pub fn has_branches(&self) -> bool {
        self.improve.ladder().is_some() || self.improve.ranges.values().any(|range| !range.when.is_empty())
    }

    fn listed_of<'b>(&self, value: impl Fn(&String) -> Option<&'b CaseValue>) -> Option<u64> {
        self.choices.iter().try_fold(0, |listed, (name, choices)| {
            let value = value(name)?;
            Some(listed * choices.len() as u64 + choices.iter().position(|choice| choice == value)? as u64)
        })
    }

    fn choices_of(&self, mut listed: u64) -> Case {
        let mut values = Case::new();
        for (name, choices) in self.choices.iter().rev() {
            let count = choices.len() as u64;
            values.insert((*name).clone(), choices[(listed % count) as usize].clone());
            listed /= count;
        }
        values
    }

    /// None if `values` lie outside the ranges.
    pub fn point_of(&self, values: &Case) -> Option<DomainPoint> {
        let place =
            |(name, range): (&&String, &Range)| values.get(*name)?.0.as_f64().filter(|own| range.holds(*own));
        Some(DomainPoint {
            listed: self.listed_of(|name| values.get(name))?,
            values: self.intervals.iter().zip(&self.ranges).map(place).collect::<Option<_>>()?,
        })
    }

    /// `point` with the effort of `rung`.
    pub fn at_rung(&self, mut point: DomainPoint, rung: usize) -> DomainPoint {
        let effort = self.improve.ladder().and_then(|ladder| ladder.rungs().get(rung)?.0.as_f64());
        if let Some((own, effort)) = point.values.last_mut().zip(effort) {
            *own = effort;
        }
        point
    }

    pub fn values_at(&self, point: &DomainPoint) -> Case {
        let mut values = self.choices_of(point.listed);
        let numbers = self.intervals.iter().zip(&self.ranges).zip(&point.values);
        values.extend(numbers.map(|((name, range), value)| ((*name).clone(), range.scalar(*value))));
        values
    }

    pub fn branch(&self, listed: u64) -> Branch {
        let start = &self.start;
        let chosen = self.choices_of(listed);
        let counting = tuned_range::counting(&self.improve.ranges, &chosen);
        let kept = |name: &&String| start.get(*name).filter(|_| !counting.contains(name))?.0.as_f64();
        let settled = self.listed_of(|name| if counting.contains(&name) { &chosen } else { start }.get(name));
        Branch { listed: settled.unwrap_or(listed), fixed: self.intervals.iter().map(kept).collect() }
    }
}
