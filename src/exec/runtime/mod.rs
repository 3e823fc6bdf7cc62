//! What a command relies on beyond its own files: programs, capabilities and data sets.

pub mod capability;
pub mod data;
pub mod programs;
pub mod toolchain;
