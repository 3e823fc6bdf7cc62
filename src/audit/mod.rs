//! Checking a record from the outside.

pub mod verify;
