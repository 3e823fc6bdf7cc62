//! The percentiles and the first trials of an attempt, as format 1's report holds them.

use std::collections::BTreeMap;

use serde::Serialize;

use super::words;
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics::Metrics;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::event::Trial;

#[derive(Serialize)]
pub struct Middle {
    pub p50: f64,
    pub p95: f64,
}

#[derive(Serialize)]
pub struct Listed {
    pub seed: u32,
    pub case: Case,
    pub outcome: Outcome,
    pub metrics: Metrics,
}

#[derive(Default, Serialize)]
pub struct Figures {
    pub metrics: BTreeMap<String, Middle>,
    pub trial_seconds: Option<Middle>,
    pub per_seed: Vec<Listed>,
}

fn middle(mut values: Vec<f64>) -> Option<Middle> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)? as f64;
    let [p50, p95] = [0.5 * last, 0.95 * last].map(|rank| {
        match [rank.floor(), rank.ceil()].map(|at| values[at as usize]) {
            [below, above] if below == above => below,
            [below, above] => below * (1.0 - rank.fract()) + above * rank.fract(),
        }
    });
    Some(Middle { p50, p95 })
}

pub fn figures(evidence: &Evidence, trials: &mut dyn Iterator<Item = Trial>) -> Figures {
    let most = (4_000_000 / evidence.planned().max(1)).min(64) as usize;
    let mut columns = BTreeMap::<String, Vec<f64>>::new();
    let mut times = Vec::new();
    let mut per_seed = Vec::new();
    for Trial { seed, case, outcome, metrics, duration_ms, .. } in
        trials.filter(|t| t.role == Role::Case && !t.shrinking)
    {
        let all = metrics.unwrap_or_default();
        let checked = evidence.checked(&all);
        let mut values: Vec<_> = checked.iter().map(|(name, value)| (name.clone(), value)).collect();
        values.extend(words::plain_values(&all).into_iter().filter(|(name, _)| !checked.contains_key(name)));
        for (name, value) in values.into_iter().filter(|_| outcome != Outcome::Invalid) {
            if let Some(value) = value.as_f64()
                && (columns.len() < most || columns.contains_key(&name) || checked.contains_key(&name))
            {
                columns.entry(name).or_default().push(value);
            }
        }
        times.push(duration_ms as f64 / 1000.0);
        if per_seed.len() < 1000 {
            per_seed.push(Listed { seed, case, outcome, metrics: checked });
        }
    }
    let metrics = columns.into_iter().filter_map(|(name, values)| Some((name, middle(values)?))).collect();
    Figures { metrics, trial_seconds: middle(times), per_seed }
}
