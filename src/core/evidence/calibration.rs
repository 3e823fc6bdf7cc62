//! Known answers, which show that a program can tell one result from another.

use super::check::{Calibration, Check};
use super::contract::Evidence;

impl Evidence {
    /// The metrics that its calibrations check.
    pub fn calibrated_names(&self) -> impl Iterator<Item = &str> {
        self.calibration.iter().flat_map(|one| &one.expect).flat_map(Check::names).map(String::as_str)
    }

    /// Whether two calibrations have checks on `metric` that no one value could meet.
    pub fn is_calibrated_on(&self, metric: &str) -> bool {
        let checks = |calibration: &'_ Calibration| -> Vec<Check> {
            calibration
                .expect
                .iter()
                .filter(|check| check.names().any(|name| name == metric))
                .cloned()
                .collect()
        };
        let all: Vec<Vec<Check>> = self.calibration.iter().map(checks).collect();
        all.iter().enumerate().any(|(position, later)| {
            all[..position].iter().flatten().any(|earlier| later.iter().any(|check| check.excludes(earlier)))
        })
    }

    /// The metrics on which its verdict turns. For an analysis, those are whichever the calibrations tell apart.
    pub fn deciding_metrics(&self) -> Vec<&str> {
        if !self.rule.is_across() {
            let checked = self.criteria().expect.iter().flat_map(Check::names);
            return checked.chain(self.rule.metric()).map(String::as_str).collect();
        }
        let named = self.expect.iter().flat_map(Check::names).filter_map(|name| self.quantity(name));
        let mut metrics: Vec<&str> = named.map(|quantity| quantity.y()).collect();
        if !self.analysis_metrics().is_empty() {
            metrics.extend(self.calibrated_names().filter(|name| self.is_calibrated_on(name)));
        }
        metrics
    }

    /// Whether its calibrations stand in for a control and a baseline.
    pub fn is_calibrated(&self) -> bool {
        !self.calibration.is_empty()
            && self.deciding_metrics().into_iter().any(|name| self.is_calibrated_on(name))
    }
}
