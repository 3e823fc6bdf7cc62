//! A saved fold, so that a reader need not start from the first row.
//!
//! Each of its two lines is `[DIGEST, VALUE]`, where the digest covers the value's text. The first
//! holds the cursor and the state. The second holds the provenance, which most readers skip.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use inquest_core::STATE_CODE;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::disk::{Disk, TemporaryFile};
use super::layout::CHECKPOINT;
use super::transcript::Cursor;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result};
use crate::ledger::state::State;

fn frame(value: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string(value)?;
    Ok(format!("[\"{}\",{json}]\n", Digest::of(&json)))
}

fn unframe<T: DeserializeOwned>(file: &mut impl BufRead) -> Option<T> {
    let mut line = String::new();
    file.read_line(&mut line).ok()?;
    let (digest, json) = line.strip_prefix("[\"")?.strip_suffix("]\n")?.split_once("\",")?;
    serde_json::from_str(json).ok().filter(|_| digest.parse() == Ok(Digest::of(json)))
}

/// Writes the checkpoint, and returns its size.
pub fn save(disk: &dyn Disk, dir: &Path, manifest: Digest, cursor: Cursor, state: &State) -> Result<u64> {
    let text = frame(&(STATE_CODE, manifest, cursor, state))? + &frame(&state.provenance)?;
    let path = dir.join(CHECKPOINT);
    let draft = TemporaryFile::new(disk, dir);
    draft
        .and_then(|draft| draft.write(text.as_bytes()).and_then(|()| draft.publish_unsynced(&path)))
        .cannot("write", &path)?;
    Ok(text.len() as u64)
}

/// The checkpoint, if it is whole and its row is still in the transcript. Its charter is not set.
pub fn load(dir: &Path, manifest: Digest, with_provenance: bool) -> Option<(Cursor, State)> {
    let mut file = BufReader::new(File::open(dir.join(CHECKPOINT)).ok()?);
    let (writer, origin, cursor, mut state): (String, Digest, Cursor, State) = unframe(&mut file)?;
    if writer != STATE_CODE || origin != manifest || !cursor.is_in(dir) {
        return None;
    }
    if with_provenance {
        state.provenance = unframe(&mut file)?;
    }
    Some((cursor, state))
}
