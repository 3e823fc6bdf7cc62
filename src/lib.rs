//! A controller for unattended research campaigns.

mod audit;
mod base;
mod catalog;
mod cli;
mod contract;
mod driver;
mod exec;
mod ledger;
mod process;
mod provider;
mod review;
mod runner;
#[cfg(test)]
mod simulation;
mod store;
#[cfg(feature = "tui")]
mod tui;
mod view;
#[cfg(feature = "web")]
mod web;

#[doc(hidden)]
pub use cli::main as __main;
