//! A confidence sequence for the place at which a chance crosses its level.
//!
//! Each trial bets that the chance at its place is above the level, or below, as the working model foresees. That the
//! crossing lies in some gap implies a side for every place, and the bets against those sides multiply into a
//! nonnegative supermartingale. The gap is ruled out once that reaches 1/a. So by Ville's inequality the true gap is
//! ever ruled out with a chance of at most a, wherever the trials are put and whatever the shape on either side.

use serde::{Deserialize, Serialize};

use super::curves::Curves;
use super::exact::{self, SCANNED_PARTS};
use super::goal::CrossingGoal;
use super::responses::Responses;
use crate::base::text::round;
use crate::rules::detail::{Shape, Tried};

/// In a bet, the model counts as much as so many trials at the place itself.
const MODEL_WEIGHT: f64 = 200.0;
/// Chance alone gives a surprise of s in at most one of exp(s) looks.
const LEANING: f64 = 3.0;
const SURE: f64 = 8.0;
/// A place with so many trials and no valid one is left alone.
pub(super) const TRIES: u64 = 3;
/// Where the ends are alike: the trials at each inner place, and at one that seems to lie on the other side.
const SCANNED_TRIALS: u64 = 3;
const DOUBTED_TRIALS: u64 = 40;
/// Where it sets the level itself, ends that do not differ in so many trials each are alike.
const COMPARED_TRIALS: u64 = 100;
const CURVE_POINTS: u32 = 120;

/// The logarithm of how much likelier the trials at a place are by their own share than by `level`.
fn surprise(tried: &Tried, level: f64) -> f64 {
    let term = |times: u64, chance: f64| match times {
        0 => 0.0,
        _ => times as f64 * libm::log(times as f64 / tried.valid as f64 / chance),
    };
    term(tried.holds, level) + term(tried.valid - tried.holds, 1.0 - level)
}

/// One place, and the gap that follows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Account {
    /// The logarithm of what the bets on "below" and on "above" have won.
    won: [f64; 2],
    /// Whether it is ruled out that the condition ceases in the gap, and that it begins there.
    is_ruled_out: [bool; 2],
    /// The logarithm of the further gain that would rule each out.
    lacking: [f64; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bets {
    pub level: f64,
    /// Whether it moves the level to between the chances at the two ends.
    sets_its_level: bool,
    pub(super) curves: Curves,
    /// One for the gap before the first place, and then one for each of the responses.
    accounts: Vec<Account>,
}

impl Bets {
    /// The trials so far teach the model, and are not bet on.
    pub fn new(goal: CrossingGoal, responses: &Responses, level: f64, sets_its_level: bool) -> Self {
        let fitted = |earlier: Option<&Curves>| Curves::new(goal, level, earlier, &responses.all);
        let curves = fitted(Some(&fitted(Some(&fitted(None)))));
        Self { level, sets_its_level, curves, accounts: vec![Account::default(); responses.all.len() + 1] }
    }

    /// Settles the bet on a trial, and adds it to `responses`. One that was lost loses its bet.
    pub fn take(
        &mut self,
        goal: CrossingGoal,
        responses: &mut Responses,
        place: f64,
        holds: Option<bool>,
        alpha: f64,
    ) {
        let position = responses.position(place).unwrap_or_else(|at| {
            self.accounts.insert(at + 1, Account { won: [0.0; 2], ..self.accounts[at] });
            at
        });
        let coordinate = goal.axis().coordinate(place);
        let modelled = match holds {
            Some(holds) => self.curves.learn(coordinate, holds),
            None => self.curves.chance(coordinate),
        };
        let before = responses.at(place);
        let chance = (MODEL_WEIGHT * modelled + before.holds as f64) / (MODEL_WEIGHT + before.valid as f64);
        let is_above = chance > self.level;
        let factor = match holds.unwrap_or(!is_above) {
            true => chance / self.level,
            false => (1.0 - chance) / (1.0 - self.level),
        };
        self.accounts[position + 1].won[usize::from(is_above)] += libm::log(factor);
        responses.add(place, holds);
        self.rule_out(responses, -libm::log(alpha));
        if let Some(level) = self.better_level(responses) {
            *self = Self::new(goal, responses, level, true);
        } else if responses.runs() > self.curves.laid_out_at + self.curves.laid_out_at / 4 {
            self.curves = Curves::new(goal, self.level, Some(&self.curves), &responses.all);
        }
    }

    fn rule_out(&mut self, responses: &Responses, goal: f64) {
        // A place that has never had a valid trial has no chance to bet on.
        let won = |(account, tried): (&Account, &Tried)| if tried.valid > 0 { account.won } else { [0.0; 2] };
        let won = Vec::from_iter(self.accounts[1..].iter().zip(&responses.all).map(won));
        for begins in [0, 1] {
            // If it begins in a gap, the places before that are below the level, so their bets on "above" count.
            let mut capital: f64 = won.iter().map(|won| won[1 - begins]).sum();
            for (account, won) in self.accounts.iter_mut().zip([[0.0; 2]].iter().chain(&won)) {
                capital += won[begins] - won[1 - begins];
                account.is_ruled_out[begins] |= capital >= goal;
                account.lacking[begins] = goal - capital;
            }
        }
    }

    /// A level between the chances at the ends, if those surely differ and the present one is not well between them.
    fn better_level(&self, responses: &Responses) -> Option<f64> {
        let [first, last] = responses.ends().filter(|_| self.sets_its_level)?;
        let pooled = (first.holds + last.holds) as f64 / (first.valid + last.valid) as f64;
        let low = first.share().min(last.share());
        let high = first.share().max(last.share());
        let position = (self.level - low) / (high - low);
        let differ = surprise(&first, pooled) + surprise(&last, pooled) >= SURE - 1.0;
        // The end that varies more has been overstated by the luck that showed the difference.
        let share = if low + high < 1.0 { 0.4 } else { 0.6 };
        (differ && !(0.2..=0.8).contains(&position)).then(|| round(low + share * (high - low), 3))
    }

    fn side(&self, tried: &Tried, needed: f64) -> Option<bool> {
        (surprise(tried, self.level) >= needed).then(|| tried.share() > self.level)
    }

    /// Whether the chance at `tried` is above the level, if its own trials suggest either.
    pub(super) fn leaning(&self, tried: &Tried) -> Option<bool> {
        self.side(tried, LEANING)
    }

    /// The places around all gaps in which the condition may begin, or else cease. Beyond the last place there is none.
    pub(super) fn hull(&self, responses: &Responses, begins: bool) -> Option<[Option<f64>; 2]> {
        let is_open = |account: &Account| !account.is_ruled_out[usize::from(begins)];
        let first = self.accounts.iter().position(is_open)?;
        let last = self.accounts.iter().rposition(is_open)?;
        Some([first.checked_sub(1), Some(last)].map(|at| Some(responses.all.get(at?)?.place)))
    }

    /// The gain that would rule out the gap just before `place`, or else just after it.
    pub(super) fn lacking(&self, responses: &Responses, begins: bool, place: f64, is_after: bool) -> f64 {
        let gap = responses.position(place).map_or_else(|gap| gap, |at| at + usize::from(is_after));
        let account = self.accounts[gap];
        if account.is_ruled_out[usize::from(begins)] { 0.0 } else { account.lacking[usize::from(begins)] }
    }

    pub fn shape(&self, responses: &Responses) -> Shape {
        let sides = responses.ends().map(|ends| ends.map(|end| self.leaning(&end)));
        match sides {
            _ if responses.changes(|tried| self.side(tried, SURE)).len() > 1 => Shape::Several,
            Some([Some(first), Some(holds)]) if first == holds => Shape::Alike { holds },
            Some([Some(_), Some(begins)]) => match [begins, !begins].map(|way| self.hull(responses, way)) {
                [None, None] => Shape::Several,
                [Some([Some(before), Some(after)]), None] => Shape::Bracket { ends: [before, after], begins },
                _ => Shape::Unknown,
            },
            _ => Shape::Unknown,
        }
    }

    /// Where the ends are alike: the places that need trials before the range is said to hold no crossing.
    pub(super) fn unscanned(&self, goal: CrossingGoal, responses: &Responses, holds: bool) -> Vec<f64> {
        let is_unsure = |end: &Tried| {
            self.side(end, SURE).is_none() || self.sets_its_level && end.valid < COMPARED_TRIALS
        };
        let ends =
            Vec::from_iter(responses.ends().into_iter().flatten().filter(is_unsure).map(|end| end.place));
        if !ends.is_empty() {
            return ends;
        }
        let mut places = goal.axis().spread(SCANNED_PARTS);
        places.retain(|place| {
            let tried = responses.at(*place);
            let is_doubted = tried.valid > 0 && (tried.share() > self.level) != holds;
            tried.runs() < if is_doubted { DOUBTED_TRIALS } else { SCANNED_TRIALS }
        });
        places.extend(responses.new_place_beyond_the_ends(goal));
        places
    }

    /// Whether further trials could tell no more than `shape`.
    pub fn is_over(&self, goal: CrossingGoal, responses: &Responses, shape: Shape) -> bool {
        let is_unusable = |tried: &Tried| tried.valid == 0 && tried.lost >= TRIES;
        match shape {
            _ if responses.has_too_many_unusable() => true,
            Shape::Unknown => {
                responses.ends().is_none() && responses.untried(exact::opening(goal, true)).is_empty()
            }
            Shape::Several => true,
            Shape::Alike { holds } => self.unscanned(goal, responses, holds).is_empty(),
            Shape::Bracket { ends, .. } => {
                let is_stuck = || {
                    responses.within(ends).all(is_unusable)
                        && responses.new_place_within(goal, ends).is_none()
                };
                goal.is_reached(ends) || is_stuck()
            }
        }
    }

    /// The likeliest place of the crossing.
    pub fn estimate(&self, goal: CrossingGoal) -> f64 {
        goal.axis().place(self.curves.quantile(0.5))
    }

    /// The model's chance all along the range, and most finely around the crossing.
    pub fn curve(&self, goal: CrossingGoal) -> Vec<[f64; 2]> {
        let [low, high] = goal.axis().ends();
        let centre = self.curves.quantile(0.5);
        let point = |step: u32| {
            let offset = 2.0 * f64::from(step) / f64::from(CURVE_POINTS) - 1.0;
            let coordinate =
                centre + offset * offset * if offset < 0.0 { low - centre } else { high - centre };
            [goal.axis().place(coordinate), self.curves.chance(coordinate)]
        };
        (0..=CURVE_POINTS).map(point).collect()
    }
}
