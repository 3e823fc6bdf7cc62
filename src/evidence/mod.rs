//! Cases, checks, and reading a result. Nothing here does I/O.

pub mod arm_run;
mod arms;
mod borrowing;
mod calibration;
pub mod case_file;
pub mod cases;
pub mod caution;
pub mod check;
pub mod complaint;
pub mod contract;
pub mod criteria;
pub mod files;
pub mod groups;
pub mod improve;
pub mod measured;
pub mod metrics;
pub mod outcome;
pub mod placeholder;
pub mod quantity;
pub mod race;
pub mod ranges;
pub mod reading;
pub mod rendering;
pub mod rule;
pub mod trial;
pub mod validate;
mod validate_span;
