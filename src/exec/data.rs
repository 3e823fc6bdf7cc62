//! A data set that is mounted and never copied.
//!
//! Its content is hashed once by each runner. After that, the size, inode and change time of each file are
//! enough to show that nothing was written, since no program can set a change time back.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::base::digest::Digest;
use crate::base::error::Error;
use crate::base::error::{Context, Result, refuse};
use crate::base::limits::{DATA_FILES, PATH_DEPTH};
use crate::base::text::count;
use crate::base::units::Size;
use crate::ledger::event::Runtime;

pub struct DataSet {
    pub name: String,
    pub path: PathBuf,
    /// The digest of the files' stamps when their content was last hashed, and what that gave.
    known: Option<(Digest, Runtime)>,
}

#[derive(Default)]
struct Sum {
    digest: Digest,
    files: u64,
    bytes: u64,
}

impl Sum {
    /// `pulse` is called between reads, and may end the work.
    fn add<E: From<Error>>(
        &mut self,
        path: &Path,
        depth: usize,
        content: bool,
        pulse: &mut dyn FnMut() -> Result<(), E>,
    ) -> Result<(), E> {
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
            pulse()?;
            return inner.iter().try_for_each(|entry| self.add(entry, depth + 1, content, pulse));
        }
        let mark = match content {
            false => Digest::of_json(&(found.len(), found.ino(), found.ctime(), found.ctime_nsec())),
            true if found.is_file() => {
                let (file, mut halt) = (std::fs::File::open(path).cannot("read", path)?, None);
                let hashed = Digest::of_stream(file, |_| {
                    pulse()
                        .map_err(|reason| halt = Some(reason))
                        .map_err(|()| std::io::ErrorKind::Other.into())
                });
                halt.map_or(Ok(()), Err)?;
                hashed.cannot("read", path)?.0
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
            known: None,
        })
    }

    /// What differs after any write, even one that was undone, as of the last [`Self::identity`].
    pub fn stamps(&self) -> Option<Digest> {
        self.known.as_ref().map(|(stamps, _)| *stamps)
    }

    /// Its fingerprint as it is now, in the form in which the record holds what an experiment relies on.
    pub fn identity<E: From<Error>>(
        &mut self,
        pulse: &mut dyn FnMut() -> Result<(), E>,
    ) -> Result<Runtime, E> {
        let (mut stamps, mut content) = (Sum::default(), Sum::default());
        stamps.add(&self.path, 0, false, pulse)?;
        if let Some((_, identity)) = self.known.as_ref().filter(|(then, _)| *then == stamps.digest) {
            return Ok(identity.clone());
        }
        content.add(&self.path, 0, true, pulse)?;
        let version = Some(format!("{}, {}", count(content.files, "file"), Size(content.bytes)));
        Ok(self
            .known
            .insert((
                stamps.digest,
                Runtime { name: self.name.clone(), version, fingerprint: content.digest },
            ))
            .1
            .clone())
    }
}
