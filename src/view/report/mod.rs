//! The files that follow from the transcript, in today's words.

mod campaign;

use serde_json::{Value, json};

use self::campaign::CampaignReport;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::ledger::state::State;
use crate::store::disk;
use crate::store::layout::{LEDGER, PROVENANCE, REPORT, SUMMARY};
use crate::store::record::Record;
use crate::view::campaign::overview::ClaimView;

/// The keys in those files under which there are sentences.
const WORDED: [&str; 7] =
    ["reason", "closed_reason", "open_reason", "warnings", "standing", "changes", "earlier_attempts"];

pub fn ledger(state: &State, head: Digest) -> Result<Vec<u8>> {
    #[derive(serde::Serialize)]
    struct Ledger {
        head: Digest,
        claims: Vec<ClaimView>,
    }
    disk::pretty(&Ledger { head, claims: ClaimView::all(state) })
}

pub fn provenance(state: &State, head: Digest) -> Result<Vec<u8>> {
    let attempts = state.attempts_in_order().into_iter();
    let sealed: Value =
        attempts.map(|a| json!({"claim": a.claim, "attempt": a.number, "files": a.files})).collect();
    disk::pretty(&json!({
        "head": head,
        "inputs": state.charter.with_inputs(&state.charter.editable),
        "sealed": sealed,
        "workspace": state.provenance,
    }))
}

/// Each derived file that exists at `head`, with its bytes.
pub fn files(record: &Record, state: &State, head: Digest) -> Result<Vec<(&'static str, Vec<u8>)>> {
    let mut files = vec![(LEDGER, ledger(state, head)?), (PROVENANCE, provenance(state, head)?)];
    if let Some(ended) = &state.ended {
        let report = CampaignReport::new(record, state, ended, head)?;
        files.extend([(SUMMARY, report.markdown().into_bytes()), (REPORT, disk::pretty(&report)?)]);
    }
    Ok(files)
}

/// The first key at which `stored` states another fact than `current`. A later version may have more keys.
pub fn other_fact(stored: &Value, current: &Value) -> Option<String> {
    let below =
        |key: &dyn std::fmt::Display, found: Option<String>| found.map(|rest| format!(".{key}{rest}"));
    match (stored, current) {
        (Value::Object(table), Value::Object(_)) => {
            let facts =
                table.iter().filter(|(key, value)| !WORDED.contains(&key.as_str()) || value.is_number());
            facts.into_iter().find_map(|(key, value)| below(key, other_fact(value, &current[key])))
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => items
            .iter()
            .zip(others)
            .enumerate()
            .find_map(|(at, (item, other))| below(&at, other_fact(item, other))),
        _ => (stored != current).then(String::new),
    }
}
