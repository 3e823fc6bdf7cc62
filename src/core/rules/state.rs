//! One attempt under its rule: the trials that are named, those that are counted, and the guards that show that the
//! test can go either way.

use serde::{Deserialize, Serialize};

use super::decider::{Prospect, Remark};
use super::finding::{Decision, Finding, Ground, Objection};
use super::noise::{Noise, key_of};
use super::queue::BatchQueue;
use super::readings::Readings;
use super::registry::{self, AnyDecider, AnySampler, Sampling, SamplingTerms};
use super::replication;
use super::round_order::RoundOrder;
use super::sampler::{Batch, Next, Seen};
use super::scores::Scores;
use super::tally::Tally;
use super::terms::{Counted, Design, Terms, Visit};
use super::witness::Witness;
use crate::base::digest::Digest;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::groups;
use crate::evidence::trial::{Outcome, Role, Spec, Steered};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleState {
    pub tally: Tally,
    sampler: AnySampler,
    decider: AnyDecider,
    queue: BatchQueue,
    /// The most cases that the contract plans, and the most that outcomes may lead to beside those.
    pub planned: u64,
    steered: u64,
    /// The end of the positions that it has named, which noise can take past the planned ones, and how far it may yet.
    named: u64,
    expected: u64,
    /// Where its cases are listed, so that they can run in rounds.
    order: Option<RoundOrder>,
    /// Whether a case's seed follows from its values. Cases that are alike, or drawn, have only their places.
    seeds_by_value: bool,
    /// Whether its trials are chosen and judged as they were before rules 3.
    pub is_earlier: bool,
    /// Whether its decider is done, so that no further outcome counts.
    pub has_stopped: bool,
    /// The trial after which no verdict was left for it.
    pub given_up_at: Option<Spec>,
    /// Whether trials that no verdict needs are held back for want of time. Those that are named run either way.
    pub is_short_of_time: bool,
}

impl RuleState {
    pub fn new(terms: Terms, sampling: SamplingTerms) -> Self {
        let Terms { evidence, is_earlier, .. } = terms;
        let rule = evidence.sampling_rule();
        // A program with no seed is seldom noisy, and its cases are easier to follow in their own order.
        let draws_the_first = rule.is_across() && terms.takes_seed;
        let order = (terms.seeks_noise() && rule.draws().is_none()).then(|| RoundOrder {
            size: evidence.planned(),
            key: sampling.order_key,
            draws_the_first,
        });
        let are_distinct = || {
            let names = Vec::from_iter(evidence.cases.names().into_iter().cloned());
            groups::count(&evidence.cases, &names) == evidence.cases.count()
        };
        // A seed also tells the further runs of a stage apart.
        let has_use_for_seeds = terms.takes_seed || !evidence.stages.is_empty();
        let seeds_by_value =
            order.is_some() && has_use_for_seeds && evidence.ranges.is_empty() && are_distinct();
        let noise =
            Noise::new(sampling.is_reproduced && evidence.rule.is_across() && !evidence.reads_a_cost());
        let Sampling { sampler, planned, steered } = registry::sampling(terms, sampling);
        let mut state = Self {
            tally: Tally { noise, ..Tally::default() },
            sampler,
            decider: registry::decider_under(terms),
            queue: BatchQueue::default(),
            planned,
            steered,
            named: 0,
            expected: 0,
            order,
            seeds_by_value,
            is_earlier,
            has_stopped: false,
            given_up_at: None,
            is_short_of_time: false,
        };
        state.queue.push(Batch::Guards(terms.evidence.guard_count()));
        state.name_trials(terms);
        state
    }

    fn outstanding(&self) -> u64 {
        self.queue.end.saturating_sub(self.tally.trials)
    }

    fn name_trials(&mut self, terms: Terms) {
        loop {
            let seen = Seen {
                terms,
                tally: &self.tally,
                decider: self.decider.get(),
                planned: self.planned,
                outstanding: self.outstanding(),
                is_short_of_time: self.is_short_of_time,
            };
            let Next::Run(batch) = self.sampler.get_mut().next(seen) else { return };
            if let Batch::Listed(positions) = &batch {
                self.named = self.named.max(positions.end);
            }
            self.queue.push(batch);
        }
    }

    /// How many trials of cases it has at most, as far as its noise is known.
    pub fn size(&self) -> u64 {
        self.planned.max(self.named).max(self.expected) + self.steered
    }

    /// How many of its trials another claim judges.
    pub fn lent(&self) -> u64 {
        let has_all_rounds = self.order.is_some() && self.tally.cases.total() >= self.named;
        if has_all_rounds { self.planned.max(self.named) } else { self.planned }
    }

    /// What a claim that judges its trials must choose them by.
    pub fn lend(&self, own: SamplingTerms) -> SamplingTerms {
        let order_key = self.order.map_or(own.order_key, |order| order.key);
        let is_reproduced = self.tally.noise.is_reproduced;
        SamplingTerms { order_key, borrowed: self.order.map(|_| self.lent()), is_reproduced, ..own }
    }

    /// Whether a trial that has run before can stand for the one at `index`. With no seed, all the trials of a case look
    /// alike, and only the first may be taken.
    pub fn may_take_an_offer(&self, terms: Terms, index: u64) -> bool {
        match self.queue.find(index).and_then(|(batch, _)| batch.choice()) {
            _ if terms.takes_seed => true,
            Some(choice) => choice.visit == Visit::First,
            None => self.order.is_none() || index < terms.evidence.guard_count() + self.planned,
        }
    }

    /// Whether a trial is named whose outcome would count.
    pub fn is_open(&self) -> bool {
        !self.has_stopped && self.outstanding() > 0
    }

    /// Whether the next trial to count is a guard or a case, and not a repeat, an analysis or a step of shrinking.
    pub fn is_among_its_cases(&self) -> bool {
        self.queue.find(self.tally.trials).is_some_and(|(batch, _)| match batch {
            Batch::Trial(spec) => spec.is_of_a_case(),
            _ => true,
        })
    }

    /// The trial at `index`, if it is named and not counted. A probe has none until its case is recorded.
    pub fn spec(&self, evidence: &Evidence, entropy: Digest, index: u64) -> Option<Spec> {
        let (batch, offset) = self.queue.find(index)?;
        Some(Spec { index, ..self.trial_of(batch, offset, evidence, entropy)? })
    }

    /// The guards and the cases that the contract plans, in the order in which a search with no probes runs them.
    pub(super) fn into_planned_trials(
        self,
        evidence: &Evidence,
        entropy: Digest,
    ) -> impl Iterator<Item = Spec> {
        let guards = evidence.guard_count();
        (0..guards + self.planned).map_while(move |index| {
            let trial = match index.checked_sub(guards) {
                None => self.trial_of(&Batch::Guards(guards), index, evidence, entropy),
                Some(position) => self.trial_of(&Batch::Listed(0..self.planned), position, evidence, entropy),
            };
            Some(Spec { index, ..trial? })
        })
    }

    fn trial_of(&self, batch: &Batch, offset: u64, evidence: &Evidence, entropy: Digest) -> Option<Spec> {
        let seeded = |role: Role, case: Case, label: &str, position: u64| Spec {
            arm_order: evidence.arm_order(entropy, label, position),
            ..Spec::new(role, case, (entropy.draw(label, position) >> 33) as u32)
        };
        Some(match batch {
            Batch::Guards(_) => {
                let (role, case) = evidence.guards().nth(offset as usize)?;
                seeded(role, case.clone(), role.name(), if role == Role::Calibration { offset } else { 0 })
            }
            Batch::Listed(positions) | Batch::Drawn(positions) => {
                let position = positions.start + offset;
                let (round, number) = self.order.map_or((0, position), |order| order.place(position));
                let case = self.sampler.get().case(evidence, entropy, number)?;
                // A seed goes with its case and its round, so that a longer list of cases can reuse the trials.
                let label = if round == 0 { Role::Case.name().to_owned() } else { format!("round {round}") };
                let arm_order = evidence.arm_order(entropy, Role::Case.name(), position);
                let key = if self.seeds_by_value { key_of(&case) } else { number };
                Spec { arm_order, ..seeded(Role::Case, case, &label, key) }
            }
            Batch::Probe(probe) => Spec {
                steered: Some(Steered::Probe),
                ..seeded(Role::Case, probe.case.clone()?, Steered::Probe.name(), probe.number)
            },
            Batch::Chosen(choice) => {
                let case = self.sampler.get().chosen_case(evidence, entropy, *choice)?;
                seeded(choice.role(), case, choice.role().name(), choice.draw)
            }
            Batch::Trial(spec) => spec.clone(),
        })
    }

    /// The index of the first probe whose case is not recorded.
    pub fn open_probe(&self) -> Option<u64> {
        self.queue.open_probe().filter(|_| !self.has_stopped).map(|(index, _)| index)
    }

    /// Works out the case of that probe. `spec` gives a trial that is named and not counted.
    pub fn propose(
        &self,
        evidence: &Evidence,
        entropy: Digest,
        spec: impl Fn(u64) -> Option<Spec>,
    ) -> Option<Case> {
        let (index, probe) = self.queue.open_probe()?;
        if let Some(choice) = probe.choice {
            return self.sampler.get().chosen_case(evidence, entropy, choice);
        }
        let uncounted: Vec<Spec> = (self.tally.trials..index).filter_map(spec).collect();
        self.sampler.get().propose(evidence, entropy, probe, &uncounted)
    }

    /// Gives the probe at `index` its case.
    pub fn place_probe(&mut self, index: u64, case: Case) {
        if let Some(probe) = self.queue.probe_mut(index) {
            probe.case = Some(case);
        }
    }

    /// While it has trials to name that no verdict needs: how many that one does need have no outcome yet.
    pub fn needed_beside_optional(&self) -> Option<u64> {
        Some(self.sampler.get().needed_beside_optional().filter(|_| self.is_open())? + self.outstanding())
    }

    /// Goes on under `terms`, which are the same but for a higher `max_trials`.
    pub fn prolong(&mut self, terms: Terms) {
        self.planned = terms.evidence.planned();
        if self.given_up_at.take().is_some() {
            self.has_stopped = false;
        }
        self.name_trials(terms);
    }

    pub fn release(&mut self) {
        self.sampler.get_mut().release();
        self.decider.get_mut().release();
        self.tally.noise.release();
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
        let batch = self.queue.find(self.tally.trials).map(|(batch, _)| batch);
        let design = batch.map_or(Design::Listed, Batch::design);
        let counted = Counted { trial, outcome, design, choice: batch.and_then(Batch::choice) };
        self.sampler.get_mut().observe(terms, &counted);
        self.tally.observe(terms, &counted);
        let remark = self.decider.get_mut().take(terms, &self.tally, counted);
        self.tally.add(&spec, outcome, reason);
        self.queue.drop_below(self.tally.trials);
        let left = self.planned.saturating_sub(self.tally.cases.total());
        let prospect = match self.decider.get().prospect(terms, &self.tally, left) {
            _ if self.tally.same_results.is_hopeless() => Prospect::Hopeless,
            // Further trials may show that the program has a few possible results, and no copies.
            Prospect::Decided(_) if self.tally.same_results.copies().is_some() => Prospect::Open,
            prospect => prospect,
        };
        if terms.seeks_noise() && self.tally.cases.total() >= self.planned {
            self.expected = self.tally.cases.total() + replication::further_trials(terms, &self.tally);
        }
        let is_given_up = prospect == Prospect::Hopeless && terms.spares_trials && left > 0;
        self.has_stopped = match prospect {
            // A falsification that still lacks its passing trial goes on.
            Prospect::Decided(Decision::Falsified) => !self.tally.lacks_a_pass(terms),
            Prospect::Decided(_) => true,
            Prospect::Open | Prospect::Hopeless => is_given_up,
        };
        self.has_stopped |= self.tally.failed_calibration.is_some();
        // A rule that chooses its trials has no number of them that it falls short of.
        self.given_up_at = (is_given_up && !terms.evidence.rule.chooses()).then_some(spec);
        self.name_trials(terms);
        remark
    }

    pub fn finding(&self, terms: Terms) -> Finding {
        if self.tally.failed_calibration.is_some() {
            return Finding::inconclusive(Ground::CalibrationFailed, self.tally.cases);
        }
        if self.tally.units.mixed.is_some() {
            return Finding::inconclusive(Ground::MixedUnits, self.tally.cases);
        }
        let finding = self.decider.get().finding(terms, &self.tally);
        if let Some(copies) = self
            .tally
            .same_results
            .copies()
            .filter(|_| finding.estimate.is_some() || !finding.answers.is_empty())
        {
            return Finding::inconclusive(Ground::SameResults(copies), self.tally.cases);
        }
        Finding { objection: finding.objection.or_else(|| self.objection(terms, finding.shown)), ..finding }
    }

    fn objection(&self, terms: Terms, decision: Decision) -> Option<Objection> {
        let Tally { control, baseline, .. } = self.tally;
        match decision {
            Decision::Inconclusive => None,
            // The start is its control.
            _ if terms.evidence.rule.race().is_some() => None,
            // A threshold has seen its condition hold and fail, and the gate has asked the others for calibrations.
            _ if terms.evidence.rule.chooses() => None,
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
            Decision::Falsified if self.tally.lacks_a_pass(terms) => Some(Objection::NoPass),
            _ => None,
        }
    }

    /// The mean of the valid trials, under a rule that takes one.
    pub fn mean(&self) -> Option<f64> {
        self.decider.get().mean()
    }

    /// Those of the first objective.
    pub fn scores(&self) -> Option<&Scores> {
        self.scores_of(0)
    }

    pub fn scores_of(&self, objective: usize) -> Option<&Scores> {
        match &self.decider {
            AnyDecider::Race(race) if objective == 0 => Some(&race.scores),
            AnyDecider::Final(test) => test.scores_of(objective),
            _ => None,
        }
    }

    pub fn readings(&self) -> Option<&Readings> {
        if let AnyDecider::Race(race) = &self.decider { Some(&race.readings) } else { None }
    }

    pub fn counterexample(&self) -> Option<&Witness> {
        if let AnyDecider::All(all) = &self.decider { all.counterexample() } else { None }
    }

    /// Whether its trials rule out support by a later attempt on the same statement.
    ///
    /// Calibrations that have all passed show as much as a passing trial that the program can tell results apart.
    pub fn contradicts(&self, evidence: &Evidence, same_program: bool) -> bool {
        let is_trusted = evidence.is_calibrated() && self.tally.failed_calibration.is_none();
        matches!(&self.decider, AnyDecider::All(all) if all.contradicts(&self.tally, same_program || is_trusted))
    }
}
