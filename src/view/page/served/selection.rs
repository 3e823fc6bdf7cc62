//! What a page has picked from a transcript so far, so that its next look reads only the new rows.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::base::digest::Digest;
use crate::base::error::{ErrorKind, Result};
use crate::base::sync::locked;
use crate::ledger::event::Row;
use crate::store::record::Record;
use crate::store::transcript::{Cursor, Reader};

/// How many of them are remembered.
const REMEMBERED: usize = 8;

#[derive(Default)]
pub(super) struct Selection<T> {
    /// The place after the last row that it has seen.
    cursor: Option<Cursor>,
    pub picked: T,
}

impl<T: Default> Selection<T> {
    /// Shows `take` each new row of a wanted kind, up to row `last`. Returns a reader that can read those rows again.
    pub fn catch_up(
        &mut self,
        record: &Record,
        last: u64,
        is_wanted: impl Fn(&[u8]) -> bool,
        mut take: impl FnMut(&mut T, Row, Cursor),
    ) -> Result<Reader> {
        let mut reader = Reader::open(&record.dir, self.cursor.unwrap_or(record.start()))?;
        let mut read = || {
            while reader.cursor.seq < last && reader.advance_until(&is_wanted)? {
                if reader.cursor.seq > last {
                    return Ok(());
                }
                take(&mut self.picked, reader.row()?, reader.cursor);
                self.cursor = Some(reader.cursor);
            }
            self.cursor = Some(reader.cursor);
            Ok(())
        };
        let outcome: Result<()> = read();
        match outcome {
            // The heading of every page tells of damage, and the rows before it can still be shown.
            Err(error) if error.kind() != ErrorKind::Damaged => Err(error),
            _ => Ok(reader),
        }
    }
}

type Shared<T> = Arc<Mutex<Selection<T>>>;

/// The selections that were used last.
pub struct Selections<T>(Mutex<VecDeque<(Digest, Shared<T>)>>);

impl<T> Default for Selections<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Default> Selections<T> {
    /// Lends `work` the selection that answers `question` about `record`. Only those who ask the same wait for it.
    pub(super) fn with<R>(
        &self,
        record: &Record,
        question: &[&str],
        work: impl FnOnce(&mut Selection<T>) -> R,
    ) -> R {
        let key = Digest::of_json(&(record.dir.to_string_lossy(), record.origin, question));
        let mut recent = locked(&self.0);
        let known = recent.iter().position(|(own, _)| *own == key).and_then(|at| recent.remove(at));
        let shared = known.map(|(_, shared)| shared).unwrap_or_default();
        recent.push_front((key, Arc::clone(&shared)));
        recent.truncate(REMEMBERED);
        drop(recent);
        let mut selection = locked(&shared);
        if selection.cursor.is_some_and(|cursor| !record.holds(cursor)) {
            *selection = Selection::default();
        }
        work(&mut selection)
    }
}
