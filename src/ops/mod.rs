//! The typed operations that every front end calls.

pub mod announce;
pub mod archive;
pub mod best;
mod by_hand;
mod changes;
pub mod check;
mod commits;
pub mod control;
#[cfg(any(feature = "tui", feature = "web"))]
pub mod detached;
pub mod directive;
pub mod doctor;
pub mod draft;
mod earlier_search;
mod equipping;
pub mod examples;
mod forecast;
pub mod fork;
mod input_checks;
pub mod inputs;
mod key_checks;
pub mod launch;
pub mod outdated;
pub mod ownership;
pub mod rehearse;
pub mod replay;
pub mod resume;
mod reuse;
mod revision;
pub mod run;
pub mod scaffold;
pub mod settings;
pub mod source;
pub mod standalone;
pub mod sweep;
mod unseen_inputs;
pub mod workbench;
