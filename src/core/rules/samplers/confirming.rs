//! Another sampler's cases, then a repeat of the trial that decides, and then the shrinking of a violation.

use serde::{Deserialize, Serialize};

use super::shrink::Shrink;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Spec;
use crate::rules::repeats::Repeats;
use crate::rules::sampler::{Batch, Next, Probe, Sampler, Seen};
use crate::rules::terms::{Counted, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Confirming<S> {
    cases: S,
    /// Whether a violation is repeated at once, so that the other cases need not run if it recurs.
    ends_early: bool,
    real_bisections: u32,
    are_cases_done: bool,
    repeats: Repeats,
    shrink: Option<Shrink>,
}

impl<S> Confirming<S> {
    pub fn new(cases: S, ends_early: bool, real_bisections: u32) -> Self {
        Self {
            cases,
            ends_early,
            real_bisections,
            are_cases_done: false,
            repeats: Repeats::default(),
            shrink: None,
        }
    }
}

impl<S: Sampler> Sampler for Confirming<S> {
    fn observe(&mut self, terms: Terms, counted: &Counted) {
        let ranges = &terms.evidence.ranges;
        if let Some(shrink) = &mut self.shrink {
            return shrink.record(ranges, &counted.trial.spec, counted.outcome);
        }
        self.cases.observe(terms, counted);
        self.repeats.observe(terms, counted);
        let recurred = self.repeats.recurred().filter(|_| !ranges.is_empty());
        self.shrink = recurred.map(|violation| Shrink::new(violation.spec.clone(), self.real_bisections));
    }

    fn next(&mut self, seen: Seen) -> Next {
        let has_enough =
            self.ends_early && !self.repeats.want_a_violation() && !seen.tally.lacks_a_pass(seen.terms);
        if !self.are_cases_done && !has_enough {
            match self.cases.next(seen) {
                Next::Done => self.are_cases_done = true,
                next => return next,
            }
        }
        if seen.outstanding > 0 {
            return Next::Wait;
        }
        let trial = match &mut self.shrink {
            Some(shrink) => shrink.next(&seen.terms.evidence.ranges, seen.is_short_of_time),
            None => self.repeats.due().map(|deciding| deciding.spec.repeated()),
        };
        trial.map_or(Next::Done, |trial| Next::Run(Batch::Trial(trial)))
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        self.cases.case(evidence, entropy, position)
    }

    fn propose(
        &self,
        evidence: &Evidence,
        entropy: Digest,
        probe: &Probe,
        uncounted: &[Spec],
    ) -> Option<Case> {
        self.cases.propose(evidence, entropy, probe, uncounted)
    }

    /// Either way, one repeat is needed.
    fn needed_beside_optional(&self) -> Option<u64> {
        match &self.shrink {
            Some(shrink) => (!shrink.is_over).then_some(1),
            None => Some(self.cases.needed_beside_optional().filter(|_| !self.are_cases_done)? + 1),
        }
    }

    fn release(&mut self) {
        self.cases.release();
        self.repeats = Repeats::default();
        self.shrink = None;
    }
}
