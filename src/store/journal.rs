//! The one writer of a transcript. A fact exists once `append` or `flush` has returned.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::checkpoint;
use super::disk::{self, Disk};
use super::layout::{self, OBJECTS, RESERVE, TRANSCRIPT};
use super::lock::Lock;
use super::record::Record;
use super::transcript::{Cursor, ROWS_AT_ONCE};
use crate::base::error::{Context, Error, ErrorKind, Result, is_disk_full};
use crate::base::limits::ROW_BYTES;
use crate::base::phrase::{Mention, phrase};
use crate::base::text::count;
use crate::format::line;
use crate::ledger::action::ActionId;
use crate::ledger::event::{Event, FormatChanged, Recovered, Row};
use crate::ledger::fold;
use crate::ledger::semantics::Semantics;
use crate::ledger::state::State;

/// A checkpoint is due after this many bytes of rows, or a quarter of its own size if that is more.
const CHECKPOINT_BYTES: u64 = 32 * 1024;
/// Room that is held back, so that a runner can still record its results and its pause on a full disk.
const RESERVE_BYTES: usize = 128 * 1024;
const KINDS_WITH_OBJECTS: [&str; 6] = ["trial", "committed", "setup", "result", "recovered", "ended"];

/// When a row is recorded: the date, and the campaign's active time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: Timestamp,
    pub active_ms: u64,
}

pub struct Journal {
    pub record: Record,
    pub disk: Arc<dyn Disk>,
    state: State,
    cursor: Cursor,
    file: File,
    path: PathBuf,
    checkpoint_due: u64,
    /// The lines of the rows that the state has and the file has not.
    unwritten: Vec<Vec<u8>>,
    written_bytes: u64,
    /// After a failed write the state is ahead of the file, and nothing more may be written.
    broken: Option<Error>,
    /// Whether the disk stayed full, and the reserve has been used.
    pub is_out_of_room: bool,
    /// The objects that rows name and that were not there at the opening.
    missing: BTreeSet<String>,
    _lock: Lock,
}

impl Journal {
    /// Opens the transcript for appending, after checking its whole chain.
    pub fn open(record: Record, lock: Lock, disk: Arc<dyn Disk>) -> Result<Self> {
        let mut missing = BTreeSet::new();
        let mut look_for = |name: String| {
            if !record.dir.join(&name).exists() {
                missing.insert(name);
            }
        };
        record.manifest.all_inputs().iter().for_each(|(name, file)| look_for(record.stored_at(name, file)));
        let mut chain = record.reader()?;
        while let Some(row) = chain.next_of(&KINDS_WITH_OBJECTS)? {
            row.event.objects().into_iter().map(layout::object).for_each(&mut look_for);
        }
        let mut fold = record.fold_from_checkpoint(true)?;
        fold.catch_up()?;
        let path = record.dir.join(TRANSCRIPT);
        let file = File::options().read(true).append(true).open(&path).cannot("open", &path)?;
        // Git keeps no empty folder.
        let objects = record.dir.join(OBJECTS);
        disk::make_folder(&objects).cannot("make", &objects)?;
        // A killed runner may have left its last row, or an object that a new row will name, unsynced.
        disk::patiently(&*disk, || disk.sync(&file, &path)).cannot("sync", &path)?;
        disk::patiently(&*disk, || disk.sync_folder(&objects)).cannot("sync", &objects)?;
        Ok(Self {
            record,
            disk,
            state: fold.state,
            cursor: fold.cursor,
            file,
            path,
            checkpoint_due: 0,
            unwritten: Vec::new(),
            written_bytes: fold.cursor.end,
            broken: None,
            is_out_of_room: false,
            missing,
            _lock: lock,
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    /// Refuses a record that lacks objects, since no work could make it verify.
    pub fn require_objects(&self) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = self.missing.iter().take(5).map(String::as_str).collect();
        let more = if self.missing.len() > names.len() { ", and more" } else { "" };
        let lacking = count(self.missing.len() as u64, "file");
        Err(Error::damaged(format!(
            "the run lacks {lacking} that its record names: {}{more}",
            names.join(", ")
        ))
        .with_hint("if this is a copy of a live run, copy `objects` from the original once more"))
    }

    /// The row that `event` would become if it were appended now.
    pub fn next_row(&self, action: Option<ActionId>, event: Event, moment: Moment) -> Row {
        let seq = self.cursor.seq + 1;
        let action = if matches!(event, Event::Intent(_)) { Some(ActionId(seq)) } else { action };
        let attempt = action
            .and_then(|id| self.state.attempt(id))
            .map(|attempt| (attempt.claim.clone(), attempt.number));
        Row {
            seq,
            prev: self.cursor.head,
            recorded_at: moment.at,
            active_ms: moment.active_ms,
            action,
            attempt,
            event,
        }
    }

    pub fn append(&mut self, action: Option<ActionId>, event: Event, moment: Moment) -> Result<Row> {
        self.flush()?;
        self.require_sole_writer()?;
        let row = self.apply(action, event, moment)?;
        self.write_out().map(|()| row)
    }

    /// Takes a reused row, which is written with others at the next `flush` or `append`.
    pub fn defer(&mut self, action: ActionId, event: Event, moment: Moment) -> Result<Row> {
        if self.unwritten.len() >= ROWS_AT_ONCE {
            self.flush()?;
        }
        self.apply(Some(action), event, moment)
    }

    /// Writes the deferred rows, once the objects that they name are durable.
    pub fn flush(&mut self) -> Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        self.require_sole_writer()?;
        let objects = self.record.dir.join(OBJECTS);
        disk::patiently(&*self.disk, || self.disk.sync_folder(&objects))
            .cannot("sync", &objects)
            .inspect_err(|error| self.broken = Some(error.clone()))?;
        self.write_out()
    }

    fn apply(&mut self, action: Option<ActionId>, event: Event, moment: Moment) -> Result<Row> {
        let row = self.next_row(action, event, moment);
        let mut line = line::encode(row.clone())?;
        if line.len() >= ROW_BYTES {
            return Err(Error::new(
                ErrorKind::Input,
                format!("a row of {} bytes is too large to record", line.len()),
            ));
        }
        fold::apply(&mut self.state, &row)?;
        self.cursor = self.cursor.after(&line);
        line.push(b'\n');
        self.unwritten.push(line);
        Ok(row)
    }

    fn write_out(&mut self) -> Result<()> {
        let lines = std::mem::take(&mut self.unwritten).concat();
        self.write(&lines)
            .cannot("write", &self.path)
            .inspect_err(|error| self.broken = Some(error.clone()))?;
        self.written_bytes = self.cursor.end;
        if self.cursor.end >= self.checkpoint_due {
            self.checkpoint();
        }
        Ok(())
    }

    /// Starts today's format and semantics, if the record has earlier ones.
    pub fn upgrade(&mut self, moment: Moment) -> Result<Option<Row>> {
        let change = FormatChanged { version: line::VERSION, semantics: Semantics::CURRENT };
        (self.state.semantics != change.semantics)
            .then(|| self.append(None, change.into(), moment))
            .transpose()
    }

    /// Waits for a full disk to clear. A write that failed is taken back whole, since its sync cannot be trusted again.
    fn write(&mut self, line: &[u8]) -> io::Result<()> {
        let write = || {
            let written = self
                .disk
                .write(&self.file, &self.path, line)
                .and_then(|()| self.disk.sync(&self.file, &self.path));
            if written.as_ref().is_err_and(|error| is_disk_full(error.kind())) {
                self.file.set_len(self.written_bytes)?;
            }
            written
        };
        match disk::patiently(&*self.disk, write) {
            Err(error)
                if is_disk_full(error.kind())
                    && std::fs::remove_file(self.record.dir.join(RESERVE)).is_ok() =>
            {
                let written = write();
                self.is_out_of_room = true;
                written
            }
            written => written,
        }
    }

    /// Holds room back for a full disk. Where there is none to hold, the runner does without.
    pub fn reserve_room(&self) {
        let path = self.record.dir.join(RESERVE);
        let _ = disk::make_folder(disk::folder_of(&path))
            .and_then(|()| std::fs::write(&path, vec![1; RESERVE_BYTES]));
    }

    /// Fails for good once the transcript holds a row that is not this writer's, or the run is gone.
    pub fn require_sole_writer(&mut self) -> Result<()> {
        if let Some(error) = &self.broken {
            return Err(error.clone());
        }
        let file = self.file.metadata().cannot("read", &self.path)?;
        let error = if file.nlink() == 0 || self.record.is_removed() {
            Error::new(
                ErrorKind::Io,
                "the run directory or its transcript was removed while this runner held it",
            )
        } else if file.len() != self.written_bytes {
            Error::new(
                ErrorKind::Locked,
                "another runner has written to this campaign, so this one has stopped writing",
            )
            .with_hint(phrase![Mention::Follow, "; locks do not reach across this file system's nodes"])
        } else {
            return Ok(());
        };
        Err(self.broken.insert(error).clone())
    }

    /// Moves a torn last line into an object, and returns the row that says so.
    pub fn set_tail_aside(&mut self) -> Result<Option<Recovered>> {
        let offset = self.cursor.end;
        let mut tail = Vec::new();
        self.file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| self.file.read_to_end(&mut tail))
            .cannot("read", &self.path)?;
        if tail.is_empty() {
            return Ok(None);
        }
        // A whole row was not there at the opening, so it is another runner's.
        if tail.ends_with(b"\n") && !tail.contains(&0) {
            self.require_sole_writer()?;
        }
        let digest = self.record.objects().put(&*self.disk, &tail)?;
        let cut = || self.file.set_len(offset).and_then(|()| self.disk.sync(&self.file, &self.path));
        disk::patiently(&*self.disk, cut).cannot("write", &self.path)?;
        Ok(Some(Recovered { offset, bytes: tail.len() as u64, tail: digest }))
    }

    /// Saves the fold. It is only a cache, so a failure costs nothing but a reader's time.
    pub fn checkpoint(&mut self) {
        if self.broken.is_none() {
            let saved =
                checkpoint::save(&*self.disk, &self.record.dir, self.record.origin, self.cursor, &self.state);
            self.checkpoint_due = self.cursor.end + CHECKPOINT_BYTES.max(saved.unwrap_or(0) / 4);
        }
    }
}
