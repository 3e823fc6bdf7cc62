//! The caller's variables, taken once and passed down, so that no library code reads them itself.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Where programs are when no `PATH` is set, and inside a sandbox.
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl Environment {
    /// A variable's value, unless it is unset or blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(&OsString::from(name))?.to_str().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn home(&self) -> Option<PathBuf> {
        Path::new(self.get("HOME")?).canonicalize().ok().filter(|home| home.parent().is_some())
    }

    pub fn which(&self, name: &str) -> Option<PathBuf> {
        search(self.get("PATH").unwrap_or(SYSTEM_PATH), name)
    }

    /// The operator's program `name`: on `PATH`, or by a path relative to `folder`.
    pub fn locate(&self, name: &str, folder: &Path) -> Option<PathBuf> {
        if name.contains('/') {
            std::path::absolute(folder.join(name)).ok().filter(|path| is_executable(path))
        } else {
            self.which(name)
        }
    }
    /// A trusted program, to run outside any sandbox with these variables and nothing on stdin.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.0).stdin(Stdio::null());
        command
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The first executable called `name` in the absolute folders of `path`.
pub fn search(path: &str, name: &str) -> Option<PathBuf> {
    let folders = path.split(':').map(Path::new).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|candidate| is_executable(candidate))
}
