//! An improvement campaign's ranges and results, in the form in which steering takes them.

pub mod domain;
pub mod knowledge;
