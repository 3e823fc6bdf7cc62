//! The rule `all`: every case runs, and a repeat confirms the trial that decides.

use serde::{Deserialize, Serialize};

use super::finding::{Decision, Finding, Ground};
use super::interface::{Remark, Rule, Terms};
use super::shrink::Shrink;
use super::tally::{Tally, Witness};
use crate::base::limits::VIOLATIONS_TO_REPEAT;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::{Outcome, Role, Spec};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct All {
    first_pass: Option<Witness>,
    violators: Vec<Witness>,
    repeats: Vec<Outcome>,
    /// Passes among the drawn cases, as opposed to the enumerated ones.
    drawn_passes: u64,
    shrink: Option<Shrink>,
}

impl All {
    /// The trial to repeat next, once every case has run.
    fn next_repeat(&self, tally: &Tally) -> Option<&Witness> {
        if tally.cases.violations > 0 {
            let recurred = self.repeats.contains(&Outcome::Violation);
            return self.violators.get(self.repeats.len()).filter(|_| !recurred);
        }
        self.first_pass.as_ref().filter(|_| tally.cases.invalid == 0 && self.repeats.is_empty())
    }
}

/// Whether two trials differ in a metric that a check reads. What `measure` only records is expected to vary.
fn differ(evidence: &Evidence, first: &Witness, repeat: &Witness) -> bool {
    let mut names = evidence.checks().flat_map(Check::names);
    names.any(|name| first.checked.get(name) != repeat.checked.get(name))
}

impl Rule for All {
    fn take(&mut self, terms: Terms, tally: &Tally, trial: Witness, outcome: Outcome) -> Option<Remark> {
        let ranges = &terms.evidence.ranges;
        match (trial.spec.role, outcome) {
            _ if trial.spec.shrinking => self.shrink.as_mut()?.record(ranges, trial, outcome),
            (Role::Repeat, _) => {
                let has_drifted =
                    self.next_repeat(tally).is_some_and(|first| differ(terms.evidence, first, &trial));
                self.repeats.push(outcome);
                self.shrink = self.counterexample().filter(|_| !ranges.is_empty()).cloned().map(Shrink::new);
                return has_drifted.then_some(Remark::Drifted);
            }
            (Role::Case, Outcome::Pass) => {
                self.drawn_passes += u64::from(tally.cases.total() >= terms.evidence.enumerated());
                self.first_pass.get_or_insert(trial);
            }
            (Role::Case, Outcome::Violation) if self.violators.len() < VIOLATIONS_TO_REPEAT => {
                self.violators.push(trial);
            }
            _ => {}
        }
        None
    }

    fn follow_up(&self, terms: Terms, tally: &Tally) -> Option<Spec> {
        let index = tally.trials;
        match &self.shrink {
            Some(shrink) => shrink.next(&terms.evidence.ranges, index),
            None => Some(self.next_repeat(tally)?.spec.repeated(index)),
        }
    }

    fn finding(&self, _: Terms, tally: &Tally) -> Finding {
        let counts = tally.cases;
        match self.repeats.first() {
            _ if self.counterexample().is_some() => {
                Finding::new(Decision::Falsified, Ground::Counterexample, counts)
            }
            _ if counts.violations > 0 => Finding::inconclusive(Ground::NoRecurrence, counts),
            _ if counts.invalid > 0 => Finding::inconclusive(Ground::InvalidTrials, counts),
            None => Finding::inconclusive(Ground::NoneEligible, counts),
            Some(Outcome::Pass) => {
                Finding::new(Decision::Supported, Ground::AllPass { drawn: self.drawn_passes }, counts)
            }
            Some(outcome) => Finding::inconclusive(Ground::RepeatDiffers(*outcome), counts),
        }
    }

    /// The violation that recurred, in its simplest form that also recurred.
    fn counterexample(&self) -> Option<&Witness> {
        let recurred = self.repeats.iter().position(|outcome| *outcome == Outcome::Violation)?;
        match self.shrink.as_ref().filter(|shrink| shrink.confirmed == Some(true)) {
            Some(shrink) => Some(&shrink.best),
            None => self.violators.get(recurred),
        }
    }

    /// It had a violation, and either a pass as well or that same program, which could then pass only by luck.
    fn contradicts(&self, tally: &Tally, same_program: bool) -> bool {
        let violated = tally.cases.violations > 0 || self.repeats.contains(&Outcome::Violation);
        violated && (tally.has_pass() || self.repeats.contains(&Outcome::Pass) || same_program)
    }
}
