//! The next point for one margin: near the best site while that pays, else in another basin.
//!
//! Two kinds of model take turns. A wide one sees the trend of the whole domain through noise and ripples. A close one
//! knows only a site's neighbours, and so can follow a feature far finer than the rest of the domain has.

use super::basins::basins;
use super::dice::RandomStream;
use super::fitting::Fitting;
use super::goal::MarginGoal;
use super::history::{History, ScoredSite, lowest_first, nearest, telling};
use super::merit::{Merit, Region};
use super::process::{ModelReading, Process};
use super::search::DomainPoint;
use super::space::{Space, squared_distance};

/// A close model has so many readings for each parameter and for one more, up to a limit.
const NEIGHBOURS: f64 = 4.0;
const MOST_NEIGHBOURS: usize = 48;
/// The mean squared gap along one range between two uniform draws.
const WIDE_SPREAD: f64 = 1.0 / 6.0;
/// The chance that the close model has the first try, and that the wide one may go anywhere.
const CLOSE_CHANCE: f64 = 0.45;
const ROAM_CHANCE: f64 = 0.33;
/// How far a step goes at most, as a share of each range.
const REACH: f64 = 0.25;
/// A place is spent once a trial there is expected to go less than e to this power of the way to the target.
pub const SPENT: f64 = -5.5;
/// With no target the way is the span of the values, and far smaller gains are still worth having.
const SPENT_WITHOUT_TARGET: f64 = -16.0;
/// The best site is not left before this much of a stall, since a model of few trials gives up too soon.
const LEAST_STALL: f64 = 0.5;
/// The chances of staying at a best site that is spent, and of leaving one that has long stalled but is not spent.
const STAY_CHANCE: f64 = 0.2;
const LEAVE_CHANCE: f64 = 0.5;
/// The chance of leaving for unexplored space, and not for another basin.
const EXPLORE_CHANCE: f64 = 0.1;
const BASINS_TRIED: usize = 2;
/// A gain counts only beyond this share of the way to the target, so that a decoy is not polished.
const LEAST_GAIN: f64 = 0.05;
/// So many of the nearest pending trials and crashes keep a proposal away from them.
pub const AVOIDED: usize = 20;

pub struct Proposal {
    /// The logarithm of the share of the way to the target that the trial is expected to go.
    pub promise: f64,
    pub point: DomainPoint,
}

pub struct Descent<'a> {
    pub space: &'a Space<'a>,
    pub history: &'a History<'a>,
    pub goal: &'a MarginGoal<'a>,
    pub conditions: &'a [Process],
    pub is_noisy: bool,
}

impl Descent<'_> {
    /// None if the trial is better spent on unexplored space.
    pub fn propose(&self, dice: &mut RandomStream) -> Option<Proposal> {
        let fitting = self.fitting(0.0);
        let wide = fitting.fit(&telling(&self.goal.sites, self.goal.best.reading.place, fitting.taken()))?;
        // What mattered little so far may matter elsewhere, so neighbours are chosen by a milder measure.
        let measure: Vec<f64> = wide.kernel.relevance.iter().map(|relevance| relevance.sqrt()).collect();
        let has_target = self.goal.target.is_some();
        if !has_target || !dice.chance((self.goal.stall - 1.0).min(LEAVE_CHANCE)) {
            let proposal = self.at_best(&wide, &measure, dice);
            let is_spent = proposal.as_ref().is_none_or(|proposal| proposal.promise < self.spent());
            if !is_spent || (has_target && (self.goal.stall < LEAST_STALL || dice.chance(STAY_CHANCE))) {
                return proposal;
            }
        }
        if dice.chance(EXPLORE_CHANCE) {
            return None;
        }
        let basins = basins(self.goal, &wide, dice);
        let tried = basins.iter().take(BASINS_TRIED);
        let mut proposals =
            tried.filter_map(|basin| self.close_to(&basin.bottom, Some(basin.lower), &measure, dice));
        let found = proposals.find(|proposal| proposal.promise > SPENT)?;
        // Its promise is against the basin's own depth, and would outbid a check that is really near to failing.
        Some(Proposal { promise: SPENT + 1.5, ..found })
    }

    fn spent(&self) -> f64 {
        if self.goal.target.is_some() { SPENT } else { SPENT_WITHOUT_TARGET }
    }

    fn fitting(&self, zoom: f64) -> Fitting {
        Fitting { zoom, ..Fitting::wide(self.space, self.goal.target, self.is_noisy) }
    }

    fn neighbours(&self) -> usize {
        ((NEIGHBOURS * (self.space.parameters() + 1) as f64) as usize).min(MOST_NEIGHBOURS)
    }

    /// A proposal near the best site. If one model finds it spent, the other has a try.
    fn at_best(&self, wide: &Process, measure: &[f64], dice: &mut RandomStream) -> Option<Proposal> {
        let pays = |proposal: &Proposal| proposal.promise > self.spent();
        let can_zoom = self.goal.sites.len() > self.neighbours() * 4 / 3;
        let close =
            |dice: &mut RandomStream| self.close_to(&self.goal.best, None, measure, dice).filter(pays);
        let is_close_first = can_zoom && dice.chance(CLOSE_CHANCE);
        if is_close_first && let Some(proposal) = close(dice) {
            return Some(proposal);
        }
        let reach = if dice.chance(ROAM_CHANCE) { 1.0 } else { REACH };
        let region = Region { centre: self.centre(wide), reaches: vec![reach; self.space.ranges.len()] };
        let proposal = self.best_in(wide.clone(), &region, f64::MAX, dice);
        if can_zoom && !is_close_first && !proposal.as_ref().is_some_and(pays) {
            return close(dice).or(proposal);
        }
        proposal
    }

    /// The best site's place. Under noise its value may be luck, and the model knows better which site is best.
    fn centre(&self, model: &Process) -> &[f64] {
        let lowest = lowest_first(&self.goal.sites).into_iter().take(if self.is_noisy { 10 } else { 1 });
        let means = lowest.map(|site| (model.mean(site.reading.place), site.reading.place));
        means.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(self.goal.best.reading.place, |(_, place)| place)
    }

    /// A proposal from a close model around `bottom`. It leaves out the lower sites, and stays short of the nearest
    /// one, `lower`, since all slopes would otherwise lead back to a decoy.
    fn close_to(
        &self,
        bottom: &ScoredSite,
        lower: Option<&[f64]>,
        measure: &[f64],
        dice: &mut RandomStream,
    ) -> Option<Proposal> {
        let centre = bottom.reading.place;
        let others = self
            .goal
            .sites
            .iter()
            .filter(|site| !site.is_eligible || site.reading.value >= bottom.reading.value);
        let others: Vec<ModelReading> = others.map(|site| site.reading).collect();
        let chosen = nearest(others.iter().map(|reading| reading.place), centre, measure, self.neighbours());
        let readings: Vec<ModelReading> = chosen.into_iter().map(|at| others[at]).collect();
        let squares = readings.iter().map(|reading| squared_distance(reading.place, centre, measure));
        let spread = (squares.sum::<f64>() / readings.len() as f64 / measure.iter().sum::<f64>()).max(1e-12);
        let model = self.fitting(libm::log(WIDE_SPREAD / spread).max(0.0)).fit(&readings)?;

        let relevance = &model.kernel.relevance;
        let room = lower.map_or(f64::MAX, |lower| {
            squared_distance(centre, lower, relevance) / self.space.parameters() as f64
        });
        let reach = |relevance: &f64| (0.8 * (room / relevance).sqrt()).min(2.0 * spread.sqrt()).min(REACH);
        let region =
            Region { centre, reaches: relevance.iter().take(self.space.ranges.len()).map(reach).collect() };
        let highest = readings.iter().map(|reading| reading.value).fold(f64::MIN, f64::max);
        let depth = model.warp.apply(highest) - model.warp.apply(bottom.reading.value);
        self.best_in(model, &region, depth, dice)
    }

    /// The new point of most merit in `region`. Its promise is a share of the way to the target, or of `depth` if less.
    fn best_in(
        &self,
        mut model: Process,
        region: &Region,
        depth: f64,
        dice: &mut RandomStream,
    ) -> Option<Proposal> {
        let here = model.mean(region.centre);
        let target = self.goal.target.map(|target| model.warp.apply(target));
        let gap = target.map_or(model.warp.span(), |target| (here - target).min(depth)).max(1e-9);
        let avoided = |places: Vec<_>| {
            let chosen = nearest(places.iter().copied(), region.centre, &model.kernel.relevance, AVOIDED);
            chosen.into_iter().map(|at| places[at]).collect::<Vec<&[f64]>>()
        };
        let pending = avoided(self.history.pending.iter().map(Vec::as_slice).collect());
        let crashes = avoided(self.history.crashes());
        let counts =
            |place: &&&[f64]| region.holds(place) && self.conditions.iter().all(|one| one.is_positive(place));
        let awaited = pending
            .iter()
            .filter(counts)
            .map(|place| here - model.mean(place))
            .fold(0.0, f64::max)
            .min(0.9 * gap);
        for place in pending.into_iter().chain(crashes) {
            model.add(place, 1.0);
        }

        let luck = if self.is_noisy && target.is_some() { model.noise() } else { 0.0 };
        let bar = here - awaited - if target.is_some() { LEAST_GAIN * (gap - awaited) } else { 0.0 };
        let merit = Merit {
            space: self.space,
            region,
            margin: &model,
            bar,
            further: &[],
            target,
            luck,
            conditions: self.conditions,
        };
        // A place is not spent while a pending trial is expected to gain there.
        let proposal = |(merit, place): (f64, Vec<f64>)| Proposal {
            promise: (merit.max(libm::log(awaited / 2.0)) - libm::log(gap)).min(0.0),
            point: self.space.point_at(&place),
        };
        let ranked =
            merit.rank(dice).into_iter().filter(|(_, place)| target.is_some() || !self.goal.rules_out(place));
        ranked.map(proposal).find(|one| luck > gap / 10.0 || self.space.is_new(&one.point))
    }
}
