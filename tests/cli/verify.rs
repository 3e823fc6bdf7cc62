//! `verify` names each kind of edit.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::common::{Lab, Output, echo};

fn finished() -> Lab {
    let lab = Lab::with_contract(json!({"evidence": echo(json!([1, 20]))}));
    lab.run().code(0);
    lab.verifies();
    lab
}

/// Verifies a copy of the run in which `file` is edited.
pub fn edited(lab: &Lab, file: &str, edit: impl Fn(String) -> String) -> Output {
    let _ = std::fs::remove_dir_all(lab.path("copy"));
    lab.copy("run", "copy");
    lab.write(&format!("copy/{file}"), edit(lab.read(&format!("copy/{file}"))));
    lab.inquest(&["verify", "copy"]).code(1)
}

/// A transcript with each row put through `edit`, and a chain that is whole again.
pub fn rechained(transcript: &str, edit: impl Fn(&mut Value)) -> String {
    let mut head = None;
    let line = |line: &str| {
        let mut row: Value = serde_json::from_str(line).unwrap();
        edit(&mut row);
        row["prev"] = head.take().unwrap_or(row["prev"].clone());
        head = Some(hex::encode(Sha256::digest(row.to_string())).into());
        format!("{row}\n")
    };
    transcript.lines().map(line).collect()
}

#[test]
fn every_changed_or_removed_row_is_named() {
    let lab = finished();
    for seq in 1..=lab.status()["rows"].as_u64().unwrap() as usize {
        let line = format!("{}\n", lab.read("run/transcript.jsonl").lines().nth(seq - 1).unwrap());
        edited(&lab, "transcript.jsonl", |text| {
            text.replace(&line, &line.replace("\"active_ms\":", "\"active_ms\": "))
        })
        .says(&format!("row {seq}"));
        let said = if line.contains("\"ended\"") {
            "were removed".to_owned()
        } else {
            format!("row {seq} at offset")
        };
        edited(&lab, "transcript.jsonl", |text| text.replace(&line, "")).says(&said);
    }
}

#[test]
fn edited_files_are_named_and_change_no_status() {
    let lab = finished();
    for file in ["hypothesis_ledger.json", "mvp_report.json", "summary.md"] {
        edited(&lab, file, |text| text.replace("falsified", "supported")).says(&format!("{file} was edited"));
        assert_eq!(lab.inquest(&["status", "copy", "--json"]).json()["verdict"], "falsified");
    }
    let object = format!("objects/{}", lab.trials()[0]["stdout"].as_str().unwrap());
    for file in [&object, "mvp_manifest.json", "operator_input/launch.json", "artifact_provenance.json"] {
        edited(&lab, file, |text| text + " ").says(file);
    }
}

#[test]
fn a_forged_row_in_a_mended_chain_is_recomputed() {
    let lab = finished();
    let forge = |old: &'static str, new: &'static str| {
        edited(&lab, "transcript.jsonl", |text| rechained(&text.replace(old, new), |_| {}))
    };
    forge("\"decision\":\"falsified\"", "\"decision\":\"supported\"")
        .says("the verdict does not follow from the trials");
    forge("\"outcome\":\"violation\"", "\"outcome\":\"pass\"").says("does not follow from its metrics");
    forge("\"metrics\":{\"x\":20}", "\"metrics\":{\"x\":21}").says("not those in the trial's output");
}

#[test]
fn a_kept_head_catches_a_rewrite_and_the_checkpoint_is_only_a_cache() {
    let (lab, other) = (finished(), finished());
    let status = lab.status();
    lab.inquest(&["verify", "run", "--head", status["head"].as_str().unwrap()]).code(0);
    other.inquest(&["verify", "run", "--head", status["head"].as_str().unwrap()]).code(1).says("rewritten");
    for checkpoint in [
        lab.read("run/checkpoint.jsonl").replace("falsified", "supported"),
        other.read("run/checkpoint.jsonl"),
        String::new(),
    ] {
        lab.write("run/checkpoint.jsonl", checkpoint);
        assert_eq!(lab.status(), status);
    }
}
