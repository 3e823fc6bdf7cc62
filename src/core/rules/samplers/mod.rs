//! A file for each way of choosing trials.

pub(super) mod analysing;
pub(super) mod chooser;
pub(super) mod confirming;
pub(super) mod draws;
pub mod grid;
mod history;
pub(super) mod placements;
pub(super) mod race;
pub(super) mod replicating;
pub(super) mod rounds;
pub(super) mod search;
mod shrink;
#[cfg(test)]
mod tests;
