//! The rules that choose an attempt's trials and turn them into a verdict.
//!
//! A rule is a [`sampler::Sampler`] and a [`decider::Decider`], which [`registry`] pairs.

pub mod across_checks;
mod bends;
mod betting;
mod contest;
pub mod copies;
pub mod crossing;
pub mod curve_fit;
pub mod decider;
pub mod deciders;
pub mod detail;
mod drift;
mod earlier;
pub mod finding;
pub mod front;
pub mod gap;
pub mod judging;
pub mod moments;
pub mod nearest_miss;
pub mod noise;
mod noisy_quantities;
mod outlook;
pub mod planning;
pub mod proportions;
pub mod quantities;
pub mod questions;
mod queue;
pub mod readings;
pub mod registry;
mod repeats;
pub mod replication;
mod round_order;
pub mod same_results;
pub mod sampler;
pub mod samplers;
pub mod scores;
#[cfg(test)]
mod simulations;
mod sobol;
pub mod state;
pub mod stats;
pub mod steering;
pub mod tally;
pub mod terms;
#[cfg(test)]
mod tests;
pub mod units;
pub mod witness;
