//! The passing trial that came closest to failing a check.

use serde::{Deserialize, Serialize};

use super::witness::Witness;
use crate::evidence::check::Check;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearestMiss {
    /// The position of its check in `expect`.
    pub check: usize,
    pub trial: Witness,
    margin: f64,
    /// The largest margin that this check had.
    widest: f64,
}

/// The nearest miss of each check that has a margin.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NearestMisses(Vec<NearestMiss>);

impl NearestMisses {
    pub fn add_pass(&mut self, expect: &[Check], trial: &Witness) {
        for (position, check) in expect.iter().enumerate() {
            let Some(margin) = check.distance_from_failing(&trial.checked) else { continue };
            match self.0.iter_mut().find(|miss| miss.check == position) {
                Some(miss) if margin < miss.margin => {
                    miss.margin = margin;
                    miss.trial = trial.clone();
                }
                Some(miss) => miss.widest = miss.widest.max(margin),
                None => {
                    self.0.push(NearestMiss { check: position, trial: trial.clone(), margin, widest: margin })
                }
            }
        }
    }

    /// Checks have units of their own, so each margin is taken as a share of the widest of its check. A check whose
    /// margin never moved has no nearest miss.
    pub fn nearest(&self) -> Option<&NearestMiss> {
        let moved = self.0.iter().filter(|miss| miss.margin < miss.widest);
        moved.min_by(|a, b| (a.margin / a.widest).total_cmp(&(b.margin / b.widest)))
    }
}
