//! A sparse polynomial chaos expansion. Terms are chosen one at a time among the neighbours of those so far, for as long
//! as they lower the error of leaving one trial out.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::basis::Basis;
use crate::rules::stats::dot;

const FIRST_DEGREES: usize = 4;
const CANDIDATES: usize = 1500;
const MOST_TERMS: usize = 120;
/// The best of many terms fits noise too, so each must explain as much as so many trials hold.
const TERM_COST: f64 = 4.0;
/// The search ends after so many terms that brought nothing.
const PATIENCE: usize = 12;

/// The degree of each range that has one, by the position of the range.
type Term = Vec<(usize, usize)>;

/// One valid trial: the value of each range, standardised, and the metric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InputSample {
    pub inputs: Vec<f64>,
    pub y: f64,
}

/// The value of each degree of each range.
fn table(bases: &[Basis], sample: &InputSample) -> Vec<Vec<f64>> {
    bases.iter().zip(&sample.inputs).map(|(basis, x)| basis.values(*x)).collect()
}

fn value_of(term: &Term, table: &[Vec<f64>]) -> f64 {
    term.iter().map(|(range, degree)| table[*range][*degree]).product()
}

fn subtract(from: &mut [f64], times: f64, other: &[f64]) {
    from.iter_mut().zip(other).for_each(|(own, other)| *own -= times * other);
}

/// `term` with the degree of `range` raised by `more`, if there is so high a degree.
fn raised(term: &Term, range: usize, more: usize, bases: &[Basis]) -> Option<Term> {
    let degree = more + term.iter().find(|(own, _)| *own == range).map_or(0, |(_, degree)| *degree);
    let mut raised =
        Vec::from_iter(term.iter().copied().filter(|(own, _)| *own != range).chain([(range, degree)]));
    raised.sort_unstable();
    (degree <= bases[range].highest_degree()).then_some(raised)
}

/// The terms that are on offer, each with its values over the samples and their length.
struct Candidates<'a> {
    bases: &'a [Basis],
    tables: Vec<Vec<Vec<f64>>>,
    offered: BTreeSet<Term>,
    columns: Vec<(Term, Vec<f64>, f64)>,
}

impl Candidates<'_> {
    fn offer(&mut self, term: &Term, range: usize, degrees: usize) {
        let basis = &self.bases[range];
        let degrees = if basis.is_unordered { basis.highest_degree() } else { degrees };
        for term in (1..=degrees).filter_map(|more| raised(term, range, more, self.bases)) {
            if self.offered.len() < CANDIDATES && self.offered.insert(term.clone()) {
                let column = Vec::from_iter(self.tables.iter().map(|table| value_of(&term, table)));
                let length = dot(&column, &column).sqrt().max(f64::MIN_POSITIVE);
                self.columns.push((term, column, length));
            }
        }
    }

    /// Takes the one that is most like `residuals`.
    fn take_nearest(&mut self, residuals: &[f64]) -> Option<(Term, Vec<f64>, f64)> {
        let likeness = self.columns.iter().map(|(_, column, length)| dot(column, residuals).abs() / length);
        let (at, _) = likeness.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(self.columns.swap_remove(at))
    }
}

/// A least-squares fit that grows by a column at a time, by Gram and Schmidt's method.
struct GrowingFit {
    residuals: Vec<f64>,
    leverages: Vec<f64>,
    directions: Vec<Vec<f64>>,
    /// Each column in terms of the directions up to its own, and the metric in terms of them all.
    columns: Vec<Vec<f64>>,
    projections: Vec<f64>,
}

impl GrowingFit {
    /// Returns whether `column` has anything that those before it lack.
    fn add(&mut self, mut column: Vec<f64>, length: f64) -> bool {
        let mut parts = Vec::new();
        for direction in &self.directions {
            let part = dot(&column, direction);
            subtract(&mut column, part, direction);
            parts.push(part);
        }
        let rest = dot(&column, &column).sqrt();
        if rest <= 1e-4 * length {
            return false;
        }
        column.iter_mut().for_each(|value| *value /= rest);
        let projection = dot(&column, &self.residuals);
        subtract(&mut self.residuals, projection, &column);
        self.leverages.iter_mut().zip(&column).for_each(|(leverage, value)| *leverage += value * value);
        parts.push(rest);
        self.columns.push(parts);
        self.projections.push(projection);
        self.directions.push(column);
        true
    }

    fn left_out_error(&self) -> f64 {
        let errors = self
            .residuals
            .iter()
            .zip(&self.leverages)
            .map(|(own, leverage)| own / (1.0 - leverage).max(1e-9));
        errors.map(|error| error * error).sum()
    }

    /// Those of the fit with the first `count` columns.
    fn coefficients(&self, count: usize) -> Vec<f64> {
        let mut coefficients = self.projections[..count].to_vec();
        for at in (0..count).rev() {
            let (earlier, own) = coefficients.split_at_mut(at);
            own[0] /= self.columns[at][at];
            subtract(earlier, own[0], &self.columns[at]);
        }
        coefficients
    }
}

/// What a surrogate gives at one point, less its mean, or else its variance: in all, and by range.
pub struct Parts {
    pub whole: f64,
    /// Of the terms with that range alone, and then of all terms with that range.
    pub by_index: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surrogate {
    pub mean: f64,
    terms: Vec<(Term, f64)>,
}

impl Surrogate {
    pub fn fit(bases: &[Basis], samples: &[&InputSample]) -> Self {
        let count = samples.len();
        let tables = samples.iter().map(|sample| table(bases, sample)).collect();
        let mut candidates = Candidates { bases, tables, offered: BTreeSet::new(), columns: Vec::new() };
        (0..bases.len()).for_each(|range| candidates.offer(&Term::new(), range, FIRST_DEGREES));
        for second in 1..bases.len() {
            (0..second).for_each(|first| candidates.offer(&vec![(first, 1)], second, 1));
        }
        let mut fit = GrowingFit {
            residuals: samples.iter().map(|sample| sample.y).collect(),
            leverages: vec![0.0; count],
            directions: Vec::new(),
            columns: Vec::new(),
            projections: Vec::new(),
        };
        if !fit.add(vec![1.0; count], 1.0) {
            return Self::default();
        }
        let mut terms: Vec<Term> = Vec::new();
        let mut active = BTreeSet::new();
        let exact = 1e-20 * fit.left_out_error();
        let cost = TERM_COST / count as f64;
        let mut best = (libm::log(fit.left_out_error()), 0);
        while terms.len() < MOST_TERMS.min(count / 2)
            && terms.len() < best.1 + PATIENCE
            && fit.left_out_error() > exact
        {
            let Some((term, column, length)) = candidates.take_nearest(&fit.residuals) else { break };
            if !fit.add(column, length) {
                continue;
            }
            active.extend(term.iter().map(|(range, _)| *range));
            for range in 0..bases.len() {
                let is_alone = term.iter().all(|(own, _)| *own == range);
                let degrees = if is_alone {
                    FIRST_DEGREES
                } else if active.contains(&range) || bases.len() <= 8 {
                    2
                } else {
                    usize::from(term.len() == 1)
                };
                candidates.offer(&term, range, degrees);
            }
            terms.push(term);
            let score = libm::log(fit.left_out_error()) + cost * terms.len() as f64;
            if score < best.0 {
                best = (score, terms.len());
            }
        }
        let coefficients = fit.coefficients(best.1 + 1);
        Self {
            mean: coefficients[0],
            terms: terms.into_iter().zip(coefficients[1..].iter().copied()).collect(),
        }
    }

    fn parts(&self, ranges: usize, amount: impl Fn(&Term, f64) -> f64) -> Parts {
        let mut parts = Parts { whole: 0.0, by_index: vec![0.0; 2 * ranges] };
        for (term, coefficient) in &self.terms {
            let amount = amount(term, *coefficient);
            parts.whole += amount;
            if let [(range, _)] = term[..] {
                parts.by_index[range] += amount;
            }
            term.iter().for_each(|(range, _)| parts.by_index[ranges + range] += amount);
        }
        parts
    }

    pub fn variance(&self, ranges: usize) -> Parts {
        self.parts(ranges, |_, coefficient| coefficient * coefficient)
    }

    pub fn at(&self, bases: &[Basis], sample: &InputSample) -> Parts {
        let table = table(bases, sample);
        self.parts(bases.len(), |term, coefficient| coefficient * value_of(term, &table))
    }
}
