//! The rules that turn an attempt's trials into a verdict: a file for each, behind [`interface::Rule`].

mod across;
mod all;
mod betting;
pub mod copies;
mod count;
pub mod course;
mod final_test;
pub mod finding;
mod grouped;
pub mod interface;
mod mean;
mod moments;
pub mod planning;
pub mod quantities;
pub mod race;
mod rate;
mod registry;
mod sampler;
pub mod scores;
mod shrink;
pub mod stats;
pub mod surrogate;
pub mod sweep;
pub mod tally;
#[cfg(test)]
mod tests;
