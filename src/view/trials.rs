//! A campaign's trials, read one at a time.

use crate::base::error::Result;
use crate::ledger::event::{Event, Trial};
use crate::store::record::Record;

/// Shows `visit` every trial in the order of the record.
pub fn each(record: &Record, mut visit: impl FnMut(Trial) -> Result<()>) -> Result<()> {
    let mut reader = record.reader()?;
    while let Some(row) = reader.next_of(&["trial"])? {
        if let Event::Trial(trial) = row.event {
            visit(trial)?;
        }
    }
    Ok(())
}
