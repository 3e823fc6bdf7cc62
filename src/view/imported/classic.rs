//! A classic run: a manifest, a ledger, a transcript and, once it has ended, a report.

use serde_json::Value;

use super::files::{StudyFiles, items, text, time};
use super::transcript;
use crate::ledger::event::Pauser;
use crate::store::disk;
use crate::store::layout::{HYPOTHESIS, LEDGER, MANIFEST, REPORT};
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::snapshot::{Phase, Snapshot};

fn claim(found: &Value) -> ClaimView {
    let word = |key: &str, otherwise: &str| text(&found[key]).unwrap_or(otherwise.to_owned());
    ClaimView {
        id: word("id", "unnamed"),
        statement: word("statement", ""),
        kind: word("kind", "scientific"),
        relation: word("relation", if found["id"] == "claim_root" { "root" } else { "unknown" }),
        parent_id: text(&found["parent_id"]),
        status: text(&found["status"]).map_or(ClaimStatus::Open, ClaimStatus::named),
        closed_reason: text(&found["closed_reason"]).map(|reason| format!("a model's words: {reason}")),
        open_reason: Some("no recorded reason".to_owned()),
        contract_count: items(&found["evidence_contracts"]).len() as u64,
        evidence_count: items(&found["evidence"]).len() as u64,
        ..ClaimView::default()
    }
}

pub fn read(files: &mut StudyFiles) -> Snapshot {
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
    let found = transcript::read(files);
    let phase = match report["status"].as_str() {
        Some(status) => super::files::ending(status).unwrap_or(Phase::Incomplete),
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
        reason: text(&pause["reason"]).filter(|_| phase == Phase::Paused).map(Into::into),
        paused_by: (phase == Phase::Paused).then_some(Pauser::Operator),
        hypothesis: text(&manifest["hypothesis"])
            .or(text(&ledger["root_hypothesis"]))
            .or_else(written)
            .unwrap_or_default(),
        created_at: time(&clock["started_at"]).or(time(&report["started_at"])),
        iterations: found.iterations.max(report["iterations"].as_u64().unwrap_or(0)),
        elapsed_wall_seconds: report["elapsed_wall_seconds"].as_f64().or(elapsed).unwrap_or(0.0),
        is_time_unknown: report["elapsed_wall_seconds"].as_f64().or(elapsed).is_none(),
        driver_summary: text(&report["final_answer"]).filter(|_| phase == Phase::Completed),
        configured_wall_seconds: manifest["config"]["max_wall_seconds"].as_f64(),
        configured_actions: manifest["config"]["max_iterations"].as_u64(),
        claims: items(&ledger["claims"]).iter().map(claim).collect(),
        ..found
    }
}
