//! Every sentence, table and plot that a reader or a driver sees. Readers start from [`snapshot::Snapshot`].

pub mod action;
pub mod briefing;
pub mod card;
pub mod compare;
pub mod evidence;
pub mod follow;
pub mod halt;
pub mod history;
pub mod imported;
mod name;
pub mod outcome;
pub mod overview;
pub mod page;
pub mod plot;
pub mod preview;
pub mod reading;
pub mod refusal;
pub mod report;
pub mod rows;
pub mod snapshot;
pub mod spread;
pub mod status;
pub mod tree;
pub mod trial;
pub mod trials;
pub mod verdict;
mod warning;
