//! The trials that would decide under `all`, and what came of repeating them.

use serde::{Deserialize, Serialize};

use super::terms::{Counted, Terms};
use super::witness::Witness;
use crate::base::limits::VIOLATIONS_TO_REPEAT;
use crate::evidence::trial::{Outcome, Role};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repeats {
    first_pass: Option<Witness>,
    violators: Vec<Witness>,
    has_invalid_case: bool,
    /// That of the repeat of a pass.
    pub of_a_pass: Option<Outcome>,
    /// Those of the repeats of the violations, in their order.
    pub outcomes: Vec<Outcome>,
}

impl Repeats {
    pub fn observe(&mut self, terms: Terms, Counted { trial, outcome, .. }: &Counted) {
        match (trial.spec.role, outcome) {
            _ if trial.spec.shrinking => {}
            (Role::Repeat, _) if self.violators.is_empty() => {
                self.of_a_pass = Some(*outcome);
                // On a fresh seed it is a violation in its own right, and is repeated like any other.
                let is_new = *outcome == Outcome::Violation && terms.seeks_noise() && terms.takes_seed;
                self.violators.extend(is_new.then(|| trial.clone()));
            }
            (Role::Repeat, _) => self.outcomes.push(*outcome),
            // Where noise is sought, the repeat that seeks it confirms the passes too.
            (Role::Case, Outcome::Pass) if !terms.seeks_noise() => {
                _ = self.first_pass.get_or_insert_with(|| trial.clone())
            }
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
            return self.first_pass.as_ref().filter(|_| !self.has_invalid_case && self.of_a_pass.is_none());
        }
        self.violators.get(self.outcomes.len()).filter(|_| self.recurred().is_none())
    }

    pub fn has_violation(&self) -> bool {
        !self.violators.is_empty()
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
