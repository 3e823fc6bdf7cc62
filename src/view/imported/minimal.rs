//! A minimal study: a file for each receipt, from which the claims follow.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::files::{StudyFiles, charge, text, time};
use crate::ledger::usage::Tokens;
use crate::view::campaign::claim_status::ClaimStatus;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::snapshot::{Phase, Snapshot};
use crate::view::campaign::usage::TokenUsage;

/// A claim has the disposition of its latest approved review.
fn claim(commitment: &Value, reviews: &[Value], experiments: &[Value]) -> ClaimView {
    let id = &commitment["id"];
    let parent_id = text(&commitment["parent"]);
    let own = || reviews.iter().filter(|review| review["claim"] == *id);
    let approved = own()
        .filter(|review| review["verdict"]["decision"] == "approved")
        .max_by_key(|review| time(&review["resolved_at"]));
    let is_own = |experiment: &&Value| {
        experiment["commitment"] == *id || experiment["commitment"].is_null() && id == "root"
    };
    ClaimView {
        id: text(id).unwrap_or("unnamed".to_owned()),
        statement: text(&commitment["statement"]).unwrap_or_default(),
        kind: "scientific".to_owned(),
        relation: if id == "root" { "root" } else { "repairs" }.to_owned(),
        parent_id,
        status: approved
            .and_then(|review| text(&review["verdict"]["disposition"]))
            .map_or(ClaimStatus::Open, ClaimStatus::named),
        closed_reason: approved
            .and_then(|review| text(&review["verdict"]["rationale"]))
            .map(|reason| format!("a model's words: {reason}")),
        open_reason: Some("no approved review".to_owned()),
        contract_count: own().count() as u64,
        evidence_count: experiments.iter().filter(is_own).count() as u64,
        ..ClaimView::default()
    }
}

pub fn read(files: &mut StudyFiles) -> Snapshot {
    let [manifest, state] = ["research.json", "supervisor/state.json"].map(|name| files.json(name));
    let is_whole = files.is_typed(
        "supervisor/state.json",
        &state,
        &[("status", Value::is_string), ("usage_by_thread", Value::is_object)],
    );
    let has_usage = state["usage_by_thread"].as_object().is_some_and(|threads| !threads.is_empty());
    let fallback = if is_whole && manifest.is_object() && has_usage {
        Value::Null
    } else {
        files.json("research_report.json")
    };
    let hypothesis = text(&manifest["hypothesis"]).or(text(&fallback["hypothesis"])).unwrap_or_default();
    let reviews = files.receipts("reviews", &["claim", "verdict", "resolved_at"]);
    for review in &reviews {
        files.is_typed("reviews", review, &[("claim", Value::is_string), ("verdict", Value::is_object)]);
        files.is_typed(
            "reviews",
            &review["verdict"],
            &[("decision", Value::is_string), ("disposition", Value::is_string)],
        );
    }
    let experiments = files.receipts("experiments", &["commitment"]);
    let commitments = [
        vec![json!({"id": "root", "statement": hypothesis})],
        files.receipts("commitments", &["id", "statement", "parent"]),
    ]
    .concat();
    let mut tokens = Tokens::default();
    let mut total = 0;
    let supervision = if has_usage { &state } else { &fallback["supervision"] };
    supervision["usage_by_thread"]
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(_, usage)| charge(&mut tokens, &mut total, usage));
    let status = state["status"].as_str().or(fallback["status"].as_str());
    let is_late = time(&manifest["deadline"]).is_some_and(|deadline| deadline < Timestamp::now());
    let phase = match status.and_then(super::files::ending) {
        Some(phase @ (Phase::Completed | Phase::Cancelled)) => phase,
        _ if is_late => Phase::BudgetExhausted,
        Some(phase) => phase,
        None if status == Some("paused") => Phase::Paused,
        None if status.is_none() && experiments.is_empty() => Phase::Initialized,
        None => Phase::Incomplete,
    };
    let between = |start: &Value, end: &Value| Some((end.as_f64()? - start.as_f64()?).max(0.0));
    let elapsed = between(&state["started_at"], &state["updated_at"]);
    Snapshot {
        phase,
        is_time_unknown: elapsed.is_none(),
        driver_summary: files.prose("research/RESULTS.md"),
        reason: text(&state["last_error"]).filter(|_| phase != Phase::Completed).map(Into::into),
        hypothesis,
        created_at: time(&manifest["created_at"]),
        updated_at: time(&state["updated_at"]),
        iterations: state["round"].as_u64().or(supervision["round"].as_u64()).unwrap_or(0),
        elapsed_wall_seconds: elapsed.unwrap_or(0.0),
        configured_wall_seconds: between(&manifest["created_at"], &manifest["deadline"]),
        token_usage: TokenUsage::of(&tokens),
        claims: commitments.iter().map(|commitment| claim(commitment, &reviews, &experiments)).collect(),
        ..Snapshot::default()
    }
}
