//! Several campaigns: finding, naming and comparing them.

pub mod compare;
pub mod history;
pub mod name;
