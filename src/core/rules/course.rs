//! The course of one attempt under its rule, with the guards that show that the test can go either way.

use serde::{Deserialize, Serialize};

use super::finding::{Decision, Finding, Ground, Objection};
use super::interface::{Remark, Terms};
use super::registry::AnyRule;
use super::sampler::Sampler;
use super::scores::Scores;
use super::tally::{Tally, Witness};
use crate::base::digest::Digest;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::{Outcome, Role, Spec};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleState {
    pub tally: Tally,
    rule: AnyRule,
    sampler: Sampler,
    /// Whether a sequential rule has decided, so that no further outcome counts.
    pub has_stopped: bool,
    /// The trial after which no verdict was left for it.
    pub given_up_at: Option<Spec>,
}

impl RuleState {
    pub fn new(evidence: &Evidence) -> Self {
        Self {
            tally: Tally::default(),
            rule: AnyRule::new(&evidence.rule),
            sampler: Sampler::new(evidence),
            has_stopped: false,
            given_up_at: None,
        }
    }

    /// How many trials of cases it has at most.
    pub fn size(&self) -> u64 {
        self.sampler.planned
    }

    /// The trial at `index`, if the contract plans one there: the control, the baseline, the calibrations, and then the cases.
    pub fn planned(&self, evidence: &Evidence, entropy: Digest, index: u64) -> Option<Spec> {
        let (role, case, position) = match evidence.guards().nth(index as usize) {
            Some((Role::Calibration, case)) => (Role::Calibration, case.clone(), index),
            Some((role, case)) => (role, case.clone(), 0),
            None => {
                let position = index - evidence.guard_count();
                (Role::Case, self.sampler.case(evidence, entropy, position)?, position)
            }
        };
        let seed = (entropy.draw(role.name(), position) >> 33) as u32;
        let arm_order = evidence.arm_order(entropy, role.name(), position);
        Some(Spec { index, role, case, seed, shrinking: false, arm_order })
    }

    /// Goes on under `evidence`, which is the same but for a higher `max_trials`.
    pub fn prolong(&mut self, evidence: &Evidence) {
        self.sampler.planned = evidence.planned();
        if self.given_up_at.take().is_some() {
            self.has_stopped = false;
        }
    }

    pub fn release(&mut self) {
        self.rule.get_mut().release();
    }

    /// The trial at `index`, if the outcomes so far are enough to know it.
    pub fn spec(&self, terms: Terms, entropy: Digest, index: u64) -> Option<Spec> {
        self.planned(terms.evidence, entropy, index).or_else(|| {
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
        if spec.role == Role::Case {
            self.sampler.advance(self.tally.cases.total(), || self.rule.get().open_groups());
        }
        // A falsification that still lacks its passing trial goes on.
        self.has_stopped = match self.rule.get().early_decision(terms, &self.tally) {
            Some(Decision::Falsified) => self.objection(terms, Decision::Falsified).is_none(),
            decision => decision == Some(Decision::Supported),
        };
        let left = self.size().saturating_sub(self.tally.cases.total());
        let is_hopeless =
            terms.spares_trials && left > 0 && self.rule.get().is_hopeless(terms, &self.tally, left);
        self.given_up_at = is_hopeless.then_some(spec);
        self.has_stopped |= is_hopeless || self.tally.failed_calibration.is_some();
        self.has_stopped |= self.rule.get().is_over(terms, &self.tally);
        remark
    }

    pub fn finding(&self, terms: Terms) -> Finding {
        if self.tally.failed_calibration.is_some() {
            return Finding::inconclusive(Ground::CalibrationFailed, self.tally.cases);
        }
        let finding = self.rule.get().finding(terms, &self.tally);
        Finding { objection: finding.objection.or_else(|| self.objection(terms, finding.shown)), ..finding }
    }

    fn objection(&self, terms: Terms, decision: Decision) -> Option<Objection> {
        let Tally { control, baseline, .. } = self.tally;
        let has_pass = self.tally.has_pass() || terms.evidence.is_calibrated();
        let guard = match decision {
            Decision::Inconclusive => return None,
            // The start is its control.
            _ if terms.evidence.rule.race().is_some() => return None,
            Decision::Supported if terms.contradicted => Some(Objection::Contradicted),
            Decision::Supported if control.is_none() && !terms.pinned && !terms.evidence.is_calibrated() => {
                Some(Objection::NoControl)
            }
            Decision::Supported if control.is_some_and(|outcome| outcome != Outcome::Violation) => {
                Some(Objection::ControlHolds)
            }
            Decision::Supported if baseline.is_some_and(|outcome| outcome != Outcome::Pass) => {
                Some(Objection::BaselineFails)
            }
            Decision::Falsified if !has_pass && (!terms.pinned || baseline.is_some()) => {
                Some(Objection::NoPass)
            }
            _ => None,
        };
        self.rule.get().objection(terms).or(guard)
    }

    pub fn mean(&self) -> Option<f64> {
        self.rule.get().mean()
    }

    pub fn scores(&self) -> Option<&Scores> {
        self.rule.get().scores()
    }

    pub fn counterexample(&self) -> Option<&Witness> {
        self.rule.get().counterexample()
    }

    /// Calibrations that have all passed show as much as a passing trial that the program can tell results apart.
    pub fn contradicts(&self, evidence: &Evidence, same_program: bool) -> bool {
        let is_trusted = evidence.is_calibrated() && self.tally.failed_calibration.is_none();
        self.rule.get().contradicts(&self.tally, same_program || is_trusted)
    }
}
