//! The end of the controller's log, for a page or a screen.

use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::base::text::{literal, lossy};
use crate::store::disk;
use crate::store::layout::LOG;

const TAIL_BYTES: u64 = 32 * 1024;

/// Its last whole lines, inert.
pub fn tail(dir: &Path) -> io::Result<Vec<String>> {
    let mut file = disk::open_plain(&dir.join(LOG))?;
    let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    Ok(lossy(&bytes).lines().skip(usize::from(start > 0)).map(literal).collect())
}
