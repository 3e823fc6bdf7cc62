//! Reading a file of the record against its digest, and naming the cause if it does not match.

use std::path::Path;

use crate::base::digest::Digest;
use crate::base::error::{Error, Result};

/// Git turns line ends only in files of about this size.
const TEXT_BYTES: u64 = 64 << 20;

/// The error for a file whose line ends were turned.
pub fn line_ends(name: &str) -> Error {
    Error::damaged(format!("the line ends of {name} were changed between LF and CRLF, as git and FTP can do"))
        .with_hint("copy the run again byte for byte; for git, clone with `-c core.autocrlf=false`")
}

fn has_other_line_ends(path: &Path, digest: Digest) -> bool {
    let is_small = path.metadata().is_ok_and(|found| found.len() <= TEXT_BYTES);
    let Some(Ok(bytes)) = is_small.then(|| std::fs::read(path)) else { return false };
    let lines = || bytes.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    [&b"\n"[..], b"\r\n"].iter().any(|end| Digest::of(lines().collect::<Vec<_>>().join(*end)) == digest)
}

fn compare(dir: &Path, name: &str, digest: Digest, found: std::io::Result<Digest>) -> Result<()> {
    let error = match found {
        Ok(found) if found == digest => return Ok(()),
        Ok(_) if has_other_line_ends(&dir.join(name), digest) => return Err(line_ends(name)),
        Ok(_) => Error::damaged(format!("{name} was changed")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Error::damaged(format!("{name} is missing"))
        }
        Err(error) => return Err(Error::from(error).at(format!("cannot read {name}"))),
    };
    Err(error.with_hint("restore it from a backup"))
}

/// Checks the file `name` of the run in `dir`.
pub fn check(dir: &Path, name: &str, digest: Digest) -> Result<()> {
    compare(dir, name, digest, Digest::of_file(&dir.join(name)).map(|(found, _)| found))
}

/// The bytes of the file `name` of the run in `dir`, once they are checked.
pub fn read(dir: &Path, name: &str, digest: Digest) -> Result<Vec<u8>> {
    match std::fs::read(dir.join(name)) {
        Ok(bytes) => compare(dir, name, digest, Ok(Digest::of(&bytes))).map(|()| bytes),
        Err(error) => compare(dir, name, digest, Err(error)).map(|()| Vec::new()),
    }
}
