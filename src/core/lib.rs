//! The pure part of Inquest: contracts, rules, the ledger and the record's format. It starts no process and reads no
//! clock.

pub mod base;
pub mod contract;
pub mod evidence;
pub mod format;
pub mod ledger;
pub mod rules;

/// Names the source of the state and the fold. A build with other code there has no use for this one's checkpoints.
pub const STATE_CODE: &str = env!("INQUEST_STATE_CODE");
