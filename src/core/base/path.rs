//! Paths that cannot leave the folder they are joined to.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::limits::{PATH_BYTES, PATH_DEPTH, PATH_PART_BYTES};

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A relative path with no `..` in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String")]
pub struct RelPath(String);

impl RelPath {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path of `path` below `root`, if it is there and is text.
    pub fn below(root: &Path, path: &Path) -> Option<Self> {
        Self::try_from(path.strip_prefix(root).ok()?.to_str()?.to_owned()).ok()
    }

    /// Whether this is `folder` itself or something inside it.
    pub fn is_within(&self, folder: &Self) -> bool {
        Path::new(&self.0).starts_with(&folder.0)
    }

    /// Joins this path to `root`, and refuses if a symbolic link on the way leads out of `root`.
    pub fn resolve(&self, root: &Path) -> Result<PathBuf> {
        let real_root = root.canonicalize()?;
        let mut path = root.to_owned();
        for part in self.0.split('/') {
            path.push(part);
            if path.is_symlink() {
                let target = path.canonicalize().unwrap_or_default();
                match target.strip_prefix(&real_root) {
                    Ok(inner) => path = root.join(inner),
                    _ => refuse!(
                        "`{self}` leaves the workspace through a symbolic link",
                        "put a real copy of the file at that path"
                    ),
                }
            }
        }
        Ok(path)
    }
}

impl TryFrom<String> for RelPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if text.len() > PATH_BYTES
            || parts.len() > PATH_DEPTH
            || parts.iter().any(|part| part.len() > PATH_PART_BYTES)
        {
            Err(format!(
                "the path is too long; keep it within {PATH_BYTES} bytes and {PATH_DEPTH} folders, and each name within {PATH_PART_BYTES} bytes"
            ))
        } else if text.starts_with('/') {
            Err(format!("`{text}` is an absolute path; use a relative path with no `..`"))
        } else if parts.contains(&"..") {
            Err(format!("`{text}` leaves the workspace; use a relative path with no `..`"))
        } else if parts.is_empty() || text.contains('\0') {
            Err(format!("`{text}` names no file; give the name of a file or a folder"))
        } else {
            Ok(Self(parts.join("/")))
        }
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One entry of a contract's `inputs`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub enum InputPath {
    /// `.`, the contract's own folder.
    Whole,
    Named(RelPath),
}

impl TryFrom<String> for InputPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if matches!(text.as_str(), "." | "./") { Ok(Self::Whole) } else { text.try_into().map(Self::Named) }
    }
}

impl From<InputPath> for String {
    fn from(path: InputPath) -> Self {
        match path {
            InputPath::Whole => ".".to_owned(),
            InputPath::Named(name) => name.0,
        }
    }
}

const SCRIPT_ENDINGS: [&str; 10] = [".py", ".sh", ".bash", ".R", ".jl", ".js", ".mjs", ".pl", ".rb", ".m"];

pub fn is_script(name: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// What follows the last `/` of a program's or a file's path.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
