//! The snapshot of a run directory, whichever program wrote it.

use std::path::Path;

use super::snapshot::Snapshot;
use crate::base::error::Result;
use crate::store::foreign;
use crate::store::record::Record;
use crate::view::imported;

pub fn snapshot(dir: &Path) -> Result<Snapshot> {
    match Record::open(dir) {
        Ok(record) => Snapshot::read(&record),
        Err(error) => foreign::detect(dir).map(|kind| imported::read(dir, kind)).ok_or(error),
    }
}
