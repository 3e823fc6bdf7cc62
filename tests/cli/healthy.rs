//! Limits that end no healthy work, and failures that cost few trials.

use serde_json::{Value, json};

use crate::common::{Lab, echo, until, with};

fn counted(lab: &Lab, script: &str, evidence: Value, budget: Value) {
    let command = json!({"command": ["sh", "-c", format!("echo {{x}} >> $LAB/ran; {script}")]});
    let execution = json!({"sandbox": "none", "env": {"LAB": lab.0.path()}});
    let contract = json!({"hypothesis": "h", "budget": budget, "execution": execution, "evidence": with(evidence, command)});
    lab.write("c.json", contract.to_string());
    lab.write("ran", "");
}

fn ran(lab: &Lab) -> String {
    let names = Vec::from_iter(lab.read("ran").split_whitespace().map(str::to_owned)).join(" ");
    lab.write("ran", "");
    names
}

#[test]
fn extend_runs_only_the_trials_that_hit_the_old_limit() {
    let lab = Lab::new();
    counted(&lab, "[ {x} != 2 ] || sleep 1.5; echo x: {x}", echo(json!([1, 2, 3])), json!({"command": "1s"}));
    lab.run().code(3).says("`budget.command` sets it, at 1 s");
    assert_eq!(ran(&lab), "1 2 3");
    lab.inquest(&["extend", "run", "--command", "1s"]).code(2).says("must be higher");
    lab.inquest(&["extend", "run", "--command", "1m"]).code(0).says("a trial now has 60 s");
    lab.run().code(0).says("2 trials reused");
    assert_eq!((ran(&lab).as_str(), &lab.status()["revision"]), ("2 1", &json!(1)));
    lab.run().code(0).says("nothing ran");
    lab.inquest(&["extend", "run", "--command", "1h"]).code(2).says("already ended");
    lab.verifies();
}

#[test]
fn a_seeded_sample_is_completed_at_its_level_when_a_limit_is_raised() {
    let lab = Lab::new();
    let script = "[ $(cat $LAB/ran $LAB/before | wc -l) != 4 ] || sleep 1.5; echo x: 1.{seed}";
    let mean = with(echo(json!([1])), json!({"rule": {"kind": "mean", "trials": 30}}));
    lab.write("before", "");
    counted(&lab, script, mean.clone(), json!({"command": "1s"}));
    lab.run().code(3);
    let first = lab.trials();
    lab.write("before", lab.read("ran"));
    counted(&lab, script, mean, json!({"command": "1m"}));
    lab.run().code(0).says("3 trials reused");
    assert_eq!(ran(&lab).split(' ').count(), 27);
    assert_eq!(lab.trials()[first.len() + 3]["seed"], first[3]["seed"]);
    let report: Value = serde_json::from_str(&lab.read("run/mvp_report.json")).unwrap();
    assert_eq!(report["attempts"][0]["level"], report["attempts"][1]["level"]);
    lab.verifies();
}

#[test]
fn a_trial_that_is_running_gets_the_higher_limit() {
    let lab = Lab::new();
    counted(
        &lab,
        "until [ -e $LAB/open ]; do sleep 0.02; done; [ -e $LAB/slept ] || sleep 8; touch $LAB/slept; echo x: 1",
        echo(json!([1])),
        json!({"command": "8s"}),
    );
    let mut runner = lab.start();
    until("the trial", || !lab.read("ran").is_empty());
    lab.inquest(&["extend", "run", "--command", "1h"]).code(0);
    lab.write("open", "");
    assert_eq!((runner.code(), ran(&lab).as_str()), (0, "1 1"));
}

#[test]
fn a_large_file_and_a_long_log_end_no_pinned_trial_unless_a_limit_is_written() {
    let lab = Lab::new();
    let log = "yes step one | head -c 20000000";
    counted(&lab, &format!("truncate -s 600M big; {log}; echo; echo x: {{x}}"), echo(json!([1])), json!({}));
    lab.run().code(0);
    let stored = lab.read(&format!("run/objects/{}", lab.trials()[0]["stdout"].as_str().unwrap()));
    assert!(stored.len() < 9 << 20 && stored.contains("left out") && stored.ends_with("x: 1\n"));
    lab.verifies();

    // The value that counts is in the middle, so that is kept.
    counted(&lab, &format!("echo x: 1; {log}; echo; echo x: 5{{x}}; {log}"), echo(json!([1])), json!({}));
    lab.run().code(0).says("root falsified");
    counted(&lab, &format!("{log}; echo x: {{x}}"), echo(json!([1])), json!({"output": "16MiB"}));
    lab.run().code(3).says("`budget.output` sets it, at 16 MiB");
}

#[test]
fn an_attempt_stops_after_a_few_only_if_cases_from_all_over_fail_alike() {
    let cases = || echo(json!(Vec::from_iter(1..=40)));
    let lab = Lab::new();
    counted(&lab, "echo no licence >&2; exit 1", cases(), json!({}));
    lab.run().code(3).says("no licence").says("from all over its 40 failed alike");
    let tried = ran(&lab);
    assert!(tried.split(' ').count() < 12 && tried.contains("40"), "{tried}");
    lab.verifies();
    counted(&lab, "[ {x} -gt 35 ] || exit 1; echo x: {x}", cases(), json!({}));
    lab.run().code(0).says("root falsified");
    assert_eq!(lab.trials().iter().filter(|trial| trial["role"] == "case").count(), 40);
    lab.verifies();
}

#[test]
fn a_write_to_a_large_data_set_is_noticed() {
    let lab = Lab::new();
    (0..1500).for_each(|number| lab.write(&format!("data/{}/{number}", number % 7), "1"));
    let script = "[ {x} != 5 ] || echo 2 > {data.d}/3/10; echo x: {x}";
    let evidence = with(echo(json!([1, 2, 3, 4, 5, 6])), json!({"command": ["sh", "-c", script]}));
    let execution = json!({"sandbox": "none", "data": {"d": "data"}});
    lab.write("c.json", json!({"hypothesis": "h", "execution": execution, "evidence": evidence}).to_string());
    lab.run().code(4).says("has changed");
    assert!(lab.trials().iter().all(|trial| trial["case"]["x"] != 5));
}

#[test]
fn reuse_takes_the_seeds_of_the_campaign_that_it_names() {
    let lab = Lab::new();
    let script = "[ {x} != 2 ] || sleep 1.5; echo x: {x}.5 # {seed}";
    counted(&lab, script, echo(json!([1, 2, 3])), json!({"command": "1s"}));
    lab.run().code(3);
    let again = ["c.json", "-o", "again", "--reuse", "run", "--max-command-seconds", "60"];
    lab.inquest(&[&["check"], &again[..]].concat()).code(0).says("2 would be reused");
    lab.inquest(&[&["run"], &again[..]].concat()).code(0).says("2 trials reused");
}

#[test]
fn what_earlier_revisions_offer_outlasts_a_spent_budget() {
    let lab = Lab::new();
    let script = "[ {x} != 3 ] || [ -e $LAB/go ] || sleep 60; echo x: {x}";
    let stage = json!({"stages": [{"command": ["sh", "-c", "echo s >> $LAB/ran"]}]});
    counted(&lab, script, with(echo(json!([1])), stage.clone()), json!({}));
    lab.run().code(0);
    counted(&lab, script, with(echo(json!([1, 3])), stage), json!({"wall": "2s"}));
    lab.run().code(3);
    lab.write("go", "");
    lab.inquest(&["extend", "run", "--wall", "1h"]).code(0);
    lab.run().code(0);
    assert!(!ran(&lab).contains('s'));
}
