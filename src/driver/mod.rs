//! Where actions come from: a model, an agent, or a client. The plan is part of the ledger.

pub mod agent;
mod agent_output;
mod conversation;
pub mod mcp;
pub mod model;
pub mod optimiser;
pub mod queue;
pub mod tools;
