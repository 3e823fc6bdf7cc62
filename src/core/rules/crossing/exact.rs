//! The bisection of a program that has shown no noise.

use super::goal::CrossingGoal;
use super::responses::Responses;
use crate::rules::detail::{Shape, Tried};

/// Where the ends are alike, the range is cut into so many parts before it is said to hold no crossing.
pub(super) const SCANNED_PARTS: u32 = 16;
/// With no valid trial in so many parts, it gives up.
const HOPELESS_PARTS: u32 = 8;
/// A yes or a no shows no noise in its digits, so each side is repeated so often.
const COARSE_REPEATS: u64 = 4;
/// A commit is repeated only once, unless its outcome was as rare as the failures of a flaky test would be.
const RARE_SHARE: f64 = 0.3;

/// The parts into which its first trials cut the range. The quarters can show a third crossing for one more trial.
pub fn opening(goal: CrossingGoal, is_noisy: bool) -> Vec<f64> {
    let exact = if goal.seeks_a_commit() { 1 } else { 4 };
    goal.axis().spread(if is_noisy { HOPELESS_PARTS } else { exact })
}

fn side(tried: &Tried) -> Option<bool> {
    Some(tried.holds > 0)
}

pub fn shape(responses: &Responses) -> Shape {
    match (responses.ends(), &responses.changes(side)[..]) {
        (None, _) => Shape::Unknown,
        (Some([first, _]), []) => Shape::Alike { holds: first.holds > 0 },
        (Some([first, _]), [ends]) => Shape::Bracket { ends: *ends, begins: first.holds == 0 },
        _ => Shape::Several,
    }
}

/// The repeats that `places` still lack. `has_digits` is whether any noise would show in a metric's digits.
fn repeats(responses: &Responses, goal: CrossingGoal, mut places: Vec<f64>, has_digits: bool) -> Vec<f64> {
    let usable = responses.usable().count() as f64;
    let is_rare = |own: &Tried| {
        (responses.usable().filter(|tried| side(tried) == side(own)).count() as f64) < RARE_SHARE * usable
    };
    let lacking = |place: f64| {
        let tried = responses.at(place);
        let is_one_enough = has_digits || goal.seeks_a_commit() && !is_rare(&tried);
        let wanted = 1 + if is_one_enough { 1 } else { COARSE_REPEATS };
        std::iter::repeat_n(place, wanted.saturating_sub(tried.runs()) as usize)
    };
    places.dedup();
    places.into_iter().flat_map(lacking).collect()
}

/// The places to try next, side by side. One that has been tried is to be repeated. None are left once it is over.
pub fn lacking(responses: &Responses, goal: CrossingGoal, has_digits: bool) -> Vec<f64> {
    let scan = |most: u32| {
        let spreads = (1..=most.ilog2()).map(|power| responses.untried(goal.axis().spread(1 << power)));
        spreads.into_iter().find(|places| !places.is_empty())
    };
    let first = responses.untried(opening(goal, false));
    let Some(ends) = responses.ends().filter(|_| first.is_empty()) else {
        return if first.is_empty() { scan(HOPELESS_PARTS).unwrap_or_default() } else { first };
    };
    let changes = responses.changes(side);
    let new = match changes[..] {
        _ if responses.has_too_many_unusable() => None,
        [] => scan(SCANNED_PARTS).or_else(|| Some(vec![responses.new_place_beyond_the_ends(goal)?])),
        [bracket] if !goal.is_reached(bracket) => {
            responses.new_place_within(goal, bracket).map(|place| vec![place])
        }
        _ => None,
    };
    let deciding = match changes.is_empty() {
        true => ends.map(|end| end.place).into(),
        false => changes.into_iter().take(2).flatten().collect(),
    };
    new.unwrap_or_else(|| repeats(responses, goal, deciding, has_digits))
}
