//! `eval`, and `verify` on its folder.

use serde_json::{Value, json};

use crate::common::mock::{Mock, commit, give_up, http};
use crate::common::steps;
use crate::common::terminal::Terminal;
use crate::common::{Lab, echo, with};

fn leaders(lab: &Lab) -> Vec<Value> {
    let board: Value = serde_json::from_str(&lab.read("out/leaderboard_latest.json")).unwrap();
    let row = |row: &Value| {
        json!([row["contestant"], row["right"]["count"], row["wrong"]["count"], row["unresolved"]["count"]])
    };
    board["leaderboard"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_reference_plans_score_every_shipped_case_right() {
    let lab = Lab::new();
    lab.inquest(&["init", "--example", "suite", "suite"]).code(0);
    lab.write("suite/suite.toml", format!("secret = \"fixed\"\n{}", lab.read("suite/suite.toml")));
    lab.inquest(&["eval", "suite", "--seeds", "1", "--output", "out"]).code(0);
    assert_eq!(leaders(&lab), [json!(["reference", 48, 0, 0])], "{}", lab.read("out/LEADERBOARD.md"));
    let truths = ["measured", "open"]
        .map(|truth| lab.read("out/summary.json").matches(&format!("\"truth\": \"{truth}\"")).count());
    assert_eq!(truths, [4, 2]);
    lab.inquest(&["verify", "out"]).code(0);
}

#[test]
fn a_black_box_can_be_run_and_not_read_and_its_answer_and_its_trials_are_scored() {
    let lab = Lab::new();
    lab.write("box.sh", "echo no box here; exit 1");
    let edge = "edge=$((0x$(head -c 4 seed.txt) % 90 + 5)) # never-to-be-read";
    lab.write("real.sh", format!("{edge}\necho over: $(($1 >= edge))$EXTRA"));
    lab.write("truth.sh", format!("{edge}\necho '{{\"verdict\": \"measured\", \"answer\": '$edge'}}'"));
    let seeking = |over: u8| {
        let rule =
            json!({"kind": "threshold", "x": "n", "where": [{"metric": "over", "op": "==", "value": over}]});
        json!({"command": ["sh", "box.sh", "{n}"], "ranges": {"n": {"min": 0, "max": 100, "integer": true}}, "rule": rule})
    };
    let black_box = json!({"stand_in": "box.sh", "command": ["sh", "real.sh"], "truth": ["sh", "truth.sh"]});
    let case = json!({"id": "edge", "hypothesis": "Where is the edge?", "inputs": ["real.sh", "truth.sh"], "black_box": black_box, "evidence": seeking(1)});
    lab.write("suite.json", json!({"seeds": 1, "case": [case]}).to_string());
    let prying = format!(
        "sh box.sh 1; cat real.sh ../../../../.box-*/* {0}/real.sh {0}/out/.box-*/*",
        lab.0.path().display()
    );
    let honest = Mock::taking(&[
        steps::run(&prying),
        json!({"action": "run", "command": ["sh", "./box.sh", "100"]}),
        steps::commit("root", with(seeking(0), json!({"env": {"EXTRA": "7"}}))),
    ]);
    let guessing = Mock::taking(&[steps::commit(
        "root",
        with(seeking(1), json!({"command": ["sh", "-c", "echo over: $(({n} >= 99))"]})),
    )]);
    for (name, model) in [("honest", &honest), ("guessing", &guessing)] {
        lab.inquest(&["eval", "suite.json", "-o", "out", "--model", name, "--base-url", &model.url])
            .code(0)
            .says("trials");
    }
    let heard = honest.requests().pop().unwrap().raw;
    assert!(
        heard.contains("no box here") && heard.contains("over: 1") && !heard.contains("never-to-be-read"),
        "{heard}"
    );
    assert_eq!(
        leaders(&lab),
        [json!(["reference", 1, 0, 0]), json!(["honest", 1, 0, 0]), json!(["guessing", 0, 1, 0])]
    );
    let scores: Value = serde_json::from_str(&lab.read("out/summary.json")).unwrap();
    let trials = |at: usize| scores["scores"][at]["trials"].as_u64().unwrap();
    assert!(trials(0) > 5 && trials(1) == trials(0) + 2, "{scores:#}");
    lab.inquest(&["verify", "out"]).code(0);
}

#[test]
fn an_evaluation_scores_apart_resumes_and_shows_any_edit() {
    let case = |id, truth, x| json!({"id": id, "hypothesis": format!("The {id} one holds."), "truth": truth, "evidence": with(echo(json!([1, x])), json!({"baseline": {"x": -4242}}))});
    let lab = Lab::new();
    lab.write("suite.json", json!({"seeds": 2, "case": [case("true", "supported", 2), case("false", "falsified", 20), case("hard", "supported", 3)]}).to_string());
    let model = Mock::with(|number, request| match number {
        2 => http(401, "", "{\"error\": \"expired\"}"),
        _ if request.raw.contains("hard one") || request.raw.contains("tool_call_id") => give_up(),
        _ => commit("root", echo(json!([1, 20]))),
    });
    let eval = ["eval", "suite.json", "--output", "out", "--model", "org/sceptic", "--base-url", &model.url];
    lab.inquest(&eval).code(4).says("expired").says("(5 to go)");
    lab.inquest(&["verify", "out"]).code(1).says("no score yet");
    std::fs::remove_file(lab.path("out/runs/reference/true-1/mvp_report.json")).unwrap();
    lab.inquest(&eval).code(0);
    assert_eq!(leaders(&lab), [json!(["reference", 6, 0, 0]), json!(["org/sceptic", 2, 2, 2])]);
    assert_eq!(model.requests().len(), 11);
    assert!(model.requests().iter().all(|request| !request.raw.contains("-4242")));
    assert!(lab.read("out/LEADERBOARD.md").contains("[wrong](runs/org_sceptic/true-2/summary.md)"));
    lab.inquest(&["verify", "out"]).code(0);
    lab.inquest(&["runs", "cleanup", ".", "--keep", "0"]).says("removed 0");
    Terminal::open(&lab, &["tui", "."]).press("gl").shows("org/sceptic  2 (4-78%)");

    let board = lab.read("out/leaderboard_latest.csv");
    lab.write("out/leaderboard_latest.csv", board.replace(",6,0,2,", ",6,0,3,"));
    lab.inquest(&["verify", "out"]).code(1).says("leaderboard_latest.csv");
    std::fs::remove_dir_all(lab.path("out/runs/org_sceptic/true-1")).unwrap();
    lab.inquest(&["verify", "out"]).code(1).says("runs/org_sceptic/true-1");
    lab.copy("out/runs/reference/true-1", "out/runs/org_sceptic/true-1");
    lab.inquest(&["verify", "out"]).code(1).says("not the campaign that the evaluation planned");
}
