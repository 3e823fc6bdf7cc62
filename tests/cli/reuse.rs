//! Finished work is never paid for twice, and nothing else passes for it.

use serde_json::{Value, json};

use crate::common::{Lab, echo, with};

/// A sweep whose trials each add a line to the file `ran`.
fn contract(lab: &Lab, cases: impl Iterator<Item = u64>, more: Value) -> Value {
    let evidence = json!({"command": ["sh", "p.sh", "{x}"], "keep": ["kept"], "expect": [{"metric": "x", "op": "<", "value": 100}]});
    let evidence = with(with(echo(cases.collect()), evidence), more);
    json!({"hypothesis": "h", "inputs": ["p.sh"], "execution": {"sandbox": "none", "env": {"LAB": lab.0.path()}}, "evidence": evidence})
}

fn lab() -> Lab {
    let lab = Lab::new();
    lab.write("p.sh", "echo $1 >> $LAB/ran; echo $1 > kept; [ -e $LAB/crash$1 ] && exit 1; echo x: $(cat $LAB/value$1 2>/dev/null || echo $1)");
    lab
}

/// Runs `contract` into `output`, and returns the cases that really ran.
fn ran(lab: &Lab, contract: &Value, output: &str, reuse: &[&str]) -> String {
    lab.write("c.json", contract.to_string());
    lab.write("ran", "");
    let reuse = reuse.iter().flat_map(|dir| ["--reuse", dir]);
    let said = lab.inquest(&["run", "c.json", "-o", output].into_iter().chain(reuse).collect::<Vec<_>>());
    assert!(matches!(said.code, 0 | 3), "{said:?}");
    lab.read("ran").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_widened_sweep_runs_only_what_is_new_and_verifies_alone() {
    let lab = lab();
    ran(&lab, &contract(&lab, 1..=10, json!({})), "old/a", &[]);
    let wider = contract(&lab, 0..=11, json!({}));
    lab.write("c.json", wider.to_string());
    lab.inquest(&["check", "c.json", "--reuse", "old"])
        .code(0)
        .says("2 would run, and then the repeats; 10 would be reused");
    assert_eq!(ran(&lab, &wider, "run", &["old"]), "0 11 0");
    let source = lab.inquest(&["status", "old/a", "--json"]).json()["campaign_id"].clone();
    std::fs::remove_dir_all(lab.path("old")).unwrap();
    lab.verifies();
    let trials = lab.trials();
    assert_eq!(trials.iter().filter(|trial| trial["reused"] == true).count(), 10);
    assert_eq!(
        (&trials[1]["reused_from"]["campaign_id"], &trials[1]["reused_from"]["index"]),
        (&source, &json!(0))
    );
    lab.inquest(&["trials", "run", "--extract", "files"]).says("13 files");
    lab.inquest(&["status", "run"]).says(
        "10 trials reused, though the packages and libraries of what `sh` starts cannot be fingerprinted",
    );
    assert!(!lab.path("run/reuse").exists());
    lab.inquest(&["check", "c.json", "--reuse", "gone"]).code(2);
}

#[test]
fn a_change_to_anything_that_a_trial_sees_runs_it_again() {
    let lab = lab();
    lab.write("data/a", "1");
    let base = |more| {
        let mut contract = contract(&lab, 1..=2, more);
        contract["execution"]["data"] = json!({"d": "data"});
        contract
    };
    ran(&lab, &base(json!({})), "old", &[]);
    let mut number = 0;
    let mut again = |contract: &Value| {
        number += 1;
        ran(&lab, contract, &format!("new{number}"), &["old"])
    };
    assert_eq!(again(&base(json!({"expect": [{"metric": "x", "op": "<", "value": 2}]}))), "2");
    let timed = json!({"given": [{"metric": "@seconds", "op": ">", "value": 0}]});
    for more in [
        json!({"env": {"A": 1}}),
        json!({"stdin": "p.sh"}),
        json!({"templates": ["p.sh"]}),
        json!({"keep": []}),
    ] {
        assert_eq!(again(&base(more)), "1 2 1");
    }
    // A time is noisy, so further trials follow.
    let ran_timed = again(&base(timed));
    assert!(ran_timed.starts_with("1 2 ") && ran_timed.len() > "1 2 1".len(), "{ran_timed}");
    assert_eq!(again(&with(base(json!({})), json!({"budget": {"memory": "1GiB"}}))), "1 2 1");
    assert_eq!(again(&with(base(json!({})), json!({"budget": {"memory": "8GiB"}}))), "1");
    lab.write("data/a", "2");
    assert_eq!(again(&base(json!({}))), "1 2 1");
    lab.inquest(&["check", "c.json", "--reuse", "old"]).says("`data:d` has changed");
    lab.write("data/a", "1");
    lab.write("p.sh", lab.read("p.sh") + "\n");
    assert_eq!(again(&base(json!({}))), "1 2 1");
    lab.inquest(&["check", "c.json", "--reuse", "old"]).says("the input `p.sh` differs");
}

#[test]
fn a_seed_is_part_of_a_trial_that_takes_one() {
    let lab = lab();
    let seeded =
        |seed: u64| with(contract(&lab, 1..=2, json!({"env": {"SEED": "{seed}"}})), json!({"seed": seed}));
    ran(&lab, &seeded(1), "old", &[]);
    assert_eq!([ran(&lab, &seeded(1), "a", &["old"]), ran(&lab, &seeded(2), "b", &["old"])], ["2", "1 2 2"]);
}

#[test]
fn sources_that_disagree_or_failed_give_nothing() {
    let lab = lab();
    let sweep = contract(&lab, 1..=4, json!({}));
    ran(&lab, &sweep, "old/a", &[]);
    lab.write("value2", "500");
    lab.write("crash3", "");
    ran(&lab, &sweep, "old/b", &[]);
    assert_eq!(ran(&lab, &sweep, "run", &["old"]), "2 3 2");
    assert_eq!(lab.status()["verdict"], "falsified");
    lab.write(
        "old/b/transcript.jsonl",
        lab.read("old/b/transcript.jsonl").replace("\"invalid\"", "\"pass\""),
    );
    lab.inquest(&["run", "c.json", "-o", "new", "--reuse", "old"]).code(2).says("old/b");
    assert!(!lab.path("new").exists());
}

#[test]
fn the_claims_of_a_plan_share_trials_in_the_plans_order() {
    for jobs in [1, 4] {
        let lab = lab();
        let claim = |id: &str, cases| json!({"id": id, "statement": id, "parent": "root", "relation": "refines", "evidence": contract(&lab, cases, json!({}))["evidence"]});
        let mut plan =
            with(contract(&lab, 1..=3, json!({})), json!({"claim": [claim("a", 3..=5), claim("b", 1..=6)]}));
        plan["execution"]["jobs"] = jobs.into();
        assert_eq!(ran(&lab, &plan, "run", &[]).split(' ').count(), 6 + 3);
        let reused: String =
            lab.trials().iter().map(|trial| if trial["reused"] == true { 'r' } else { '.' }).collect();
        assert_eq!(reused, "....r...rrrrr..");
        lab.inquest(&["check", "c.json"]).says("1 would run, and then the repeats; 5 would be reused");
        lab.verifies();
    }
}

#[test]
fn a_fork_keeps_the_finished_trials_of_an_open_attempt() {
    let lab = lab();
    ran(&lab, &contract(&lab, 1..=4, json!({"env": {"SEED": "{seed}"}})), "run", &[]);
    let row = lab.rows("trial")[1]["seq"].to_string();
    lab.write("ran", "");
    lab.inquest(&["fork", "run", "--at", &row, "--output", "child"]).code(0);
    lab.inquest(&["run", "c.json", "-o", "run"]).code(0);
    if lab.inquest(&["status", "child", "--json"]).json()["phase"] != "completed" {
        lab.inquest(&["resume", "child"]).code(0);
    }
    assert_eq!(lab.read("ran"), "3\n4\n4\n");
    lab.inquest(&["verify", "child"]).code(0);
}
