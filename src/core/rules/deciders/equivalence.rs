//! Two checks under `mean` that hold one metric between two multiples of another. Each has its own paired difference.
//!
//! Support needs both, and each can be wrongly falsified on one side only, so neither test needs a smaller level.

use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::memo::Memo;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::rules::decider::{Decider, Prospect, Reach, Remark, StatisticalTest};
use crate::rules::finding::{Decision, Finding, Ground};
use crate::rules::judging;
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Equivalence<D> {
    tests: [D; 2],
    #[serde(skip)]
    sides: Memo<[Evidence; 2]>,
}

pub fn is_stated_by(evidence: &Evidence) -> bool {
    let [first, second] = &evidence.expect[..] else { return false };
    let are_opposite = first.is_met_by(f64::MAX) != second.is_met_by(f64::MAX);
    (&first.metric, &first.other) == (&second.metric, &second.other)
        && first.factor() != second.factor()
        && are_opposite
}

/// `evidence` with each of its two checks alone.
fn sides_of(evidence: &Evidence) -> [Evidence; 2] {
    [0, 1].map(|at| Evidence { expect: Vec::from_iter(evidence.expect.get(at).cloned()), ..evidence.clone() })
}

impl<D: Decider + Clone> Equivalence<D> {
    pub fn new(test: D) -> Self {
        Self { tests: [test.clone(), test], sides: Memo::default() }
    }

    fn each<'a>(&'a self, evidence: &Evidence) -> impl Iterator<Item = (&'a D, &'a Evidence)> + use<'a, D> {
        self.tests.iter().zip(self.sides.get(|| sides_of(evidence)))
    }
}

impl<D: Decider + Clone> Decider for Equivalence<D> {
    fn accepts(&self, design: Design) -> bool {
        self.tests[0].accepts(design)
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        self.each(evidence).try_for_each(|(test, side)| test.validate(side))
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, tally: &Tally, counted: Counted) -> Option<Remark> {
        for (test, side) in self.tests.iter_mut().zip(self.sides.get(|| sides_of(terms.evidence))) {
            test.take(terms.about(side), tally, counted.clone());
        }
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, left: u64) -> Prospect {
        let prospects = Vec::from_iter(
            self.each(terms.evidence).map(|(test, side)| test.prospect(terms.about(side), tally, left)),
        );
        let decision = |prospect: &Prospect| {
            if let Prospect::Decided(decision) = prospect { *decision } else { Decision::Inconclusive }
        };
        match judging::together(prospects.iter().map(decision)) {
            _ if prospects.contains(&Prospect::Hopeless) => Prospect::Hopeless,
            Decision::Inconclusive => Prospect::Open,
            decision => Prospect::Decided(decision),
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let findings = Vec::from_iter(
            self.each(terms.evidence).map(|(test, side)| test.finding(terms.about(side), tally)),
        );
        let decision = judging::together(findings.iter().map(Finding::decision));
        // With a negative `other`, the higher factor gives the lower bound.
        let room = |(finding, check): (&Finding, &Check)| {
            let above = finding.estimate.as_ref()?.value - check.threshold()?;
            Some(if check.is_met_by(f64::MAX) { above } else { -above })
        };
        let band: Option<f64> = findings.iter().zip(&terms.evidence.expect).map(room).sum();
        if decision == Decision::Falsified && band.is_some_and(|width| width < 0.0) {
            return Finding::inconclusive(Ground::EmptyBand, tally.cases);
        }
        let estimates = findings.iter().flat_map(|finding| finding.estimates.clone()).collect();
        let deciding = findings.into_iter().find(|finding| finding.decision() == decision);
        Finding { estimates, ..deciding.unwrap_or_else(|| Finding::without_values(tally.cases)) }
    }
}

impl<D: Decider + Clone> StatisticalTest for Equivalence<D> {
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        self.each(evidence)
            .any(|(test, side)| test.test().is_some_and(|test| test.can_decide(side, trials, level)))
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        let first =
            self.each(evidence).find_map(|(test, side)| Some(test.test()?.reach(side, trials, level)));
        first.unwrap_or_default()
    }
}
