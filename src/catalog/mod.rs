//! What a driver can look up.

pub mod skill;
