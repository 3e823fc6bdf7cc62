//! Where actions come from: the operator's plan, a model, or an agent.

pub mod agent;
pub mod briefing;
mod conversation;
pub mod desk;
pub mod mcp;
pub mod model;
pub mod plan;
pub mod tools;
