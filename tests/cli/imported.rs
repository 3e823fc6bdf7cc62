//! Reading Simjecture's records.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::common::terminal::Terminal;
use crate::common::{Lab, Output, REPO, echo};

fn classic() -> Lab {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1]))}));
    let claims = json!([
        {"id": "claim_root", "relation": "root", "status": "weakened", "statement": "It holds."},
        {"id": "claim_lost", "relation": "refines", "parent_id": "claim_gone", "new_key": 1},
    ]);
    let rows = [
        json!({"kind": "assistant", "iteration": 1, "content": "{\"action\": \"run_python\"}", "usage": {"input_tokens": 7, "output_tokens": 3}}),
        json!({"kind": "tool", "iteration": 1, "content": "{\"tool_result\": {\"ok\": false, \"error\": \"bad\\u001b[2J\"}}"}),
        json!({"kind": "adjudication", "iteration": 1, "usage": {"total_tokens": 5}}),
    ];
    lab.write("run/mvp_manifest.json", r#"{"hypothesis": "It holds."}"#);
    lab.write("run/hypothesis_ledger.json", json!({"claims": claims}).to_string());
    lab.write("run/operator_input/run_clock.json", r#"{"state": "running", "accumulated_active_seconds": 1, "session_started_at": "2020-01-01T00:00:00Z", "last_tick_at": "2020-01-01T00:00:04+00:00"}"#);
    lab.write("run/transcript.jsonl", rows.map(|row| format!("{row}\n")).concat());
    lab
}

/// Every path below `dir`, with its size and the time of its last change.
fn listing(dir: &Path) -> String {
    Output::of(Command::new("find").arg(dir).args(["-printf", "%p %s %C@\n"])).code(0).stdout
}

#[test]
fn the_junit_report_of_a_classic_run_carries_its_warnings() {
    let lab = classic();
    lab.write("run/operator_input/run_clock.json", "{");
    lab.inquest(&["report", "run", "--junit", "-"]).code(0).says("run_clock.json cannot be read whole");
}

#[test]
fn a_classic_run_is_read_labelled_and_left_alone() {
    let lab = classic();
    let (before, status) = (listing(&lab.path("run")), lab.status());
    assert_eq!(
        json!([status["phase"], status["verdict"], status["imported"], status["elapsed_wall_seconds"]]),
        json!(["incomplete", "weakened", "classic", 5.0])
    );
    assert_eq!(
        json!([status["token_usage"]["total_tokens"], status["action_counts"]]),
        json!([15, {"run_python": 1}])
    );
    lab.inquest(&["status", "run"]).says("not recomputed").says("claim_lost");
    lab.inquest(&["watch", "run"]).code(4).says("result: bad\\x1b[2J");
    assert_eq!(lab.inquest(&["watch", "run", "--jsonl", "--tail", "2"]).stdout.lines().count(), 2);
    lab.inquest(&["report", "run", "--html", "-"]).code(0).says("cannot recompute");
    Terminal::open(&lab, &["tui", "run"]).shows("claim_lost (orphan)");
    for verb in ["pause", "resume", "cancel", "verify", "trials"] {
        lab.inquest(&[verb, "run"]).code(2).says("written by Simjecture");
    }
    lab.inquest(&["steer", "run", "go on"]).code(2).says("written by Simjecture");
    lab.run().code(2).says("written by Simjecture");
    assert_eq!(listing(&lab.path("run")), before);
}

#[test]
fn damage_gives_warnings_and_the_rest() {
    let lab = classic();
    lab.write(
        "run/transcript.jsonl",
        format!("junk\n{}{{\"kind\": \"assis", lab.read("run/transcript.jsonl")),
    );
    lab.write("run/mvp_manifest.json", "{\"hypo");
    let status = lab.status();
    assert_eq!(status["warnings"].as_array().unwrap().len(), 3, "{status}");
    assert_eq!(json!([status["verdict"], status["token_usage"]["total_tokens"]]), json!(["weakened", 15]));
}

#[test]
fn a_run_is_running_only_while_its_lock_is_held() {
    let lab = classic();
    lab.write("run/operator_input/runner.lock", "pid=1");
    assert_eq!(lab.status()["phase"], "incomplete");
    let lock = std::fs::File::open(lab.path("run/operator_input/runner.lock")).unwrap();
    lock.lock().unwrap();
    assert_eq!(lab.status()["runner"]["pid"], std::process::id());
    assert_eq!(lab.status()["phase"], "running");
}

#[test]
fn a_minimal_studys_claim_has_the_disposition_of_its_latest_approved_review() {
    let lab = Lab::new();
    lab.write("run/research.json", r#"{"hypothesis": "It holds.\n", "deadline": 1000.5}"#);
    lab.write("run/supervisor/state.json", r#"{"status": "running"}"#);
    for (at, decision, disposition) in
        [(1, "approved", "supported"), (2, "approved", "falsified"), (3, "needs_revision", "supported")]
    {
        let review = json!({"claim": "root", "resolved_at": at, "verdict": {"decision": decision, "disposition": disposition}});
        lab.write(&format!("run/reviews/review_{}.json", 9 - at), review.to_string());
    }
    let status = lab.status();
    assert_eq!(
        json!([status["phase"], status["verdict"], status["hypothesis"]]),
        json!(["budget_exhausted", "falsified", "It holds."])
    );
}

#[test]
#[ignore = "live: needs runs that Simjecture wrote, with their expected.json, in SIMJECTURE_RUNS"]
fn simjectures_own_runs_match_what_it_reports() {
    let default = Path::new(REPO).join("../shared/simjecture/runs");
    let runs = std::env::var_os("SIMJECTURE_RUNS").map_or(default, PathBuf::from);
    let expected: Value =
        serde_json::from_slice(&std::fs::read(runs.join("expected.json")).expect("set SIMJECTURE_RUNS"))
            .unwrap();
    let (lab, before) = (Lab::new(), listing(&runs));
    assert!(!expected.as_object().unwrap().is_empty());
    for (name, expected) in expected.as_object().unwrap() {
        let dir = runs.join(name).display().to_string();
        let mut status = lab.inquest(&["status", &dir, "--json"]).code(0).json();
        status["total_tokens"] = status["token_usage"]["total_tokens"].clone();
        status["claims"] = status["claims"]
            .as_array()
            .unwrap()
            .iter()
            .map(|claim| (claim["id"].as_str().unwrap(), claim["status"].clone()))
            .collect();
        expected
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(key, value)| assert_eq!(status[key], *value, "{name}: {key}"));
        assert_eq!(status["warnings"], json!([]));
        lab.inquest(&["watch", &dir]).code(if expected["phase"] == "incomplete" { 4 } else { 0 });
        lab.inquest(&["report", &dir, "--html", "-"]).code(0).says("not recomputed");
    }
    assert_eq!(listing(&runs), before);
}

#[test]
fn what_a_record_does_not_say_is_unknown_and_its_answer_and_figures_are_shown() {
    let lab = Lab::new();
    lab.write("run/mvp_manifest.json", r#"{"hypothesis": "It holds."}"#);
    lab.write("run/mvp_report.json", r#"{"status": "completed", "final_answer": "It holds <b>well</b>."}"#);
    lab.write("run/workspace/plot.svg", "<svg xmlns='http://www.w3.org/2000/svg'/>");
    let report = lab.report();
    crate::common::steps::has(
        &report,
        &["time unknown", "tokens unknown", "It holds <b>well</b>.", "workspace/plot.svg"],
    );
    assert!(!report.contains("no model") && !report.contains("0 ms"), "{report}");
}
