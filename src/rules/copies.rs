//! Counting a case once in a slope, where its repeats are mere copies. They say nothing new, and would only narrow
//! the interval.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::quantities::Point;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::groups;
use crate::evidence::quantity::Quantity;

/// Short digests of the case that gave a point.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct CaseMarks {
    whole: u64,
    unseeded: u64,
}

fn mark<'a>(case: &Case, names: impl Iterator<Item = &'a String>) -> u64 {
    let names: Vec<String> = names.cloned().collect();
    Digest::of_json(&(&names, groups::key(case, &names))).draw("case", 0)
}

/// The same for cases that differ in `seed` at most.
pub fn unseeded_mark(case: &Case) -> u64 {
    mark(case, case.keys().filter(|name| *name != "seed"))
}

/// The points that the trials of one group have given one quantity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GivenPoints {
    pub all: Vec<Point>,
    /// One for each point of a slope. Other quantities have none.
    marks: Vec<CaseMarks>,
}

impl GivenPoints {
    pub fn add(&mut self, quantity: &Quantity, case: &Case, points: impl IntoIterator<Item = Point>) {
        self.all.extend(points);
        if matches!(quantity, Quantity::Slope { .. }) {
            let marks = CaseMarks { whole: mark(case, case.keys()), unseeded: unseeded_mark(case) };
            self.marks.resize(self.all.len(), marks);
        }
    }

    /// The points that count. A program may ignore its `seed`, or heed it and be given the same one again.
    pub fn counted(&self) -> Vec<Point> {
        self.once_each(|marks| marks.unseeded)
            .or_else(|| self.once_each(|marks| marks.whole))
            .unwrap_or_else(|| self.all.clone())
    }

    /// The first point of each case, unless no case is repeated or some repeat has given another point.
    fn once_each(&self, case_of: impl Fn(&CaseMarks) -> u64) -> Option<Vec<Point>> {
        let mut by_case = BTreeMap::new();
        let mut firsts = Vec::new();
        for (point, marks) in self.all.iter().zip(&self.marks) {
            match by_case.insert(case_of(marks), point) {
                None => firsts.push(*point),
                Some(earlier) if earlier == point => {}
                Some(_) => return None,
            }
        }
        (firsts.len() < self.marks.len()).then_some(firsts)
    }
}
