//! One dispatcher. `due` says what is to be done, workers send messages, and the recorder alone writes.
//!
//! What is due follows from the state, so going on after a crash is the same code as going on after the last row.

mod actions;
mod agent;
mod attempts;
mod commit;
mod crew;
pub mod departure;
pub mod derived;
pub mod dispatcher;
mod due;
pub mod equipment;
mod export;
mod flight;
mod guests;
pub mod handle;
mod jobs;
mod known;
mod leaving;
mod lookout;
mod messages;
mod models;
mod pacing;
mod preparation;
pub mod recorder;
mod results;
mod search;
pub mod services;
mod submission;
mod workspace;
mod workspace_views;
