//! Where one campaign stands. Readers start from [`snapshot::Snapshot`].

pub mod activity;
pub mod answer;
pub mod answer_text;
pub mod claim_status;
pub mod controller_log;
pub mod earlier;
pub mod effects;
pub mod follow;
pub mod front;
pub mod gain;
pub mod headline;
pub mod job;
pub mod overview;
pub mod progress;
pub mod reading;
mod revision;
pub mod search;
pub mod snapshot;
pub mod standing;
pub mod status;
pub mod tree;
pub mod usage;
