//! The trials that the rules which seek an answer take, and how often their intervals miss, on the real rules.
//!
//! Each test runs a few campaigns. `INQUEST_CAMPAIGNS=1000` gives the figures of `docs/answer-methods.md`.

mod best;
mod estimates;
mod fits;
mod harness;
mod sensitivity;
mod threshold;
