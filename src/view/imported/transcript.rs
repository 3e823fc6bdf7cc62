//! The counts and costs in a classic run's transcript. A dashboard asks again and again, so only new rows are read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::Value;
use serde_json::value::RawValue;

use super::files::{StudyFiles, charge};
use super::log::{Log, action};
use crate::base::sync::locked;
use crate::ledger::event::Heartbeat;
use crate::ledger::usage::Tokens;
use crate::store::layout::TRANSCRIPT;
use crate::store::stamp::Stamp;
use crate::view::campaign::snapshot::Snapshot;
use crate::view::campaign::usage::TokenUsage;

/// How many transcripts are remembered.
const REMEMBERED: usize = 1000;
/// A model's junk could name any number of actions.
const ACTION_NAMES: usize = 64;

/// The long `content` is left unparsed unless it is needed.
#[derive(serde::Deserialize)]
struct ClassicRow<'a> {
    #[serde(default, borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    recorded_at: Option<Cow<'a, str>>,
    iteration: Option<u64>,
    #[serde(default)]
    usage: Value,
    elapsed_wall_seconds: Option<f64>,
    stdout_bytes: Option<u64>,
    stderr_bytes: Option<u64>,
}

/// What the rows that have been read add up to.
#[derive(Default)]
struct TranscriptSummary {
    found: Snapshot,
    tokens: Tokens,
    total: u64,
    latest: String,
}

struct ReadSoFar {
    log: Log,
    totals: TranscriptSummary,
    /// What was wrong with those rows.
    warnings: Vec<String>,
    /// The file's inode and stamp when it was last read.
    seen: Option<(u64, Stamp)>,
}

impl TranscriptSummary {
    fn add(&mut self, row: &ClassicRow) {
        let found = &mut self.found;
        if let Some(at) = &row.recorded_at {
            at.as_ref().clone_into(&mut self.latest);
        }
        found.heartbeat_is_current = row.kind == "tool_heartbeat";
        match &*row.kind {
            "assistant" => {
                charge(&mut self.tokens, &mut self.total, &row.usage);
                found.iterations =
                    found.iterations.max(row.iteration.unwrap_or(found.iterations.saturating_add(1)));
                found.current_action =
                    row.content.and_then(|raw| action(&serde_json::from_str::<String>(raw.get()).ok()?));
                let counts = &mut found.action_counts;
                if let Some(name) = found
                    .current_action
                    .as_ref()
                    .filter(|name| counts.len() < ACTION_NAMES || counts.contains_key(*name))
                {
                    *counts.entry(name.clone()).or_default() += 1;
                }
            }
            "adjudication" => charge(&mut self.tokens, &mut self.total, &row.usage),
            "tool" => found.current_action = None,
            "tool_heartbeat" => {
                found.latest_heartbeat = Some(Heartbeat {
                    waiting_for: "command".to_owned(),
                    elapsed_seconds: row.elapsed_wall_seconds.unwrap_or(0.0),
                    stdout_bytes: row.stdout_bytes.unwrap_or(0),
                    stderr_bytes: row.stderr_bytes.unwrap_or(0),
                    ..Heartbeat::default()
                });
            }
            _ => {}
        }
    }
}

pub fn read(files: &mut StudyFiles) -> Snapshot {
    static KNOWN: Mutex<BTreeMap<PathBuf, ReadSoFar>> = Mutex::new(BTreeMap::new());
    let known = || locked(&KNOWN);
    let seen = files.dir.join(TRANSCRIPT).metadata().ok().map(|file| (file.ino(), Stamp::of(&file)));
    let has_only_grown = |earlier: &ReadSoFar| {
        earlier
            .seen
            .zip(seen)
            .is_some_and(|(then, now)| then == now || then.0 == now.0 && then.1.bytes() < now.1.bytes())
    };
    let earlier = known().remove(&files.dir).filter(has_only_grown);
    let fresh = || ReadSoFar {
        log: Log::from_start(&files.dir),
        totals: TranscriptSummary::default(),
        warnings: Vec::new(),
        seen,
    };
    let ReadSoFar { mut log, mut totals, warnings, .. } = earlier.unwrap_or_else(fresh);
    let mut own = StudyFiles { dir: files.dir.clone(), warnings };
    loop {
        let line = match log.next_line() {
            Ok(Some(line)) => line,
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                break files.warn(TRANSCRIPT, error);
            }
            _ => break,
        };
        totals.found.rows += 1;
        match std::str::from_utf8(line).map_err(serde::de::Error::custom).and_then(serde_json::from_str) {
            Ok(row) => totals.add(&row),
            Err(error) => own.warn(TRANSCRIPT, format!("row {} is damaged: {error}", totals.found.rows)),
        }
    }
    files.warnings.extend(own.warnings.clone());
    if log.is_torn() {
        files.warn(TRANSCRIPT, "its last line has no end");
    }
    let usage = TokenUsage::of(&totals.tokens);
    let token_usage = TokenUsage { total_tokens: usage.total_tokens.map(|_| totals.total), ..usage };
    let snapshot = Snapshot { updated_at: totals.latest.parse().ok(), token_usage, ..totals.found.clone() };
    if known().len() < REMEMBERED {
        known().insert(files.dir.clone(), ReadSoFar { log, totals, warnings: own.warnings, seen });
    }
    snapshot
}
