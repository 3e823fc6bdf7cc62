//! The one writer of a transcript. A fact exists once `append` has returned.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::checkpoint;
use super::disk::Disk;
use super::layout::{OBJECTS, TRANSCRIPT};
use super::lock::Lock;
use super::record::Record;
use super::transcript::Cursor;
use crate::base::error::{Context, Error, ErrorKind, Result};
use crate::base::limits::ROW_BYTES;
use crate::ledger::event::{Event, Recovered, Row};
use crate::ledger::state::State;

/// A checkpoint is due after this many bytes of rows, or a quarter of its own size if that is more.
const CHECKPOINT_BYTES: u64 = 32 * 1024;

pub struct Journal {
    pub record: Record,
    pub disk: Arc<dyn Disk>,
    state: State,
    cursor: Cursor,
    file: File,
    path: PathBuf,
    checkpoint_due: u64,
    /// After a failed write the state is ahead of the file, and nothing more may be written.
    broken: Option<Error>,
    _lock: Lock,
}

impl Journal {
    /// Opens the transcript for appending, after checking its whole chain.
    pub fn open(record: Record, lock: Lock, disk: Arc<dyn Disk>) -> Result<Self> {
        let mut fold = record.fold_from_checkpoint(true)?;
        let mut chain = record.reader()?;
        while chain.cursor.seq < fold.reader.cursor.seq && chain.advance()? {}
        fold.catch_up()?;
        let path = record.dir.join(TRANSCRIPT);
        let file = File::options().read(true).append(true).open(&path).cannot("open", &path)?;
        // A killed runner may have left its last row, or an object that a new row will name, unsynced.
        disk.sync(&file, &path)
            .and_then(|()| disk.sync_folder(&record.dir.join(OBJECTS)))
            .cannot("sync", &path)?;
        let cursor = fold.reader.cursor;
        Ok(Self {
            record,
            disk,
            state: fold.state,
            cursor,
            file,
            path,
            checkpoint_due: 0,
            broken: None,
            _lock: lock,
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    pub fn append(&mut self, event: Event, recorded_at: Timestamp, active_ms: u64) -> Result<Row> {
        self.broken.clone().map_or(Ok(()), Err)?;
        let row = Row { seq: self.cursor.seq + 1, prev: self.cursor.head, recorded_at, active_ms, event };
        let mut line = serde_json::to_vec(&row)?;
        if line.len() >= ROW_BYTES {
            return Err(Error::new(
                ErrorKind::Input,
                format!("a row of {} bytes is too large to record", line.len()),
            ));
        }
        self.state.apply(&row)?;
        let next = self.cursor.after(&line);
        line.push(b'\n');
        let written = self
            .disk
            .write(&self.file, &self.path, &line)
            .and_then(|()| self.disk.sync(&self.file, &self.path));
        written.cannot("write", &self.path).inspect_err(|error| self.broken = Some(error.clone()))?;
        self.cursor = next;
        if self.cursor.end >= self.checkpoint_due {
            self.checkpoint()?;
        }
        Ok(row)
    }

    /// Moves a torn last line into an object, and returns the row that says so.
    pub fn set_tail_aside(&mut self) -> Result<Option<Recovered>> {
        let (offset, mut tail) = (self.cursor.end, Vec::new());
        self.file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| self.file.read_to_end(&mut tail))
            .cannot("read", &self.path)?;
        if tail.is_empty() {
            return Ok(None);
        }
        let digest = self.record.objects().put(&*self.disk, &tail)?;
        self.file
            .set_len(offset)
            .and_then(|()| self.disk.sync(&self.file, &self.path))
            .cannot("write", &self.path)?;
        Ok(Some(Recovered { offset, bytes: tail.len() as u64, tail: digest }))
    }

    pub fn checkpoint(&mut self) -> Result<()> {
        self.broken.clone().map_or(Ok(()), Err)?;
        let size =
            checkpoint::save(&*self.disk, &self.record.dir, self.record.origin, self.cursor, &self.state)?;
        self.checkpoint_due = self.cursor.end + CHECKPOINT_BYTES.max(size / 4);
        Ok(())
    }
}
