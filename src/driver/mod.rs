//! Where actions come from: the operator's plan, or a model.

pub mod briefing;
mod conversation;
pub mod model;
pub mod plan;
pub mod tools;
