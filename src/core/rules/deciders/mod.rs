//! A file for each way of turning outcomes into a finding.

pub(super) mod across;
pub(super) mod all;
pub mod best;
pub(super) mod bounded_mean;
pub(super) mod count;
pub mod equivalence;
pub mod estimated_rate;
pub(super) mod final_test;
pub(super) mod grouped;
pub mod mean;
pub mod quantile;
pub mod race;
pub(super) mod rate;
pub mod sensitivity;
pub(super) mod steady;
pub mod threshold;
pub mod unbounded_mean;
