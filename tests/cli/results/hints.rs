//! A message names the cause, and each line that it suggests works when it is pasted.

use serde_json::{Value, json};

use super::{check, printing, script};
use crate::common::{Lab, with};

/// Runs `evidence`, and takes the line that its first invalid trial suggests, until it has a verdict.
#[track_caller]
fn follow(mut evidence: Value, lines: usize) -> Lab {
    for _ in 0..lines {
        let lab = Lab::with_contract(json!({"evidence": evidence, "seed": 5}));
        lab.run().code(3);
        let trials = lab.trials();
        let reason =
            trials.iter().find(|trial| trial["outcome"] == "invalid").unwrap()["reason"].as_str().unwrap();
        let line = reason.rsplit_once(", write ").expect(reason).1.strip_suffix(')').unwrap();
        if reason.contains("`{small_seed}` in place of `{seed}`") {
            evidence = evidence.to_string().replace("{seed}", "{small_seed}").parse().unwrap();
        }
        evidence = with(evidence, json!(line.parse::<toml::Table>().expect(line)));
    }
    let lab = Lab::with_contract(json!({"evidence": evidence, "seed": 5}));
    lab.run().code(0).says("root supported");
    lab
}

#[test]
fn each_line_for_reading_works() {
    let both = json!([check("label", "==", "cast iron")[0], check("x", "<", 2)[0]]);
    for (output, expect, lines) in [
        ("fold=1 x=1\nfold=2 x=0.5", check("x", "<", 2), 1),
        ("worker 0: x = 1\nworker 1: x = 0.5", check("x", "<", 2), 2),
        ("stage 12 (of 30) didn't converge\nx: 1", check("x", "<", 2), 1),
        ("Killed\nx: 1\nstatus: failed", check("x", "<", 2), 2),
        ("{\"x\": 1, \"success\": false}", check("x", "<", 2), 1),
        ("x: 1\nValueError: no plot", check("x", "<", 2), 1),
        ("label: cast iron, x: 1", both.clone(), 0),
        ("x: 1\nchosen label: cast iron", both, 1),
        ("x: 95%", check("x", "==", 95), 1),
        ("The final x is 1.", check("x", "<", 2), 1),
    ] {
        follow(json!({"command": ["echo", output], "expect": expect}), lines).verifies();
    }
}

#[test]
fn each_line_for_smaller_seeds_works_under_its_rule() {
    let program = "[ ${1#--seed=} -le 65535 ] || { echo 'the seed must be at most 65535' >&2; exit 1; }; echo x: 1.$(($2 + ${1#--seed=} % 7))";
    let evidence = json!({"command": ["sh", "-c", program, "a b", "--seed={seed}", "{n}"], "cases": {"n": [1, 2]}, "expect": check("x", "<", 90)});
    for more in [
        json!({}),
        json!({"command": ["sh", "-c", format!("set -- $SEED 1 {{n}}; {program}")], "env": {"SEED": "{seed}"}, "cases": {}, "ranges": {"n": {"min": 1, "max": 2}}, "rule": {"kind": "count", "at_least": 3, "of": 3}}),
        json!({"rule": {"kind": "count", "at_least": 3, "of": 3}}),
        json!({"rule": {"kind": "rate", "at_least": 0.5, "max_trials": 40}, "cases": {}, "ranges": {"n": {"min": 1, "max": 2, "integer": true}}}),
        json!({"rule": {"kind": "mean", "trials": 40, "bounds": [0, 100]}}),
        json!({"rule": {"kind": "across"}, "quantities": {"x": {"kind": "max", "y": "x"}}}),
    ] {
        follow(with(evidence.clone(), more), 1);
    }
}

#[test]
fn a_comma_in_a_number_is_named_and_no_pattern_is_offered() {
    for more in [
        json!({}),
        json!({"patterns": {"loss": r"loss = (\S+)"}}),
        json!({"patterns": {"loss": r"loss = (\d+)"}}),
    ] {
        let said = printing("loss = 12,5\n", more).run().code(3).says("`12,5` has a decimal comma");
        assert!(!said.stdout.contains("write patterns") && !said.stdout.contains(r"(\S+)"));
    }
}

#[test]
fn a_misspelt_metric_gets_the_name_that_was_printed() {
    for program in ["echo residual: 1", "echo '{\"residual\": 1}'"] {
        script(program, json!({"expect": check("resdiual", "<", 2)}))
            .run()
            .code(3)
            .says("did you mean `residual`?");
    }
}

#[test]
fn a_command_in_one_text_gets_the_list_that_runs_it() {
    for text in ["cd .; echo x: 1", "echo 'x: 1'"] {
        let evidence = json!({"command": text, "expect": check("x", "<", 2)});
        let said = Lab::with_contract(json!({"evidence": evidence})).run().code(2).says("expected a list");
        let line: toml::Table = said.stderr.split_once(", write ").unwrap().1.parse().unwrap();
        follow(with(evidence, json!(line)), 0);
    }
}
