//! Picking trials by what a reader types, such as `dt<0.1 outcome=invalid overflow`.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::base::error::{Result, refuse};
use crate::base::text::{clip, count};
use crate::evidence::check::Op;
use crate::evidence::{cases, metrics};
use crate::ledger::event::Trial;
use crate::view::words::trial::purpose;

const FILTER_BYTES: usize = 1000;
const EXAMPLES: usize = 6;

/// A comparison, or else a word. Quotes keep spaces.
static TERM: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"([^\s<>=!"]+)\s*(<=|>=|!=|==|=|<|>)\s*("[^"]*"|\S*)|"[^"]*"|\S+"#).ok());

/// The value in a column. A bare name is a parameter's, else a metric's, else one of the table's own.
pub fn value(trial: &Trial, column: &str) -> Option<Value> {
    let parameter = |name: &str| trial.case.get(name).map(|value| value.0.clone());
    let metric = |name: &str| metrics::lookup(trial.metrics.as_ref()?, name).cloned();
    let own = |name: &str| {
        Some(match name {
            "trial" => json!(trial.index + 1),
            "claim" => json!(trial.claim),
            "attempt" => json!(trial.attempt),
            "role" => json!(purpose(trial)),
            "outcome" => json!(trial.outcome),
            "seed" => json!(trial.seed),
            "ms" => json!(trial.duration_ms),
            _ => return None,
        })
    };
    match column.split_once('.') {
        Some(("case", name)) => parameter(name),
        Some(("metrics", name)) => metric(name),
        Some(("own", name)) => own(name),
        _ => parameter(column).or_else(|| metric(column)).or_else(|| own(column)),
    }
}

pub fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

struct ColumnTest {
    column: String,
    op: Op,
    text: String,
    number: Option<f64>,
}

impl ColumnTest {
    fn holds(&self, found: &Value) -> bool {
        let whole =
            found.as_i64().zip(self.text.parse::<i64>().ok()).map(|(found, wanted)| found.cmp(&wanted));
        let numbers = found.as_f64().zip(self.number).and_then(|(found, wanted)| found.partial_cmp(&wanted));
        match whole.or(numbers) {
            Some(ordering) => self.op.accepts(ordering),
            None if self.op.orders() => false,
            None => {
                self.op.accepts(if spelled(found) == self.text { Ordering::Equal } else { Ordering::Less })
            }
        }
    }
}

/// For each comparison of a filter, some of its column's values, and how many it could not order.
#[derive(Default)]
pub struct ComparedValues(Vec<(BTreeSet<String>, u64)>);

#[derive(Default)]
pub struct Filter {
    comparisons: Vec<ColumnTest>,
    words: Vec<String>,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > FILTER_BYTES {
            refuse!("the filter is longer than {FILTER_BYTES} bytes", "shorten it");
        }
        let mut filter = Self::default();
        for term in TERM.iter().flat_map(|pattern| pattern.captures_iter(text)) {
            let Some((column, sign)) = term.get(1).zip(term.get(2)) else {
                filter.words.push(term[0].trim_matches('"').to_lowercase());
                continue;
            };
            let op = serde_json::from_value(json!(sign.as_str())).unwrap_or(Op::Equal);
            let text = term[3].trim_matches('"').to_owned();
            let number = text.parse().ok();
            if op.orders() && number.is_none() {
                let term = &term[0];
                refuse!(
                    "`{term}` compares with no number",
                    "write it like dt<0.1, with spaces between terms"
                );
            }
            filter.comparisons.push(ColumnTest { column: column.as_str().to_owned(), op, text, number });
        }
        Ok(filter)
    }

    pub fn note(&self, met: &mut ComparedValues, trial: &Trial) {
        met.0.resize_with(self.comparisons.len(), Default::default);
        for (comparison, (examples, texts)) in self.comparisons.iter().zip(&mut met.0) {
            let Some(found) = value(trial, &comparison.column) else { continue };
            *texts += u64::from(comparison.op.orders() && !found.is_number());
            examples.extend((examples.len() < EXAMPLES).then(|| clip(&spelled(&found), 40).into_owned()));
        }
    }

    /// Why it may find fewer trials than its reader expects.
    pub fn remarks(&self, met: &ComparedValues, has_found_none: bool) -> Vec<String> {
        let remark =
            |(ColumnTest { column, .. }, (examples, texts)): (&ColumnTest, &(BTreeSet<String>, u64))| {
                match texts {
                    _ if examples.is_empty() => Some(format!("No trial has a column {column}.")),
                    0 => has_found_none.then(|| {
                        format!(
                            "{column} has values such as {}.",
                            Vec::from_iter(examples.iter().cloned()).join(", ")
                        )
                    }),
                    _ => Some(format!(
                        "In {}, {column} is a text, which < and > leave out.",
                        count(*texts, "trial")
                    )),
                }
            };
        self.comparisons.iter().zip(&met.0).filter_map(remark).collect()
    }

    pub fn admits(&self, trial: &Trial) -> bool {
        let holds = |comparison: &ColumnTest| {
            value(trial, &comparison.column).is_some_and(|found| comparison.holds(&found))
        };
        let has_words = || {
            let reason = trial.reason.as_deref().unwrap_or_default();
            let text = format!(
                "{} {} {} {} {reason}",
                trial.claim,
                purpose(trial),
                trial.outcome,
                cases::describe(&trial.case)
            );
            let text = text.to_lowercase();
            self.words.iter().all(|word| text.contains(word))
        };
        self.comparisons.iter().all(holds) && (self.words.is_empty() || has_words())
    }
}
