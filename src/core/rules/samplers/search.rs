//! A search for a violation: known violations and probes, beside another sampler's corners and draws.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::draws;
use super::history::SearchHistory;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::{self, KnownViolation};
use crate::evidence::trial::{Role, Spec, Steered};
use crate::rules::sampler::{Batch, Next, Probe, Sampler, Seen};
use crate::rules::steering::schedule::{self, ScheduleStep, SearchProgress};
use crate::rules::terms::{Counted, Terms};

/// How many trials of one kind there are, and how many of them are named.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Quota {
    all: u64,
    named: u64,
}

impl Quota {
    fn of(all: u64) -> Self {
        Self { all, named: 0 }
    }

    fn left(self) -> u64 {
        self.all - self.named
    }

    /// Names up to `count` more, and returns their numbers with `offset` added.
    fn take(&mut self, count: u64, offset: u64) -> std::ops::Range<u64> {
        let from = self.named;
        self.named += count.min(self.left());
        offset + from..offset + self.named
    }
}

/// What a search is given beside its evidence.
pub struct SearchTerms {
    pub probes: u64,
    pub known: Vec<KnownViolation>,
    /// Whether steered trials may come before planned ones. Trials that two claims share must keep their places.
    pub mixes: bool,
    pub takes_seed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GuidedSearch<S> {
    planned: S,
    /// Whether `planned` has yet to name its trials in its own order. Otherwise the schedule names them.
    awaits_planned: bool,
    corners: Quota,
    draws: Quota,
    probes: Quota,
    known: VecDeque<KnownViolation>,
    named_known: u64,
    mixes: bool,
    takes_seed: bool,
    history: SearchHistory,
}

impl<S> GuidedSearch<S> {
    pub fn new(planned: S, evidence: &Evidence, terms: SearchTerms) -> Self {
        let SearchTerms { probes, known, mixes, takes_seed } = terms;
        let is_scheduled = mixes && probes > 0;
        Self {
            planned,
            awaits_planned: !is_scheduled,
            corners: Quota::of(if is_scheduled { evidence.enumerated() } else { 0 }),
            draws: Quota::of(if is_scheduled { evidence.samples() } else { 0 }),
            probes: Quota::of(probes),
            known: known.into(),
            named_known: 0,
            mixes,
            takes_seed,
            history: SearchHistory::default(),
        }
    }

    /// The first is likeliest to recur, so it runs alone. Then the batches double.
    fn next_known(&mut self, seen: Seen) -> Option<Next> {
        self.known.front()?;
        if 2 * seen.outstanding > self.named_known {
            return Some(Next::Wait);
        }
        let KnownViolation { case, seed } = self.known.pop_front()?;
        let arm_order = seen.terms.evidence.arms.keys().cloned().collect();
        self.named_known += 1;
        let trial = Spec { steered: Some(Steered::Known), arm_order, ..Spec::new(Role::Case, case, seed) };
        Some(Next::Run(Batch::Trial(trial)))
    }

    /// How many more probes could be of use, as far as the outcomes so far show.
    fn useful_probes(&self, seen: Seen) -> u64 {
        let awaits_a_pass = seen.tally.cases.violations > 0 && seen.tally.lacks_a_pass(seen.terms);
        let planned_left = self.corners.left() + self.draws.left();
        let has_only_failed = planned_left == 0 && !self.history.has_valid_trial();
        if seen.is_short_of_time || awaits_a_pass || has_only_failed {
            return 0;
        }
        let points = domain::size(seen.terms.evidence).filter(|_| !self.takes_seed);
        let untried = points.map(|points| points.saturating_sub(self.history.distinct + seen.outstanding));
        self.probes.left().min(untried.unwrap_or(u64::MAX))
    }

    fn next_scheduled(&mut self, seen: Seen) -> Next {
        let step = schedule::next(&SearchProgress {
            ranges: seen.terms.evidence.ranges.len() as u64,
            probes: self.probes.named + self.useful_probes(seen),
            named_probes: self.probes.named,
            draws: self.draws.all,
            named_draws: self.draws.named,
            corners: self.corners.all,
            named_corners: self.corners.named,
            outstanding: seen.outstanding,
            is_flat: !self.history.has_slope,
        });
        match step {
            ScheduleStep::Wait if seen.outstanding == 0 => Next::Done,
            ScheduleStep::Wait => Next::Wait,
            ScheduleStep::Corners(count) => Next::Run(Batch::Listed(self.corners.take(count, 0))),
            ScheduleStep::Draws(count) => Next::Run(Batch::Drawn(self.draws.take(count, self.corners.all))),
            ScheduleStep::Probe => {
                let number = self.probes.take(1, 0).start;
                Next::Run(Batch::Probe(Probe {
                    number,
                    rests_on: seen.tally.trials,
                    case: None,
                    choice: None,
                }))
            }
        }
    }
}

impl<S: Sampler> Sampler for GuidedSearch<S> {
    fn observe(&mut self, terms: Terms, counted: &Counted) {
        self.planned.observe(terms, counted);
        if self.probes.all > 0 && counted.trial.spec.is_of_a_case() {
            self.history.add(terms.evidence, counted);
        }
    }

    fn next(&mut self, seen: Seen) -> Next {
        if let Some(next) = self.mixes.then(|| self.next_known(seen)).flatten() {
            return next;
        }
        if self.awaits_planned {
            match self.planned.next(seen) {
                Next::Done if seen.outstanding > 0 => return Next::Wait,
                Next::Done => self.awaits_planned = false,
                next => return next,
            }
        }
        // A search that runs every planned trial has no use for probes once one of them is a violation.
        if !self.mixes && seen.tally.cases.violations > 0 {
            return Next::Done;
        }
        let has_only_known =
            self.named_known > 0 && self.corners.named + self.draws.named + self.probes.named == 0;
        match self.next_known(seen) {
            Some(next) => next,
            None if has_only_known && seen.outstanding > 0 => Next::Wait,
            None => self.next_scheduled(seen),
        }
    }

    fn case(&self, evidence: &Evidence, entropy: Digest, position: u64) -> Option<Case> {
        self.planned.case(evidence, entropy, position)
    }

    fn propose(
        &self,
        evidence: &Evidence,
        entropy: Digest,
        probe: &Probe,
        uncounted: &[Spec],
    ) -> Option<Case> {
        let left = self.probes.all - probe.number;
        let steered = self.history.propose(evidence, entropy, (probe, left), uncounted, self.takes_seed);
        // A probe that is named must run, so where steering finds no new point, any will do.
        steered.or_else(|| Some(draws::case(evidence, Digest::of_json(&(entropy, "probe")), probe.number)))
    }

    fn needed_beside_optional(&self) -> Option<u64> {
        let has_optional = self.probes.left() > 0 && !self.awaits_planned;
        has_optional.then(|| self.corners.left() + self.draws.left() + self.known.len() as u64)
    }

    fn release(&mut self) {
        self.history = SearchHistory::default();
        self.known.clear();
    }
}
