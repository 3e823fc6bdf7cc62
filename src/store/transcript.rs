//! Reading the transcript.
//!
//! The writer syncs each row before it writes the next, so a crash can damage only the last line. The
//! reader therefore takes a last line that lacks its newline, or holds NUL bytes, for a torn tail and
//! stops in front of it. Only reused rows, which can be written again, are synced several at once, so only
//! those may follow such a line. Anything else that is wrong is corruption, reported with its row and offset.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::integrity;
use super::layout::{MANIFEST, TRANSCRIPT};
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, ErrorKind, Result};
use crate::base::limits::ROW_BYTES;
use crate::format::line::Decoder;
use crate::ledger::event::Row;

/// What the line of a reused row holds, and how many such rows are synced at once.
pub const REUSED: &[u8] = b"\"reused_from\":";
pub const ROWS_AT_ONCE: usize = 1024;

/// A place between two rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// The row before it; 0 at the start.
    pub seq: u64,
    /// The digest of that row's line, or of the manifest.
    pub head: Digest,
    /// Where that line starts.
    pub start: u64,
    /// Where the next line starts.
    pub end: u64,
}

impl Cursor {
    pub fn after(self, line: &[u8]) -> Self {
        Self {
            seq: self.seq + 1,
            head: Digest::of(line),
            start: self.end,
            end: self.end + line.len() as u64 + 1,
        }
    }

    /// Whether the transcript in `dir` has the row before this cursor, in its place.
    pub fn is_in(self, dir: &Path) -> bool {
        let length = self.end.checked_sub(self.start).filter(|length| *length <= ROW_BYTES as u64);
        let mut line = vec![0; length.unwrap_or(0) as usize];
        let read =
            File::open(dir.join(TRANSCRIPT)).and_then(|file| file.read_exact_at(&mut line, self.start));
        read.is_ok() && line.strip_suffix(b"\n").is_some_and(|line| Digest::of(line) == self.head)
    }

    /// Puts the row before this cursor in front of an error.
    pub fn blame(self, error: Error) -> Error {
        error
            .with_kind(ErrorKind::Damaged)
            .at(format!("{TRANSCRIPT}: row {} at offset {}", self.seq, self.start))
            .with_hint("nothing was changed here; restore the transcript from a backup")
    }
}

pub struct Reader {
    path: PathBuf,
    file: BufReader<File>,
    line: Vec<u8>,
    pub cursor: Cursor,
    pub decoder: Decoder,
}

impl Reader {
    pub fn open(dir: &Path, cursor: Cursor) -> Result<Self> {
        let path = dir.join(TRANSCRIPT);
        let mut file = File::open(&path).cannot("read", &path)?;
        file.seek(SeekFrom::Start(cursor.end)).cannot("read", &path)?;
        Ok(Self {
            path,
            file: BufReader::with_capacity(64 * 1024, file),
            line: Vec::new(),
            cursor,
            decoder: Decoder::default(),
        })
    }

    /// A reader that stands just in front of row `seq`, found by bisection. It trusts that row's `prev`.
    pub fn open_at(dir: &Path, start: Cursor, seq: u64) -> Result<Self> {
        let mut reader = Self::open(dir, start)?;
        let mut best = start;
        let mut low = 0;
        let mut high = reader.file.get_ref().metadata().cannot("read", &reader.path)?.len();
        while low + 16 * 1024 < high {
            let middle = low.midpoint(high);
            reader.line.clear();
            reader.file.seek(SeekFrom::Start(middle))?;
            let end = middle + reader.file.skip_until(b'\n')? as u64;
            (&mut reader.file).take(ROW_BYTES as u64).read_until(b'\n', &mut reader.line)?;
            match Decoder::default().decode(&reader.line) {
                Ok(row) if (1..=seq).contains(&row.seq) => {
                    best = Cursor { seq: row.seq - 1, head: row.prev, start: end, end };
                    low = middle;
                }
                _ => high = middle,
            }
        }
        let mut reader = Self::open(dir, best)?;
        while reader.cursor.seq + 1 < seq && reader.advance()? {}
        Ok(reader)
    }

    /// The line that was read last, without its newline.
    pub fn line(&self) -> &[u8] {
        &self.line
    }

    /// Reads one line and checks its link in the chain. False at the end, from where it can go on later.
    pub fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        (&mut self.file)
            .take(ROW_BYTES as u64)
            .read_until(b'\n', &mut self.line)
            .cannot("read", &self.path)?;
        let whole = self.line.pop_if(|last| *last == b'\n').is_some();
        if !whole || memchr::memchr(0, &self.line).is_some() {
            let is_last = !whole && self.line.len() < ROW_BYTES
                || whole && self.has_only_reused_rows_left().cannot("read", &self.path)?;
            if !is_last {
                return Err(self
                    .cursor
                    .after(&self.line)
                    .blame(Error::damaged("it holds NUL bytes or has no end")));
            }
            self.file.seek(SeekFrom::Start(self.cursor.end)).cannot("read", &self.path)?;
            return Ok(false);
        }
        if self.line.ends_with(b"\r") {
            return Err(integrity::line_ends(TRANSCRIPT));
        }
        let next = self.cursor.after(&self.line);
        if !self.links_plainly(next.seq) {
            self.check_link(next)?;
        }
        self.cursor = next;
        Ok(true)
    }

    fn has_only_reused_rows_left(&mut self) -> std::io::Result<bool> {
        for _ in 0..ROWS_AT_ONCE {
            let mut line = Vec::new();
            if (&mut self.file).take(ROW_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
                return Ok(true);
            }
            let is_torn = line.contains(&0) || !line.ends_with(b"\n");
            if line.len() >= ROW_BYTES || !is_torn && memmem::find(&line, REUSED).is_none() {
                break;
            }
        }
        Ok(false)
    }

    /// Whether the line starts exactly as the writer starts it, which spares parsing it.
    fn links_plainly(&self, seq: u64) -> bool {
        let number = self
            .line
            .strip_prefix(b"{\"seq\":")
            .and_then(|rest| rest.strip_prefix(seq.to_string().as_bytes()));
        number
            .and_then(|rest| rest.strip_prefix(b",\"prev\":\""))
            .is_some_and(|rest| rest.starts_with(&self.cursor.head.hex()))
    }

    fn check_link(&self, next: Cursor) -> Result<()> {
        let row = Decoder::default().decode(&self.line).map_err(|error| next.blame(error))?;
        if row.seq != next.seq {
            return Err(
                next.blame(Error::damaged(format!("it is missing, and row {} stands in its place", row.seq)))
            );
        }
        if row.prev == self.cursor.head {
            return Ok(());
        }
        let changed = Error::damaged(format!("it was changed, or else the `prev` of row {} was", next.seq));
        Err(if self.cursor.seq == 0 { changed.at(MANIFEST) } else { self.cursor.blame(changed) })
    }

    /// The row that was read last.
    pub fn row(&mut self) -> Result<Row> {
        self.decoder.decode(&self.line).map_err(|error| self.cursor.blame(error))
    }

    /// Reads again the row that once brought this reader to `cursor`.
    pub fn row_before(&self, cursor: Cursor) -> Result<Row> {
        let mut line = vec![0; (cursor.end - cursor.start - 1) as usize];
        self.file.get_ref().read_exact_at(&mut line, cursor.start).cannot("read", &self.path)?;
        Decoder::default().decode(&line).map_err(|error| cursor.blame(error))
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        if self.advance()? { self.row().map(Some) } else { Ok(None) }
    }

    /// Goes on to the next line of one of `kinds`. Other lines are chained but not parsed.
    pub fn advance_to(&mut self, kinds: &[&str]) -> Result<bool> {
        self.advance_until(|kind| kinds.iter().any(|wanted| wanted.as_bytes() == kind))
    }

    /// Goes on to the next line whose kind is wanted, or cannot be told without parsing it.
    pub fn advance_until(&mut self, is_wanted: impl Fn(&[u8]) -> bool) -> Result<bool> {
        static KEY: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new(b"\"kind\":\""));
        while self.advance()? {
            let value = KEY.find(&self.line).map(|at| &self.line[at + KEY.needle().len()..]);
            let kind = value.and_then(|value| value.split(|byte| *byte == b'"').next());
            if kind.is_none_or(&is_wanted) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The next row of one of `kinds`.
    pub fn next_of(&mut self, kinds: &[&str]) -> Result<Option<Row>> {
        if self.advance_to(kinds)? { self.row().map(Some) } else { Ok(None) }
    }
}
