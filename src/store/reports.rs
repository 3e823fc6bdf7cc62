//! The derived files of an ended campaign, as they were worded then.
//!
//! The ending row names an object for each, so a later version can tell an edit without having those words.
//! Each file also names that row's digest, so in the object a blank stands in its place.

use std::collections::BTreeMap;

use super::layout::{LEDGER, PROVENANCE, REPORT, SUMMARY};
use super::record::Record;
use super::trials::with_trials;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::format::v1;
use crate::ledger::event::Event;
use crate::ledger::state::State;

/// In the order of writing: once the report is there, so is everything else.
pub const FILES: [&str; 4] = [LEDGER, PROVENANCE, SUMMARY, REPORT];

/// What stands for the head in the files that the row after `prev` seals. No user's text can hold it.
pub fn blank(prev: Digest) -> Digest {
    Digest::of(prev.hex())
}

/// The file `name` as the record fixes it at `head`, the last row of `state`. Otherwise its words are free.
pub fn fixed(record: &Record, state: &State, head: Digest, name: &str) -> Result<Option<Vec<u8>>> {
    if state.semantics == v1::SEMANTICS {
        return of_format_1(record, state, head, name);
    }
    let Some(object) = state.ended.as_ref().and_then(|ended| ended.reports.get(name)) else {
        return Ok(None);
    };
    let prev = record.reader_at(state.rows)?.cursor.head;
    let text = String::from_utf8_lossy(&record.read_object(*object)?).into_owned();
    Ok(Some(text.replace(&blank(prev).to_string(), &head.to_string()).into_bytes()))
}

fn of_format_1(record: &Record, state: &State, head: Digest, name: &str) -> Result<Option<Vec<u8>>> {
    let mut reasons = BTreeMap::new();
    for attempt in state.attempts.iter().filter(|attempt| attempt.finding.is_some()) {
        if let Some(Event::Decided(decided)) =
            record.reader_at(attempt.action.0)?.next_of(&["verdict"])?.map(|row| row.event)
        {
            reasons.insert((decided.claim, decided.attempt), decided.reason);
        }
    }
    let trials: v1::Trials = &|attempt, visit| with_trials(record, attempt, visit);
    v1::render(name, &v1::Facts { manifest: &record.manifest, state, head, reasons: &reasons, trials })
}
