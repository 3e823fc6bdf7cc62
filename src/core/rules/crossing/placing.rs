//! Where the next trial of a noisy program goes.
//!
//! A gap is ruled out by trials between it and the crossing, and most quickly by those furthest from the crossing. So
//! they go to the two edges of the interval that would be the answer.

use super::axis::Axis;
use super::bets::{Bets, TRIES};
use super::goal::CrossingGoal;
use super::responses::Responses;
use crate::evidence::check::Check;
use crate::rules::detail::{Shape, Tried};

/// An edge that is not ruled out costs at least this gain, since luck can take back what it has.
const LEAST_GAIN: f64 = 1.0;

struct Placer<'a> {
    goal: CrossingGoal<'a>,
    responses: &'a Responses,
    bets: &'a Bets,
    axis: Axis,
    /// The places around the gaps that are not ruled out, and the likeliest crossing between them.
    hull: [f64; 2],
    centre: f64,
    begins: bool,
}

impl Placer<'_> {
    /// The edges of the interval that would have the wanted precision, or else would decide the checks.
    fn wanted_edges(&self) -> [f64; 2] {
        let Self { goal, centre, hull: [before, after], .. } = *self;
        if goal.is_listed() {
            return [centre; 2];
        }
        if !goal.evidence.expect.is_empty() {
            let bounds = || goal.evidence.expect.iter().filter_map(Check::threshold);
            // The interval must leave the bound out, so its edge lies a little nearer to the crossing.
            let inside =
                |bound: f64| Axis::near(bound + (centre - bound) / 12.0, (centre - bound).abs() / 12.0);
            return [
                bounds().filter(|bound| *bound < centre).reduce(f64::max).map_or(self.axis.0.min, inside),
                bounds().filter(|bound| *bound > centre).reduce(f64::min).map_or(self.axis.0.max, inside),
            ];
        }
        let half = goal.precision().unwrap_or(0.0) + if self.axis.0.integer { 0.5 } else { 0.0 };
        let step = half / 2.0;
        let around = |middle: f64| {
            let middle = Axis::near(middle, step).max(before + half).min(after - half);
            [middle - half, middle + half]
                .map(|edge| if self.axis.0.integer { edge } else { self.axis.tidy(edge) })
        };
        let choices = (-2..=2).map(|steps| around(centre + f64::from(steps) * step));
        let cheapest = choices.map(|edges| (self.cost_of(edges), edges)).min_by(|a, b| a.0.total_cmp(&b.0));
        cheapest.map_or([centre; 2], |(_, edges)| edges)
    }

    /// In proportion to the trials that would rule out all beyond `edges`. A trial wins as the square of its distance
    /// from the crossing, and what has been won at an edge or inside it need not be won again.
    fn cost_of(&self, edges: [f64; 2]) -> f64 {
        let cost = |side: usize| {
            let distance = [self.centre - edges[0], edges[1] - self.centre][side];
            let lacking = self.bets.lacking(self.responses, self.begins, edges[side], side == 1);
            if lacking > 0.0 {
                (lacking + LEAST_GAIN) / (distance / (edges[1] - edges[0])).max(1e-9).powi(2)
            } else {
                0.0
            }
        };
        cost(0) + cost(1)
    }

    /// While the crossing is known less well than that, trials further out tell more, up to about the curve's scale.
    fn exploring_edges(&self, [left, right]: [f64; 2]) -> [f64; 2] {
        let curves = &self.bets.curves;
        let reach = (curves.spread() / 2.0).min(curves.scale());
        let centre = self.axis.coordinate(self.centre);
        let [from, to] = [-reach, reach].map(|offset| self.axis.round_place(centre + offset, reach / 4.0));
        [left.min(from), right.max(to)]
    }

    /// Among whole numbers each edge moves inwards, but stays on its own side.
    fn as_places(&self, [left, right]: [f64; 2]) -> [f64; 2] {
        let below = self.centre.floor().min(self.axis.0.max - 1.0);
        let edges = match self.axis.0.integer {
            true => [left.ceil().min(below), right.floor().max(below + 1.0)],
            false => [left, right],
        };
        edges.map(|edge| self.axis.tidy(edge))
    }

    /// `place`, unless it is unusable. Then a place near it, or else the usable one on its `side`.
    fn usable(&self, place: f64, side: usize) -> Option<f64> {
        let may_serve = |tried: &Tried| tried.valid > 0 || tried.lost < TRIES;
        if may_serve(&self.responses.at(place)) {
            return Some(place);
        }
        let before = self.responses.usable().rfind(|tried| tried.place < place);
        let after = self.responses.usable().find(|tried| tried.place > place);
        let around = [before.or(after)?.place, after.or(before)?.place];
        let retried =
            || self.responses.within(around).find(|tried| may_serve(tried)).map(|tried| tried.place);
        self.responses.new_place_within(self.goal, around).or_else(retried).or(Some(around[side]))
    }
}

/// The place for the trial with this `number`. `waiting` are those of the trials that have no outcome yet.
pub fn next_place(
    goal: CrossingGoal,
    responses: &Responses,
    bets: &Bets,
    waiting: &[f64],
    number: u64,
) -> Option<f64> {
    let runs =
        |place: &f64| responses.at(*place).runs() + waiting.iter().filter(|own| *own == place).count() as u64;
    if let Shape::Alike { holds } = bets.shape(responses) {
        return bets.unscanned(goal, responses, holds).into_iter().min_by_key(runs);
    }
    let ends = responses.ends()?;
    let unsettled = ends.iter().filter(|end| bets.leaning(end).is_none()).map(|end| end.place);
    if let Some(place) = unsettled.min_by_key(runs).filter(|place| runs(place) <= 2 + number / 4) {
        return Some(place);
    }
    let axis = goal.axis();
    let begins = ends[1].share() >= ends[0].share();
    let open = bets.hull(responses, begins).unwrap_or_default();
    let hull = [0, 1].map(|side| open[side].unwrap_or(ends[side].place));
    let centre = bets.estimate(goal).max(hull[0]).min(hull[1]);
    let placer = Placer { goal, responses, bets, axis, hull, centre, begins };
    let wanted = placer.wanted_edges();
    let halved = hull.map(|end| Axis::near(end.midpoint(centre), (end - centre).abs() / 4.0));
    let first_side = (number % 2) as usize;
    let is_needed = |side: usize, edge: f64| open[side].is_none_or(|end| [end < edge, end > edge][side]);
    let choices = [placer.exploring_edges(wanted), wanted, halved].map(|edges| placer.as_places(edges));
    let mut edges =
        choices.iter().flat_map(|edges| [first_side, 1 - first_side].map(|side| (side, edges[side])));
    let (side, edge) =
        edges.find(|(side, edge)| is_needed(*side, *edge)).unwrap_or((first_side, choices[2][first_side]));
    placer.usable(edge, side)
}
