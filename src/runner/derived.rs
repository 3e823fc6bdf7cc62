//! Writing the files that follow from the transcript.

use crate::base::error::Result;
use crate::store::disk;
use crate::store::journal::Journal;
use crate::store::layout::{LEDGER, PROVENANCE};
use crate::store::reports;
use crate::view::report;

/// Before the ending these files are only a convenience. Each names its row, so one that is behind still verifies.
fn offer(journal: &Journal, name: &str, bytes: Result<Vec<u8>>) {
    if let Ok(bytes) = bytes {
        let _ = disk::replace_now(&*journal.disk, &journal.record.dir.join(name), &bytes);
    }
}

pub fn write_ledger(journal: &Journal) {
    offer(journal, LEDGER, report::ledger(journal.state(), journal.cursor().head));
}

pub fn write_provenance(journal: &Journal) {
    offer(journal, PROVENANCE, report::provenance(journal.state(), journal.cursor().head));
}

pub fn write_all(journal: &mut Journal) -> Result<()> {
    journal.checkpoint();
    if journal.state().ended.is_none() {
        write_ledger(journal);
        write_provenance(journal);
        return Ok(());
    }
    for name in reports::FILES {
        if let Some(bytes) = reports::fixed(&journal.record, journal.state(), journal.cursor().head, name)? {
            disk::replace(&*journal.disk, &journal.record.dir.join(name), &bytes)?;
        }
    }
    Ok(())
}
