//! `by` under a rule that draws or chooses its trials: the same test in each group, with an equal share of the level.

use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::limits::TRIALS;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::{Groups, LazyGroups};
use crate::evidence::trial::Role;
use crate::rules::decider::{Decider, Prospect, Reach, Remark, StatisticalTest};
use crate::rules::finding::{Decision, Estimate, Finding};
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct GroupTest<R> {
    rule: R,
    tally: Tally,
    /// Set once no further trial of it counts. It is inconclusive if none could decide it.
    ended: Option<Decision>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grouped<R> {
    /// The test as each group begins it.
    fresh: R,
    /// The bounds that the rule itself sets its estimate. Where it has none, they are those of `expect`.
    bounds: Vec<f64>,
    tests: Vec<GroupTest<R>>,
    #[serde(skip)]
    groups: LazyGroups,
}

fn share(evidence: &Evidence, level: f64) -> f64 {
    level / evidence.group_count().max(1) as f64
}

impl<R: Decider + Clone> Grouped<R> {
    pub fn new(fresh: R, bounds: Vec<f64>) -> Self {
        Self { fresh, bounds, tests: Vec::new(), groups: LazyGroups::default() }
    }

    fn groups(&self, evidence: &Evidence) -> &Groups {
        self.groups.get(&evidence.cases, evidence.rule.by())
    }

    fn untried(&self) -> GroupTest<R> {
        GroupTest { rule: self.fresh.clone(), tally: Tally::default(), ended: None }
    }

    fn terms_of_one<'a>(&self, terms: Terms<'a>) -> Terms<'a> {
        Terms { level: terms.level / self.groups(terms.evidence).all.len() as f64, ..terms }
    }

    /// The test of the group at `position`, unless it has ended.
    pub fn open_test(&self, position: usize) -> Option<&R> {
        self.tests.get(position).map_or(Some(&self.fresh), |test| test.ended.is_none().then_some(&test.rule))
    }

    fn have_ended(&self, decision: Decision) -> usize {
        self.tests.iter().filter(|test| test.ended == Some(decision)).count()
    }
}

impl<R: Decider + Clone> Decider for Grouped<R> {
    fn accepts(&self, design: Design) -> bool {
        self.fresh.accepts(design)
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        self.fresh.validate(evidence)
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let spec = counted.trial.spec.clone();
        let outcome = counted.outcome;
        let terms = self.terms_of_one(terms);
        let groups = self.groups(terms.evidence);
        let position =
            groups.position(&spec.case).filter(|_| matches!(spec.role, Role::Case | Role::Repeat))?;
        if self.tests.is_empty() {
            self.tests = vec![self.untried(); groups.all.len()];
        }
        let has_room = |test: &&mut GroupTest<R>| {
            spec.role == Role::Repeat || Some(test.tally.cases.total()) < terms.evidence.rule.draws()
        };
        let test = self.tests.get_mut(position).filter(|test| test.ended.is_none()).filter(has_room)?;
        test.rule.take(terms, &test.tally, counted);
        test.tally.add(&spec, outcome, None);
        // Whether a group is given up must not turn on `max_trials`, which a fork can raise.
        test.ended = match test.rule.prospect(terms, &test.tally, TRIALS) {
            Prospect::Open => None,
            Prospect::Decided(decision) => Some(decision),
            Prospect::Hopeless => Some(Decision::Inconclusive),
        };
        None
    }

    fn prospect(&self, _: Terms, _: &Tally, _: u64) -> Prospect {
        if self.have_ended(Decision::Falsified) > 0 {
            Prospect::Decided(Decision::Falsified)
        } else if self.tests.is_empty() || self.tests.iter().any(|test| test.ended.is_none()) {
            Prospect::Open
        } else if self.have_ended(Decision::Inconclusive) == 0 {
            Prospect::Decided(if self.have_ended(Decision::Measured) > 0 {
                Decision::Measured
            } else {
                Decision::Supported
            })
        } else {
            Prospect::Hopeless
        }
    }

    fn open_groups(&self) -> Vec<u32> {
        (0..)
            .zip(&self.tests)
            .filter(|(_, test)| test.ended.is_none())
            .map(|(position, _)| position)
            .collect()
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let evidence = terms.evidence;
        let own_terms = self.terms_of_one(terms);
        let untried = self.untried();
        let findings = self.groups(evidence).all.iter().enumerate().map(|(position, group)| {
            let test = self.tests.get(position).unwrap_or(&untried);
            (group.values.clone(), test.rule.finding(own_terms, &test.tally))
        });
        let thresholds: Vec<f64> = match self.bounds.is_empty() {
            true => evidence.expect.iter().filter_map(Check::threshold).collect(),
            false => self.bounds.clone(),
        };
        let room = |estimate: &Estimate| estimate.distance_to(thresholds.iter().copied());
        Finding::of_groups(findings.collect(), tally.cases, room)
    }
}

impl<R: Decider> StatisticalTest for Grouped<R> {
    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        self.fresh.test().is_some_and(|test| test.can_decide(evidence, trials, share(evidence, level)))
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        self.fresh.test().map(|test| test.reach(evidence, trials, share(evidence, level))).unwrap_or_default()
    }

    fn fewest_to_support(&self, evidence: &Evidence, level: f64) -> Option<u64> {
        self.fresh.test()?.fewest_to_support(evidence, share(evidence, level))
    }
}
