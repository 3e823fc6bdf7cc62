//! Learning from the kernel that nothing below some folders was written, at no cost for each of their files.

use std::path::{Path, PathBuf};

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::statfs::statfs;

use crate::base::limits::PATH_DEPTH;
use crate::store::disk;

/// The file systems that only this machine's kernel writes to: ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlays.
const LOCAL: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];

pub struct WriteWatch(Inotify);

impl WriteWatch {
    /// Nothing where a write could go unreported, or the user may watch no more folders.
    pub fn over(paths: &[&PathBuf]) -> Option<Self> {
        let watch = Self(Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?);
        paths.iter().try_for_each(|path| watch.add(path, 0))?;
        Some(watch)
    }

    fn add(&self, path: &Path, depth: usize) -> Option<()> {
        let reads = AddWatchFlags::IN_ACCESS | AddWatchFlags::IN_OPEN | AddWatchFlags::IN_CLOSE_NOWRITE;
        if depth > PATH_DEPTH || !LOCAL.contains(&(statfs(path).ok()?.filesystem_type().0 as u32)) {
            return None;
        }
        self.0.add_watch(path, AddWatchFlags::IN_ALL_EVENTS.difference(reads)).ok()?;
        let mut folders =
            disk::entries(path).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.try_for_each(|entry| self.add(&entry.path(), depth + 1))
    }

    /// Whether nothing was written since it began, or was last asked.
    pub fn is_quiet(&self) -> bool {
        matches!(self.0.read_events(), Err(nix::Error::EAGAIN))
    }
}
