//! The rule `all`: every eligible case must pass, a noisy program on many seeds, and a repeat confirms a violation.

use serde::{Deserialize, Serialize};

use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::{Outcome, Role, Steered};
use crate::rules::decider::{Decider, Remark};
use crate::rules::finding::{Decision, Finding, Ground, Searched};
use crate::rules::nearest_miss::NearestMisses;
use crate::rules::repeats::Repeats;
use crate::rules::replication;
use crate::rules::tally::{Counts, Tally};
use crate::rules::terms::{Counted, Design, Terms};
use crate::rules::witness::Witness;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct All {
    repeats: Repeats,
    /// Only passes among the independent draws say how rare a violation is.
    drawn_passes: u64,
    probes: u64,
    known: u64,
    misses: NearestMisses,
    /// The simplest violation that shrinking has met, and whether its repeat was one too.
    shrunk: Option<Witness>,
    has_shrunk_recurred: bool,
}

/// Whether two trials differ in a metric that a check reads. What `measure` only records is expected to vary.
fn differ(evidence: &Evidence, first: &Witness, repeat: &Witness) -> bool {
    let mut names = evidence.checks().flat_map(Check::names);
    names.any(|name| first.checked.get(name) != repeat.checked.get(name))
}

impl All {
    /// The violation that recurred, in its simplest form that also recurred.
    pub fn counterexample(&self) -> Option<&Witness> {
        self.shrunk.as_ref().filter(|_| self.has_shrunk_recurred).or(self.repeats.recurred())
    }

    /// It had a violation, and either a pass as well or that same program, which could then pass only by luck.
    pub fn contradicts(&self, tally: &Tally, same_program: bool) -> bool {
        let repeats: Vec<Outcome> =
            self.repeats.outcomes.iter().copied().chain(self.repeats.of_a_pass).collect();
        let violated = tally.cases.violations > 0 || repeats.contains(&Outcome::Violation);
        violated && (tally.has_pass() || repeats.contains(&Outcome::Pass) || same_program)
    }
}

impl Decider for All {
    /// A violation refutes the claim however it was found.
    fn accepts(&self, _: Design) -> bool {
        true
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let evidence = terms.evidence;
        let has_drifted = counted.trial.spec.role == Role::Repeat
            && self.repeats.due().is_some_and(|first| differ(evidence, first, &counted.trial));
        self.repeats.observe(terms, &counted);
        let Counted { trial, outcome, design, .. } = counted;
        if trial.spec.is_of_a_case() {
            self.probes += u64::from(trial.spec.steered == Some(Steered::Probe));
            self.known += u64::from(trial.spec.steered == Some(Steered::Known));
            self.drawn_passes += u64::from(outcome == Outcome::Pass && design == Design::Drawn);
            if outcome == Outcome::Pass && !evidence.ranges.is_empty() {
                self.misses.add_pass(&evidence.expect, &trial);
            }
        } else if trial.spec.shrinking && outcome == Outcome::Violation {
            match trial.spec.role {
                Role::Repeat => self.has_shrunk_recurred = true,
                _ => self.shrunk = Some(trial),
            }
        }
        has_drifted.then_some(Remark::Drifted)
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let is_noisy = tally.noise.is_noisy();
        let has_only_a_repeat = tally.cases.violations == 0 && self.repeats.has_violation();
        let counts =
            Counts { violations: tally.cases.violations + u64::from(has_only_a_repeat), ..tally.cases };
        let finding = match self.repeats.of_a_pass {
            _ if self.counterexample().is_some() => {
                Finding::new(Decision::Falsified, Ground::Counterexample, counts)
            }
            _ if counts.violations > 0 => Finding::inconclusive(Ground::NoRecurrence, counts),
            _ if counts.invalid > 0 => Finding::inconclusive(Ground::InvalidTrials, counts),
            _ if counts.passes == 0 => Finding::inconclusive(Ground::NoneEligible, counts),
            _ if terms.evidence.is_a_sweep() => {
                Finding::new(Decision::Measured, Ground::AllPass { drawn: 0 }, counts)
            }
            Some(outcome) if outcome != Outcome::Pass && !(is_noisy && outcome == Outcome::Ineligible) => {
                Finding::inconclusive(Ground::RepeatDiffers(outcome), counts)
            }
            _ if is_noisy && replication::lacking_passes(terms, tally) > 0 => {
                Finding::inconclusive(Ground::TooFewPasses, counts)
            }
            _ => Finding::new(Decision::Supported, Ground::AllPass { drawn: self.drawn_passes }, counts),
        };
        let nearest_miss = self.misses.nearest().cloned().map(Box::new);
        Finding { searched: Searched { probes: self.probes, known: self.known, nearest_miss }, ..finding }
    }

    fn release(&mut self) {
        self.misses = NearestMisses::default();
    }
}
