//! The files that follow from the transcript. `verify` builds them with this same code and compares.

use serde_json::json;

use super::report;
use crate::base::digest::Digest;
use crate::base::error::Result;
use crate::ledger::overview::ClaimView;
use crate::ledger::state::State;
use crate::store::disk;
use crate::store::journal::Journal;
use crate::store::layout::{LEDGER, PROVENANCE, REPORT, SUMMARY};
use crate::store::record::Record;

/// In the order of writing: once the report is there, so is everything else.
pub const FILES: [&str; 4] = [LEDGER, PROVENANCE, SUMMARY, REPORT];

/// The bytes of the derived file `name` at `head`, if it exists there.
pub fn render(name: &str, record: &Record, state: &State, head: Digest) -> Result<Option<Vec<u8>>> {
    #[derive(serde::Serialize)]
    struct Ledger {
        head: Digest,
        claims: Vec<ClaimView>,
    }
    Ok(Some(match (name, &state.ended) {
        (LEDGER, _) => disk::pretty(&Ledger { head, claims: ClaimView::all(state) })?,
        (PROVENANCE, _) => {
            let sealed = state
                .attempts
                .iter()
                .map(|a| json!({"claim": a.claim, "attempt": a.number, "files": a.files}));
            let sealed: Vec<_> = sealed.collect();
            disk::pretty(
                &json!({"head": head, "inputs": state.charter.inputs, "sealed": sealed, "workspace": state.provenance}),
            )?
        }
        (SUMMARY, Some(ended)) => report::Report::new(record, state, ended, head)?.markdown().into_bytes(),
        (REPORT, Some(ended)) => disk::pretty(&report::Report::new(record, state, ended, head)?)?,
        _ => return Ok(None),
    }))
}

fn write(journal: &Journal, name: &str) -> Result<()> {
    let bytes = render(name, &journal.record, journal.state(), journal.cursor().head)?;
    bytes.map_or(Ok(()), |bytes| disk::replace(&*journal.disk, &journal.record.dir.join(name), &bytes))
}

pub fn write_ledger(journal: &Journal) -> Result<()> {
    write(journal, LEDGER)
}

pub fn write_all(journal: &mut Journal) -> Result<()> {
    journal.checkpoint()?;
    FILES.into_iter().try_for_each(|name| write(journal, name))
}

/// A report without an ending row, as when that row was torn, describes nothing.
pub fn remove_report(dir: &std::path::Path) {
    [REPORT, SUMMARY].into_iter().for_each(|name| _ = std::fs::remove_file(dir.join(name)));
}
