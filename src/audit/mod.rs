//! Checking a record from the outside.

pub mod explain;
pub mod golden;
pub mod replay;
mod rereading;
pub mod verify;
