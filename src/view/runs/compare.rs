//! Campaigns side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::error::Result;
use crate::base::json::flatten;
use crate::base::table::Table;
use crate::base::text::{clip, exact, round};
use crate::evidence::cases::for_group;
use crate::store::record::Record;
use crate::store::trials::with_trials;
use crate::view::campaign::reading;
use crate::view::results::spread::Spread;

#[derive(Serialize)]
pub struct Comparison {
    runs: Vec<String>,
    pub rows: Vec<ComparedField>,
}

#[derive(Serialize)]
pub struct ComparedField {
    pub section: &'static str,
    pub field: String,
    /// One for each run, and null where a run has none.
    values: Vec<Value>,
}

/// Beyond so many digits, two numbers differ only by the rounding of their arithmetic.
const MOST_DIGITS: usize = 12;
const SECTIONS: [&str; 4] = ["verdict", "metric", "cost", "contract"];

type SectionFields = BTreeMap<String, Value>;

/// The fields of each of [`SECTIONS`].
fn fields(dir: &Path) -> Result<[SectionFields; 4]> {
    let run = reading::snapshot(dir)?;
    let mut verdicts = json!({"answer": run.headline, "campaign": run.phase});
    let cost = json!({
        "seconds": (!run.is_time_unknown).then_some(run.elapsed_wall_seconds),
        "actions": run.iterations,
        "tokens": run.token_usage.total_tokens,
        "cost": run.cost,
        "trials": run.imported.is_none().then(|| run.trials()),
    });
    let mut metrics = json!({});
    let mut contract = json!({"hypothesis": run.hypothesis});
    for claim in &run.claims {
        verdicts["claim"][if claim.relation == "root" { "root" } else { &claim.id }] =
            format!("{}{}", claim.status, claim.grade.map(|grade| format!(" ({grade})")).unwrap_or_default())
                .into();
        let id = if claim.relation == "root" { "root" } else { &claim.id };
        if run.imported.is_none() && run.improve.is_none() && claim.trials.done > 0 {
            verdicts["violations"][id] = claim.trials.violating.into();
            verdicts["invalid"][id] = claim.trials.invalid.into();
        }
        if let Some(answer) = &claim.answer {
            verdicts["found"][id] = json!(answer);
        }
    }
    if let Some(search) = &run.improve {
        verdicts["found"]["root"] = json!(search.values);
        metrics["root"] = json!({"start": search.start_value, "best": search.best_value});
    }
    if run.imported.is_none() {
        let record = Record::open(dir)?;
        let state = record.fold()?.state;
        contract = json!(record.launch()?.contract);
        contract["inputs"] = state
            .charter
            .inputs
            .iter()
            .map(|(name, file)| (name.to_string(), json!(file.sha256.short())))
            .collect();
        for attempt in state.claims.iter().filter_map(|claim| state.attempts_of(claim).next_back()) {
            let id = attempt.claim.as_str();
            let spread = with_trials(&record, attempt, |trials| Spread::of(&attempt.evidence, trials))?;
            for (name, found) in spread.metrics.iter().filter(|_| run.improve.is_none()) {
                metrics[id][name] = json!(found);
            }
            for estimate in attempt.finding.iter().flat_map(|finding| &finding.estimates) {
                metrics[id][estimate.quantity.clone() + &for_group(&estimate.group)] =
                    json!({"estimate": estimate.value, "low": estimate.low, "high": estimate.high});
            }
            if !attempt.pinned {
                contract["committed"][id] = json!(attempt.evidence);
            }
        }
    }
    Ok([verdicts, metrics, cost, contract].map(|value| {
        let mut fields = flatten(&value);
        fields.retain(|_, value| *value != json!({}));
        fields
    }))
}

impl Comparison {
    pub fn of(dirs: &[PathBuf]) -> Result<Self> {
        let runs = dirs.iter().map(|dir| fields(dir)).collect::<Result<Vec<_>>>()?;
        let mut rows = Vec::new();
        for (at, section) in SECTIONS.into_iter().enumerate() {
            for field in runs.iter().flat_map(|run| run[at].keys()).collect::<BTreeSet<_>>() {
                let values: Vec<Value> =
                    runs.iter().map(|run| run[at].get(field).cloned().unwrap_or_default()).collect();
                // An imported run has no contract beyond its hypothesis, and so differs from none.
                let mut known = values
                    .iter()
                    .zip(&runs)
                    .filter(|(_, run)| run[at].len() > 1 || field == "hypothesis")
                    .map(|(value, _)| value);
                if section != "contract"
                    || known.next().is_some_and(|first| known.any(|value| value != first))
                {
                    rows.push(ComparedField { section, field: field.clone(), values });
                }
            }
        }
        Ok(Self { runs: dirs.iter().map(|dir| dir.to_string_lossy().into_owned()).collect(), rows })
    }

    pub fn table(&self, is_rounded: bool) -> Table {
        let row = |row: &ComparedField| {
            [vec![row.section.to_owned(), row.field.clone()], row.cells(is_rounded)].concat()
        };
        let titles = [vec!["section".to_owned(), "field".to_owned()], self.runs.clone()].concat();
        Table([titles].into_iter().chain(self.rows.iter().map(row)).collect())
    }
}

impl ComparedField {
    /// Rounded numbers have six digits, or as many more as it takes to tell them apart.
    pub fn cells(&self, is_rounded: bool) -> Vec<String> {
        let with = |digits: usize| {
            let shown = |value: &Value| match value {
                Value::Null => String::new(),
                Value::Number(own)
                    if is_rounded && let Some(own) = own.as_f64().filter(|_| value.is_f64()) =>
                {
                    exact(round(own, digits))
                }
                Value::String(text) => clip(text, 400).into_owned(),
                other => clip(&other.to_string(), 400).into_owned(),
            };
            Vec::from_iter(self.values.iter().map(shown))
        };
        let distinct = |cells: &Vec<String>| BTreeSet::from_iter(cells).len();
        let most = with(MOST_DIGITS);
        (6..MOST_DIGITS).map(with).find(|cells| distinct(cells) == distinct(&most)).unwrap_or(most)
    }
}
