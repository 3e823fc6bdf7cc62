//! Cases, checks, and reading a result. Nothing here does I/O.

pub mod cases;
pub mod check;
pub mod contract;
pub mod files;
pub mod metrics;
pub mod outcome;
pub mod ranges;
pub mod result;
pub mod rule;
mod sheet;
pub mod trial;
