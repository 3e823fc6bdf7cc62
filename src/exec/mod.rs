//! Running experiments: sandboxes, runtimes and back ends.

pub mod backend;
pub mod checkout;
pub mod command;
pub mod folders;
pub mod git;
pub mod launcher;
pub mod limits;
pub mod pipeline;
pub mod reuse;
pub mod runtime;
pub mod sandbox;
pub mod secrets;
pub mod visibility;
