//! The exclusive lock that makes one runner the only writer. The kernel frees it when that runner dies.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use super::layout::LOCK;
use crate::base::error::{Context, Error, ErrorKind, Result};

pub struct Lock(File);

impl Lock {
    pub fn take(dir: &Path) -> Result<Self> {
        Self::on(&dir.join(LOCK), dir)
    }

    /// Takes the lock file `path`, which guards `dir`.
    pub fn on(path: &Path, dir: &Path) -> Result<Self> {
        let file = File::options().create(true).append(true).open(path).cannot("open", path)?;
        // A child that a killed runner had just forked holds the lock for an instant longer.
        let outcome = fs2::FileExt::try_lock_exclusive(&file).or_else(|_| {
            std::thread::sleep(Duration::from_millis(25));
            fs2::FileExt::try_lock_exclusive(&file)
        });
        outcome.map(|()| Self(file)).map_err(|error| refusal(&error, dir))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs2::FileExt::unlock(&self.0);
    }
}

fn refusal(error: &io::Error, dir: &Path) -> Error {
    if error.kind() == io::ErrorKind::WouldBlock {
        let message = format!("another runner holds the lock on {}", dir.display());
        return Error::new(ErrorKind::Locked, message).with_hint("follow it with `inquest watch`");
    }
    Error::input(
        format!("cannot lock {}, and a campaign never runs unlocked: {error}", dir.join(LOCK).display()),
        "put the run directory on a file system with working locks",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_without_locks_is_refused_and_not_taken_for_busy() {
        let error = refusal(&io::Error::from_raw_os_error(libc::ENOLCK), Path::new("run"));
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains("never runs unlocked"));
    }
}
