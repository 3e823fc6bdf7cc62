//! What a driver is told: its briefing, the outcome of each action, and each refusal.

pub mod briefing;
pub mod by_case;
pub mod dry_run;
pub mod outcome;
pub mod race_outcome;
pub mod refusal;
pub mod search_facts;
