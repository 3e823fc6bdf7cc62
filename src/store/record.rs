//! A run directory, as a reader sees it. Nothing here locks, repairs or writes.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::folder::Folder;
use super::layout::{self, LAUNCH, MANIFEST, TRANSCRIPT};
use super::objects::Objects;
use super::transcript::{Cursor, Reader};
use super::{checkpoint, foreign, integrity};
use crate::base::digest::Digest;
use crate::base::error::{Context, Error, ErrorKind, Result, refuse, shown};
use crate::base::path::RelPath;
use crate::base::phrase::{Mention, Operation};
use crate::evidence::files::FileRef;
use crate::format::line::VERSION;
use crate::format::manifest::{FORMAT, Launch, Manifest};
use crate::ledger::charter::Charter;
use crate::ledger::event::Row;
use crate::ledger::fold;
use crate::ledger::state::State;

#[derive(Clone, Debug)]
pub struct Record {
    /// Where its files are. If it is held, this leads there after a move too, and only for this process.
    pub dir: PathBuf,
    pub manifest: Arc<Manifest>,
    /// The manifest's digest, where the chain starts.
    pub origin: Digest,
    charter: Arc<Charter>,
    held: Option<Arc<Folder>>,
}

/// A state, and the reader that stands after its last row.
pub struct Fold {
    pub state: State,
    pub reader: Reader,
    /// The place after the last row that was applied.
    pub cursor: Cursor,
    /// No row after a damaged one counts, so the damage is reported each time.
    damage: Option<Error>,
}

impl Fold {
    fn new(state: State, reader: Reader) -> Self {
        Self { state, cursor: reader.cursor, reader, damage: None }
    }

    /// Applies the next row, if there is one, and returns it.
    pub fn step(&mut self) -> Result<Option<Row>> {
        if let Some(error) = &self.damage {
            return Err(error.clone());
        }
        let stepped = self.apply_next();
        self.damage = stepped.as_ref().err().filter(|error| error.kind() == ErrorKind::Damaged).cloned();
        stepped
    }

    fn apply_next(&mut self) -> Result<Option<Row>> {
        let Some(row) = self.reader.next_row()? else { return Ok(None) };
        let checked = self.reader.decoder.check_format(&row, self.state.semantics);
        let applied = checked.and_then(|()| Ok(fold::apply(&mut self.state, &row)?));
        applied.map_err(|error| self.reader.cursor.blame(error))?;
        self.cursor = self.reader.cursor;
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
        Self::open_own(dir).or_else(|error| {
            if foreign::detect(dir).is_none() {
                return Err(error);
            }
            let name = dir.display();
            refuse!(
                "{name} was written by Simjecture, whose records Inquest reads and never changes, controls or recomputes",
                "`status`, `watch`, `tui`, `web`, `report`, `runs list` and `runs compare` show it; use Simjecture to go on with it"
            )
        })
    }

    /// Opens the record and holds its directory, as whoever may write to it must.
    pub fn hold(dir: &Path) -> Result<Self> {
        match Folder::hold(dir) {
            Ok(folder) if folder.path().join(MANIFEST).is_file() && foreign::detect(dir).is_none() => {
                Self::within(folder)
            }
            // Opening it says best what is wrong.
            held => Self::open(dir).and_then(|_| Self::within(held?)),
        }
    }

    pub fn within(folder: Folder) -> Result<Self> {
        let record = Self::open(folder.path())?;
        Ok(Self { held: Some(Arc::new(folder)), ..record })
    }

    fn open_own(dir: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: Option<String>,
            format_version: Option<u32>,
        }
        let path = dir.join(MANIFEST);
        let place = shown(dir);
        let name = place.display();
        let bytes = match std::fs::read(&path) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                if dir.join(layout::NEXT_REVISION).exists() {
                    refuse!(
                        "{name} is changing over to its next revision",
                        [
                            "try again; if that was cut short, ",
                            Operation::Resume,
                            " or the same launch completes it"
                        ]
                    );
                }
                let lack = if dir.exists() {
                    format!("it has no {MANIFEST}")
                } else {
                    "it does not exist".to_owned()
                };
                refuse!(
                    "{name} is not a campaign: {lack}",
                    ["give a run directory, ", Mention::RunDirectoryExample]
                )
            }
            read => read.cannot("read", &path)?,
        };
        let damaged = |error| Error::damaged_by(error).at(shown(&path).display());
        match serde_json::from_slice(&bytes).map_err(damaged)? {
            Version { format, .. } if format.as_deref() != Some(FORMAT) => {
                refuse!(
                    "{name} was not written by Inquest",
                    ["give a run directory, ", Mention::RunDirectoryExample]
                )
            }
            Version { format_version: Some(version), .. } if version > VERSION => {
                refuse!(
                    "{name} has format version {version}, and this Inquest reads up to {VERSION}",
                    "upgrade Inquest"
                )
            }
            _ if bytes.ends_with(b"\r\n") => return Err(integrity::line_ends(MANIFEST)),
            _ => {}
        }
        let manifest: Manifest = serde_json::from_slice(&bytes).map_err(damaged)?;
        if !manifest.semantics.are_known() {
            refuse!("{name} was judged by rules that this Inquest does not have", "upgrade Inquest");
        }
        let charter = Arc::new(manifest.charter());
        Ok(Self {
            dir: dir.to_owned(),
            charter,
            manifest: Arc::new(manifest),
            origin: Digest::of(&bytes),
            held: None,
        })
    }

    /// Where it is now, for people and for other processes.
    pub fn place(&self) -> PathBuf {
        shown(&self.dir)
    }

    pub fn is_removed(&self) -> bool {
        self.held.as_ref().is_some_and(|folder| folder.is_removed())
    }

    pub fn objects(&self) -> Objects {
        Objects::of(&self.dir)
    }

    pub fn read_object(&self, digest: Digest) -> Result<Vec<u8>> {
        integrity::read(&self.dir, &layout::object(digest), digest)
    }

    pub fn check_object(&self, digest: Digest) -> Result<()> {
        integrity::check(&self.dir, &layout::object(digest), digest)
    }

    /// Where in the run an input or a sealed file is stored.
    pub fn stored_at(&self, name: &RelPath, file: &FileRef) -> String {
        match self.manifest.shared_inputs && self.manifest.inputs.get(name) == Some(file) {
            true => format!("{}/{name}", layout::INPUTS),
            false => layout::object(file.sha256),
        }
    }

    pub fn read_file(&self, name: &RelPath, file: &FileRef) -> Result<Vec<u8>> {
        integrity::read(&self.dir, &self.stored_at(name, file), file.sha256)
    }

    pub fn check_file(&self, name: &RelPath, file: &FileRef) -> Result<()> {
        integrity::check(&self.dir, &self.stored_at(name, file), file.sha256)
    }

    /// Refuses anything among the shared inputs that the manifest does not name, since trials would see it.
    pub fn check_shared_inputs(&self) -> Result<()> {
        let folder = self.dir.join(layout::INPUTS);
        let mut stranger = None;
        let is_whole = super::tree::walk(&folder, |path, found| {
            let is_input =
                RelPath::below(&folder, path).is_some_and(|name| self.manifest.inputs.contains_key(&name));
            let is_litter = path.file_name().is_some_and(|name| name == ".DS_Store");
            if !is_input && !is_litter || !found.is_file() {
                stranger = Some(shown(path));
            }
        });
        match stranger.or((!is_whole).then(|| shown(&folder))).filter(|_| self.manifest.shared_inputs) {
            Some(path) => {
                Err(Error::damaged(format!("{} is no input", path.display())).with_hint("remove it"))
            }
            None => Ok(()),
        }
    }

    /// A file that launch wrote under `operator_input/`, checked against the manifest.
    pub fn operator_input(&self, name: &str) -> Result<Vec<u8>> {
        let listed = self.manifest.operator_input.iter().find(|(path, _)| path.as_str() == name);
        let (_, digest) = listed.ok_or_else(|| Error::damaged(format!("the manifest names no {name}")))?;
        integrity::read(&self.dir, name, *digest)
    }

    pub fn launch(&self) -> Result<Launch> {
        serde_json::from_slice(&self.operator_input(LAUNCH)?)
            .map_err(|error| Error::damaged_by(error).at(LAUNCH))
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

    /// Whether the transcript goes on after `cursor`.
    pub fn has_bytes_after(&self, cursor: Cursor) -> bool {
        self.dir.join(TRANSCRIPT).metadata().is_ok_and(|file| file.len() > cursor.end)
    }

    /// Whether the row before `cursor` is still where it was.
    #[cfg(feature = "web")]
    pub fn holds(&self, cursor: Cursor) -> bool {
        cursor.seq == 0 || cursor.is_in(&self.dir)
    }

    /// A fold that stands before the first row.
    pub fn fold_from_start(&self) -> Result<Fold> {
        Ok(Fold::new(State::new(Arc::clone(&self.charter)), self.reader()?))
    }

    /// The checkpoint's state and its place, if there is a good one.
    pub fn checkpoint(&self, with_provenance: bool) -> Option<(Cursor, State)> {
        let (cursor, state) = checkpoint::load(&self.dir, self.origin, with_provenance)?;
        Some((cursor, state.under(Arc::clone(&self.charter))))
    }

    /// A fold that stands at the checkpoint, or before the first row if there is no good one.
    pub fn fold_from_checkpoint(&self, with_provenance: bool) -> Result<Fold> {
        match self.checkpoint(with_provenance) {
            Some((cursor, state)) => Ok(Fold::new(state, Reader::open(&self.dir, cursor)?)),
            None => self.fold_from_start(),
        }
    }

    /// The fold of every row, without the provenance.
    pub fn fold(&self) -> Result<Fold> {
        let mut fold = self.fold_from_checkpoint(false)?;
        fold.catch_up()?;
        Ok(fold)
    }
}
