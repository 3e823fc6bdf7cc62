//! The words of each rule. No record depends on them.

mod across;
mod all;
mod count;
mod mean;
mod race;
mod rate;
pub mod registry;
pub mod wording;
