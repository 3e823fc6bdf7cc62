//! A trial with the metrics that it was read for.

use serde::{Deserialize, Serialize};

use crate::evidence::check::Check;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::trial::Spec;

/// A trial that a verdict may rest on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub spec: Spec,
    pub checked: Metrics,
}

impl Witness {
    /// The first check in `expect` that it fails.
    pub fn failed_check<'a>(&self, evidence: &'a Evidence) -> Option<&'a Check> {
        evidence.expect.iter().find(|check| check.holds(&self.checked) == Ok(false))
    }
}
