//! How an attempt's metrics and times are spread over its cases.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::collections::Inserted;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::{self, Metrics};
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::event::Trial;

/// How many trials a report lists one by one. `inquest trials` has them all.
const LISTED: usize = 1000;
/// How many numbers are held for percentiles. Beyond the checked metrics, as many are taken as fit.
const NUMBERS: u64 = 4_000_000;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p95: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct SeedResult {
    pub seed: u32,
    pub case: Case,
    pub outcome: Outcome,
    pub metrics: Metrics,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Spread {
    /// Over the valid trials of cases.
    pub metrics: BTreeMap<String, Percentiles>,
    pub trial_seconds: Option<Percentiles>,
    /// The first trials of cases, with their checked metrics.
    pub per_seed: Vec<SeedResult>,
}

/// Interpolates between ranks, as NumPy does by default.
fn percentiles(mut values: Vec<f64>) -> Option<Percentiles> {
    values.sort_by(f64::total_cmp);
    let at = |share: f64| {
        let rank = share * values.len().checked_sub(1)? as f64;
        let below = values[rank.floor() as usize];
        let above = values[rank.ceil() as usize];
        Some(if below == above { below } else { below * (1.0 - rank.fract()) + above * rank.fract() })
    };
    Some(Percentiles { p50: at(0.5)?, p95: at(0.95)? })
}

impl Spread {
    pub fn of(evidence: &Evidence, trials: impl Iterator<Item = Trial>) -> Self {
        let mut columns = BTreeMap::<String, Vec<f64>>::new();
        let mut times = Vec::new();
        let mut per_seed = Vec::new();
        let most = (NUMBERS / evidence.planned().max(1)).min(64) as usize;
        for trial in
            trials.filter(|trial| trial.role == Role::Case && !trial.shrinking && trial.steered.is_none())
        {
            let found = trial.metrics.unwrap_or_default();
            let checked = evidence.checked(&found);
            for (name, value) in metrics::checked_first(&checked, &found) {
                let has_room =
                    columns.len() < most || columns.contains_key(&name) || checked.contains_key(&name);
                if let Some(number) = value.as_f64().filter(|_| has_room && trial.outcome != Outcome::Invalid)
                {
                    columns.entry(name).or_default().push(number);
                }
            }
            times.push(trial.duration_ms as f64 / 1000.0);
            if per_seed.len() < LISTED {
                per_seed.push(SeedResult {
                    seed: trial.seed,
                    case: trial.case,
                    outcome: trial.outcome,
                    metrics: checked,
                });
            }
        }
        let metrics =
            columns.into_iter().filter_map(|(name, values)| Some((name, percentiles(values)?))).inserted();
        Self { metrics, trial_seconds: percentiles(times), per_seed }
    }

    /// "error: p50 0.1, p95 0.4", for each metric and for the time.
    pub fn lines(&self) -> Vec<String> {
        let number = crate::base::text::number;
        let named = self
            .metrics
            .iter()
            .map(|(name, found)| (name.as_str(), found))
            .chain(self.trial_seconds.iter().map(|found| ("seconds a trial", found)));
        named
            .map(|(name, found)| format!("{name}: p50 {}, p95 {}", number(found.p50), number(found.p95)))
            .collect()
    }
}
