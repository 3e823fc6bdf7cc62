//! The rule `sensitivity`: the share of a metric's variance that is due to each range, alone and in all.
//!
//! It begins with plain draws. Each third of them is held out from one surrogate, and measures what that one misses. If
//! the surrogates miss too much for the answer that is wanted, blocks of trials measure that part too.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::document::Flaw;
use crate::base::limits::MEAN_VALUE;
use crate::base::memo::Memo;
use crate::evidence::cases::Case;
use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Outcome;
use crate::rules::decider::{Decider, Prospect, Remark, StatisticalTest};
use crate::rules::detail::Detail;
use crate::rules::finding::{Assurance, Crux, Decision, Estimate, Finding, Ground, Outlook};
use crate::rules::moments::Moments;
use crate::rules::sobol::basis::Basis;
use crate::rules::sobol::indices::{Block, Estimator, Indices};
use crate::rules::sobol::surrogate::{InputSample, Surrogate};
use crate::rules::tally::Tally;
use crate::rules::terms::{Counted, Design, Terms, TrialAim};
use crate::rules::{judging, proportions, questions, stats};

const FOLDS: usize = 3;
/// A feature that takes up 3% of the ranges shows in so many draws with 99% confidence.
const FEWEST_DRAWS: u64 = 150;
const DRAWS_FOR_EACH_RANGE: u64 = 10;
/// The surrogates are fitted to so many draws at most. Later ones only measure what they miss.
const FITTED_DRAWS: usize = 2400;
/// Before so many draws it does not give up on the surrogates.
const DRAWS_BEFORE_BLOCKS: usize = 400;
/// Nor while twice the draws leave them under this share of what they missed, or they miss under so many half-widths.
const IMPROVEMENT: f64 = 0.7;
const MOST_MISSED: f64 = 1.4;
const FEWEST_BLOCKS: u64 = 100;
/// If surely more of the trials are invalid, the others do not stand for the whole.
const MOST_INVALID: f64 = 0.1;
/// Trials that fail at random seldom move an index by so much.
const LARGE_SHIFT: f64 = 0.05;
/// Values that are all the same after so many draws are not waited on.
const CONSTANT_DRAWS: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sensitivity {
    /// The eligible ones. None is missing, and they have this type so that a draw is a block of one.
    draws: Vec<Option<InputSample>>,
    /// The draws that gave no metric.
    lost: Vec<InputSample>,
    blocks: Vec<Block>,
    surrogates: Vec<Surrogate>,
    /// For each fit, the draws that it had and the share of the variance that it missed.
    fits: Vec<(usize, f64)>,
    /// The number of trials after which blocks take the place of plain draws.
    pub blocks_from: Option<u64>,
    /// The number of trials at which it looks next, after its first look.
    next_look: Option<u64>,
    trials: u64,
    found: Option<Indices>,
    #[serde(skip)]
    bases: Memo<Vec<Basis>>,
}

pub fn fewest_trials(evidence: &Evidence) -> u64 {
    FEWEST_DRAWS.max(DRAWS_FOR_EACH_RANGE * evidence.ranges.len() as u64)
}

fn inputs_of(evidence: &Evidence, case: &Case) -> Option<Vec<f64>> {
    evidence
        .ranges
        .iter()
        .map(|(name, range)| Some(range.standardised(range.place_of(case.get(name)?)?)))
        .collect()
}

fn metric_of(evidence: &Evidence, counted: &Counted) -> Option<f64> {
    let y = counted.trial.checked.get(evidence.rule.metric()?)?.as_f64()?;
    (counted.outcome == Outcome::Pass && y.abs() <= MEAN_VALUE).then_some(y)
}

/// The interval of what `check` speaks of.
fn subject(evidence: &Evidence, found: &Indices, check: &Check) -> Option<[f64; 2]> {
    let ends = |name: &str| {
        let [_, low, high] =
            found.each[questions::index_names(evidence).iter().position(|own| own == name)?];
        Some([low, high])
    };
    let [low, high] = ends(&check.metric)?;
    let [first, second] =
        check.other.as_deref().map_or(Some([0.0; 2]), ends)?.map(|end| check.factor() * end);
    Some([low - first.max(second), high - first.min(second)])
}

fn standing(evidence: &Evidence, found: &Indices, check: &Check) -> Decision {
    subject(evidence, found, check)
        .map_or(Decision::Inconclusive, |interval| judging::standing(check, interval))
}

fn widest(found: &Indices) -> f64 {
    found.each.iter().map(|[_, low, high]| judging::half_width([*low, *high])).fold(0.0, f64::max)
}

/// The half-width that would give an answer.
fn wanted_width(evidence: &Evidence, found: &Indices) -> f64 {
    let open =
        evidence.expect.iter().filter(|check| standing(evidence, found, check) == Decision::Inconclusive);
    let distance = |check: &Check| {
        let [low, high] = subject(evidence, found, check)?;
        Some((low.midpoint(high) - check.threshold()?).abs())
    };
    evidence.precision().or_else(|| open.filter_map(distance).reduce(f64::min)).unwrap_or(1.0)
}

impl Sensitivity {
    /// The number of trials at which it looks next. None past that may be named, since that look decides their design.
    pub fn next_look(&self, evidence: &Evidence) -> u64 {
        self.next_look.unwrap_or_else(|| fewest_trials(evidence))
    }

    fn is_constant(&self) -> bool {
        let mut values = self.draws.iter().flatten().map(|sample| sample.y);
        values.next().is_some_and(|first| values.all(|y| y == first))
    }

    fn refit(&mut self, bases: &[Basis]) {
        let draws = &self.draws[..self.draws.len().min(FITTED_DRAWS)];
        let without = |fold: usize| {
            let kept = draws.iter().enumerate().filter(|(number, _)| number % FOLDS != fold);
            Surrogate::fit(bases, &Vec::from_iter(kept.filter_map(|(_, sample)| sample.as_ref())))
        };
        self.surrogates = (0..FOLDS).map(without).collect();
    }

    /// The indices that are asked for share the level. An interval that is held against a bound again and again must be
    /// valid at any time, and one that only has to be narrow enough need not.
    fn estimate(&self, terms: Terms, bases: &[Basis]) -> Option<Indices> {
        let evidence = terms.evidence;
        let checked = BTreeSet::from_iter(evidence.expect.iter().flat_map(Check::names)).len();
        let tail = terms.level / (2 * if checked == 0 { 2 * bases.len() } else { checked }) as f64;
        let reach = |errors: Moments| match checked {
            0 => errors.student_reach(tail),
            _ => errors.sequential_reach(tail).unwrap_or(f64::INFINITY),
        };
        let estimator = Estimator { bases, surrogates: &self.surrogates, reach: &reach };
        let mut found = estimator.of_draws(&self.draws)?;
        for (own, paired) in found
            .each
            .iter_mut()
            .zip(estimator.of_blocks(&self.blocks).into_iter().flat_map(|paired| paired.each))
        {
            if paired[2] - paired[1] < own[2] - own[1] {
                *own = paired;
            }
        }
        // The errors of a close fit have tails that no draw shows, so it claims little more than was asked for.
        let least = (evidence.precision().unwrap_or(0.0) / 4.0).max(1.0 / self.trials as f64);
        // The surrogates reach into the places where trials fail. The interval holds the index with those and without.
        for ([value, low, high], shift) in
            found.each.iter_mut().zip(estimator.shifts(&self.draws, &self.lost))
        {
            *low = (low.min(*value - least) + shift.min(0.0)).max(0.0);
            *high = (high.max(*value + least) + shift.max(0.0)).min(1.0);
            found.shift = found.shift.max(shift.abs());
        }
        Some(found)
    }

    /// Plain draws leave an interval at least as wide as the share that is missed, and need many where that is nearly
    /// all the width that is wanted.
    fn needs_blocks(&self, evidence: &Evidence) -> bool {
        let Some(found) = self.found.as_ref().filter(|_| self.draws.len() >= DRAWS_BEFORE_BLOCKS) else {
            return false;
        };
        let earlier = self.fits.iter().rfind(|(draws, _)| 2 * draws <= self.draws.len());
        let is_improving = self.draws.len() < FITTED_DRAWS
            && earlier.is_some_and(|(_, missed)| found.unexplained < IMPROVEMENT * missed);
        !is_improving && found.unexplained > MOST_MISSED * wanted_width(evidence, found)
    }

    fn look(&mut self, terms: Terms) {
        let evidence = terms.evidence;
        let bases = self.bases.clone();
        let bases = bases.get(|| evidence.ranges.values().map(Basis::of).collect());
        let draws = self.draws.len().min(FITTED_DRAWS);
        let fitted = self.fits.last().map_or(0, |(draws, _)| *draws);
        let refits = self.blocks_from.is_none()
            && draws > fitted + if draws > DRAWS_BEFORE_BLOCKS { fitted / 3 } else { 0 };
        if refits {
            self.refit(bases);
        }
        self.found = (!self.surrogates.is_empty() && !self.is_constant())
            .then(|| self.estimate(terms, bases))
            .flatten();
        self.fits.extend(refits.then(|| (draws, self.found.as_ref().map_or(1.0, |found| found.unexplained))));
    }

    fn decision(&self, evidence: &Evidence) -> Decision {
        match (&self.found, evidence.precision()) {
            (None, _) => Decision::Inconclusive,
            (Some(found), Some(precision)) => judging::measured_if(widest(found) <= precision),
            (Some(found), None) => {
                judging::together(evidence.expect.iter().map(|check| standing(evidence, found, check)))
            }
        }
    }

    /// Why no trial could give it an answer.
    fn obstacle(&self, terms: Terms, tally: &Tally) -> Option<Ground> {
        let counts = tally.cases;
        let lost = counts.invalid + counts.ineligible;
        let is_looking = counts.total() >= fewest_trials(terms.evidence);
        let are_too_many = proportions::shown_above(MOST_INVALID, lost, counts.eligible(), 1e-4)
            && counts.total() >= 20
            || is_looking && lost as f64 > 2.0 * MOST_INVALID * counts.total() as f64;
        let turns_on_them = |found: &Indices| {
            let is_open = self.decision(terms.evidence) == Decision::Inconclusive;
            is_open
                && self.draws.len() >= DRAWS_BEFORE_BLOCKS
                && found.shift > (2.0 * wanted_width(terms.evidence, found)).max(LARGE_SHIFT)
        };
        match are_too_many {
            false if self.found.as_ref().is_some_and(turns_on_them) => Some(Ground::LostTrialsMatter),
            true if counts.invalid >= counts.ineligible => Some(Ground::InvalidTrials),
            true => Some(Ground::TooManyIneligible),
            false => (self.found.is_none() && self.draws.len() >= CONSTANT_DRAWS && self.is_constant())
                .then_some(Ground::ConstantValues),
        }
    }
}

impl Decider for Sensitivity {
    /// Only the design of a batch turns on outcomes, and no value in it does.
    fn accepts(&self, _: Design) -> bool {
        true
    }

    fn validate(&self, evidence: &Evidence) -> Result<(), Flaw> {
        questions::validate_sensitivity(evidence)
    }

    fn test(&self) -> Option<&dyn StatisticalTest> {
        Some(self)
    }

    fn take(&mut self, terms: Terms, _: &Tally, counted: Counted) -> Option<Remark> {
        let evidence = terms.evidence;
        let inputs = inputs_of(evidence, &counted.trial.spec.case)?;
        let sample = metric_of(evidence, &counted).map(|y| InputSample { inputs: inputs.clone(), y });
        match counted.choice?.aim {
            TrialAim::InBlock(0) => self.blocks.push(vec![sample]),
            TrialAim::InBlock(_) => self.blocks.last_mut()?.push(sample),
            _ if sample.is_some() => self.draws.push(sample),
            _ => self.lost.push(InputSample { inputs, y: 0.0 }),
        }
        self.trials += 1;
        let is_due = self.trials == self.next_look(evidence);
        if is_due || Some(self.trials) == evidence.rule.draws() {
            self.look(terms);
        }
        if is_due {
            let block = evidence.ranges.len() as u64 + 2;
            if self.blocks_from.is_none() && self.needs_blocks(evidence) {
                self.blocks_from = Some(self.trials);
            }
            let more = match self.blocks_from {
                Some(_) if self.blocks.is_empty() => FEWEST_BLOCKS * block,
                Some(_) => (self.trials / 8).next_multiple_of(block),
                None => self.trials / 6,
            };
            self.next_look = Some(self.trials + more);
        }
        None
    }

    fn prospect(&self, terms: Terms, tally: &Tally, _: u64) -> Prospect {
        match self.decision(terms.evidence) {
            _ if self.obstacle(terms, tally).is_some() => Prospect::Hopeless,
            Decision::Inconclusive => Prospect::Open,
            decision => Prospect::Decided(decision),
        }
    }

    fn finding(&self, terms: Terms, tally: &Tally) -> Finding {
        let evidence = terms.evidence;
        let obstacle = self.obstacle(terms, tally);
        let Some(found) = self.found.as_ref().filter(|_| obstacle.is_none()) else {
            return Finding::inconclusive(obstacle.unwrap_or(Ground::Sensitivity), tally.cases);
        };
        let decision = self.decision(evidence);
        let estimate = |(name, [value, low, high]): (String, &[f64; 3])| {
            let [value, low, high] =
                [value.clamp(*low, *high), *low, *high].map(|one| (one * 1e5).round() / 1e5);
            Estimate::new(name, value, [low, high], terms.level, Assurance::Approximate)
        };
        let estimates =
            Vec::from_iter(questions::index_names(evidence).into_iter().zip(&found.each).map(estimate));
        let check = evidence.expect.iter().position(|check| standing(evidence, found, check) == decision);
        let largest = estimates[evidence.ranges.len()..].iter().max_by(|a, b| a.value.total_cmp(&b.value));
        let checked =
            check.and_then(|at| estimates.iter().find(|own| own.quantity == evidence.expect[at].metric));
        let is_enough = |times: f64| widest(found) / times.sqrt() < wanted_width(evidence, found);
        let finding = Finding {
            estimate: checked.or(largest).cloned(),
            crux: Some(Box::new(Crux { check, ..Crux::default() })),
            unseen: Some(stats::unseen_share(self.draws.len() as u64, terms.level / 2.0)),
            outlook: (decision == Decision::Inconclusive).then(|| Outlook::of_trials(self.trials, is_enough)),
            estimates,
            ..Finding::new(decision, Ground::Sensitivity, tally.cases)
        };
        finding.with_detail(Detail::Indices {
            unexplained: found.unexplained,
            has_pairs: !self.blocks.is_empty(),
        })
    }
}

impl StatisticalTest for Sensitivity {
    fn can_decide(&self, _: &Evidence, trials: u64, _: f64) -> bool {
        trials >= FEWEST_DRAWS
    }
}
