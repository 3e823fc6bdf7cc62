//! A data set that is mounted and never copied, or code that is watched in the same way.
//!
//! Its content is hashed once. After that, the size, inode and change time of each file are
//! enough to show that nothing was written, since no program can set a change time back.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::editable::SourceTree;
use super::libraries;
use super::links::{self, LinkedPlaces};
use super::watch::WriteWatch;
use crate::base::collections::Inserted;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::limits::{DATA_FILES, PATH_DEPTH};
use crate::base::sync::locked;
use crate::base::text::count;
use crate::base::units::Size;
use crate::exec::command::Control;
use crate::ledger::event::Runtime;
use crate::process::environment::Environment;
use crate::store::disk::{self, RealDisk};
use crate::store::layout::DATA_STAMPS;
use crate::store::stamp::Stamp;

#[derive(Serialize, Deserialize)]
pub struct DataSet {
    /// As the record has it: `data:NAME`, `code:PATH` or `libraries:PATH`.
    pub name: String,
    pub path: PathBuf,
    members: Members,
    /// What its content was found to be, when it was last hashed.
    #[serde(skip)]
    known: Mutex<Option<Fingerprint>>,
    #[serde(skip)]
    seen: Mutex<Option<Look>>,
}

/// The latest look at the stamps of a data set.
struct Look {
    at: Instant,
    cost: Duration,
    stamps: Digest,
    files: u64,
    watch: Option<WriteWatch>,
}

/// From so many files on, a look serves for as long as the kernel reports no write, and for at most so many times what
/// it cost. The kernel does not report a write through a link from elsewhere.
const WATCHED_FILES: u64 = 1000;
const SERVES: u32 = 50;

/// Which files belong to it.
#[derive(Clone, Serialize, Deserialize)]
enum Members {
    /// All below its path, and what their links lead to.
    Whole(LinkedPlaces),
    Code(SourceTree),
    Libraries,
}

/// A larger library is known by its size and time, since some folders hold gigabytes of them.
const HASHED_LIBRARY_BYTES: u64 = 32 << 20;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub path: PathBuf,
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
    fn extent(&self) -> String {
        format!("{}, {}", count(self.files, "file"), Size(self.bytes))
    }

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

    /// Adds single files, each under its path. Their folders change whenever Python writes a cache.
    fn add_each(&mut self, files: &[PathBuf], content: bool, control: &Control) -> Result<()> {
        for file in files {
            let found = file.metadata().cannot("read", file)?;
            let is_large = content && found.len() > HASHED_LIBRARY_BYTES;
            let stamp = is_large.then(|| (found.len(), found.mtime(), found.mtime_nsec()));
            self.digest = Digest::of_json(&(self.digest, file.to_string_lossy(), stamp));
            match (is_large, content) {
                (true, _) => *self = Self { files: self.files + 1, bytes: self.bytes + found.len(), ..*self },
                (false, true) => self.add(&file.canonicalize().cannot("read", file)?, 0, true, control)?,
                (false, false) => self.digest = Digest::of_json(&(self.digest, Stamp::of(&found))),
            }
        }
        Ok(())
    }
}

impl DataSet {
    fn new(name: String, path: PathBuf, members: Members) -> Self {
        Self { name, path, members, known: Mutex::default(), seen: Mutex::default() }
    }

    /// `declared` are the real paths of all the operator's data sets.
    pub(super) fn find(
        name: &str,
        path: &Path,
        declared: &[PathBuf],
        environment: &Environment,
    ) -> Result<Self> {
        let path = path.canonicalize().cannot("find the data set", path)?;
        let reach = links::follow(&path, declared, environment)?;
        Ok(Self::new(format!("data:{name}"), path, Members::Whole(reach)))
    }

    /// The file or the folder at `path` inside it, as a data set of its own.
    pub fn part(&self, path: &Path, environment: &Environment) -> Result<Self> {
        Self::find(&self.name, path, &[], environment)
    }

    pub fn of_code(tree: SourceTree) -> Self {
        let path = tree.editable.path();
        Self::new(format!("code:{}", path.display()), path, Members::Code(tree))
    }

    pub fn of_libraries(folder: &Path) -> Self {
        Self::new(format!("libraries:{}", folder.display()), folder.to_owned(), Members::Libraries)
    }

    /// The same files, of which nothing is known yet.
    pub fn unseen(&self) -> Self {
        Self::new(self.name.clone(), self.path.clone(), self.members.clone())
    }

    pub fn is_python_code(&self) -> bool {
        matches!(self.members, Members::Code(_))
    }

    /// Its name in the contract, if it is one of the operator's data sets.
    pub fn declared_name(&self) -> Option<&str> {
        self.name.strip_prefix("data:")
    }

    /// What is mounted whole for it.
    pub fn mounts(&self) -> Vec<&PathBuf> {
        match &self.members {
            Members::Whole(reach) => {
                [&self.path].into_iter().chain(&reach.targets).chain(&reach.aliases).collect()
            }
            Members::Code(_) | Members::Libraries => Vec::new(),
        }
    }

    /// What of it the contract does not name.
    pub fn unnamed(&self) -> Vec<&PathBuf> {
        match &self.members {
            Members::Whole(reach) => reach.targets.iter().collect(),
            Members::Code(_) | Members::Libraries => vec![&self.path],
        }
    }

    fn sum(&self, content: bool, control: &Control) -> Result<Sum> {
        let mut sum = Sum::default();
        match &self.members {
            Members::Whole(reach) => [&self.path]
                .into_iter()
                .chain(&reach.targets)
                .try_for_each(|path| sum.add(path, 0, content, control))?,
            Members::Code(tree) => sum.add_each(&tree.live_files(), content, control)?,
            Members::Libraries => sum.add_each(&libraries::within(&self.path), content, control)?,
        }
        Ok(sum)
    }

    /// Its stamps at some moment after `since`. Trials that end together share one look.
    pub fn stamps(&self, since: Instant, control: &Control) -> Result<Digest> {
        let mut seen = locked(&self.seen);
        let still_holds = |look: &&Look| {
            look.at > since
                || look.at.elapsed() < look.cost * SERVES
                    && look.watch.as_ref().is_some_and(WriteWatch::is_quiet)
        };
        if let Some(look) = seen.as_ref().filter(still_holds) {
            return Ok(look.stamps);
        }
        let is_large = seen.take().is_some_and(|look| look.files >= WATCHED_FILES);
        let at = Instant::now();
        let mounts = self.mounts();
        let watch = (is_large && !mounts.is_empty()).then(|| WriteWatch::over(&mounts)).flatten();
        let sum = self.sum(false, control)?;
        Ok(seen.insert(Look { at, cost: at.elapsed(), stamps: sum.digest, files: sum.files, watch }).stamps)
    }

    /// Its fingerprint as it is now.
    pub fn fingerprint(&self, control: &Control) -> Result<Fingerprint> {
        let stamps = self.stamps(Instant::now(), control)?;
        let mut known = locked(&self.known);
        if let Some(known) = known.as_ref().filter(|known| known.stamps == stamps) {
            return Ok(known.clone());
        }
        let sum = self.sum(true, control)?;
        let content =
            Runtime { name: self.name.clone(), version: Some(sum.extent()), fingerprint: sum.digest };
        Ok(known.insert(Fingerprint { path: self.path.clone(), content, stamps }).clone())
    }
}

/// Looks for each of a contract's data sets, by its name there. `folder` is what their paths are relative to.
pub fn find_each<'a>(
    paths: &'a BTreeMap<String, String>,
    folder: &'a Path,
    environment: &'a Environment,
) -> impl Iterator<Item = (&'a String, Result<DataSet>)> {
    let declared: Vec<PathBuf> =
        paths.values().filter_map(|path| environment.resolve(path, folder).canonicalize().ok()).collect();
    paths.iter().map(move |(name, path)| {
        (name, DataSet::find(name, &environment.resolve(path, folder), &declared, environment))
    })
}

/// The text of each `{data.NAME}`, by that placeholder's name.
pub fn paths<'a>(sets: impl Iterator<Item = &'a DataSet>) -> BTreeMap<String, String> {
    let path =
        |set: &DataSet| Some((format!("data.{}", set.declared_name()?), set.path.display().to_string()));
    sets.filter_map(path).inserted()
}

/// Takes what the run in `dir` remembers of the content of `sets`. It serves only while no file's stamp has changed.
pub fn recall(sets: &[DataSet], dir: &Path) {
    let remembered: Vec<Fingerprint> =
        disk::read_json(&dir.join(DATA_STAMPS)).ok().flatten().unwrap_or_default();
    for set in sets {
        let own = remembered.iter().find(|found| found.content.name == set.name && found.path == set.path);
        let mut known = locked(&set.known);
        *known = known.take().or(own.cloned());
    }
}

/// Has the run in `dir` remember `found`. If it cannot, they are hashed again.
pub fn remember(found: &[Fingerprint], dir: &Path) {
    let path = dir.join(DATA_STAMPS);
    let mut all: Vec<Fingerprint> = disk::read_json(&path).ok().flatten().unwrap_or_default();
    if !found.iter().all(|one| all.contains(one)) {
        all.retain(|old| found.iter().all(|new| new.content.name != old.content.name));
        all.extend_from_slice(found);
        let _ = disk::pretty(&all).and_then(|bytes| disk::replace(&RealDisk, &path, &bytes));
    }
}

pub fn fingerprints(sets: &[DataSet], control: &Control) -> Result<Vec<Fingerprint>> {
    sets.iter().map(|set| set.fingerprint(control)).collect()
}
