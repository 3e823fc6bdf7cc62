//! Another sampler's cases, then the repeat that shows whether the program is noisy, and then the trials that noise
//! calls for.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Spec;
use crate::rules::replication;
use crate::rules::sampler::{Batch, Next, Probe, Sampler, Seen};
use crate::rules::terms::{Counted, Terms};

/// Under `all` a violation ends the attempt, so the trials come in batches. Each is as large as all before it, or this.
const SMALLEST_BATCH: u64 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replicating<S> {
    cases: S,
    /// How many positions it has named past the planned ones.
    named: u64,
}

impl<S> Replicating<S> {
    pub fn new(cases: S) -> Self {
        Self { cases, named: 0 }
    }
}

impl<S: Sampler> Sampler for Replicating<S> {
    fn observe(&mut self, terms: Terms, counted: &Counted) {
        self.cases.observe(terms, counted);
    }

    fn next(&mut self, seen: Seen) -> Next {
        let Seen { terms, tally, .. } = seen;
        match self.cases.next(seen) {
            Next::Done if terms.seeks_noise() && seen.outstanding > 0 => return Next::Wait,
            Next::Done if terms.seeks_noise() => {}
            next => return next,
        }
        let is_spoiled = tally.cases.invalid > 0 && terms.evidence.rule.by().is_empty();
        if let Some(repeat) =
            tally.noise.due_repeat(terms).filter(|_| !is_spoiled && tally.cases.violations == 0)
        {
            return Next::Run(Batch::Trial(repeat));
        }
        let further = replication::further_trials(terms, tally);
        let size = match terms.evidence.rule.is_across() {
            true => further,
            false => further.min(SMALLEST_BATCH.max(tally.cases.total())),
        };
        let from = seen.planned + self.named;
        self.named += size;
        if size == 0 { Next::Done } else { Next::Run(Batch::Listed(from..from + size)) }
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

    fn needed_beside_optional(&self) -> Option<u64> {
        self.cases.needed_beside_optional()
    }

    fn release(&mut self) {
        self.cases.release();
    }
}
