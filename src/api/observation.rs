//! What a driver sees, and how it answers.

use serde_json::Value;

use crate::driver::queue::ActionOutcome as Outcome;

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

/// Chooses a campaign's actions. See [`Campaign::drive`](crate::Campaign::drive).
pub trait Driver {
    /// The next action, as `{"action": NAME, ...}`, or nothing to stop.
    fn next_action(&mut self, observation: &Observation) -> Option<Value>;
}
