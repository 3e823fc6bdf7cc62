//! Confining one command, and holding it to its limits.

pub mod bubblewrap;
pub mod devices;
pub mod enclosure;
mod endpoints;
pub mod executor;
mod gatekeeper;
pub mod kind;
mod landlock;
mod monitor;
pub mod names;
pub mod overlay;
mod replica;
pub mod room;
mod seccomp;
mod select;
mod standby;
mod stragglers;
#[cfg(test)]
mod tests;
mod usage;
pub mod variables;
pub mod visible;
mod waiting;
mod warden;
