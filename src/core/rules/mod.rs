//! The rules that choose an attempt's trials and turn them into a verdict.
//!
//! A rule is a [`sampler::Sampler`] and a [`decider::Decider`], which [`registry`] pairs.

mod bends;
mod betting;
pub mod copies;
pub mod decider;
pub mod deciders;
mod drift;
mod earlier;
pub mod finding;
pub mod moments;
pub mod nearest_miss;
pub mod noise;
mod noisy_quantities;
mod outlook;
pub mod planning;
pub mod quantities;
mod queue;
pub mod registry;
mod repeats;
pub mod replication;
mod round_order;
pub mod same_results;
pub mod sampler;
pub mod samplers;
pub mod scores;
pub mod state;
pub mod stats;
pub mod steering;
pub mod sweep;
pub mod tally;
pub mod terms;
#[cfg(test)]
mod tests;
pub mod units;
pub mod witness;
