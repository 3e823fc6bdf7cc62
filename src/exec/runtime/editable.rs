//! A Python package that is installed from a live source tree.
//!
//! What of it is also an input runs from the sealed copy. The rest is mounted, and watched like a data set.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::path::RelPath;
use crate::evidence::files::Files;
use crate::store::disk;
use crate::store::record::Record;

/// How deep folders with no `__init__.py` are searched for modules, and how deep packages are.
const NAMESPACE_LEVELS: usize = 3;
const PACKAGE_LEVELS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Editable {
    /// The folder that imports start from.
    pub root: PathBuf,
    /// The one package or module in it that is installed, unless all are.
    pub only: Option<PathBuf>,
}

/// An editable install beside a campaign's inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceTree {
    pub editable: Editable,
    /// The folder of a trial that holds the sealed part.
    pub sealed_in: Option<String>,
    /// The packages and modules that are sealed, as the live tree names them.
    sealed: Vec<PathBuf>,
}

fn is_module(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "py" || ending == "so")
}

/// Whether `folder` is an environment or a run, which lie in many projects and are no part of them.
pub fn is_foreign(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").is_dir() || Record::exists(folder)
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = disk::entries(folder).map(|entry| entry.path()).collect();
    entries.retain(|path| {
        path.file_name()
            .is_some_and(|name| name != "__pycache__" && !name.as_encoded_bytes().starts_with(b"."))
    });
    entries.sort();
    entries
}

impl Editable {
    /// What a trial needs to see of it.
    pub fn path(&self) -> PathBuf {
        self.only.as_ref().map_or_else(|| self.root.clone(), |only| self.root.join(only))
    }

    fn tops(&self) -> Vec<PathBuf> {
        if self.only.is_some() { vec![self.path()] } else { entries(&self.root) }
    }

    /// The inputs are matched by name, since a resume does not know where they came from.
    pub fn beside(self, inputs: &Files) -> SourceTree {
        let parts: Vec<&str> = self.root.iter().skip(1).filter_map(|part| part.to_str()).collect();
        let tops = self.tops();
        let sealed_from = |start: usize| {
            let folder = parts[start..].join("/");
            let live =
                |name: &RelPath| Some(self.root.join(Path::new(name.as_str()).strip_prefix(&folder).ok()?));
            let modules = inputs
                .keys()
                .filter_map(live)
                .filter(|path| is_module(path) && tops.iter().any(|top| path.starts_with(top)));
            // A sealed `__init__.py` hides the whole live package.
            let whole = |path: PathBuf| {
                path.parent().filter(|_| path.ends_with("__init__.py")).map_or(path.clone(), Path::to_owned)
            };
            let sealed: Vec<PathBuf> = modules.map(whole).collect();
            (!sealed.is_empty()).then_some((folder, sealed))
        };
        let (sealed_in, sealed) = (0..=parts.len()).find_map(sealed_from).unzip();
        SourceTree { editable: self, sealed_in, sealed: sealed.unwrap_or_default() }
    }
}

impl SourceTree {
    /// The files that imports still take from the live tree, in order.
    pub fn live_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        self.editable.tops().iter().for_each(|top| self.gather(top, 0, false, &mut files));
        files
    }

    fn gather(&self, path: &Path, depth: usize, is_in_package: bool, files: &mut Vec<PathBuf>) {
        let is_sealed = self.sealed.iter().any(|sealed| sealed == path);
        if !path.is_dir() {
            let is_live = is_in_package || is_module(path) && !is_sealed;
            return files.extend((is_live && path.is_file()).then(|| path.to_owned()));
        }
        let is_importable = path
            .file_name()
            .and_then(|name| name.to_str())
            .is_some_and(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
        let is_package = is_in_package || path.join("__init__.py").is_file();
        let deepest = if is_package { PACKAGE_LEVELS } else { NAMESPACE_LEVELS };
        if (is_in_package || is_importable && !is_sealed) && depth < deepest && !is_foreign(path) {
            entries(path).iter().for_each(|inner| self.gather(inner, depth + 1, is_package, files));
        }
    }
}
