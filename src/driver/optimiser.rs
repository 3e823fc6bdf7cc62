//! The values that the plan submits when it has ranges and no driver. They follow from the state alone.

use std::collections::BTreeSet;

use serde_json::json;

use crate::base::digest::Digest;
use crate::base::limits::MODELLED_CANDIDATES;
use crate::base::text::round;
use crate::evidence::cases::{self, Case};
use crate::evidence::improve::Improve;
use crate::evidence::ranges::Ranges;
use crate::ledger::action::{Request, Submit};
use crate::ledger::state::State;
use crate::rules::surrogate::{ScoredPlace, Surrogate};

/// So many places are drawn from the whole cube, and then so many around the most promising, at each of these reaches.
const SCATTERED: usize = 300;
const NEARBY: usize = 100;
const REACHES: [f64; 6] = [0.3, 0.1, 0.03, 0.01, 0.003, 0.001];

/// Numbers from 0 to 1 that depend only on the campaign's seed and on the candidate's number.
struct Draws {
    entropy: Digest,
    taken: u64,
}

impl Draws {
    fn next(&mut self) -> f64 {
        self.taken += 1;
        self.entropy.draw_share("proposal", self.taken)
    }

    fn anywhere(&mut self, dimensions: usize) -> Vec<f64> {
        (0..dimensions).map(|_| self.next()).collect()
    }

    fn near(&mut self, place: &[f64], reach: f64) -> Vec<f64> {
        place.iter().map(|share| (share + reach * (2.0 * self.next() - 1.0)).clamp(0.0, 1.0)).collect()
    }
}

fn place_of(ranges: &Ranges, values: &Case) -> Vec<f64> {
    let number = |name: &String| values.get(name).and_then(|value| value.0.as_f64());
    ranges.iter().map(|(name, range)| range.share_of(number(name).unwrap_or(range.min))).collect()
}

/// The values at `place`, with no more digits than matter.
fn values_at(ranges: &Ranges, place: &[f64]) -> Case {
    let values = ranges.iter().zip(place).map(|((name, range), share)| {
        let exact = range.sample(*share).0.as_f64().unwrap_or(range.min);
        let is_close = |short: &f64| {
            range.holds(*short) && (range.share_of(*short) - range.share_of(exact)).abs() < 1e-5
        };
        (
            name.clone(),
            range.scalar((1..17).map(|digits| round(exact, digits)).find(is_close).unwrap_or(exact)),
        )
    });
    values.collect()
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Each candidate's place and loss. One that failed counts as the worst.
fn observations(state: &State, improve: &Improve) -> Vec<ScoredPlace> {
    let sign = if improve.maximize.is_some() { -1.0 } else { 1.0 };
    let candidates = &state.search.candidates;
    let mut losses: Vec<f64> = candidates.iter().filter_map(|one| Some(sign * one.score?)).collect();
    losses.sort_by(f64::total_cmp);
    let [least, middle, worst] = [0, losses.len() / 2, losses.len().saturating_sub(1)]
        .map(|at| losses.get(at).copied().unwrap_or(0.0));
    // A run that diverged would otherwise flatten every difference among the good ones.
    let unit = [middle - least, worst - least, 1.0].into_iter().find(|unit| *unit > 0.0).unwrap_or(1.0);
    let observe = |number| {
        let (candidate, attempt) = state.candidate(number)?;
        let trials = attempt.course.scores().map_or(1, |scores| scores.own.count.max(1));
        let loss = candidate.score.map_or(worst, |score| sign * score);
        let loss = libm::log1p(((loss - least) / unit).min(1e12));
        Some(ScoredPlace { place: place_of(&improve.ranges, &candidate.values), loss, weight: trials as f64 })
    };
    (0..candidates.len()).filter_map(observe).collect()
}

struct Proposer<'a> {
    ranges: &'a Ranges,
    tried: BTreeSet<String>,
    draws: Draws,
}

impl Proposer<'_> {
    /// The one among `places` that has the most `merit` and has not been tried, with that merit.
    fn choose(&self, places: Vec<Vec<f64>>, merit: impl Fn(&[f64]) -> f64) -> Option<(f64, Vec<f64>)> {
        let new = places.into_iter().map(|place| values_at(self.ranges, &place));
        let new = new.filter(|values| !self.tried.contains(&cases::describe(values)));
        let judged = new.map(|values| place_of(self.ranges, &values)).map(|place| (merit(&place), place));
        judged.max_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn scatter(&mut self, count: usize) -> Vec<Vec<f64>> {
        (0..count).map(|_| self.draws.anywhere(self.ranges.len())).collect()
    }

    /// A place well away from those that were `seen`. Among many draws, that would always be a corner.
    fn explore(&mut self, seen: &[ScoredPlace]) -> Option<Vec<f64>> {
        let room =
            |place: &[f64]| seen.iter().map(|one| distance(&one.place, place)).fold(f64::MAX, f64::min);
        let found = [3, SCATTERED, 100 * SCATTERED].into_iter().find_map(|count| {
            let places = self.scatter(count);
            self.choose(places, room)
        });
        found.map(|(_, place)| place)
    }

    /// The place where a gain over `best` is expected to be largest.
    fn exploit(&mut self, seen: &[ScoredPlace], best: &[f64]) -> Option<Vec<f64>> {
        let model = Surrogate::fit(seen)?;
        let [bar, _] = model.predict(best);
        let merit = |place: &[f64]| model.expected_improvement(place, bar);
        let lowest = seen.iter().min_by(|a, b| a.loss.total_cmp(&b.loss))?;
        let places = self.scatter(SCATTERED);
        let far = self.choose(places, merit);
        let climbs = [far, Some((f64::MIN, lowest.place.clone()))].into_iter().flatten().map(|mut found| {
            for reach in REACHES {
                let places = (0..NEARBY).map(|_| self.draws.near(&found.1, reach)).collect();
                found = self.choose(places, merit).filter(|nearby| nearby.0 > found.0).unwrap_or(found);
            }
            found
        });
        climbs
            .filter(|(merit, _)| *merit > f64::MIN)
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, place)| place)
    }
}

/// The next `submit`, unless every value of the ranges has been tried.
pub fn next(state: &State) -> Option<Request> {
    let (improve, _) = state.improvement()?;
    let ranges = &improve.ranges;
    let candidates = &state.search.candidates;
    let mut proposer = Proposer {
        ranges,
        tried: candidates.iter().map(|one| cases::describe(&one.values)).collect(),
        draws: Draws { entropy: Digest::of_json(&(state.seed, "optimiser", candidates.len())), taken: 0 },
    };
    let best = place_of(ranges, &candidates.get(state.search.best)?.values);
    let mut seen = observations(state, improve);
    let is_informed = seen.len() as u64 > (ranges.len() as u64 + 3).min(improve.candidates / 3).max(2);
    seen.sort_by(|a, b| distance(&a.place, &best).total_cmp(&distance(&b.place, &best)));
    let modelled = &seen[..seen.len().min(MODELLED_CANDIDATES)];
    let is_flat = modelled.iter().all(|one| one.loss == modelled[0].loss);
    let (note, place) = match (is_informed && !is_flat).then(|| proposer.exploit(modelled, &best)).flatten() {
        Some(place) => ("the optimiser's best guess", place),
        None => ("a first look at these values", proposer.explore(&seen)?),
    };
    let submit = Submit { note: note.to_owned(), values: values_at(ranges, &place) };
    Some(Request::new("submit".to_owned(), json!(submit)))
}
