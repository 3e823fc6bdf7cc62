//! Telling a run that this user made here from a copy or a stranger's, whose stored paths must not be followed.
//!
//! A run that needs paths outside itself gets a seal, made with a key that stays in the user's home. The seal covers the
//! manifest and the inode of its file, so it holds after a move and for no copy.

use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;

use ring::hmac;

use crate::base::digest::Digest;
use crate::process::environment::Environment;
use crate::store::disk;
use crate::store::layout::{MANIFEST, SEAL};
use crate::store::record::Record;

fn key_file(environment: &Environment) -> Option<PathBuf> {
    Some(environment.home()?.join(".local/state/inquest/key"))
}

fn seal_of(record: &Record, environment: &Environment) -> Option<String> {
    let key = fs::read(key_file(environment)?).ok().filter(|key| key.len() >= 32)?;
    let inode = record.dir.join(MANIFEST).metadata().ok()?.ino();
    let sealed = format!("{} {inode}", record.origin);
    Some(hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), sealed.as_bytes())))
}

fn make_key(environment: &Environment) -> Option<()> {
    let path = key_file(environment)?;
    DirBuilder::new().recursive(true).mode(0o700).create(disk::folder_of(&path)).ok()?;
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(path).ok()?;
    file.write_all(&Digest::random().ok()?.hex()).ok()
}

/// Seals a run that has just been made. Without a seal, it is only treated as a stranger's.
pub fn seal(record: &Record, environment: &Environment) {
    if record.launch().is_ok_and(|launch| !launch.outside.is_empty()) {
        make_key(environment);
        if let Some(seal) = seal_of(record, environment) {
            let _ = fs::write(record.dir.join(SEAL), seal);
        }
    }
}

fn is_own(record: &Record, environment: &Environment) -> bool {
    fs::read_to_string(record.dir.join(SEAL)).is_ok_and(|found| seal_of(record, environment) == Some(found))
}

/// The folder that the paths of the run's contract are relative to, if it is this user's own and has any.
pub fn own_folder(record: &Record, environment: &Environment) -> Option<PathBuf> {
    let origin = is_own(record, environment).then(|| record.launch().ok()?.origin).flatten();
    origin.map(|origin| PathBuf::from(origin.folder)).filter(|folder| folder.is_dir())
}
