//! A file for each way of turning outcomes into a finding.

pub(super) mod across;
pub(super) mod all;
pub(super) mod bounded_mean;
pub(super) mod count;
pub(super) mod final_test;
pub(super) mod grouped;
pub(super) mod mean;
pub mod race;
pub(super) mod rate;
pub(super) mod steady;
pub mod unbounded_mean;
