//! One proposal: the opening, the choice among the checks, and what to try when no model has advice.

use super::descent::{Descent, Proposal, SPENT};
use super::dice::RandomStream;
use super::fitting::{Fitting, SEEDED_NOISE};
use super::gaps::GapSearch;
use super::goal::MarginGoal;
use super::history::{History, ScoredSite, lowest_first, telling};
use super::merit;
use super::process::Process;
use super::search::{Aim, DomainPoint, SteeringInput};
use super::space::{Space, UnitPlace, squared_distance};

/// The model of a condition is tuned on so many readings, and takes in twice as many.
const CONDITION_READINGS: usize = 36;
/// As many checks are modelled as have this many trials between them, but one at least and three at most.
const MODELLED_TRIALS: usize = 150;
/// An unexplored point is the loneliest of at most so many draws. Among more, it would always be a corner.
const EXPLORING_DRAWS: usize = 8;
/// A tuning opens within this distance of the middle, or this share of each range. With many ranges, nearly all of the
/// domain lies near some end, where a program is seldom at its best.
const OPENING_RADIUS: f64 = 0.6;
const LEAST_OPENING_REACH: f64 = 0.2;
/// After so many times its patience with no gain, a tuning spends this share of its trials right beside the best.
const LONG_STALL: f64 = 10.0;
const POLISH_CHANCE: f64 = 0.67;
/// What a crash counts in a tuning, where a trial that ran counts 1. The line between them lies nearer to the latter.
const TUNING_CRASH: f64 = -3.0;

pub struct Proposer<'a> {
    search: &'a SteeringInput<'a>,
    space: Space<'a>,
    history: History<'a>,
}

impl<'a> Proposer<'a> {
    pub fn new(search: &'a SteeringInput<'a>) -> Self {
        let space = Space::new(search);
        let history = History::new(search, &space);
        Self { search, space, history }
    }

    pub fn propose(&self, dice: &mut RandomStream) -> Option<DomainPoint> {
        let chosen = self.middle(dice).or_else(|| if self.is_opening() { None } else { self.steer(dice) });
        let new = chosen.or_else(|| self.explore(&[], dice)).or_else(|| self.space.first_new());
        new.or_else(|| self.search.may_repeat.then(|| self.space.point_at(&self.space.anywhere(dice))))
    }

    /// The middle of the ranges, unless it was tried. No other point is as near to wherever the failure may be.
    fn middle(&self, dice: &mut RandomStream) -> Option<DomainPoint> {
        let mut place = self.space.anywhere(dice);
        place[..self.space.ranges.len()].fill(0.5);
        let middle = self.space.point_at(&place);
        let mut tried = self.search.seen.iter().map(|one| &one.point).chain(self.search.pending);
        (!tried.any(|point| point.values == middle.values)).then_some(middle)
    }

    /// Whether too little is known for a model. A search for a violation has had its opening from the schedule.
    fn is_opening(&self) -> bool {
        let seen = self.search.seen.len() as u64;
        let wanted = match self.search.aim {
            Aim::Violation => 3,
            Aim::Lowest => {
                (self.space.parameters() as u64 + 3).min(seen.saturating_add(self.search.left) / 3)
            }
        };
        seen < wanted || self.space.parameters() == 0
    }

    /// A new point well away from the others, and likely to meet the `conditions`.
    fn explore(&self, conditions: &[Process], dice: &mut RandomStream) -> Option<DomainPoint> {
        let alike = vec![1.0; self.space.coordinates()];
        let worth = |place: UnitPlace| {
            let others = self.history.places.iter().chain(&self.history.pending);
            let room = others.map(|other| squared_distance(other, &place, &alike)).fold(f64::MAX, f64::min);
            if conditions.iter().all(|condition| condition.is_positive(&place)) { room } else { room / 10.0 }
        };
        let is_central = self.search.aim == Aim::Lowest && self.is_opening();
        let reach = if is_central { OPENING_RADIUS / (self.space.ranges.len() as f64).sqrt() } else { 0.5 };
        let reach = reach.clamp(LEAST_OPENING_REACH, 0.5);
        let draws = (0..200)
            .map(|_| self.space.point_at(&self.space.anywhere_within(|_| [0.5 - reach, 0.5 + reach], dice)));
        let new = draws
            .filter(|point| self.space.is_new(point) && self.is_safe(conditions, point))
            .take((3 + self.search.seen.len() / 8).min(EXPLORING_DRAWS));
        let judged = new.map(|point| (worth(self.space.place_of(&point)), point));
        judged.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    }

    /// A tuning stays out of where it expects to fail. A search for a violation only prefers to.
    fn is_safe(&self, conditions: &[Process], point: &DomainPoint) -> bool {
        let holds = |condition: &Process| merit::is_inside_wall(condition, &self.space.place_of(point));
        self.search.aim == Aim::Violation || conditions.iter().all(holds)
    }

    /// A new point near `centre`, at a drawn scale or the first wider one that has one.
    fn beside(&self, centre: &[f64], conditions: &[Process], dice: &mut RandomStream) -> Option<DomainPoint> {
        let first = dice.below(360) as i32;
        let reaches = (first..520).map(|step| libm::exp(f64::from(step - 520) / 40.0));
        reaches
            .map(|reach| self.space.point_at(&self.space.near(centre, reach, dice)))
            .find(|point| self.space.is_new(point) && self.is_safe(conditions, point))
    }

    fn conditions(&self, centre: &[f64]) -> Vec<Process> {
        let ranges = self.space.ranges.len();
        let fitting = Fitting {
            ranges,
            tuned: CONDITION_READINGS,
            target: None,
            zoom: 0.0,
            most_noise: SEEDED_NOISE,
            may_lean: false,
            is_wary: self.search.aim == Aim::Violation,
        };
        let crash = if self.search.aim == Aim::Lowest { TUNING_CRASH } else { -1.0 };
        let fit = |sites: &Vec<ScoredSite>| fitting.fit(&telling(sites, centre, 2 * CONDITION_READINGS));
        self.history.conditions(crash).iter().filter_map(fit).collect()
    }

    fn descend(
        &self,
        goal: &MarginGoal,
        conditions: &[Process],
        dice: &mut RandomStream,
    ) -> Option<Proposal> {
        let is_noisy = self.search.is_noisy;
        let descent = Descent { space: &self.space, history: &self.history, goal, conditions, is_noisy };
        let polishes = goal.target.is_none() && goal.stall > LONG_STALL && dice.chance(POLISH_CHANCE);
        (!polishes).then(|| descent.propose(dice)).flatten().or_else(|| {
            // With no target, nothing says that the best site is a decoy, so the search stays there.
            let point = match goal.target {
                Some(_) => self.explore(conditions, dice),
                None => self.beside(goal.best.reading.place, conditions, dice),
            };
            Some(Proposal { promise: SPENT, point: point? })
        })
    }

    /// The most promising proposal of a few checks. They are drawn by their appeal, so none is left out for good.
    fn steer(&self, dice: &mut RandomStream) -> Option<DomainPoint> {
        let has_target = self.search.aim == Aim::Violation;
        if !has_target && self.history.checks() > 1 {
            let gaps =
                GapSearch { space: &self.space, history: &self.history, is_noisy: self.search.is_noisy };
            return gaps.propose(|centre| self.conditions(centre), dice).or_else(|| self.seek_eligible(dice));
        }
        let goal =
            |check: usize| MarginGoal::new(self.history.margins(check), has_target, self.space.parameters());
        let checks = 0..if has_target { self.history.checks() } else { 1 };
        let mut order: Vec<_> =
            checks.filter_map(|check| Some((goal(check)?.appeal() + dice.gumbel(), check))).collect();
        order.sort_by(|a, b| b.0.total_cmp(&a.0));
        order.truncate((MODELLED_TRIALS / self.search.seen.len().max(1)).clamp(1, 3));
        let goals: Vec<_> =
            order.into_iter().filter_map(|(appeal, check)| Some((appeal, goal(check)?))).collect();
        let Some((_, first)) = goals.first() else {
            return self.seek_eligible(dice);
        };
        let conditions = self.conditions(first.best.reading.place);
        let bids = goals.iter().filter_map(|(appeal, goal)| {
            let proposal = self.descend(goal, &conditions, dice)?;
            Some((appeal + proposal.promise.max(SPENT), proposal.point))
        });
        bids.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    }

    /// While no check's margin gives a lead, the trials should at least count.
    fn seek_eligible(&self, dice: &mut RandomStream) -> Option<DomainPoint> {
        let mut sites = self.history.shortfalls();
        if let Some(eligible) = lowest_first(&sites).first() {
            return self.explore(&self.conditions(eligible.reading.place), dice);
        }
        sites.iter_mut().for_each(|site| site.is_eligible = true);
        let goal = MarginGoal::new(sites, true, self.space.parameters())?;
        self.descend(&goal, &[], dice).map(|proposal| proposal.point)
    }
}
