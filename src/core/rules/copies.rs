//! Which points of a slope are mere copies of others. They say nothing new, and would only narrow its interval.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::bends;
use super::moments::Moments;
use super::noise::key_of;
use super::quantities::Point;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::groups;
use crate::evidence::quantity::Quantity;

/// Stands for a parameter's value, and is 0 for the value that it had first. The sum of the marks of several
/// parameters stands for their values together.
type Mark = u64;

/// The points that the trials of one group have given one quantity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GivenPoints {
    pub all: Vec<Point>,
    /// Stands for the case of each of those.
    cases: Vec<u64>,
    /// The case that gave a slope its first point. Other quantities have none.
    first: Option<Case>,
    /// A mark for each point, by each parameter that has varied since. `x` and `y` are left out.
    varied: BTreeMap<String, Vec<Mark>>,
}

/// The same for equal numbers, and so for 0 and -0.
fn bits(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

impl GivenPoints {
    pub fn add(&mut self, quantity: &Quantity, case: &Case, points: impl IntoIterator<Item = Point>) {
        let before = self.all.len();
        self.all.extend(points);
        self.cases
            .extend((0..self.all.len() - before).map(|number| key_of(case).wrapping_add(number as u64)));
        if !quantity.is_fitted() {
            return;
        }
        let first = self.first.get_or_insert_with(|| case.clone());
        let names: BTreeSet<&String> = first.keys().chain(case.keys()).collect();
        for name in names.into_iter().filter(|name| quantity.variables().all(|own| own != *name)) {
            let value_in = |case: &Case| groups::key(case, std::slice::from_ref(name));
            if case.get(name) != first.get(name) && value_in(case) != value_in(first) {
                let marks = self.varied.entry(name.clone()).or_insert_with(|| vec![0; before]);
                marks.resize(self.all.len(), Digest::of(value_in(case)).draw(name, 0));
            }
        }
        self.varied.values_mut().for_each(|marks| marks.resize(self.all.len(), 0));
    }

    /// The points of each case, in their order.
    pub fn by_case(&self) -> Vec<Vec<Point>> {
        let mut cases: BTreeMap<u64, Vec<Point>> = BTreeMap::new();
        self.cases
            .iter()
            .zip(&self.all)
            .for_each(|(case, point)| cases.entry(*case).or_default().push(*point));
        cases.into_values().collect()
    }

    /// How far each `y` lies from the mean of its case, in that case's deviations, in the order of the trials.
    pub fn residuals(&self) -> Moments {
        let mut cases: BTreeMap<u64, Moments> = BTreeMap::new();
        self.cases
            .iter()
            .zip(&self.all)
            .for_each(|(case, point)| cases.entry(*case).or_default().add(point[1]));
        let residual =
            |(case, point): (&u64, &Point)| (point[1] - cases[case].mean) / cases[case].deviation();
        Moments::of(self.cases.iter().zip(&self.all).map(residual).filter(|residual| residual.is_finite()))
    }

    /// The parameters that sort the points of a slope into groups with lines of their own. A column of a table counts
    /// only where its groups share their values of `x`, since any real table has columns that go with `y`.
    pub fn unlike_groups(
        &self,
        logs: [bool; 2],
        is_given_to_the_program: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let cases: BTreeSet<&u64> = self.cases.iter().collect();
        let places: BTreeSet<u64> = self.all.iter().map(|point| bits(point[0])).collect();
        let share_places = 2 * places.len() <= cases.len();
        let sorts = |name: &&String| *name != "seed" && (share_places || is_given_to_the_program(name));
        let names: Vec<&String> = self.varied.keys().filter(sorts).collect();
        let differ = |names: &[&String]| {
            let mark =
                |at: usize| names.iter().fold(0, |sum: Mark, name| sum.wrapping_add(self.varied[*name][at]));
            bends::groups_differ(&self.all, &Vec::from_iter((0..self.all.len()).map(mark)), logs)
        };
        // The effect of one parameter can hide that of another, so they are also tried together.
        let mut choices = names.chunks(1).chain((names.len() > 1).then_some(&names[..]));
        choices.find(|names| differ(names)).into_iter().flatten().map(|name| (*name).clone()).collect()
    }

    /// The points without their copies.
    pub fn counted(&self) -> Vec<Point> {
        let distinct: BTreeSet<_> = self.all.iter().map(|point| point.map(bits)).collect();
        if self.first.is_none() || distinct.len() == self.all.len() {
            return self.all.clone();
        }
        one_set(self.once_for_each_heeded_case().unwrap_or_else(|| self.all.clone()))
    }

    /// A parameter is ignored if `x` and the others fix `y` without it. There is no result if not even all of them do.
    fn once_for_each_heeded_case(&self) -> Option<Vec<Point>> {
        let sum_at = |at: usize| self.varied.values().fold(0, |sum: Mark, marks| sum.wrapping_add(marks[at]));
        let mut heeded: Vec<Mark> = (0..self.all.len()).map(sum_at).collect();
        let mut points = self.once_for_each(&heeded)?;
        // A row's number tells all cases apart, and would let every other parameter go. So whatever varies most
        // among equal points is tried first.
        let mut parameters: Vec<&Vec<Mark>> = self.varied.values().collect();
        parameters.sort_by_cached_key(|marks| {
            let pairs = self.all.iter().map(|point| point.map(bits)).zip(marks.iter());
            Reverse(pairs.collect::<BTreeSet<_>>().len())
        });
        for marks in parameters {
            let others: Vec<Mark> =
                heeded.iter().zip(marks).map(|(sum, own)| sum.wrapping_sub(*own)).collect();
            if let Some(fewer) = self.once_for_each(&others) {
                heeded = others;
                points = fewer;
            }
        }
        Some(points)
    }

    /// The first point of each `x` and mark, unless one of those has given two different points.
    fn once_for_each(&self, marks: &[Mark]) -> Option<Vec<Point>> {
        let mut heights = HashMap::new();
        let mut firsts = Vec::new();
        for ([x, y], mark) in self.all.iter().zip(marks) {
            match heights.insert((bits(*x), mark), y) {
                None => firsts.push([*x, *y]),
                Some(earlier) if earlier == y => {}
                Some(_) => return None,
            }
        }
        Some(firsts)
    }
}

/// One set of `points`, if they are the same set several times over. Copies of a data file give that, under any name.
fn one_set(points: Vec<Point>) -> Vec<Point> {
    let mut in_order = points.clone();
    in_order.sort_by_key(|point| point.map(bits));
    let counts: Vec<usize> = in_order.chunk_by(|a, b| a == b).map(<[Point]>::len).collect();
    let fewest = counts.iter().copied().min().unwrap_or(0);
    match (2..=fewest).rev().find(|sets| counts.iter().all(|count| count.is_multiple_of(*sets))) {
        Some(sets) => in_order.into_iter().step_by(sets).collect(),
        None => points,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::{Value, json};

    use super::*;

    /// Each row is a case and the `y` that it gave.
    fn counted(rows: &[(Value, f64)]) -> Vec<Point> {
        let slope = serde_json::from_value(json!({"kind": "slope", "x": "n", "y": "y"})).unwrap();
        let mut given = GivenPoints::default();
        for (case, y) in rows {
            let point = [case["n"].as_f64().unwrap(), *y];
            given.add(&slope, &serde_json::from_value(case.clone()).unwrap(), [point]);
        }
        let mut points = given.counted();
        points.sort_by(|a, b| a.partial_cmp(b).unwrap());
        points
    }

    #[test]
    fn values_that_agree_by_chance_all_count() {
        let ys = [0.0, 0.0, 1.0, 0.0, 1.0, 1.0];
        let cases: [fn(usize, f64) -> Value; 4] = [
            |row, _| json!({"n": row / 3}),
            |row, _| json!({"n": row / 3, "seed": row % 3}),
            |row, _| json!({"n": row / 3, "subject": row}),
            |row, y| json!({"n": row / 3, "subject": row, "y": y}),
        ];
        for case in cases {
            let rows: Vec<_> = (0..6).map(|row| (case(row, ys[row]), ys[row])).collect();
            assert_eq!(counted(&rows).len(), 6, "{rows:?}");
        }
    }

    #[test]
    fn a_set_of_points_that_comes_again_counts_once() {
        let files = [("a", 1.0), ("b", 2.0), ("copy of a", 1.0), ("copy of b", 2.0)];
        let rows: Vec<_> =
            [1, 2].iter().flat_map(|n| files.map(|(file, y)| (json!({"n": n, "file": file}), y))).collect();
        assert_eq!(counted(&rows), [[1.0, 1.0], [1.0, 2.0], [2.0, 1.0], [2.0, 2.0]]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        /// The methods agree where `n` is 1, and are two points there all the same.
        #[test]
        fn ignored_parameters_add_no_point_however_unevenly_they_repeat(
            repeats in proptest::collection::vec(1..5usize, 6),
            labels in proptest::sample::subsequence(vec!["rep", "row", "seed", "day"], 0..=4),
        ) {
            let mut rows = Vec::new();
            for (at, times) in repeats.into_iter().enumerate() {
                let n = at / 2 + 1;
                let power = at % 2 + 1;
                for rep in 0..times {
                    let values = json!({"rep": rep, "row": rows.len(), "seed": 7 * rep + at, "day": rows.len() / 4});
                    let mut case = json!({"n": n, "power": power});
                    labels.iter().for_each(|label| case[label] = values[label].clone());
                    rows.push((case, n.pow(power as u32) as f64));
                }
            }
            let mut found = counted(&rows);
            prop_assert!(found.len() <= 6, "{found:?}");
            found.dedup();
            prop_assert_eq!(found, [[1.0, 1.0], [2.0, 2.0], [2.0, 4.0], [3.0, 3.0], [3.0, 9.0]]);
        }
    }
}
