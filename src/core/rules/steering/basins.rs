//! The low points to turn to when the lowest one seems to be a decoy.

use super::dice::RandomStream;
use super::goal::{MarginGoal, SLIGHT};
use super::history::{ScoredSite, lowest_first, stall};
use super::process::Process;
use super::space::squared_distance;

/// So many of the lowest sites are looked at, and so many of those that stand apart are tested for a rim.
const LOOKED_AT: usize = 600;
const TESTED: usize = 100;
/// A site stands apart if the nearest lower one is at least so far away, as a squared distance in the model's measure.
const LEAST_ROOM: f64 = 0.01;
/// With no target, nothing says that there is a better basin, so a rim must be sure by so many deviations.
const SURE: f64 = 3.0;
/// What a basin's score gains with the logarithm of its room, and loses with that of its rank and with its stall.
const ROOM_WEIGHT: f64 = 0.5;
const RANK_WEIGHT: f64 = 0.3;
const STALL_WEIGHT: f64 = 2.0;

/// A site that a rim parts from the nearest lower one.
pub struct Basin<'a> {
    pub bottom: ScoredSite<'a>,
    pub lower: &'a [f64],
}

/// The basins apart from that of the lowest site. Deep and roomy ones that have not been worked on in vain come first.
pub fn basins<'a>(goal: &MarginGoal<'a>, model: &Process, dice: &mut RandomStream) -> Vec<Basin<'a>> {
    let relevance = &model.kernel.relevance;
    let apart =
        |a: &ScoredSite, b: &ScoredSite| squared_distance(a.reading.place, b.reading.place, relevance);
    let least_room = LEAST_ROOM * (relevance.iter().sum::<f64>() / 6.0).min(1.0);
    let order = lowest_first(&goal.sites);
    let standing_apart = order.iter().enumerate().take(LOOKED_AT).filter_map(|(rank, site)| {
        let rooms = order[..rank].iter().map(|lower| (apart(site, lower), lower.reading.place));
        let (room, lower) = rooms.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (room >= least_room).then_some((room, Basin { bottom: *site, lower }))
    });
    let caution = if goal.target.is_some() { 0.0 } else { SURE };
    let mut scored = Vec::new();
    for (rank, (room, basin)) in standing_apart.take(TESTED).enumerate() {
        let on_the_way = |share: f64| {
            let place = basin.bottom.reading.place.iter().zip(basin.lower).map(|(a, b)| a + share * (b - a));
            model.judge(&place.collect::<Vec<_>>(), &mut [], |mean, deviation| {
                [mean - caution * deviation, 0.0, 0.0]
            })
        };
        let here = model.warp.apply(basin.bottom.reading.value);
        let rim = [0.15, 0.35, 0.6].map(on_the_way).into_iter().fold(f64::MIN, f64::max);
        if rim <= here {
            continue;
        }
        let gap = (here - model.warp.apply(goal.target.unwrap_or(goal.best.reading.value))).max(1e-9);
        let depth = (rim - here - model.noise()).max(0.02 * gap);
        let inside = goal.sites.iter().filter(|other| apart(other, &basin.bottom) < room / 2.0);
        let stall =
            stall(inside, |value| model.warp.apply(value) <= here + SLIGHT * depth.min(gap)) / goal.patience;
        let promise = libm::log(depth / (depth + gap)) + ROOM_WEIGHT * libm::log(room);
        let doubt = RANK_WEIGHT * libm::log1p(rank as f64) + STALL_WEIGHT * stall;
        scored.push((promise - doubt + dice.share() / 2.0, basin));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, basin)| basin).collect()
}
