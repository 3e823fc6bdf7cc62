//! What a trial, a stage or a setup has printed so far, in files that `logs` reads. They are no part of the record.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::layout::LIVE;
use crate::ledger::action::ActionId;

/// A trial that ends so soon after its first output is not worth a file.
const BRIEF: Duration = Duration::from_millis(100);

/// Stands for the setup, where a trial has its index and a stage its number.
pub const SETUP: u64 = u64::MAX;

/// The files of one job's stdout and stderr.
pub fn paths(dir: &Path, action: ActionId, index: u64) -> [PathBuf; 2] {
    ["stdout", "stderr"].map(|stream| dir.join(format!("{LIVE}/{}-{index}.{stream}", action.0)))
}

/// The jobs of `action` that are running and have printed something.
pub fn printing(dir: &Path, action: ActionId) -> BTreeSet<u64> {
    let prefix = format!("{}-", action.0);
    let number = |path: PathBuf| path.file_stem()?.to_str()?.strip_prefix(&prefix)?.parse().ok();
    dir.join(LIVE)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| number(entry.path()))
        .collect()
}

/// What one of those files holds from `offset` on. One that is not there holds nothing.
pub fn read(path: &Path, offset: u64) -> Vec<u8> {
    read_at_most(path, offset, u64::MAX)
}

pub fn read_at_most(path: &Path, offset: u64, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = super::disk::open_plain(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(most).read_to_end(&mut bytes))
    });
    bytes
}

/// It only ever appends, and a failure only leaves a reader behind.
pub struct LiveOutput {
    paths: [PathBuf; 2],
    files: [Option<File>; 2],
    written: [usize; 2],
    first_output: Option<Instant>,
}

impl LiveOutput {
    pub fn new(paths: [PathBuf; 2]) -> Self {
        Self { paths, files: [None, None], written: [0, 0], first_output: None }
    }

    /// Takes all of each stream so far.
    pub fn show(&mut self, streams: &[Vec<u8>; 2]) {
        for (at, bytes) in streams.iter().enumerate() {
            if bytes.len() == self.written[at]
                || self.first_output.get_or_insert_with(Instant::now).elapsed() < BRIEF
            {
                continue;
            }
            self.write(at, self.written[at] as u64, &bytes[self.written[at]..]);
        }
    }

    /// Takes the `news` of one stream, which start at `offset`. At 0 the stream starts anew.
    pub fn write(&mut self, stream: usize, offset: u64, news: &[u8]) {
        if offset == 0 {
            let _ = fs::create_dir_all(super::disk::folder_of(&self.paths[stream]));
            self.files[stream] = File::create(&self.paths[stream]).ok();
        }
        self.files[stream].take_if(|file| file.write_all(news).is_err());
        self.written[stream] = offset as usize + news.len();
    }
}

impl Drop for LiveOutput {
    fn drop(&mut self) {
        for (path, _) in self.paths.iter().zip(self.written).filter(|(_, written)| *written > 0) {
            let _ = fs::remove_file(path);
        }
    }
}
