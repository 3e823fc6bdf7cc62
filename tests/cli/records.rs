//! A run that a released version wrote opens whole in this one. The stored runs are never written again.
//!
//! `expected.json` holds what the version that wrote each run made of it, and how that version ended it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::common::mock::{Mock, give_up, text};
use crate::common::{Lab, Output, REPO};

/// Where the stored runs look for their model and their reviewer.
const MODEL_ADDRESS: &str = "127.0.0.1:18431";

/// Each stored run, with what is expected of it.
fn corpus() -> Vec<(PathBuf, Value)> {
    let mut runs = Vec::new();
    for format in Path::new(REPO).join("tests/records").read_dir().unwrap() {
        let folder = format.unwrap().path();
        let expected: BTreeMap<String, Value> =
            serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
        runs.extend(expected.into_iter().map(|(name, expected)| (folder.join(name), expected)));
    }
    assert!(runs.len() >= 20);
    runs
}

fn copy_of(stored: &Path) -> Lab {
    println!("{}", stored.display());
    let lab = Lab::new();
    // A run with hundreds of files, or with a contract of several megabytes, is packed.
    if stored.is_file() {
        Output::of(Command::new("tar").arg("-xzf").arg(stored).current_dir(lab.path(""))).code(0);
    } else {
        lab.copy(stored, "run");
    }
    lab
}

/// The files that never change, and the transcript's whole rows.
fn settled_bytes(lab: &Lab) -> [String; 3] {
    let transcript = lab.read("run/transcript.jsonl");
    let rows = &transcript[..=transcript.rfind('\n').unwrap()];
    [lab.read("run/mvp_manifest.json"), lab.read("run/operator_input/launch.json"), rows.to_owned()]
}

#[test]
fn every_stored_run_opens_in_every_reader_and_verifies() {
    for (stored, expected) in corpus() {
        let lab = copy_of(&stored);
        let status = lab.status();
        assert_eq!([&status["phase"], &status["head"]], [&expected["phase"], &expected["head"]]);
        for (id, facts) in expected["claims"].as_object().unwrap() {
            let claim = lab.claim(id);
            assert_eq!(json!([claim["status"], claim["grade"], claim["trials"], claim["estimate"]]), *facts);
        }
        assert_eq!(lab.trials().len(), expected["trials"]);
        lab.inquest(&["verify", "run", "--head", expected["head"].as_str().unwrap()]).code(0);
        for words in ["explain run", "trials run --csv", "runs list run", "runs compare run run"] {
            lab.inquest(&words.split(' ').collect::<Vec<_>>()).code(0);
        }
        lab.inquest(&["watch", "run"]).code(if status["phase"] == "incomplete" { 4 } else { 0 });
        lab.inquest(&["report", "run", "--html", "-"]).code(0).says("root");
        lab.inquest(&["replay", "run"]).code(0);
    }
}

#[test]
fn an_edited_summary_report_or_ledger_of_a_stored_run_is_caught() {
    for (stored, _) in corpus().into_iter().filter(|(stored, _)| stored.join("summary.md").exists()) {
        let lab = copy_of(&stored);
        let edits = [
            ("summary.md", "Hypothesis", "Guess"),
            ("mvp_report.json", "\"reason\": \"", "\"reason\": \"surely "),
            ("hypothesis_ledger.json", "\"statement\": \"", "\"statement\": \"Never: "),
        ];
        for (name, old, new) in edits {
            let path = format!("run/{name}");
            let whole = lab.read(&path);
            lab.write(&path, whole.replacen(old, new, 1));
            lab.inquest(&["verify", "run"]).code(1).says(&format!("{name} was edited"));
            lab.write(&path, whole);
        }
    }
}

#[test]
fn every_stored_run_resumes_and_forks_with_no_earlier_byte_changed() {
    let approval = json!({"answer": "yes", "citations": ["contract"], "reason": "It is sound."}).to_string();
    let model = Mock::at(MODEL_ADDRESS, move |_, request| {
        if request.body["model"] == "reviewer" { text(&approval) } else { give_up() }
    });
    // To go on, these need their cluster and their repository.
    let stands_alone =
        |(stored, _): &(PathBuf, Value)| !stored.ends_with("dask") && !stored.ends_with("commits");
    for (stored, expected) in corpus().into_iter().filter(stands_alone) {
        let lab = copy_of(&stored);
        let before = settled_bytes(&lab);
        lab.inquest(&["fork", "run", "--output", "child", "--no-run"]).code(0);
        lab.inquest(&["verify", "child"]).code(0);
        assert_eq!(settled_bytes(&lab), before);
        if !stored.ends_with("repaired-fork") {
            let went_on = lab.inquest(&["resume", "--quiet", "child"]);
            let codes: &[i32] = if expected["phase"] == "failed" { &[1] } else { &[0, 3] };
            assert!(codes.contains(&went_on.code), "{went_on:?}");
            lab.inquest(&["verify", "child"]).code(0);
        }

        let report = std::fs::read(lab.path("run/mvp_report.json")).ok();
        let _ = std::fs::remove_file(lab.path("run/mvp_report.json"));
        lab.resume();
        let after = settled_bytes(&lab);
        assert!(after[..2] == before[..2] && after[2].starts_with(&before[2]));
        let written = lab.read("run/mvp_report.json");
        assert!(report.is_none_or(|report| report == written.as_bytes()), "a lost report came back changed");
        let written: Value = serde_json::from_str(&written).unwrap();
        for (key, value) in expected["ending"].as_object().unwrap() {
            assert_eq!(written[key], *value, "{key}");
        }
        lab.verifies();
    }
    assert!(!model.requests().is_empty());
}

#[test]
fn the_earlier_revisions_of_a_stored_run_open_too() {
    let lab = copy_of(&Path::new(REPO).join("tests/records/format3/revisions"));
    for (number, cases) in [(1, "2 of 2"), (2, "4 of 4")] {
        let earlier = format!("run/revisions/{number}");
        lab.inquest(&["status", &earlier]).code(0).says(cases);
        lab.inquest(&["verify", &earlier]).code(0);
    }
}

#[test]
fn a_stored_evaluation_verifies() {
    let lab = copy_of(&Path::new(REPO).join("tests/records/format1/evaluation"));
    lab.inquest(&["verify", "run"]).code(0).says("2 verdicts");
}

#[test]
fn verify_notes_only_the_earlier_verdicts_that_todays_rules_would_change() {
    let verified = |name: &str| {
        copy_of(&Path::new(REPO).join("tests/records").join(name)).inquest(&["verify", "run"]).code(0)
    };
    verified("format2/search").says("today's rules would run more trials before they gave a verdict");
    verified("format2/mean").says("today's rules would");
    assert!(!verified("format2/all").stdout.contains("today's"));
}
