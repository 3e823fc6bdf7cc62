//! The rules that turn an attempt's trials into a verdict: a file for each, behind [`interface::Rule`].

mod all;
mod count;
pub mod course;
pub mod finding;
pub mod interface;
mod mean;
pub mod planning;
mod rate;
mod registry;
mod shrink;
pub mod stats;
pub mod tally;
#[cfg(test)]
mod tests;
