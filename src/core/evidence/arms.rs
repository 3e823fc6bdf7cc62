//! Arms: the settings or programs that one trial runs in turn, on the same case and seed.

use super::cases::{Case, CaseValue};
use super::contract::Evidence;
use crate::base::digest::Digest;

impl Evidence {
    /// The values that `arm` runs with. Only a control, a baseline or a calibration can replace one of the arm's own,
    /// apart from its commit.
    pub fn case_of_arm(&self, arm: &str, case: &Case) -> Case {
        let own = || self.arms.get(arm).into_iter().flatten();
        own()
            .chain(case)
            .chain(own().filter(|(name, _)| self.is_a_commit(name)))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// The values of each run that a trial of `case` makes.
    pub fn runs_of(&self, case: Case) -> Vec<Case> {
        let runs: Vec<Case> = self.arms.keys().map(|arm| self.case_of_arm(arm, &case)).collect();
        if runs.is_empty() { vec![case] } else { runs }
    }

    /// Each value that its cases and its arms write, with its parameter.
    pub fn values(&self) -> impl Iterator<Item = (&String, &CaseValue)> {
        self.cases.values().chain(self.arms.values().flatten())
    }

    /// The order of the arms in the trial at `position`.
    ///
    /// A rule that samples needs independent trials, so each draws its own order. Under `all` and `across`, each two
    /// neighbours run one drawn order and its reverse, which cancels a steady drift.
    pub fn arm_order(&self, entropy: Digest, label: &str, position: u64) -> Vec<String> {
        let mut order: Vec<String> = self.arms.keys().cloned().collect();
        let is_balanced = self.sampling_rule().draws().is_none();
        let draw = if is_balanced { position / 2 } else { position };
        order.sort_by_cached_key(|arm| entropy.draw(&format!("{label} arm {arm}"), draw));
        if is_balanced && position % 2 == 1 {
            order.reverse();
        }
        order
    }
}
