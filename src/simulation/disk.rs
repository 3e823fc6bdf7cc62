//! A disk that is full for a while, fails for good at a chosen operation, and then loses or tears what was not synced.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::dice::Dice;
use crate::base::error::shown;
use crate::store::disk::Disk;
use crate::store::layout::TRANSCRIPT;

#[derive(Default)]
pub struct Account {
    pub operations: u64,
    /// Tries that met a full disk. They are no operations.
    pub refused: u64,
    /// The transcript as of its last sync.
    pub promised: Vec<u8>,
    /// The durable length of each file with writes that are not synced.
    unsynced: BTreeMap<PathBuf, u64>,
    /// Renames whose folder is not synced, with what the name held before.
    renamed: Vec<(PathBuf, Option<Vec<u8>>)>,
}

/// From the operation `at` on, the disk is full for so many tries.
#[derive(Clone, Copy, Default)]
pub struct FullSpell {
    pub at: u64,
    pub tries: u64,
}

pub struct FailingDisk {
    fails_at: u64,
    spell: FullSpell,
    pub account: Mutex<Account>,
}

impl FailingDisk {
    pub fn new(fails_at: u64, spell: FullSpell) -> Arc<Self> {
        Arc::new(Self { fails_at, spell, account: Mutex::default() })
    }

    pub fn sound() -> Arc<Self> {
        Self::new(u64::MAX, FullSpell::default())
    }

    fn is_full(&self, account: &Account) -> bool {
        account.operations == self.spell.at && account.refused < self.spell.tries
    }

    fn operate(&self, operation: impl FnOnce(&mut Account) -> io::Result<()>) -> io::Result<()> {
        let mut account = self.account.lock().unwrap();
        if self.is_full(&account) {
            account.refused += 1;
            return Err(io::ErrorKind::StorageFull.into());
        }
        account.operations += 1;
        if account.operations > self.fails_at {
            Err(io::Error::other("the power is gone"))
        } else {
            operation(&mut account)
        }
    }

    /// Leaves the files as a power cut could.
    pub fn lose_power(&self, dice: &mut Dice) {
        let mut account = self.account.lock().unwrap();
        for (path, durable) in std::mem::take(&mut account.unsynced) {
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
        for (path, before) in account.renamed.drain(..).rev().filter(|_| dice.below(3) > 0) {
            let _ = fs::remove_file(&path);
            if let Some(bytes) = before {
                fs::write(&path, bytes).unwrap();
            }
        }
    }
}

impl Disk for FailingDisk {
    fn wait_for_room(&self) {}

    fn write(&self, mut file: &File, path: &Path, bytes: &[u8]) -> io::Result<()> {
        // The write that fails still gets part of the way.
        let mut account = self.account.lock().unwrap();
        account.unsynced.entry(shown(path)).or_insert(file.metadata()?.len());
        if account.operations == self.fails_at || self.is_full(&account) {
            file.write_all(&bytes[..Dice::new(self.fails_at).below(bytes.len() as u64 + 1) as usize])?;
        }
        drop(account);
        self.operate(|_| file.write_all(bytes))
    }

    fn sync(&self, _: &File, path: &Path) -> io::Result<()> {
        self.operate(|account| {
            account.unsynced.remove(&shown(path));
            if path.ends_with(TRANSCRIPT) {
                account.promised = fs::read(path)?;
                // A torn tail that a resume has yet to set aside is no row.
                let whole = account
                    .promised
                    .split_inclusive(|byte| *byte == b'\n')
                    .take_while(|line| line.ends_with(b"\n") && !line.contains(&0));
                account.promised.truncate(whole.map(<[u8]>::len).sum());
            }
            Ok(())
        })
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.operate(|account| {
            account.renamed.push((shown(to), fs::read(to).ok()));
            account.unsynced.remove(&shown(to));
            if let Some(durable) = account.unsynced.remove(&shown(from)) {
                account.unsynced.insert(shown(to), durable);
            }
            fs::rename(from, to)
        })
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.operate(|account| {
            account.renamed.retain(|(path, _)| path.parent() != Some(&shown(folder)));
            Ok(())
        })
    }
}
