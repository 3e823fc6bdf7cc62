//! What is said of a contract before its campaign runs.

pub mod forecast;
pub mod preview;
pub mod rehearsal;
