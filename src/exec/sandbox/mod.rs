//! Confining one command, and holding it to its limits.

mod bubblewrap;
pub mod devices;
pub mod enclosure;
mod gatekeeper;
mod landlock;
mod monitor;
mod names;
pub mod overlay;
pub mod room;
mod seccomp;
pub mod select;
#[cfg(test)]
mod tests;
mod usage;
mod variables;
pub mod visible;
mod warden;
