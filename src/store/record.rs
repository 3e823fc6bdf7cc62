//! A run directory, as a reader sees it. Nothing here locks, repairs or writes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::disk::read_optional;
use super::layout::{LAUNCH, MANIFEST};
use super::manifest::{FORMAT, FORMAT_VERSION, Launch, Manifest};
use super::objects::Objects;
use super::transcript::{Cursor, Reader};
use super::{checkpoint, foreign};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result, refuse};
use crate::ledger::attempt::Attempt;
use crate::ledger::charter::Charter;
use crate::ledger::event::{Event, Row, Trial};
use crate::ledger::state::State;

#[derive(Clone, Debug)]
pub struct Record {
    pub dir: PathBuf,
    pub manifest: Manifest,
    /// The manifest's digest, where the chain starts.
    pub origin: Digest,
    charter: Arc<Charter>,
}

/// A state, and the reader that stands after its last row.
pub struct Fold {
    pub state: State,
    pub reader: Reader,
}

impl Fold {
    /// Applies the next row, if there is one, and returns it.
    pub fn step(&mut self) -> Result<Option<Row>> {
        let Some(row) = self.reader.next_row()? else { return Ok(None) };
        self.state.apply(&row).map_err(|error| self.reader.cursor.blame(error))?;
        Ok(Some(row))
    }

    pub fn catch_up(&mut self) -> Result<()> {
        while self.step()?.is_some() {}
        Ok(())
    }
}

impl Record {
    pub fn exists(dir: &Path) -> bool {
        dir.join(MANIFEST).exists() || dir.join(foreign::STUDY).is_file()
    }

    pub fn open(dir: &Path) -> Result<Self> {
        Self::open_own(dir).or_else(|error| match (foreign::detect(dir), dir.display()) {
        (None, _) => Err(error),
        (Some(_), name) => refuse!(
            "{name} was written by Simjecture, whose records Inquest reads and never changes, controls or recomputes",
            "`status`, `watch`, `tui`, `report` and `runs list` show it; use Simjecture to go on with it"
        ),
    })
    }

    fn open_own(dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Format {
            format: Option<String>,
            format_version: Option<u32>,
        }
        let (path, name) = (dir.join(MANIFEST), dir.display());
        let Some(bytes) = (if dir.is_dir() { read_optional(&path)? } else { None }) else {
            refuse!(
                "{name} is not a campaign: it has no {MANIFEST}",
                "give a run directory, as `inquest run` prints it"
            );
        };
        let damaged = |error: serde_json::Error| Error::damaged(error.to_string()).at(path.display());
        match serde_json::from_slice(&bytes).map_err(damaged)? {
            Format { format, .. } if format.as_deref() != Some(FORMAT) => {
                refuse!(
                    "{name} was not written by Inquest",
                    "give a run directory, as `inquest run` prints it"
                )
            }
            Format { format_version: Some(version), .. } if version > FORMAT_VERSION => {
                refuse!(
                    "{name} has format version {version}, and this Inquest reads up to {FORMAT_VERSION}",
                    "upgrade Inquest"
                )
            }
            _ => {}
        }
        let manifest: Manifest = serde_json::from_slice(&bytes).map_err(damaged)?;
        Ok(Self {
            dir: dir.to_owned(),
            charter: Arc::new(manifest.charter.clone()),
            manifest,
            origin: Digest::of(&bytes),
        })
    }

    pub fn objects(&self) -> Objects {
        Objects::of(&self.dir)
    }

    /// A file that launch wrote under `operator_input/`, checked against the manifest.
    pub fn operator_input(&self, name: &str) -> Result<Vec<u8>> {
        let expected = self
            .manifest
            .operator_input
            .iter()
            .find(|(path, _)| path.as_str() == name)
            .map(|(_, digest)| *digest);
        let bytes = read_optional(&self.dir.join(name))?.filter(|bytes| Some(Digest::of(bytes)) == expected);
        bytes.ok_or_else(|| {
            Error::damaged(format!("{name} was changed or removed")).with_hint("restore it from a backup")
        })
    }

    pub fn launch(&self) -> Result<Launch> {
        serde_json::from_slice(&self.operator_input(LAUNCH)?)
            .map_err(|error| Error::damaged(error.to_string()).at(LAUNCH))
    }

    pub fn start(&self) -> Cursor {
        Cursor { head: self.origin, ..Cursor::default() }
    }

    pub fn reader(&self) -> Result<Reader> {
        Reader::open(&self.dir, self.start())
    }

    /// A reader whose first row is `seq`.
    pub fn reader_at(&self, seq: u64) -> Result<Reader> {
        Reader::open_at(&self.dir, self.start(), seq)
    }
    /// Lends `visit` the recorded trials of `attempt`, which are read as it takes them.
    pub fn with_trials<T>(
        &self,
        attempt: &Attempt,
        visit: impl FnOnce(&mut dyn Iterator<Item = Trial>) -> T,
    ) -> Result<T> {
        let (mut reader, mut failure) = (self.reader_at(attempt.committed_at)?, Ok(()));
        let next = || match reader.next_of(&["trial"]).unwrap_or_else(|error| {
            failure = Err(error);
            None
        }) {
            Some(Row { event: Event::Trial(trial), .. }) => Some(trial),
            _ => None,
        };
        let result = visit(&mut std::iter::from_fn(next).take(attempt.tally.trials as usize));
        failure.map(|()| result)
    }
    /// A fold that stands before the first row.
    pub fn fold_from_start(&self) -> Result<Fold> {
        Ok(Fold { state: State::new(Arc::clone(&self.charter)), reader: self.reader()? })
    }

    /// A fold that stands at the checkpoint, or before the first row if there is no good one.
    pub fn fold_from_checkpoint(&self, with_provenance: bool) -> Result<Fold> {
        let Some((cursor, mut state)) = checkpoint::load(&self.dir, self.origin, with_provenance) else {
            return self.fold_from_start();
        };
        state.charter = Arc::clone(&self.charter);
        Ok(Fold { state, reader: Reader::open(&self.dir, cursor)? })
    }

    /// The fold of every row, without the provenance.
    pub fn fold(&self) -> Result<Fold> {
        let mut fold = self.fold_from_checkpoint(false)?;
        fold.catch_up()?;
        Ok(fold)
    }
}
