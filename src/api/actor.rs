//! What a driver may do: act, and see what a driver may see.

use serde_json::Value;

use super::Campaign;
use crate::base::error::{Result, refuse};
use crate::driver::desk::Outcome;
use crate::ledger::action::Request;

/// What a driver may know of a campaign. No seed is part of it.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Observation {
    /// The phase, as `inquest status` names it.
    pub phase: String,
    /// Whether it takes no further step, because it has ended or paused.
    pub done: bool,
    /// The root's status.
    pub verdict: String,
    /// The rules, the hypothesis, the budget, the skills and the capabilities, as a model is told them.
    pub instructions: String,
    /// The ledger, the workspace's files, the operator's advice and the next step, as text.
    pub situation: String,
    /// The claims, as in `inquest status --json`.
    pub claims: Vec<Value>,
    /// What came of the last step.
    pub outcome: Option<Outcome>,
}

/// Chooses a campaign's actions. See [`Campaign::drive`].
pub trait Driver {
    /// The next action, as `{"action": NAME, ...}`, or nothing to stop.
    fn next_action(&mut self, observation: &Observation) -> Option<Value>;
}

/// The part of a campaign that is safe to hand to a driver.
///
/// It cannot read a seed or a row, fork, or do anything but ask the action gate.
pub struct Actor<'a>(pub(super) &'a mut Campaign);

impl Actor<'_> {
    /// Takes `{"action": NAME, ...}`, after any actions that the plan still has.
    ///
    /// A refusal is an [`Outcome`] that is not `ok`, and costs an action like any other.
    ///
    /// # Errors
    ///
    /// If `action` names none, the campaign has ended or paused, or its record cannot be written.
    pub fn step(&mut self, action: Value) -> Result<Outcome> {
        let Some(request) = action.as_object().cloned().and_then(Request::from_object) else {
            refuse!(
                "that is not an action",
                "give an object like {{\"action\": \"read\", \"path\": \"main.py\"}}"
            );
        };
        let outcome = self.0.advance(Some(request))?;
        Ok(outcome.unwrap_or_else(|| Outcome {
            ok: false,
            text: "not done: the campaign ended or paused first".to_owned(),
        }))
    }

    /// Where the campaign stands.
    ///
    /// # Errors
    ///
    /// If its record cannot be read.
    pub fn observe(&self) -> Result<Observation> {
        self.0.observation()
    }
}
