//! What a command relies on beyond its own files: programs, capabilities and data sets.

mod admission;
pub mod capability;
pub mod companions;
pub mod data;
pub mod editable;
pub mod footprint;
pub mod grants;
pub mod inherited;
pub mod inventory;
mod jobs;
pub mod libraries;
mod links;
pub mod named;
mod probe;
pub mod programs;
pub mod reliance;
mod remembered;
pub mod surroundings;
mod threads;
pub mod toolchain;
mod watch;
