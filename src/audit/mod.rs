//! Checking a record, or this machine, from the outside.

pub mod doctor;
pub mod explain;
pub mod golden;
pub mod replay;
pub mod verify;
pub mod workbench;
