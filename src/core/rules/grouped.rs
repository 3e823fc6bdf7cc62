//! `by` under `rate` and `mean`: the same test in each group, with an equal share of the level.

use serde::{Deserialize, Serialize};

use super::finding::{Decision, Estimate, Finding};
use super::interface::{Reach, Remark, Rule, Terms};
use super::tally::{Tally, Witness};
use crate::base::document::Flaw;
use crate::base::limits::TRIALS;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::{self, Groups, LazyGroups};
use crate::evidence::rule::RuleSpec;
use crate::evidence::trial::{Outcome, Role};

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
    tests: Vec<GroupTest<R>>,
    #[serde(skip)]
    groups: LazyGroups,
}

fn share(evidence: &Evidence, level: f64) -> f64 {
    level / groups::count(&evidence.cases, evidence.rule.by()).max(1) as f64
}

impl<R: Rule + Clone> Grouped<R> {
    pub fn new(fresh: R) -> Self {
        Self { fresh, tests: Vec::new(), groups: LazyGroups::default() }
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

    fn have_ended(&self, decision: Decision) -> usize {
        self.tests.iter().filter(|test| test.ended == Some(decision)).count()
    }
}

impl<R: Rule + Clone> Rule for Grouped<R> {
    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        self.fresh.validate(evidence)
    }

    fn spends_alpha(&self) -> bool {
        true
    }

    fn can_decide(&self, evidence: &Evidence, trials: u64, level: f64) -> bool {
        self.fresh.can_decide(evidence, trials, share(evidence, level))
    }

    fn reach(&self, evidence: &Evidence, trials: u64, level: f64) -> Vec<Reach> {
        self.fresh.reach(evidence, trials, share(evidence, level))
    }

    fn fewest_to_support(&self, evidence: &Evidence, level: f64) -> Option<u64> {
        self.fresh.fewest_to_support(evidence, share(evidence, level))
    }

    fn take(&mut self, terms: Terms, _: &Tally, trial: Witness, outcome: Outcome) -> Option<Remark> {
        let terms = self.terms_of_one(terms);
        let groups = self.groups(terms.evidence);
        let position = groups.position(&trial.spec.case).filter(|_| trial.spec.role == Role::Case)?;
        if self.tests.is_empty() {
            self.tests = vec![self.untried(); groups.all.len()];
        }
        let has_room =
            |test: &&mut GroupTest<R>| Some(test.tally.cases.total()) < terms.evidence.rule.draws();
        let test = self.tests.get_mut(position).filter(|test| test.ended.is_none()).filter(has_room)?;
        let spec = trial.spec.clone();
        test.rule.take(terms, &test.tally, trial, outcome);
        test.tally.add(&spec, outcome, None);
        // Whether a group is given up must not turn on `max_trials`, which a fork can raise.
        let is_hopeless =
            || test.rule.is_hopeless(terms, &test.tally, TRIALS).then_some(Decision::Inconclusive);
        test.ended = test.rule.early_decision(terms, &test.tally).or_else(is_hopeless);
        None
    }

    fn early_decision(&self, _: Terms, _: &Tally) -> Option<Decision> {
        match self.have_ended(Decision::Supported) {
            _ if self.have_ended(Decision::Falsified) > 0 => Some(Decision::Falsified),
            supported => (supported > 0 && supported == self.tests.len()).then_some(Decision::Supported),
        }
    }

    fn is_hopeless(&self, terms: Terms, tally: &Tally, _: u64) -> bool {
        !self.tests.is_empty() && self.open_groups().is_empty() && self.early_decision(terms, tally).is_none()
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
            let found = test.rule.finding(own_terms, &test.tally);
            let objection = test.rule.objection(own_terms).filter(|_| found.shown != Decision::Inconclusive);
            (group.values.clone(), Finding { objection, ..found })
        });
        let thresholds: Vec<f64> = match evidence.rule {
            RuleSpec::Rate { at_least, .. } => vec![at_least],
            _ => evidence.expect.iter().filter_map(Check::threshold).collect(),
        };
        let room = |estimate: &Estimate| estimate.distance_to(thresholds.iter().copied());
        Finding::of_groups(findings.collect(), tally.cases, room)
    }
}
