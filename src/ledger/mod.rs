//! Events, claims, rules and the fold that turns rows into state. Nothing here does I/O.

pub mod action;
pub mod attempt;
pub mod card;
pub mod cases;
pub mod charter;
pub mod check;
pub mod claim;
pub mod event;
pub mod evidence;
mod fold;
pub mod gate;
pub mod metrics;
pub mod overview;
pub mod ranges;
pub mod rule;
mod sheet;
pub mod spread;
pub mod state;
pub mod trial;
