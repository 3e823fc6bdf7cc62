//! The way from a broken program to a working contract: `init`, `try` and `logs`; and `extend` and progress.

use std::process::Stdio;

use serde_json::json;

use crate::common::{Lab, Output, echo, until, with};

#[test]
fn init_lists_the_metrics_and_try_leads_to_a_contract_that_runs() {
    let lab = Lab::new();
    lab.write("helper.py", "LOSS = 0.25\n");
    lab.write("train.py", "import helper\nprint('starting')\nprint('loss:', helper.LOSS)\n");
    lab.inquest(&["init", "--", "python3", "train.py"]).code(0).says("starting").says("loss = 0.25");
    let contract = lab.read("inquest.toml");
    assert!(
        contract.contains("inputs = [\"helper.py\", \"train.py\"]") && contract.contains("#   loss = 0.25"),
        "{contract}"
    );
    lab.inquest(&["init", "--", "true"]).code(2).says("already exists");
    lab.inquest(&["check", "inquest.toml"]).code(2).says("`expect` has no check");
    lab.inquest(&["try", "inquest.toml"]).code(0).says("loss = 0.25").says("no outcome yet");
    lab.write("inquest.toml", contract.replace("expect = []", "").replace("# expect", "expect"));
    lab.inquest(&["try", "inquest.toml"]).code(0).says("loss = 0.25  (from line 2 of stdout)").says("\npass");
    lab.inquest(&["run", "inquest.toml", "-o", "run"]).code(0).says("root supported");
}

#[test]
fn init_finds_a_result_file_and_keeps_a_failed_command() {
    let lab = Lab::new();
    lab.inquest(&["init", "--", "sh", "-c", "printf 'step,x\\n1,2\\n' > out.csv"]).code(0);
    assert!(lab.read("inquest.toml").contains("output = \"out.csv\""));
    lab.inquest(&["init", "b.toml", "--", "python3", "-c", "open('gone')"])
        .code(1)
        .says("stderr: FileNotFoundError");
    lab.inquest(&["try", "b.toml"]).code(1);
}

#[test]
fn try_takes_a_case_and_a_claim_and_records_nothing() {
    let built = json!({"setup": ["sh", "-c", "echo 'echo x: $1 seed: $2' > p"], "command": ["sh", "p", "{x}", "{seed}"]});
    let other = json!({"id": "other", "statement": "s", "parent": "root", "relation": "refines", "evidence": with(echo(json!([1])), built)});
    let lab = Lab::with_contract(json!({"seed": 1, "evidence": echo(json!([1, 20])), "claim": [other]}));
    lab.inquest(&["try", "c.json", "--case", "x=20"]).code(0).says("violation: not x < 10");
    lab.inquest(&["try", "c.json", "--case", "x=oops"]).code(1).says("malformed");
    lab.inquest(&["try", "c.json", "--case", "y=1"]).code(2).says("no parameter `y`");
    lab.inquest(&["try", "c.json", "--claim", "othr"]).code(2).says("did you mean `other`?");
    lab.inquest(&["try", "c.json", "--claim", "other", "--case", "seed=5"]).code(0).says("x: 1 seed: 5");
    let [first, second] = [(); 2].map(|()| {
        lab.inquest(&["try", "c.json", "--claim", "other"]).stdout.lines().nth(1).unwrap().to_owned()
    });
    assert_ne!(first, second);
    assert_eq!(lab.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn logs_shows_the_first_invalid_trial_as_text() {
    let script =
        "printf 'out {x} \\033[31mred\\033]0;title\\007\\n'; echo err {x} >&2; [ {x} != 2 ] && echo x: 1";
    let lab = Lab::with_contract(
        json!({"evidence": with(echo(json!([1, 2, 3])), json!({"command": ["sh", "-c", script]}))}),
    );
    lab.run().code(3).says("the whole output: inquest logs run 2");
    let shown = lab.inquest(&["logs", "run"]).code(0).says("err 2").says("trial 2");
    assert_eq!(shown.stdout, "out 2 red\\x1b]0;title\\x07\n");
    assert_eq!(lab.inquest(&["logs", "run", "3", "--stderr"]).stdout, "err 3\n");
    assert!(lab.inquest(&["logs", "run", "1", "--raw"]).stdout.contains("\x1b[31m"));
    lab.inquest(&["logs", "run", "9"]).code(2).says("3 trials");
    lab.inquest(&["logs", "run", "--claim", "none"]).code(2);
}

#[test]
fn a_running_trial_shows_in_logs_and_in_the_progress() {
    let script = "echo begun {x}; [ {x} = 1 ] || while [ -d $LAB ] && [ ! -e $LAB/open ]; do sleep 0.02; done; echo x: {x}";
    let lab = Lab::gated(
        json!({"evidence": with(echo(json!([1, 2, 3])), json!({"command": ["sh", "-c", script]}))}),
    );
    let mut runner = lab.start();
    until("the first result", || lab.rows("trial").len() == 1);
    until("the second trial's output", || lab.inquest(&["logs", "run"]).stdout == "begun 2\n");
    lab.inquest(&["status", "run"]).says("trials: 1 of 3 finished, 1 running, 0 invalid, about");
    assert_eq!(lab.status()["progress"]["running"], 1);
    let follower = lab
        .command(&["logs", "run", "2", "--follow"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    lab.write("open", "");
    assert_eq!(Output::from(follower.wait_with_output().unwrap()).code(0).stdout, "begun 2\nx: 2\n");
    assert_eq!(runner.code(), 0);
}

#[test]
fn the_time_left_for_brief_trials_follows_the_pace_of_their_results() {
    let script = "while [ {x} = -41 ] && [ -d $LAB ]; do sleep 0.02; done; echo x: {x}";
    let evidence = echo(json!(Vec::from_iter((-100..0).rev())));
    let lab = Lab::gated(json!({"evidence": with(evidence, json!({"command": ["sh", "-c", script]}))}));
    let _runner = lab.start();
    until("40 results", || lab.inquest(&["status", "run"]).stdout.contains("40 of 100 finished"));
    let rows = lab.rows("trial");
    let times = |key: &str| rows.iter().map(|row| row[key].as_f64().unwrap()).collect::<Vec<_>>();
    let pace = (times("active_ms")[39] - times("active_ms")[0]) / 39.0;
    let mean = times("duration_ms").iter().sum::<f64>() / 40.0;
    let left = lab.status()["progress"]["seconds_left"].as_f64().unwrap();
    assert!((left - pace.max(mean) * 60.0 / 1000.0).abs() < 0.001, "{left} {pace} {mean}");
}

#[test]
fn a_live_runner_takes_more_budget_up() {
    let claim = json!({"id": "more", "statement": "s", "parent": "root", "relation": "repairs", "evidence": echo(json!([1]))});
    let lab = Lab::gated(json!({"budget": {"actions": 1}, "completion": "repair", "claim": [claim]}));
    lab.write("c.json", lab.read("c.json").replace("[1,2,3]", "[1,20]"));
    let mut runner = lab.held();
    lab.inquest(&["extend", "run"]).code(2);
    lab.inquest(&["extend", "run", "--actions", "2", "--wall", "1h"]).code(0).says("7 h, 3 actions");
    lab.write("open", "");
    assert_eq!((runner.code(), lab.rows("extended").len()), (0, 1));
    lab.inquest(&["extend", "run", "--tokens", "5"]).code(2).says("already ended");
    lab.verifies();
}

#[test]
fn a_paused_campaign_is_extended_and_stays_paused() {
    let lab = Lab::gated(json!({}));
    let _runner = lab.held();
    lab.pause_and_open();
    lab.inquest(&["extend", "run", "--tokens", "5"]).code(0);
    let status = lab.status();
    assert_eq!((&status["phase"], &status["configured_tokens"]), (&json!("paused"), &json!(20_000_005)));
    lab.verifies();
    lab.run().code(4);
    lab.resume().code(0);
}
