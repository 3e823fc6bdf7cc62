//! What the operator leaves for the runner: a request to pause or cancel, advice, more budget, and an approval.
//!
//! These files are no part of the record. The runner records what it takes from them, and then removes
//! them, so a request outlasts a crash.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::disk::{self, RealDisk};
use super::layout::{ADVICE, APPROVAL, CONTROL, EXTENSIONS};
use crate::base::document;
use crate::base::error::{Context, Result, refuse};
use crate::base::limits::QUEUED_ADVICE;
use crate::base::text::named_enum;
use crate::ledger::event::{Advice, Approval, Extended};

named_enum! {
    /// What the operator asks for.
    Order { Pause = "pause", Cancel = "cancel" }
}

#[derive(Serialize, Deserialize)]
struct ControlFile {
    command: Order,
    requested_at: Timestamp,
}

pub fn order(dir: &Path) -> Option<Order> {
    disk::read_json(&dir.join(CONTROL)).ok().flatten().map(|file: ControlFile| file.command)
}

/// Leaves an order. A pause never takes the place of a cancel.
pub fn give(dir: &Path, command: Order) -> Result<()> {
    if order(dir) >= Some(command) {
        return Ok(());
    }
    disk::replace(
        &RealDisk,
        &dir.join(CONTROL),
        &disk::pretty(&ControlFile { command, requested_at: Timestamp::now() })?,
    )
}

pub fn withdraw(dir: &Path, done: Order) {
    if order(dir).is_some_and(|order| order <= done) {
        let _ = fs::remove_file(dir.join(CONTROL));
    }
}

/// The advice that waits, oldest first.
pub fn advice(dir: &Path) -> Vec<Advice> {
    let mut waiting: Vec<Advice> = Vec::new();
    for entry in disk::entries(&dir.join(ADVICE)) {
        let id = entry.file_name().into_string().ok().filter(|name| name.starts_with("steer-"));
        let text = document::read(&entry.path()).map(|bytes| crate::base::text::decode(&bytes));
        waiting.extend(id.zip(text.ok()).map(|(id, text)| Advice { id, text }));
    }
    waiting.sort_by(|a, b| a.id.cmp(&b.id));
    waiting
}

pub fn advise(dir: &Path, text: &str) -> Result<()> {
    if advice(dir).len() >= QUEUED_ADVICE {
        refuse!(
            "{QUEUED_ADVICE} pieces of advice are already waiting",
            "let the runner reach a boundary, or resume it"
        );
    }
    let folder = dir.join(ADVICE);
    disk::make_folder(&folder).cannot("make", &folder)?;
    disk::replace(&RealDisk, &folder.join(fresh_id("steer")), text.as_bytes())
}

pub fn delivered(dir: &Path, advice: &Advice) {
    let _ = fs::remove_file(dir.join(ADVICE).join(&advice.id));
}

/// The additions to the budget that wait, oldest first.
pub fn extensions(dir: &Path) -> Vec<Extended> {
    let entries = disk::entries(&dir.join(EXTENSIONS));
    let read = |entry: fs::DirEntry| {
        disk::read_json(&entry.path()).ok()?.filter(|more: &Extended| entry.file_name() == *more.id)
    };
    let mut waiting: Vec<Extended> = entries.filter_map(read).collect();
    waiting.sort_by(|a, b| a.id.cmp(&b.id));
    waiting
}

/// Leaves an addition to the budget, and returns it with its id.
pub fn extend(dir: &Path, more: Extended) -> Result<Extended> {
    let folder = dir.join(EXTENSIONS);
    disk::make_folder(&folder).cannot("make", &folder)?;
    let more = Extended { id: fresh_id("extend"), ..more };
    disk::replace(&RealDisk, &folder.join(&more.id), &disk::pretty(&more)?).map(|()| more)
}

pub fn taken_up(dir: &Path, more: &Extended) {
    let _ = fs::remove_file(dir.join(EXTENSIONS).join(&more.id));
}

pub fn approval(dir: &Path) -> Option<Approval> {
    disk::read_json(&dir.join(APPROVAL)).ok().flatten()
}

pub fn approve(dir: &Path, answer: &Approval) -> Result<()> {
    disk::replace(&RealDisk, &dir.join(APPROVAL), &disk::pretty(answer)?)
}

/// Removes the answer to the request `request`, and never a later one.
pub fn approval_taken_up(dir: &Path, request: u64) {
    if approval(dir).is_some_and(|answer| answer.request == request) {
        let _ = fs::remove_file(dir.join(APPROVAL));
    }
}

fn fresh_id(kind: &str) -> String {
    format!("{kind}-{}-{}", Timestamp::now().strftime("%Y%m%dT%H%M%S%.9f"), std::process::id())
}
