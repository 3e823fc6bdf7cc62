//! Another sampler's cases, and then the analysis of each group that has all of its trials. A noisy program gets
//! one for each round.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::groups::{Groups, LazyGroups};
use crate::evidence::trial::{Outcome, Role, Spec};
use crate::rules::replication;
use crate::rules::sampler::{Batch, Next, Sampler, Seen};
use crate::rules::terms::{Counted, Terms};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Analysing<S> {
    cases: S,
    /// The positions of the groups that have an eligible case and no analysis yet, and of those with an invalid case.
    eligible: BTreeSet<usize>,
    spoiled: BTreeSet<usize>,
    /// How many rounds of the first of those have had their analysis.
    analysed_rounds: u32,
    #[serde(skip)]
    groups: LazyGroups,
}

impl<S> Analysing<S> {
    pub fn new(cases: S) -> Self {
        Self {
            cases,
            eligible: BTreeSet::new(),
            spoiled: BTreeSet::new(),
            analysed_rounds: 0,
            groups: LazyGroups::default(),
        }
    }

    fn groups(&self, evidence: &Evidence) -> &Groups {
        self.groups.get(&evidence.cases, evidence.rule.by())
    }
}

impl<S: Sampler> Sampler for Analysing<S> {
    fn observe(&mut self, terms: Terms, counted: &Counted) {
        self.cases.observe(terms, counted);
        let spec = &counted.trial.spec;
        if spec.role != Role::Case || terms.evidence.analysis.is_none() {
            return;
        }
        let position = self.groups(terms.evidence).position(&spec.case);
        match counted.outcome {
            Outcome::Pass | Outcome::Violation => self.eligible.extend(position),
            Outcome::Invalid => self.spoiled.extend(position),
            Outcome::Ineligible => {}
        }
    }

    fn next(&mut self, seen: Seen) -> Next {
        match self.cases.next(seen) {
            Next::Done if seen.outstanding > 0 => return Next::Wait,
            Next::Done => {}
            next => return next,
        }
        let Some(&position) = self.eligible.difference(&self.spoiled).next() else { return Next::Done };
        let rounds = replication::analysed_rounds(seen.terms.evidence, seen.tally);
        // An analysis has no use for a seed, so that holds the number of its round, or 0 for all the trials.
        let round = if rounds.is_some() { self.analysed_rounds + 1 } else { 0 };
        self.analysed_rounds = round;
        if rounds.is_none_or(|rounds| u64::from(round) == rounds) {
            self.eligible.remove(&position);
            self.analysed_rounds = 0;
        }
        let Some(group) = self.groups(seen.terms.evidence).all.get(position) else { return Next::Done };
        Next::Run(Batch::Trial(Spec::new(Role::Analysis, group.values.clone(), round)))
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        self.cases.case(evidence, entropy, position)
    }
}
