//! Tests of the `inquest` program, as a user runs it. Only the model is scripted.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod audit;
mod cluster;
mod common;
mod control;
mod cron;
mod dashboard;
mod directory;
mod documents;
mod embedding;
mod equipment;
mod evaluation;
mod history;
mod imported;
mod input;
mod layout;
mod limits;
mod live_model;
mod machine;
mod misconduct;
mod model;
mod overlap;
mod pages;
mod plan;
mod provider;
mod records;
mod recovery;
mod review;
mod statistics;
mod steering;
mod surface;
mod verify;
