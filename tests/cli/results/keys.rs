//! `reduce`, `ignore_lines`, `on_failure` and `derived` under each rule, and signs of failure in whole campaigns.

use serde_json::{Value, json};

use super::{check, script};
use crate::common::steps::{commit, driven, has};
use crate::common::{Lab, with};

fn outcomes(lab: &Lab, count: usize) -> Vec<Value> {
    lab.trials()[..count].iter().map(|trial| trial["outcome"].clone()).collect()
}

#[test]
fn a_crash_behind_a_pipe_is_no_result() {
    let program = "import sys\nprint('drift: 0.001')\nassert sys.argv[1] == '1', 'the mesh folded'\nprint('drift: 0.002')";
    let evidence = json!({"command": ["sh", "-c", "python3 -c \"$0\" {n} | cat", program], "cases": {"n": [1, 2]}, "expect": check("drift", "<", 1)});
    let lab = Lab::with_contract(json!({"evidence": evidence}));
    lab.run().code(3).says("`AssertionError: the mesh folded`");
    assert_eq!(outcomes(&lab, 2), ["pass", "invalid"]);
    lab.verifies();
}

#[test]
fn a_sign_counts_in_an_arm_and_on_either_side_of_a_judge() {
    let arms = json!({"arms": {"a": {"say": "fine"}, "b": {"say": "Killed"}}, "expect": [{"metric": "a.t", "op": "<=", "other": "b.t"}]});
    let judged = |judge: &str| json!({"judge": ["sh", "-c", judge], "expect": check("t", "<", 2)});
    for (lab, whose) in [
        (script("echo {say} >&2; echo t: 1", arms.clone()), "the arm b"),
        (script("echo Killed", judged("echo t: 1")), "the program"),
        (script("true", judged("echo Killed >&2; echo t: 1")), "the judge"),
        (script("true", with(judged("echo {say} >&2; echo t: 1"), arms)), "the judge of the arm b"),
    ] {
        lab.run().code(3).says(&format!("{whose} exited with code 0, but shows a sign of failure (`Killed`"));
        lab.verifies();
    }
}

#[test]
fn a_candidate_that_reports_a_failure_does_not_win() {
    let program =
        "if [ {k} -gt 6 ]; then echo cost=0 success=false; else echo cost=$((20 - {k})) success=true; fi";
    let lab = Lab::with_contract(json!({
        "seed": 2,
        "evidence": {"command": ["sh", "-c", program], "derived": {"score": "cost / 2 + k / 100"}},
        "improve": {"minimize": "score", "ranges": {"k": {"min": 1, "max": 9, "integer": true}}, "start": {"k": 2}, "candidates": 8},
    }));
    lab.run().says("success=false");
    lab.inquest(&["best", "run"]).code(0).says("k=6");
    lab.verifies();
}

#[test]
fn on_failure_makes_a_violation_of_what_the_program_did_and_of_nothing_else() {
    let ends = [
        ("echo x: 1", "pass"),
        ("echo x: 1; exit 3", "violation"),
        ("kill -SEGV $$", "violation"),
        ("echo x: nan", "violation"),
        ("echo x: 1; echo it did not converge", "violation"),
        ("echo nothing", "invalid"),
        ("no-such-program", "invalid"),
        ("python3 -c 'import no_such_module'", "invalid"),
        ("sleep 60", "invalid"),
    ];
    let evidence = json!({"command": ["sh", "-c", "{end}"], "cases": {"end": ends.map(|end| end.0)}, "expect": check("x", "<", 2), "on_failure": "violation"});
    let lab = Lab::with_contract(json!({"evidence": evidence, "budget": {"command": "3s"}}));
    lab.run().code(0).says("root falsified");
    assert_eq!(outcomes(&lab, ends.len()), ends.map(|end| end.1));
    lab.inquest(&["trials", "run"]).says("crashed with a segmentation fault");
    lab.verifies();
    let mean = with(evidence, json!({"rule": {"kind": "mean", "trials": 30}}));
    Lab::with_contract(json!({"evidence": mean})).run().code(2).says("needs a number from every trial");
}

#[test]
fn a_derived_metric_or_a_parameter_stands_wherever_a_metric_does() {
    let program = "echo rank=0 t=$(({n} * {k})); echo rank=1 t=1";
    let common = json!({"cases": {"n": [2, 4, 8], "k": [3]}, "reduce": {"t": "max"}, "derived": {"each": "t / n", "twice": "2 * each"}});
    let arms = json!({"cases": {"n": [2, 4]}, "arms": {"old": {"k": 6}, "new": {"k": 3}}});
    for more in [
        json!({"expect": check("twice", "==", 6)}),
        json!({"expect": [{"metric": "t", "op": "==", "other": "n", "factor": 3}]}),
        json!({"given": check("n", "<", 8), "expect": check("t", "<", 13)}),
        json!({"expect": check("each", "<", 4), "calibration": [{"case": {"n": 5, "k": 7}, "expect": check("each", "==", 7)}]}),
        json!({"rule": {"kind": "across"}, "quantities": {"top": {"kind": "max", "y": "twice"}}, "expect": check("top", "==", 6)}),
        with(arms.clone(), json!({"expect": [{"metric": "new.each", "op": "<", "other": "old.each"}]})),
        with(arms, json!({"derived": {"gain": "old.t / new.t"}, "expect": check("gain", "==", 2)})),
    ] {
        let lab = script(program, with(common.clone(), more));
        lab.inquest(&["try", "c.json"]).code(0);
        lab.run().code(0).says("root supported");
        lab.verifies();
        lab.inquest(&["replay", "run"]).code(0);
    }
    let lender = with(common, json!({"command": ["sh", "-c", program], "expect": check("each", "==", 3)}));
    let borrower = json!({"trials_of": "root", "derived": {"load": "@seconds / twice"}, "expect": check("load", "<", 100)});
    let claim = json!({"id": "quick", "parent": "root", "relation": "refines", "statement": "It is quick.", "evidence": borrower});
    let lab = Lab::with_contract(json!({"evidence": lender, "claim": [claim]}));
    lab.run().code(0);
    assert_eq!(lab.claim("quick")["status"], "supported");
    lab.verifies();
    lab.inquest(&["run", "c.json", "-o", "again", "--reuse", "run"]).code(0);
}

#[test]
fn a_formula_says_what_keeps_it_from_a_value() {
    let gap = json!({"derived": {"gap": "a - b"}, "expect": check("gap", "<", 1)});
    for (program, said) in [
        ("echo a: 1", "the metric `b` is missing"),
        ("echo a: 1, b: none", "the metric `b` is missing"),
        ("echo a: 1, b: inf", "`gap` is not finite"),
        ("echo a: 2 s, b: 900 ms", "`a` is in s and `b` is in ms"),
        ("echo a: 9007199254740993, b: 9007199254740992", "more digits than a float holds"),
    ] {
        script(program, gap.clone()).run().code(3).says(said);
    }
    for (derived, said) in
        [(json!({"gap": "c", "c": "gap + 1"}), "itself"), (json!({"gap": "a +* b"}), "`*` cannot stand")]
    {
        script("true", with(gap.clone(), json!({"derived": derived}))).run().code(2).says(said);
    }
    let lab = script(
        "echo a: 2 ms, b: 4 ms",
        json!({"derived": {"gap": "a - b", "part": "a / b"}, "expect": check("gap", "<", 1)}),
    );
    lab.run().code(0);
    let metrics = &lab.trials()[0]["metrics"];
    assert_eq!(
        [&metrics["gap@unit"], &metrics["part"], &metrics["part@unit"]],
        [&json!("ms"), &json!(0.5), &Value::Null]
    );
}

#[test]
fn a_driver_cannot_count_crashes_check_parameters_alone_or_change_how_a_result_is_read() {
    let evidence = json!({"command": ["echo", "y: {n}"], "cases": {"n": [1]}, "expect": check("y", "<", 5)});
    let changed = |more: Value| commit("root", with(evidence.clone(), more));
    let (lab, _model) = driven(
        json!({}),
        &[
            changed(json!({"on_failure": "violation"})),
            changed(json!({"derived": {"y": "n * 2"}})),
            changed(json!({"expect": [check("y", "<", 99)[0], check("n", "<", 5)[0]]})),
            changed(json!({})),
            changed(json!({"ignore_lines": ["Killed"], "reduce": {"y": "min"}, "derived": {"z": "y"}})),
        ],
    );
    lab.run();
    let results = lab.results();
    has(&results[0], &["only pinned evidence may count a crash"]);
    has(&results[1], &["`y < 5` follows from the parameters alone"]);
    has(&results[2], &["`n < 5` follows from the parameters alone"]);
    has(&results[4], &["fixed `derived`", "fixed `reduce`", "fixed `ignore_lines`"]);
    lab.verifies();
}

#[test]
fn a_failure_that_the_machine_caused_is_no_counterexample() {
    let lab = |script: &str, more: Value| {
        let evidence =
            json!({"command": ["python3", "-c", script], "expect": [{"metric": "x", "op": "<", "value": 1}]});
        Lab::with_contract(json!({"execution": {"sandbox": "landlock"}, "evidence": with(evidence, more)}))
    };
    let counted = json!({"on_failure": "violation"});
    for more in [counted.clone(), json!({"expect": [{"metric": "@exit_code", "op": "==", "value": 0}]})] {
        let lab = lab("import socket; socket.socket(); print('x: 0')", more);
        lab.run().code(3).says("the Landlock sandbox refused it a socket");
        lab.verifies();
    }
    for words in [
        "ERROR: Cannot open file Cu.eam: No such file or directory",
        "error: package statistics is not installed",
    ] {
        lab(&format!("print('{words}'); exit(1)"), counted.clone()).run().code(3);
    }
    lab("print('ERROR: Lost atoms'); exit(1)", counted).run().code(0).says("root falsified");
}
