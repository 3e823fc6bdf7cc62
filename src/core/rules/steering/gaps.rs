//! The next point for several losses: the one that is expected to gain the most volume in a gap of their front.

use super::descent::AVOIDED;
use super::dice::RandomStream;
use super::fitting::Fitting;
use super::history::{History, ScoredSite, sorted, telling};
use super::merit::{Merit, Region};
use super::process::Process;
use super::search::DomainPoint;
use super::space::Space;
use crate::rules::front;

/// For each proposal the gaps beside about so many members are measured, and so many of the widest are searched.
const MEMBERS_LOOKED_AT: usize = 64;
const GAPS_TRIED: usize = 6;
/// Each loss is of interest up to the upper quartile of so many first trials, or the front's end, and as far again.
const FIRST_TRIALS: usize = 20;
const BEYOND: f64 = 1.0;
/// A gain counts only beyond this share of each loss's span, so that no trial is spent on a hair's breadth.
const LEAST_GAIN: f64 = 1e-3;

pub struct GapSearch<'a> {
    pub space: &'a Space<'a>,
    pub history: &'a History<'a>,
    pub is_noisy: bool,
}

/// The places that no other beats, with their losses.
type PlacedFront<'a> = Vec<(&'a [f64], Vec<f64>)>;

/// The far corner of a box in which no member lies, and which is as wide as it can be. It is found from `member`, by
/// asking for a gain on the loss `first` and then giving way on each of the others.
fn gap_beside(front: &PlacedFront, member: &[f64], first: usize, ends: &[f64]) -> Vec<f64> {
    let mut corner = member.to_vec();
    for step in 1..=corner.len() {
        let loss = (first + step) % corner.len();
        let is_inside = |other: &&Vec<f64>| (0..corner.len()).all(|at| at == loss || other[at] < corner[at]);
        let blocking = front.iter().map(|(_, other)| other).filter(is_inside);
        corner[loss] = blocking.map(|other| other[loss]).fold(ends[loss], f64::min);
    }
    corner
}

/// The worst value of a loss that is still of interest.
fn end_of(sites: &[ScoredSite], on_the_front: impl Iterator<Item = f64>) -> f64 {
    let first = sorted(sites.iter().take(FIRST_TRIALS).map(|site| site.reading.value));
    let values = sorted(on_the_front.chain([first[first.len() * 3 / 4]]));
    let worst = values[values.len() - 1];
    worst + BEYOND * (worst - values[0])
}

impl<'a> GapSearch<'a> {
    /// `conditions` gives the models of what must hold, which are most exact near a place.
    pub fn propose(
        &self,
        conditions: impl Fn(&[f64]) -> Vec<Process>,
        dice: &mut RandomStream,
    ) -> Option<DomainPoint> {
        let mut losses = Vec::from_iter((0..self.history.checks()).map(|loss| self.history.margins(loss)));
        losses.retain(|sites| sites.iter().any(|site| site.reading.value != sites[0].reading.value));
        let eligible = losses.first()?.iter().enumerate().filter(|(_, site)| site.is_eligible);
        let values = |at: usize| losses.iter().map(|sites| sites[at].reading.value).collect();
        let mut front: PlacedFront = front::of(eligible.map(|(at, site)| (site.reading.place, values(at))));
        let centre = front.get(dice.below(front.len() as u64) as usize)?.0;
        let fitting = Fitting::wide(self.space, None, self.is_noisy);
        let fit = |sites: &Vec<ScoredSite>| fitting.fit(&telling(sites, centre, fitting.taken()));
        let mut models: Vec<Process> = losses.iter().map(fit).collect::<Option<_>>()?;
        let conditions = conditions(centre);

        let expected = |place: &'a [f64]| {
            (place, models.iter().map(|model| model.warp.undo(model.mean(place))).collect::<Vec<f64>>())
        };
        if self.is_noisy {
            front = front::of(front.iter().map(|(place, _)| expected(place)));
        }
        let ends =
            losses.iter().enumerate().map(|(at, sites)| end_of(sites, front.iter().map(|own| own.1[at])));
        let ends = Vec::from_iter(ends);
        let counts = |place: &&Vec<f64>| conditions.iter().all(|condition| condition.is_positive(place));
        let pending = &self.history.pending[self.history.pending.len().saturating_sub(AVOIDED)..];
        for (place, losses) in pending.iter().filter(counts).map(|place| expected(place)) {
            front::admit(&mut front, place, losses);
        }
        for model in &mut models {
            pending.iter().for_each(|place| _ = model.add(place, 1.0));
        }

        let spans = front::spans(front.iter().map(|(_, losses)| losses.as_slice()).chain([ends.as_slice()]));
        let mut gaps = Vec::new();
        let share = MEMBERS_LOOKED_AT as f64 / front.len() as f64;
        let members = Vec::from_iter(front.iter().filter(|_| dice.chance(share)));
        for ((place, member), first) in
            members.into_iter().flat_map(|one| (0..models.len()).map(move |at| (one, at)))
        {
            let corner = gap_beside(&front, member, first, &ends);
            let width: f64 =
                corner.iter().zip(member).zip(&spans).map(|((far, near), span)| (far - near) / span).sum();
            gaps.push((libm::log(width.max(1e-12)) + dice.gumbel() / 2.0, *place, corner));
        }
        gaps.sort_by(|a, b| b.0.total_cmp(&a.0));
        let bids = gaps.iter().take(GAPS_TRIED).filter_map(|(_, place, corner)| {
            let bars = corner.iter().zip(&spans).map(|(far, span)| far - LEAST_GAIN * span);
            self.best_under(&models, &Vec::from_iter(bars), place, &conditions, dice)
        });
        bids.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    }

    /// The new point that is expected to lie furthest under all `bars`, with the logarithm of that volume.
    fn best_under(
        &self,
        models: &[Process],
        bars: &[f64],
        centre: &[f64],
        conditions: &[Process],
        dice: &mut RandomStream,
    ) -> Option<(f64, DomainPoint)> {
        let warped =
            Vec::from_iter(models.iter().zip(bars).map(|(model, bar)| (model, model.warp.apply(*bar))));
        let (&(margin, bar), further) = warped.split_first()?;
        let region = Region { centre, reaches: vec![1.0; self.space.ranges.len()] };
        let merit = Merit {
            space: self.space,
            region: &region,
            margin,
            bar,
            further,
            target: None,
            luck: 0.0,
            conditions,
        };
        let mut points =
            merit.rank(dice).into_iter().map(|(merit, place)| (merit, self.space.point_at(&place)));
        let (merit, point) = points.find(|(_, point)| self.space.is_new(point))?;
        let stretch: f64 =
            models.iter().zip(bars).map(|(model, bar)| libm::log(model.warp.slope(*bar))).sum();
        Some((merit - stretch, point))
    }
}
