//! The scores of a race's entrant and of its rival, trial by trial.

use serde::{Deserialize, Serialize};

use super::moments::Moments;
use super::noise::key_of;
use super::readings::LARGEST_SCORE;
use super::witness::Witness;
use crate::evidence::contract::Evidence;
use crate::evidence::measured::EXIT_CODE;
use crate::evidence::metrics;
use crate::evidence::race::Race;
use crate::evidence::trial::Outcome;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub own: Moments,
    pub rivals: Moments,
    pub gains: Moments,
    /// The first trial in which the entrant gave no score, or broke `expect`.
    pub fault: Option<(Witness, Outcome)>,
    /// The trials in which only the rival failed. They are left out.
    pub unpaired: u64,
}

impl Scores {
    /// Takes a trial, and returns the entrant's score and its rival's if both have one.
    pub(super) fn take(
        &mut self,
        evidence: &Evidence,
        race: &Race,
        trial: Witness,
        outcome: Outcome,
    ) -> Option<[f64; 2]> {
        let number = |name: &str| metrics::lookup(&trial.checked, name)?.as_f64();
        let score = |arm: &str| {
            let has_succeeded = number(&format!("{arm}.{EXIT_CODE}")) == Some(0.0);
            number(&race.metric_of(arm)).filter(|_| outcome == Outcome::Pass || has_succeeded)
        };
        let own = score(race.entrant());
        let rivals = race.rival().map_or_else(|| race.known_in(|| key_of(&trial.spec.case)).or(own), score);
        let meets_checks = || evidence.expect.iter().all(|check| check.holds(&trial.checked) == Ok(true));
        match (own, rivals) {
            (Some(own), Some(rivals)) if outcome == Outcome::Pass => {
                let [own, rivals] = [own, rivals].map(|score| score.clamp(-LARGEST_SCORE, LARGEST_SCORE));
                self.own.add(own);
                self.rivals.add(rivals);
                self.gains.add(race.gain(own, rivals));
                return Some([own, rivals]);
            }
            (Some(_), None) if meets_checks() => self.unpaired += 1,
            (Some(_), None) => _ = self.fault.get_or_insert((trial, Outcome::Violation)),
            _ => _ = self.fault.get_or_insert((trial, outcome)),
        }
        None
    }

    /// Whether each arm has given one and the same score in every trial.
    pub fn are_constant(&self) -> bool {
        self.own.squares == 0.0 && self.rivals.squares == 0.0
    }

    /// Whether an interval with no width is to be believed at `level`. Scores of a few kinds, such as 0 and 1, often
    /// repeat by chance, so where neither arm has varied there must be as many trials as a sign test needs.
    pub(super) fn outweigh_chance(&self, level: f64) -> bool {
        !self.are_constant() || libm::exp2(-(self.gains.count as f64)) <= level
    }
}
