//! The trials that would decide under `all`, and what came of repeating them.

use serde::{Deserialize, Serialize};

use super::tally::Witness;
use super::terms::Counted;
use crate::base::limits::VIOLATIONS_TO_REPEAT;
use crate::evidence::trial::{Outcome, Role};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repeats {
    first_pass: Option<Witness>,
    violators: Vec<Witness>,
    has_invalid_case: bool,
    /// In the order of the repeats.
    pub outcomes: Vec<Outcome>,
}

impl Repeats {
    pub fn observe(&mut self, Counted { trial, outcome, .. }: &Counted) {
        match (trial.spec.role, outcome) {
            _ if trial.spec.shrinking => {}
            (Role::Repeat, _) => self.outcomes.push(*outcome),
            (Role::Case, Outcome::Pass) => _ = self.first_pass.get_or_insert_with(|| trial.clone()),
            (Role::Case, Outcome::Invalid) => self.has_invalid_case = true,
            (Role::Case, Outcome::Violation) if self.violators.len() < VIOLATIONS_TO_REPEAT => {
                self.violators.push(trial.clone());
            }
            _ => {}
        }
    }

    /// The trial to repeat next, if no further case runs.
    pub fn due(&self) -> Option<&Witness> {
        if self.violators.is_empty() {
            return self.first_pass.as_ref().filter(|_| !self.has_invalid_case && self.outcomes.is_empty());
        }
        self.violators.get(self.outcomes.len()).filter(|_| self.recurred().is_none())
    }

    /// The violation whose repeat was one too.
    pub fn recurred(&self) -> Option<&Witness> {
        self.violators.get(self.outcomes.iter().position(|outcome| *outcome == Outcome::Violation)?)
    }

    /// Whether a further violation would be of use: each so far has failed to recur, and another may be repeated.
    pub fn want_a_violation(&self) -> bool {
        let are_all_repeated = self.outcomes.len() >= self.violators.len();
        are_all_repeated && self.recurred().is_none() && self.violators.len() < VIOLATIONS_TO_REPEAT
    }
}
