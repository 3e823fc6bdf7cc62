//! The files that a machine keeps for its nodes, by digest and within a bound.
//!
//! A node links each object that it uses into a folder of its own, and locks each folder that it uses. So whatever has one
//! link or no lock may go, the least recently used first.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::locks::{self, Hold};
use super::runner_link::RunnerLink;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::base::sync::locked;
use crate::evidence::files::FileRef;
use crate::exec::backend::dask::transfer;
use crate::exec::command::Control;
use crate::store::layout::{OBJECTS, OPERATOR, SHARED, UNFINISHED};
use crate::store::objects::Objects;
use crate::store::scratch::Scratch;
use crate::store::{disk, tree};

const NODES: &str = "nodes";
const LOCKS: &str = "locks";
/// Each folder of a node, of shared files or of checkpoints has one of this name.
const LOCK: &str = "lock";
/// A node sweeps each time that it has added so small a part of the bound, and leaves that much room.
const SWEEPS: u64 = 16;

pub struct Cache {
    pub root: PathBuf,
    /// What this node's jobs take for a run directory.
    pub own: Scratch,
    bound: u64,
    added: AtomicU64,
    /// How many holders each object in `own` has.
    holders: Mutex<HashMap<Digest, usize>>,
    /// The inode of each object that this node has seen to match its digest.
    checked: Mutex<HashMap<Digest, u64>>,
    _lock: File,
}

/// Objects that lie in a node's own folder until this is dropped.
pub struct HeldObjects {
    cache: Arc<Cache>,
    digests: Vec<Digest>,
}

/// A folder that all nodes of a runner on this machine share. Once none holds it, the next sweep removes it.
pub struct HeldFolder {
    pub files: PathBuf,
    _lock: File,
}

impl Cache {
    pub fn open(root: &Path, bound: u64) -> Result<Arc<Self>> {
        for name in [OBJECTS, SHARED, UNFINISHED, OPERATOR, NODES, LOCKS] {
            fs::create_dir_all(root.join(name)).cannot("make", root)?;
        }
        let control = Control::default();
        let _changing = locks::take(&root.join(LOCKS).join("cache"), Hold::Alone, &control)?;
        let own = Scratch::within(&root.join(NODES), "")?;
        fs::create_dir(own.0.join(OBJECTS))
            .and_then(|()| symlink(root.join(UNFINISHED), own.0.join(UNFINISHED)))
            .cannot("make", &own.0)?;
        let cache = Self {
            root: root.to_owned(),
            _lock: locks::take(&own.0.join(LOCK), Hold::Alone, &control)?,
            own,
            bound,
            added: AtomicU64::new(0),
            holders: Mutex::default(),
            checked: Mutex::default(),
        };
        cache.sweep();
        Ok(Arc::new(cache))
    }

    pub fn locks(&self) -> PathBuf {
        self.root.join(LOCKS)
    }

    /// One node at a time adds to the cache, so no file is fetched twice.
    fn lock(&self, control: &Control) -> Result<File> {
        locks::take(&self.locks().join("cache"), Hold::Alone, control)
    }

    /// Where a held object is.
    pub fn path(&self, digest: Digest) -> PathBuf {
        Objects::of(&self.own.0).path(digest)
    }

    fn has(&self, digest: Digest) -> bool {
        let path = Objects::of(&self.root).path(digest);
        let Ok(found) = path.metadata() else { return false };
        let is_checked = locked(&self.checked).get(&digest) == Some(&found.ino());
        is_checked || Digest::of_file(&path).is_ok_and(|(content, _)| content == digest)
    }

    /// Gets `files` into this node's folder, from the runner where the cache lacks them.
    pub fn hold<'a>(
        self: &Arc<Self>,
        files: impl Iterator<Item = &'a FileRef>,
        runner: &RunnerLink,
        control: &Control,
    ) -> Result<HeldObjects> {
        let mut sizes = BTreeMap::from_iter(files.map(|file| (file.sha256, file.bytes)));
        let mut held = HeldObjects { cache: Arc::clone(self), digests: Vec::new() };
        sizes.retain(|digest, _| !held.join(*digest));
        if sizes.is_empty() {
            return Ok(held);
        }
        let _changing = self.lock(control)?;
        sizes.retain(|digest, _| !held.join(*digest));
        let mut lacking = sizes.clone();
        lacking.retain(|digest, _| !self.has(*digest));
        transfer::receive(&lacking, &self.root.join(OBJECTS), |pieces| runner.fetch(pieces, control))?;
        for digest in sizes.into_keys() {
            let object = Objects::of(&self.root).path(digest);
            let mut holders = locked(&self.holders);
            let link = || {
                fs::hard_link(&object, self.path(digest))?;
                let file = File::open(&object)?;
                file.set_modified(SystemTime::now()).and_then(|()| file.metadata())
            };
            locked(&self.checked).insert(digest, link().cannot("write", &object)?.ino());
            holders.insert(digest, 1);
            held.digests.push(digest);
        }
        self.note_added(lacking.values().sum());
        Ok(held)
    }

    /// Keeps the files that a stage has made here, for the jobs that follow it. If that fails, they are fetched.
    pub fn keep<'a>(&self, files: impl Iterator<Item = (&'a PathBuf, &'a FileRef)>, control: &Control) {
        let Ok(_changing) = self.lock(control) else { return };
        let kept = files
            .filter(|(path, file)| fs::hard_link(path, Objects::of(&self.root).path(file.sha256)).is_ok());
        self.note_added(kept.map(|(_, file)| file.bytes).sum());
    }

    /// The folder called `name`, which `fill` makes of so many `bytes` if no node has.
    pub fn hold_folder(
        &self,
        name: Digest,
        bytes: u64,
        control: &Control,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<HeldFolder> {
        let _changing = self.lock(control)?;
        let folder = self.root.join(SHARED).join(name.short());
        let files = folder.join("files");
        fs::create_dir_all(&folder).cannot("make", &folder)?;
        let lock = locks::take(&folder.join(LOCK), Hold::Shared, control)?;
        if !files.exists() {
            let draft = Scratch::within(&folder, "draft-")?;
            fill(&draft.0)?;
            fs::rename(&draft.0, &files).cannot("make", &files)?;
            self.note_added(bytes);
        }
        Ok(HeldFolder { files, _lock: lock })
    }

    fn note_added(&self, bytes: u64) {
        if self.added.fetch_add(bytes, Ordering::Relaxed) + bytes > self.bound / SWEEPS {
            self.sweep();
        }
    }

    /// Brings the cache within its bound, once this node holds nothing any more.
    pub fn tidy(&self) {
        if let Ok(Some(_changing)) = locks::try_take(&self.locks().join("cache"), Hold::Alone) {
            self.sweep();
        }
    }

    /// The caller holds the cache's lock.
    fn sweep(&self) {
        self.added.store(0, Ordering::Relaxed);
        let unused = |kind: &str| {
            let folders = disk::entries(&self.root.join(kind)).map(|entry| entry.path());
            folders
                .filter_map(|folder| Some((locks::try_take(&folder.join(LOCK), Hold::Alone).ok()??, folder)))
        };
        unused(NODES).chain(unused(SHARED)).for_each(|(_lock, folder)| _ = tree::remove(&folder));
        let mut entries = Vec::new();
        for object in disk::entries(&self.root.join(OBJECTS)) {
            let found = object.metadata().ok().filter(|found| found.nlink() == 1);
            entries.extend(found.map(|found| (found.ctime(), found.len(), object.path())));
        }
        for (_, folder) in unused(UNFINISHED) {
            let mut entry = (0, 0, folder.clone());
            tree::walk(&folder, |_, found| {
                entry = (entry.0.max(found.ctime()), entry.1 + found.len(), folder.clone())
            });
            entries.push(entry);
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in entries {
            if total <= self.bound - self.bound / SWEEPS {
                break;
            }
            let lock = path.is_dir().then(|| locks::try_take(&path.join(LOCK), Hold::Alone));
            if !matches!(lock, Some(Ok(None))) && tree::remove(&path).is_ok() {
                total -= bytes;
            }
        }
        locked(&self.checked).retain(|digest, _| Objects::of(&self.root).path(*digest).exists());
    }
}

impl HeldObjects {
    /// Becomes a further holder of the object `digest`, if it has any.
    fn join(&mut self, digest: Digest) -> bool {
        let mut holders = locked(&self.cache.holders);
        let Some(count) = holders.get_mut(&digest) else { return false };
        *count += 1;
        self.digests.push(digest);
        true
    }
}

impl Drop for HeldObjects {
    fn drop(&mut self) {
        let mut holders = locked(&self.cache.holders);
        for digest in &self.digests {
            let left = holders.remove(digest).map_or(0, |count| count - 1);
            if left == 0 {
                let _ = fs::remove_file(self.cache.path(*digest));
            } else {
                holders.insert(*digest, left);
            }
        }
    }
}
