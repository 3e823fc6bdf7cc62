//! The warden: a process between the runner and its commands, which outlives neither.
//!
//! It starts one command at a time. It is a subreaper, so every orphan of the command becomes its child. When the
//! runner's end of the lifeline closes (as it does when the runner is killed), it kills and reaps all of them. It does
//! so too when a command exits whose children are not awaited.
//!
//! It is a fork of the runner with no exec, so it needs no helper binary, and for the same reason
//! the code below the fork makes only system calls: no allocation, no lock, no panic.

pub mod call;
pub mod confinement;
mod guard;
pub mod handle;
pub mod message;
mod start;
pub mod sweep;
