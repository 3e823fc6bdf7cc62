//! A disk that fails at a chosen operation, and then loses or tears whatever was not synced.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::Dice;
use crate::store::disk::Disk;
use crate::store::layout::TRANSCRIPT;

#[derive(Default)]
pub struct Ledger {
    pub operations: u64,
    /// The transcript as of its last sync.
    pub promised: Vec<u8>,
    /// The durable length of each file with writes that are not synced.
    unsynced: BTreeMap<PathBuf, u64>,
    /// Renames whose folder is not synced, with what the name held before.
    renamed: Vec<(PathBuf, Option<Vec<u8>>)>,
}

pub struct FailingDisk {
    fails_at: u64,
    pub ledger: Mutex<Ledger>,
}

impl FailingDisk {
    pub fn new(fails_at: u64) -> Self {
        Self { fails_at, ledger: Mutex::default() }
    }

    fn operate(&self, operation: impl FnOnce(&mut Ledger) -> io::Result<()>) -> io::Result<()> {
        let mut ledger = self.ledger.lock().unwrap();
        ledger.operations += 1;
        if ledger.operations > self.fails_at {
            Err(io::ErrorKind::StorageFull.into())
        } else {
            operation(&mut ledger)
        }
    }

    /// Leaves the files as a power cut could.
    pub fn lose_power(&self, dice: &mut Dice) {
        let mut ledger = self.ledger.lock().unwrap();
        for (path, durable) in std::mem::take(&mut ledger.unsynced) {
            let Ok(file) = File::options().write(true).open(path) else { continue };
            let length = file.metadata().unwrap().len();
            let cut = durable + dice.below(length - durable + 1);
            match dice.below(4) {
                0 => file.set_len(durable),
                1 => file.set_len(cut),
                2 => file.write_all_at(&vec![0; (cut - durable) as usize], durable),
                _ => file.write_all_at(&vec![0; (length - cut) as usize], cut),
            }
            .unwrap();
        }
        for (path, before) in ledger.renamed.drain(..).rev().filter(|_| dice.below(3) > 0) {
            let _ = fs::remove_file(&path);
            before.into_iter().for_each(|bytes| fs::write(&path, bytes).unwrap());
        }
    }
}

impl Disk for FailingDisk {
    fn write(&self, mut file: &File, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // The write that fails still gets part of the way.
        let mut ledger = self.ledger.lock().unwrap();
        ledger.unsynced.entry(path.to_owned()).or_insert(file.metadata()?.len());
        if ledger.operations == self.fails_at {
            file.write_all(&bytes[..Dice::new(self.fails_at).below(bytes.len() as u64 + 1) as usize])?;
        }
        drop(ledger);
        self.operate(|_| file.write_all(bytes))
    }

    fn sync(&self, _: &File, path: &Path) -> io::Result<()> {
        self.operate(|ledger| {
            ledger.unsynced.remove(path);
            if path.ends_with(TRANSCRIPT) {
                ledger.promised = fs::read(path)?;
                // A torn tail that a resume has yet to set aside is no row.
                let whole = ledger
                    .promised
                    .split_inclusive(|byte| *byte == b'\n')
                    .take_while(|line| line.ends_with(b"\n") && !line.contains(&0));
                ledger.promised.truncate(whole.map(<[u8]>::len).sum());
            }
            Ok(())
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.operate(|ledger| {
            ledger.renamed.push((to.to_owned(), fs::read(to).ok()));
            ledger.unsynced.remove(to);
            if let Some(durable) = ledger.unsynced.remove(from) {
                ledger.unsynced.insert(to.to_owned(), durable);
            }
            fs::rename(from, to)
        })
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.operate(|ledger| {
            ledger.renamed.retain(|(path, _)| path.parent() != Some(folder));
            Ok(())
        })
    }
}
