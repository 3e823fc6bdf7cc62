//! The course of one attempt under its rule, with the guards that show that the test can go either way.

use serde::{Deserialize, Serialize};

use super::finding::{Decision, Finding, Objection};
use super::interface::{Remark, Terms};
use super::registry::AnyRule;
use super::tally::{Tally, Witness};
use crate::base::digest::Digest;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::{Outcome, Role, Spec};

/// The trial at `index`, if the contract plans one there: the control, the baseline, and then the cases.
pub fn planned(evidence: &Evidence, entropy: Digest, index: u64) -> Option<Spec> {
    let seed = |label: &str, position| (entropy.draw(label, position) >> 33) as u32;
    let mut position = index;
    for (role, case) in [(Role::Control, &evidence.control), (Role::Baseline, &evidence.baseline)] {
        match case {
            Some(case) if position == 0 => {
                return Some(Spec {
                    index,
                    role,
                    case: case.clone(),
                    seed: seed(role.name(), 0),
                    shrinking: false,
                });
            }
            Some(_) => position -= 1,
            None => {}
        }
    }
    (position < evidence.planned()).then(|| Spec {
        index,
        role: Role::Case,
        case: evidence.case(position, entropy),
        seed: seed("case", position),
        shrinking: false,
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Course {
    pub tally: Tally,
    rule: AnyRule,
    /// Whether a sequential rule has decided, so that no further outcome counts.
    pub has_stopped: bool,
    /// The trial after which no verdict was left for it.
    pub given_up_at: Option<Spec>,
}

impl Course {
    pub fn new(evidence: &Evidence) -> Self {
        Self {
            tally: Tally::default(),
            rule: AnyRule::new(evidence.rule),
            has_stopped: false,
            given_up_at: None,
        }
    }

    /// The trial at `index`, if the outcomes so far are enough to know it.
    pub fn spec(&self, terms: Terms, entropy: Digest, index: u64) -> Option<Spec> {
        planned(terms.evidence, entropy, index).or_else(|| {
            if index == self.tally.trials { self.rule.get().follow_up(terms, &self.tally) } else { None }
        })
    }

    /// Counts the next trial in the committed order. `reason` is what its row says of it.
    pub fn take(
        &mut self,
        terms: Terms,
        trial: Witness,
        outcome: Outcome,
        reason: Option<String>,
    ) -> Option<Remark> {
        let spec = trial.spec.clone();
        let remark = self.rule.get_mut().take(terms, &self.tally, trial, outcome);
        self.tally.add(&spec, outcome, reason);
        // A falsification that still lacks its passing trial goes on.
        self.has_stopped = match self.rule.get().early_decision(terms, &self.tally) {
            Some(Decision::Falsified) => self.objection(terms, Decision::Falsified).is_none(),
            decision => decision == Some(Decision::Supported),
        };
        let left = terms.evidence.planned().saturating_sub(self.tally.cases.total());
        let is_hopeless =
            terms.spares_trials && left > 0 && self.rule.get().is_hopeless(terms, &self.tally, left);
        self.given_up_at = is_hopeless.then_some(spec);
        self.has_stopped |= is_hopeless;
        remark
    }

    pub fn finding(&self, terms: Terms) -> Finding {
        let finding = self.rule.get().finding(terms, &self.tally);
        Finding { objection: self.objection(terms, finding.shown), ..finding }
    }

    fn objection(&self, terms: Terms, decision: Decision) -> Option<Objection> {
        let Tally { control, baseline, .. } = self.tally;
        let guard = match decision {
            Decision::Inconclusive => return None,
            Decision::Supported if terms.contradicted => Some(Objection::Contradicted),
            Decision::Supported if control.is_none() && !terms.pinned => Some(Objection::NoControl),
            Decision::Supported if control.is_some_and(|outcome| outcome != Outcome::Violation) => {
                Some(Objection::ControlHolds)
            }
            Decision::Supported if baseline.is_some_and(|outcome| outcome != Outcome::Pass) => {
                Some(Objection::BaselineFails)
            }
            Decision::Falsified if !self.tally.has_pass() && (!terms.pinned || baseline.is_some()) => {
                Some(Objection::NoPass)
            }
            _ => None,
        };
        self.rule.get().objection(terms).or(guard)
    }

    pub fn mean(&self) -> Option<f64> {
        self.rule.get().mean()
    }

    pub fn counterexample(&self) -> Option<&Witness> {
        self.rule.get().counterexample()
    }

    pub fn contradicts(&self, same_program: bool) -> bool {
        self.rule.get().contradicts(&self.tally, same_program)
    }
}
