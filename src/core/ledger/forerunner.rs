//! What a follow-up takes over from the campaign that it follows.

use serde::{Deserialize, Serialize};

use crate::base::digest::Digest;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forerunner {
    pub campaign_id: String,
    /// The digest of its last row, when the question was asked.
    pub head: Digest,
    /// What it asked and found, as the new driver is told.
    pub account: String,
    /// Its driver's notes, oldest first.
    pub notebook: Vec<String>,
}
