//! `explain`, `replay` and `run --golden`.

use serde_json::{Value, json};

use crate::common::{Lab, Output, echo, with};

/// A campaign whose root is falsified at x = 20 and then repaired.
fn repaired() -> Lab {
    let evidence = |values| with(echo(values), json!({"command": ["sh", "x.sh", "{x}"]}));
    let repair = json!({
        "id": "small", "relation": "repairs", "parent": "root", "statement": "Small values stay under 10.",
        "evidence": evidence(json!([2, 3])),
    });
    let lab = Lab::with_contract(json!({
        "completion": "repair", "inputs": ["x.sh"], "evidence": evidence(json!([1, 20])), "claim": [repair],
    }));
    lab.write("x.sh", r#"echo "{\"x\": $1}""#);
    lab.run().code(0);
    lab
}

/// A campaign whose second case and those after it report the clock.
fn drifting() -> Lab {
    let script = r#"n=1; [ {x} = 1 ] || n=$(date +%s%N | cut -c 7-); echo "{\"x\": -1$n}""#;
    let evidence = with(echo(json!([1, 2, 3])), json!({"command": ["sh", "-c", script]}));
    Lab::with_contract(json!({"seed": 1, "evidence": evidence}))
}

fn golden(lab: &Lab, more: &[&str]) -> Output {
    lab.inquest(&[&["run", "c.json", "--golden", "--output", "pair"], more].concat())
}

fn step(steps: &Value, title: &str) -> String {
    steps.as_array().unwrap().iter().find(|step| step["title"] == title).unwrap()["lines"].to_string()
}

#[test]
fn explain_walks_from_the_verdict_to_the_sealed_program() {
    let lab = repaired();
    let steps = lab.inquest(&["explain", "run", "--json"]).code(0).json();
    for (title, text) in [
        ("verdict", "root is falsified"),
        ("rule", "x < 10"),
        ("deciding trials", "<- the counterexample"),
        ("review", "the operator pinned"),
        ("proposed and committed", "the operator stated the hypothesis"),
    ] {
        assert!(step(&steps, title).contains(text), "no {text:?} in {steps:#}");
    }
    let trials = step(&steps, "deciding trials");
    assert!(trials.contains("x=20") && !trials.contains("x=1,"), "{trials}");
    let program = step(&steps, "sealed program");
    let object = &program[program.find("objects/").unwrap()..program.rfind('"').unwrap()];
    assert_eq!(lab.read(&format!("run/{object}")), lab.read("x.sh"));
    lab.inquest(&["explain", "run", "small"]).code(0).says("small is supported").says("against its parent");
    lab.inquest(&["explain", "run", "smal"]).code(2).says("did you mean `small`?");
}

#[test]
fn replay_runs_the_sealed_program_and_leaves_the_record_alone() {
    let lab = repaired();
    let transcript = lab.read("run/transcript.jsonl");
    lab.write("x.sh", "exit 1");
    lab.inquest(&["replay", "run"]).code(0).says("replayed: 6 trials");
    lab.inquest(&["replay", "run", "--claim", "small"]).code(0).says("replayed: 3 trials");
    lab.inquest(&["replay", "run", "--claim", "large"]).code(2).says("there is no claim `large`");
    assert_eq!(lab.read("run/transcript.jsonl"), transcript);
    lab.verifies();
}

#[test]
fn replay_names_the_first_trial_that_differs() {
    let lab = drifting();
    lab.run().code(0);
    lab.inquest(&["replay", "run"]).code(1).says("differs: root attempt 1, trial 2 (case x=2");
}

#[test]
fn golden_runs_of_a_seeded_search_agree() {
    let search = json!({"cases": {}, "ranges": {"x": {"min": 0, "max": 30}}, "samples": 5});
    let lab = Lab::with_contract(json!({"evidence": with(echo(json!([])), search)}));
    golden(&lab, &[]).code(2).says("needs a plan with a seed");
    let agreed = golden(&lab, &["--seed", "3"]).code(0).says("both runs agree");
    for run in ["pair/first", "pair/second"] {
        lab.inquest(&["verify", run]).code(0);
        lab.inquest(&["replay", run]).code(0);
        let report: Value = serde_json::from_str(&lab.read(&format!("{run}/mvp_report.json"))).unwrap();
        assert!(agreed.stdout.contains(report["state_hash"].as_str().unwrap()), "{agreed:?}");
    }
    golden(&lab, &["--seed", "3"]).code(2).says("already holds a comparison");
}

#[test]
fn golden_takes_its_contract_after_two_dashes_or_from_stdin() {
    let lab = Lab::with_contract(json!({"seed": 1, "evidence": echo(json!([1]))}));
    lab.inquest(&["run", "--golden", "-o", "named", "--", "c.json"]).code(0).says("both runs agree");
    let contract = std::fs::File::open(lab.path("c.json")).unwrap();
    Output::of(lab.command(&["run", "--golden", "-o", "piped", "-"]).stdin(contract))
        .code(0)
        .says("both runs agree");
}

#[test]
fn golden_names_the_first_step_that_differs() {
    let differs = golden(&drifting(), &[]).code(1).says("differs");
    for run in ["first:", "second:"] {
        assert!(differs.stdout.lines().any(|line| line.contains(run) && line.contains("x=2")), "{differs:?}");
    }
}
