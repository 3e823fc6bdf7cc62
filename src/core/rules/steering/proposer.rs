//! One proposal, from the choice of a check to the point.

use super::basins::{next_basin, stall};
use super::dice::Dice;
use super::history::{History, Site, least_given, nearest, telling};
use super::merit::{Merit, Region};
use super::process::Process;
use super::space::{Space, squared_distance};
use super::{Aim, Point, Search};

pub struct Proposer<'a> {
    search: &'a Search<'a>,
    space: Space<'a>,
    history: History<'a>,
    target: Option<f64>,
}

/// A margin to lower.
struct Goal<'a> {
    sites: Vec<Site<'a>>,
    best: Site<'a>,
    stall: f64,
}

impl<'a> Goal<'a> {
    /// None if no site is eligible, or if all have one value.
    fn new(sites: Vec<Site<'a>>, target: Option<f64>) -> Option<Self> {
        let best = *sites
            .iter()
            .filter(|site| site.is_eligible)
            .min_by(|a, b| a.sample.value.total_cmp(&b.sample.value))?;
        let stall = stall(sites.iter(), &best, target) as f64;
        sites.iter().any(|site| site.sample.value != best.sample.value).then_some(Self { sites, best, stall })
    }

    /// The logarithm of how near the margin has come to 0, against how far it has moved.
    fn nearness(&self) -> f64 {
        let mut values: Vec<f64> = self
            .sites
            .iter()
            .map(|site| site.sample.value)
            .filter(|value| *value > self.best.sample.value)
            .collect();
        values.sort_by(f64::total_cmp);
        let usual = values.get(values.len() * 3 / 4).copied().unwrap_or(self.best.sample.value);
        libm::log(((usual - self.best.sample.value) / usual.abs().max(1e-300)).clamp(1e-3, 1.0))
    }
}

impl<'a> Proposer<'a> {
    pub fn new(search: &'a Search<'a>) -> Self {
        let space = Space::new(search);
        let history = History::new(search, &space);
        Self { search, space, history, target: (search.aim == Aim::Violation).then_some(0.0) }
    }

    pub fn propose(&self, dice: &mut Dice) -> Option<Point> {
        let steered = if self.is_opening() { None } else { self.steer(dice) };
        let new = steered.or_else(|| self.explore(dice)).or_else(|| self.space.first_new());
        new.or_else(|| self.search.may_repeat.then(|| self.space.point_at(&self.space.anywhere(dice))))
    }

    fn is_opening(&self) -> bool {
        let seen = self.search.seen.len() as u64;
        let wanted = match self.search.aim {
            Aim::Violation => 3,
            Aim::Lowest => {
                (self.space.parameters() as u64 + 3_u64).min(seen.saturating_add(self.search.left) / 3).max(2)
            }
        };
        seen < wanted || self.space.parameters() == 0
    }

    /// A new point well away from the others. Among many draws, that would always be a corner.
    fn explore(&self, dice: &mut Dice) -> Option<Point> {
        let relevance = vec![1.0; self.space.coordinates()];
        let others = || self.history.places.iter().chain(&self.history.pending);
        let room = |place: &[f64]| {
            others().map(|other| squared_distance(other, place, &relevance)).fold(f64::MAX, f64::min)
        };
        let draws = (0..200).map(|_| self.space.point_at(&self.space.anywhere(dice)));
        let new =
            draws.filter(|point| self.space.is_new(point)).take((3 + self.search.seen.len() / 8).min(12));
        new.map(|point| (room(&self.space.place_of(&point)), point))
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, point)| point)
    }

    fn patience(&self) -> f64 {
        4.0 + 1.0 * self.space.parameters() as f64
    }

    fn steer(&self, dice: &mut Dice) -> Option<Point> {
        let checks = if self.target.is_some() { self.history.checks() } else { 1 };
        let goal = |check: usize| {
            Goal::new(self.history.sites(|margins| margins?.expect.get(check).copied()), self.target)
        };
        let mut order: Vec<(f64, usize)> = Vec::new();
        for check in 0..checks {
            if let Some(goal) = goal(check) {
                let luck = -libm::log(-libm::log(dice.share().max(1e-300)));
                order.push((
                    0.5 * goal.nearness() - 1.0 * libm::log1p(goal.stall / self.patience()) + luck,
                    check,
                ));
            }
        }
        order.sort_by(|a, b| b.0.total_cmp(&a.0));
        if order.is_empty() {
            return self.seek_eligible(dice);
        }
        let modelled = if self.search.seen.len() < 60 { 3 } else { 2 };
        let mut best: Option<(f64, Point)> = None;
        let mut conditions = None;
        for (score, check) in order.into_iter().take(modelled) {
            let goal = goal(check)?;
            let conditions =
                conditions.get_or_insert_with(|| self.history.conditions(goal.best.sample.place));
            if let Some((merit, point)) = self.lower(&goal, conditions, dice) {
                let score = score + 1.0 * merit.max(-6.0);
                if best.as_ref().is_none_or(|best| score > best.0) {
                    best = Some((score, point));
                }
            }
        }
        best.map(|(_, point)| point)
    }

    /// While no trial is eligible, the margin to lower is that by which the `given` checks fail.
    fn seek_eligible(&self, dice: &mut Dice) -> Option<Point> {
        let givens = self.history.binding_givens();
        let mut sites = self.history.sites(|margins| Some(-least_given(margins?, &givens)));
        if sites.iter().filter(|site| site.is_eligible).count() > 0 {
            return None;
        }
        sites.iter_mut().for_each(|site| site.is_eligible = true);
        self.lower(&Goal::new(sites, self.target)?, &[], dice).map(|(_, point)| point)
    }

    fn model(&self, sites: &[Site], centre: &[f64], relevance: &[f64]) -> Option<Process> {
        let tuned = (50_usize + 3 * self.space.parameters()).min(100);
        Process::fit(&telling(sites, centre, relevance, tuned * 3 / 2), tuned, self.target)
    }

    /// The best point for `goal`, and the logarithm of the share of the way to the target that it is expected to go.
    fn lower(&self, goal: &Goal, conditions: &[Process], dice: &mut Dice) -> Option<(f64, Point)> {
        let mut centre = goal.best.sample.place;
        let mut model = self.model(&goal.sites, centre, &vec![1.0; centre.len()])?;
        let mut radius = f64::INFINITY;
        let mut reach = 1.0;
        let stalled = goal.stall / self.patience();
        let mut is_elsewhere = false;
        if self.target.is_some() && dice.chance(((stalled - 1.0) * 1.0).min(0.75)) {
            if dice.chance(0.1) {
                return Some((-5.0, self.explore(dice)?));
            }
            if let Some(basin) = next_basin(&goal.sites, &model, self.target, self.patience(), dice) {
                centre = basin.bottom.sample.place;
                radius = basin.room * 0.5 / (self.space.parameters() as f64).sqrt();
                reach = 0.3;
                is_elsewhere = true;
                if 1.0 > 0.0 {
                    let sites: Vec<Site> = goal
                        .sites
                        .iter()
                        .filter(|site| 0.0 == 0.0 || site.sample.value >= basin.bottom.sample.value)
                        .copied()
                        .collect();
                    if let Some(local) = self.model(&sites, centre, &model.kernel.relevance) {
                        let scale = |m: &Process| m.kernel.relevance.iter().sum::<f64>().sqrt();
                        radius *= scale(&local) / scale(&model);
                        model = local;
                    }
                }
            }
        }
        if !is_elsewhere {
            // Under noise the lowest value may be luck, and the model knows better.
            let mut lowest: Vec<&Site> = goal.sites.iter().filter(|site| site.is_eligible).collect();
            lowest.sort_by(|a, b| a.sample.value.total_cmp(&b.sample.value));
            let means = lowest.iter().take(10).map(|site| (model.mean(site.sample.place), site.sample.place));
            centre = means.min_by(|a, b| a.0.total_cmp(&b.0))?.1;
        }
        let mut bar = model.mean(centre);
        let target = self.target.map(|target| model.warp.apply(target));
        let gap = target.map_or(1.0, |target| (bar - target).max(1e-9));
        let relevance = model.kernel.relevance.clone();
        for place in nearest(self.history.pending.iter(), centre, &relevance, 16) {
            if squared_distance(place, centre, &relevance) < radius * radius * self.space.parameters() as f64
                && conditions.iter().all(|c| c.mean(place) > c.warp.apply(0.0))
            {
                bar = bar.min(model.mean(place).max(bar - 0.9 * gap));
            }
            model.believe(place);
        }
        for place in nearest(self.history.crashes(), centre, &relevance, 24) {
            model.believe(place);
        }
        if let Some(target) = target {
            bar -= 0.0 * (bar - target).max(0.0);
        }
        let merit = Merit { margin: &model, bar, target, conditions };
        let ranked = merit.rank(&self.space, &Region { centre, radius, reach }, dice);
        let may_repeat = self.search.may_repeat && self.target.is_some() && model.noise() > 0.1 * gap;
        let mut points =
            ranked.iter().map(|(merit, place)| (merit - libm::log(gap), self.space.point_at(place)));
        points.find(|(_, point)| may_repeat || self.space.is_new(point))
    }
}
