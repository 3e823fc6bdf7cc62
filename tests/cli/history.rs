//! `runs list`, `runs compare` and `runs cleanup`.

use serde_json::{Value, json};

use crate::common::{Lab, echo, with};

fn campaign(lab: &Lab, name: &str, more: Value) {
    lab.write(
        "c.json",
        with(json!({"hypothesis": "x is small.", "evidence": echo(json!([1, 3]))}), more).to_string(),
    );
    lab.inquest(&["run", "c.json", "--output", name]);
}

fn names(lab: &Lab) -> Vec<Value> {
    lab.inquest(&["runs", "list", "--json"])
        .code(0)
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(|run| run["name"].clone())
        .collect()
}

#[test]
fn cleanup_removes_only_the_older_ended_campaigns() {
    let lab = Lab::new();
    lab.inquest(&["runs", "list"]).code(0).says("there is no campaign");
    lab.inquest(&["runs", "list", "nowhere"]).code(2);
    campaign(&lab, "artifacts/paused", json!({"intervention": [{"at_action": 0, "pause": true}]}));
    ["artifacts/old", "artifacts/nightly/newer", "artifacts/newest", "elsewhere"]
        .iter()
        .for_each(|name| campaign(&lab, name, json!({})));
    std::os::unix::fs::symlink(lab.path("elsewhere"), lab.path("artifacts/link")).unwrap();
    lab.write("artifacts/theirs/mvp_manifest.json", "{}");
    lab.write("artifacts/theirs/mvp_report.json", r#"{"status": "completed"}"#);
    lab.write("artifacts/notes/todo.txt", "keep");
    lab.inquest(&["runs", "list"]).code(0).says("imported, not recomputed");
    lab.inquest(&["runs", "cleanup", "--keep", "1", "--dry-run"]).code(0).says("would remove 2 campaigns");
    assert_eq!(names(&lab), ["newest", "nightly/newer", "old", "paused", "theirs"]);
    lab.inquest(&["runs", "cleanup", "--keep", "1"]).code(0).says("removed old");
    assert_eq!(names(&lab), ["newest", "paused", "theirs"]);
    assert_eq!(lab.read("artifacts/notes/todo.txt"), "keep");
    lab.inquest(&["verify", "elsewhere"]).code(0);
}

#[test]
fn a_comparison_shows_verdicts_metrics_and_only_the_keys_that_differ() {
    let lab = Lab::new();
    campaign(&lab, "a", json!({"instruction": "=1+1 | <b>"}));
    campaign(&lab, "b", json!({"evidence": echo(json!([1, 21]))}));
    let compare = |format| lab.inquest(&["runs", "compare", "a", "b", "--format", format]).code(0);
    let rows = compare("json").json()["rows"].as_array().unwrap().clone();
    let values = |field| rows.iter().find(|row| row["field"] == field).map(|row| row["values"].clone());
    assert_eq!(values("claim.root"), Some(json!(["supported (pinned)", "falsified (pinned)"])));
    assert_eq!(values("root.x.p50"), Some(json!([2.0, 11.0])));
    assert_eq!(values("evidence.cases.x"), Some(json!([[1, 3], [1, 21]])));
    assert_eq!(values("hypothesis"), None);
    compare("csv").says("contract,instruction,'=1+1 | <b>,");
    compare("markdown").says("| =1+1 \\| &lt;b&gt; |");
}
