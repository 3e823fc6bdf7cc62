//! A data set that is mounted and never copied.
//!
//! Its content is hashed once by each runner. After that, the size, inode and change time of each file are
//! enough to show that nothing was written, since no program can set a change time back.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::limits::{DATA_FILES, PATH_DEPTH};
use crate::base::text::count;
use crate::base::units::Size;
use crate::evidence::contract::substitute;
use crate::exec::command::Control;
use crate::ledger::event::Runtime;

pub struct DataSet {
    /// As the record has it: `data:NAME`.
    pub name: String,
    pub path: PathBuf,
    /// What its content was found to be, when it was last hashed.
    known: Mutex<Option<Fingerprint>>,
    /// When its stamps were last looked at, and what they were.
    seen: Mutex<Option<(Instant, Digest)>>,
}

#[derive(Clone)]
pub struct Fingerprint {
    /// In the form in which the record holds what an experiment relies on.
    pub content: Runtime,
    /// What differs after any write, even one that was undone.
    pub stamps: Digest,
}

#[derive(Default)]
struct Sum {
    digest: Digest,
    files: u64,
    bytes: u64,
}

impl Sum {
    fn add(&mut self, path: &Path, depth: usize, content: bool, control: &Control) -> Result<()> {
        let go_on = || {
            if control.is_stopped() {
                Err(std::io::ErrorKind::Interrupted.into())
            } else {
                std::io::Result::Ok(())
            }
        };
        let found = path.symlink_metadata().cannot("read", path)?;
        let name = path.file_name().filter(|_| depth > 0).unwrap_or_default().as_encoded_bytes();
        if self.files >= DATA_FILES || depth > PATH_DEPTH {
            refuse!(
                "a data set holds at most {DATA_FILES} files, in {PATH_DEPTH} levels",
                "pack small files into archives"
            );
        }
        if found.is_dir() {
            let mut inner: Vec<PathBuf> =
                path.read_dir().cannot("read", path)?.flatten().map(|entry| entry.path()).collect();
            inner.sort();
            self.digest = Digest::of_json(&(
                self.digest,
                depth,
                name,
                (!content).then(|| (found.ctime(), found.ctime_nsec())),
            ));
            go_on()?;
            return inner.iter().try_for_each(|entry| self.add(entry, depth + 1, content, control));
        }
        let mark = match content {
            false => Digest::of_json(&(found.len(), found.ino(), found.ctime(), found.ctime_nsec())),
            true if found.is_file() => {
                std::fs::File::open(path)
                    .and_then(|file| Digest::of_stream(file, |_| go_on()))
                    .cannot("read", path)?
                    .0
            }
            true => Digest::of(path.read_link().unwrap_or_default().as_os_str().as_encoded_bytes()),
        };
        *self = Self {
            digest: Digest::of_json(&(self.digest, depth, name, mark)),
            files: self.files + 1,
            bytes: self.bytes + found.len(),
        };
        Ok(())
    }
}

impl DataSet {
    pub fn find(name: &str, path: &Path) -> Result<Self> {
        Ok(Self {
            name: format!("data:{name}"),
            path: path.canonicalize().cannot("find the data set", path)?,
            known: Mutex::default(),
            seen: Mutex::default(),
        })
    }

    fn sum(&self, content: bool, control: &Control) -> Result<Sum> {
        let mut sum = Sum::default();
        sum.add(&self.path, 0, content, control).map(|()| sum)
    }

    /// Its stamps at some moment after `since`. Trials that end together share one look.
    pub fn stamps(&self, since: Instant, control: &Control) -> Result<Digest> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, stamps)) = seen.filter(|(at, _)| *at > since) {
            return Ok(stamps);
        }
        let at = Instant::now();
        Ok(seen.insert((at, self.sum(false, control)?.digest)).1)
    }

    /// Its fingerprint as it is now.
    pub fn fingerprint(&self, control: &Control) -> Result<Fingerprint> {
        let stamps = self.stamps(Instant::now(), control)?;
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = known.as_ref().filter(|known| known.stamps == stamps) {
            return Ok(known.clone());
        }
        let sum = self.sum(true, control)?;
        let version = Some(format!("{}, {}", count(sum.files, "file"), Size(sum.bytes)));
        let content = Runtime { name: self.name.clone(), version, fingerprint: sum.digest };
        Ok(known.insert(Fingerprint { content, stamps }).clone())
    }
}

/// Replaces each `{data.NAME}` with the path of that data set.
pub fn fill(sets: &[DataSet], word: &str) -> String {
    substitute(word, |name| {
        let name = name.strip_prefix("data.")?;
        Some(sets.iter().find(|set| set.name.strip_prefix("data:") == Some(name))?.path.display().to_string())
    })
}

pub fn fingerprints(sets: &[DataSet], control: &Control) -> Result<Vec<Fingerprint>> {
    sets.iter().map(|set| set.fingerprint(control)).collect()
}
