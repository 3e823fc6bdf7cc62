//! Tests of the `inquest` program, as a user runs it. Only the model is scripted.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod common;
mod control;
mod cron;
mod input;
mod live_model;
mod model;
mod plan;
mod provider;
mod recovery;
mod verify;
