//! What a driver may do: act, and see what a driver may see.

use serde_json::Value;

use super::observation::Observation;
use super::owner::Campaign;
use crate::base::error::Result;
use crate::driver::queue::ActionOutcome as Outcome;

/// The part of a campaign that is safe to hand to a driver.
///
/// It cannot read a seed or a row, fork, or do anything but ask the action gate.
pub struct Actor<'a>(&'a mut Campaign);

impl Campaign {
    /// The powers that a driver may be given.
    pub fn actor(&mut self) -> Actor<'_> {
        Actor(self)
    }
}

impl Actor<'_> {
    /// Takes `{"action": NAME, ...}`, after any actions that the plan still has.
    ///
    /// A refusal is an [`Outcome`] that is not `ok`, and costs an action like any other.
    ///
    /// # Errors
    ///
    /// If `action` names none, the campaign has ended or paused, or its record cannot be written.
    pub fn step(&mut self, action: Value) -> Result<Outcome> {
        self.0.act(&action)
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
