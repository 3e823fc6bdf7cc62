//! Telling that a disk is full, by what the file system says and never by what a program prints.

use std::io::Write;
use std::path::Path;

use crate::base::error::is_disk_full;

const MIB: u64 = 1 << 20;
const PROBE_BYTES: usize = 64 * 1024;

/// Whether the file system of `folder` has next to no room. Some refuse writes a little before their last block.
pub fn is_full(folder: &Path) -> bool {
    let Ok(found) = nix::sys::statvfs::statvfs(folder) else { return false };
    let [total, free, available] = [found.blocks(), found.blocks_free(), found.blocks_available()]
        .map(|blocks| blocks.saturating_mul(found.fragment_size()));
    let has_no_inode = found.files() > 0 && found.files_available() == 0;
    // Root can also use the reserved blocks, all but some that the file system keeps for itself.
    let has_reserve =
        nix::unistd::geteuid().is_root() && free - available.min(free) >= (32 * MIB).min(total / 32).max(1);
    has_no_inode || available < (4 * MIB).min(total / 64) && !has_reserve
}

/// Whether a small write into `folder` fails for want of room, as it does past a quota, which `is_full` cannot see.
pub fn refuses_writes(folder: &Path) -> bool {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[1; PROBE_BYTES]));
    written.is_err_and(|error| is_disk_full(error.kind()))
}
