//! The bisection of a program that has shown no noise.

use serde::{Deserialize, Serialize};

use super::goal::CrossingGoal;
use super::responses::Responses;
use crate::rules::detail::{Shape, Tried};

/// Where the ends are alike, the range is cut into so many parts before it is said to hold no crossing.
pub(super) const SCANNED_PARTS: u32 = 16;
/// With no valid trial in so many parts, it gives up.
const HOPELESS_PARTS: u32 = 8;
/// A coarse result may come again by chance, so each side is repeated so often.
const COARSE_REPEATS: u64 = 4;
/// A commit is dear, so a yes or a no is repeated only within so many trials in all, and at least once. An outcome that
/// was as rare as the failures of a flaky test would be gets all its repeats.
const COMMIT_TRIALS: u64 = 14;
const RARE_SHARE: f64 = 0.3;

/// How finely the metrics of the condition would show noise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grain {
    #[default]
    YesOrNo,
    FewDigits,
    ManyDigits,
}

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

/// The repeats that `places` still lack.
fn repeats(responses: &Responses, goal: CrossingGoal, mut places: Vec<f64>, grain: Grain) -> Vec<f64> {
    let usable = responses.usable().count() as f64;
    let is_rare = |own: &Tried| {
        (responses.usable().filter(|tried| side(tried) == side(own)).count() as f64) < RARE_SHARE * usable
    };
    let lacking = |place: f64| {
        let tried = responses.at(place);
        let wanted = 1 + match (grain, goal.seeks_a_commit()) {
            (Grain::ManyDigits, _) | (Grain::FewDigits, true) => 1,
            (Grain::YesOrNo, true) if !is_rare(&tried) => {
                (COMMIT_TRIALS.saturating_sub(usable as u64) / 2).clamp(1, COARSE_REPEATS)
            }
            _ => COARSE_REPEATS,
        };
        std::iter::repeat_n(place, wanted.saturating_sub(tried.runs()) as usize)
    };
    places.dedup();
    places.into_iter().flat_map(lacking).collect()
}

/// The places to try next, side by side. One that has been tried is to be repeated. None are left once it is over.
pub fn lacking(responses: &Responses, goal: CrossingGoal, grain: Grain) -> Vec<f64> {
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
    new.unwrap_or_else(|| repeats(responses, goal, deciding, grain))
}
