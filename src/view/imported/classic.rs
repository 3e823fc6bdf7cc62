//! A classic run: a manifest, a ledger, a transcript and, once it has ended, a report.

use std::borrow::Cow;

use serde_json::Value;
use serde_json::value::RawValue;

use super::files::{Files, charge, items, text, time};
use super::log::{Log, action};
use crate::ledger::event::{Heartbeat, Pauser};
use crate::ledger::overview::{ClaimView, TokenUsage};
use crate::ledger::state::Tokens;
use crate::store::disk;
use crate::store::layout::{HYPOTHESIS, LEDGER, MANIFEST, REPORT, TRANSCRIPT};
use crate::view::snapshot::{Phase, Snapshot};

/// A model's junk could name any number of actions.
const ACTION_NAMES: usize = 64;

/// The long `content` is left unparsed unless it is needed.
#[derive(serde::Deserialize)]
struct Row<'a> {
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

fn claim(found: &Value) -> ClaimView {
    let word = |key: &str, otherwise: &str| text(&found[key]).unwrap_or(otherwise.to_owned());
    ClaimView {
        id: word("id", "unnamed"),
        statement: word("statement", ""),
        kind: word("kind", "scientific"),
        relation: word("relation", if found["id"] == "claim_root" { "root" } else { "unknown" }),
        parent_id: text(&found["parent_id"]),
        status: word("status", "open"),
        closed_reason: text(&found["closed_reason"]).map(|reason| format!("a model's words: {reason}")),
        open_reason: Some("no recorded reason".to_owned()),
        contract_count: items(&found["evidence_contracts"]).len() as u64,
        evidence_count: items(&found["evidence"]).len() as u64,
        ..ClaimView::default()
    }
}

fn transcript(files: &mut Files) -> Snapshot {
    let (mut log, mut found) = (Log::from_start(&files.dir), Snapshot::default());
    let (mut tokens, mut total, mut latest) = (Tokens::default(), 0, String::new());
    loop {
        let line = match log.next_line() {
            Ok(Some(line)) => line,
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                break files.warn(TRANSCRIPT, error);
            }
            _ => break,
        };
        found.rows += 1;
        let row: Row = match std::str::from_utf8(line)
            .map_err(serde::de::Error::custom)
            .and_then(serde_json::from_str)
        {
            Ok(row) => row,
            Err(error) => {
                files.warn(TRANSCRIPT, format!("row {} is damaged: {error}", found.rows));
                continue;
            }
        };
        row.recorded_at.iter().for_each(|at| at.as_ref().clone_into(&mut latest));
        found.heartbeat_is_current = row.kind == "tool_heartbeat";
        match &*row.kind {
            "assistant" => {
                charge(&mut tokens, &mut total, &row.usage);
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
            "adjudication" => charge(&mut tokens, &mut total, &row.usage),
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
    if log.is_torn() {
        files.warn(TRANSCRIPT, "its last line has no end");
    }
    let usage = TokenUsage::of(&tokens);
    Snapshot {
        updated_at: latest.parse().ok(),
        token_usage: TokenUsage { total_tokens: usage.total_tokens.map(|_| total), ..usage },
        ..found
    }
}

pub fn read(files: &mut Files) -> Snapshot {
    let [manifest, ledger, report, clock, pause] =
        [MANIFEST, LEDGER, REPORT, "operator_input/run_clock.json", "operator_input/pause_state.json"]
            .map(|name| files.json(name));
    let is_whole = files.is_typed(LEDGER, &ledger, &[("claims", Value::is_array)])
        && items(&ledger["claims"]).iter().all(|claim| {
            files.is_typed(
                LEDGER,
                claim,
                &[("id", Value::is_string), ("status", Value::is_string), ("relation", Value::is_string)],
            )
        });
    let ledger = if is_whole && ledger["claims"].is_array() || report["claim_ledger"].is_null() {
        &ledger
    } else {
        &report["claim_ledger"]
    };
    files.is_typed(REPORT, &report, &[("status", Value::is_string)]);
    let found = transcript(files);
    let phase = match report["status"].as_str() {
        Some(status) => super::ending(status).unwrap_or(Phase::Incomplete),
        None if pause.is_object() || clock["state"] == "paused" => Phase::Paused,
        None if found.rows == 0 && manifest.is_object() => Phase::Initialized,
        None => Phase::Incomplete,
    };
    // The clock still says "running" after a kill, so its last tick counts and the present time does not.
    let session = time(&clock["last_tick_at"])
        .zip(time(&clock["session_started_at"]))
        .filter(|_| clock["state"] == "running");
    let session = session.map_or(0.0, |(tick, start)| tick.duration_since(start).as_secs_f64().max(0.0));
    let elapsed = clock["accumulated_active_seconds"].as_f64().map(|before| before + session);
    let written = || std::io::read_to_string(disk::open_plain(&files.dir.join(HYPOTHESIS)).ok()?).ok();
    Snapshot {
        phase,
        reason: text(&pause["reason"]).filter(|_| phase == Phase::Paused),
        paused_by: (phase == Phase::Paused).then_some(Pauser::Operator),
        hypothesis: text(&manifest["hypothesis"])
            .or(text(&ledger["root_hypothesis"]))
            .or_else(written)
            .unwrap_or_default(),
        created_at: time(&clock["started_at"]).or(time(&report["started_at"])),
        iterations: found.iterations.max(report["iterations"].as_u64().unwrap_or(0)),
        elapsed_wall_seconds: report["elapsed_wall_seconds"].as_f64().or(elapsed).unwrap_or(0.0),
        configured_wall_seconds: manifest["config"]["max_wall_seconds"].as_f64(),
        configured_actions: manifest["config"]["max_iterations"].as_u64(),
        claims: items(&ledger["claims"]).iter().map(claim).collect(),
        ..found
    }
}
