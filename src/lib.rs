//! A controller for unattended research campaigns.
//!
//! A [`Campaign`] is the owner's handle: it creates or opens a run directory, steps it, reads its record
//! and forks it. An [`Actor`] has only what a driver may: it takes actions and observes. Plug in a
//! [`Driver`] to choose the actions, or an [`Executor`] to run the commands. Contracts, actions and
//! snapshots are the JSON that the `inquest` program uses.
//!
//! ```
//! use inquest::{Campaign, Setup};
//! use serde_json::json;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let dir = folder.path().join("run");
//! let contract = json!({"hypothesis": "x stays under 10."});
//! let mut campaign = Campaign::create_from_json(&contract, ".", dir, Setup::new(std::env::vars_os()))?;
//! let outcome = campaign.actor().step(json!({"action": "commit", "claim": "root", "evidence": {
//!     "command": ["echo", "{\"x\": {x}}"],
//!     "cases": {"x": [5, 15]},
//!     "expect": [{"metric": "x", "op": "<", "value": 10}],
//! }}))?;
//! assert!(outcome.ok);
//! assert_eq!(campaign.actor().observe()?.verdict, "falsified");
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod api;
mod audit;
mod catalog;
mod cli;
mod driver;
mod eval;
mod exec;
mod ops;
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

pub use api::{Actor, Campaign, Driver, Observation, Setup};
pub use base::error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use cli::main as __main;
pub use driver::queue::{ActionOutcome as Outcome, Picture};
pub use evidence::trial::{Exit, Limit};
pub use exec::command::{Completion, Control, Executor, Invocation};
use inquest_core::{base, contract, evidence, format, ledger, rules};
