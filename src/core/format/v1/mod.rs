//! All that exists only to read format 1. Nothing here changes, and nothing else grows into this folder.
//!
//! A format 1 record does not seal its derived files, so the only way to tell an edited one is to write it
//! again. This folder therefore keeps that version's layout and words, apart from today's in `view`.

mod files;
pub mod reading;
mod rows;
mod sheet;
mod spread;
mod words;

pub use self::files::{Facts, Trials, render};
pub use self::rows::{SEMANTICS, Upgrader, VERSION, parse};
