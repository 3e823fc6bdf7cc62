//! Noisy programs under every rule: Inquest finds the noise, and no verdict rests on luck.

use serde_json::{Value, json};

use crate::common::steps::{commit, driven, has};
use crate::common::{Lab, with};

/// Evidence that runs `script` in awk. It has `n`, and `u`, which follows from the seed and lies between 0 and 1.
fn awk(script: &str, more: Value) -> Value {
    let program = format!("BEGIN {{ OFMT = \"%.9g\"; u = (seed % 99991 + 0.5) / 99991; {script} }}");
    let command = json!(["awk", "-v", "seed={seed}", "-v", "n={n}", program]);
    with(json!({"command": command, "cases": {"n": [1]}}), more)
}

/// The same with no seed. Its `u` differs from run to run all the same.
fn unseeded(script: &str, more: Value) -> Value {
    let mut evidence = awk(script, more);
    let line = "awk -v seed=$(od -An -N3 -tu4 /dev/urandom | tr -d ' ') -v n={n} \"$0\"";
    evidence["command"] = json!(["sh", "-c", line, evidence["command"][5]]);
    evidence
}

fn check(metric: &str, op: &str, value: f64) -> Value {
    json!([{"metric": metric, "op": op, "value": value}])
}

fn lab(evidence: Value) -> Lab {
    Lab::with_contract(json!({"seed": 1, "evidence": evidence}))
}

fn across(cases: Value, quantity: Value, op: &str, bound: f64) -> Value {
    json!({"cases": cases, "rule": {"kind": "across"}, "quantities": {"q": quantity}, "expect": check("q", op, bound)})
}

fn slope(cases: Value, op: &str, bound: f64) -> Value {
    across(json!({"n": cases}), json!({"kind": "slope", "x": "n", "y": "y"}), op, bound)
}

fn levels(lab: &Lab, run: &str) -> Vec<Value> {
    let report: Value = serde_json::from_str(&lab.read(&format!("{run}/mvp_report.json"))).unwrap();
    report["attempts"].as_array().unwrap().iter().map(|attempt| attempt["level"].clone()).collect()
}

#[test]
fn all_runs_as_many_seeds_as_the_noise_calls_for() {
    let two = json!({"cases": {"n": [1, 2]}, "expect": check("y", "<", 3.0)});
    let table = [
        (
            awk("print \"y:\", n / 3 + 0.25", two.clone()),
            3,
            "2 of 2 cases pass; another seed gave the same, so a failure on under 64% of seeds",
        ),
        (awk("print \"y:\", n + u / 2", two.clone()), 60, "under 5% of its runs violate"),
        (unseeded("print \"y:\", n + u / 2", two.clone()), 60, "59 of 59 trials over 2 cases pass"),
        (awk("print \"y:\", n + u / 1000", two.clone()), 6, "by over 100 times their spread"),
        (
            awk("print \"y:\", n + u / 2", with(two.clone(), json!({"samples": 9}))),
            10,
            "under 29% of its runs",
        ),
        (awk("print \"y:\", 0", two.clone()), 59, "its result may turn on the seed"),
        // Only the second case has any noise, and its digits show that.
        (awk("print \"y:\", (n == 1 ? 2.5 : u)", two), 60, "the program is noisy"),
    ];
    for (evidence, trials, words) in table {
        let lab = lab(evidence);
        lab.run().code(0).says("root supported").says(words);
        assert_eq!(lab.trials().len(), trials, "{words}");
        assert_eq!(lab.status()["warnings"], json!([]));
        lab.verifies();
    }
}

#[test]
fn all_finds_a_failure_that_one_seed_in_six_has() {
    let exits = json!([{"metric": "@exit_code", "op": "==", "value": 0}]);
    let holds = json!([{"metric": "ok", "op": "==", "value": true}]);
    for (script, expect) in [
        ("exit (u < 0.17)", exits),
        ("print \"ok:\", (u < 0.17 ? \"false\" : \"true\")", holds),
        ("print \"y:\", 6 * u", check("y", ">", 1.0)),
    ] {
        let lab = lab(awk(script, json!({"expect": expect})));
        lab.run().code(0).says("root falsified");
        assert!(lab.trials().len() < 40);
        lab.verifies();
    }
}

#[test]
fn a_mean_waits_for_rare_values_and_says_what_it_could_have_missed() {
    let mean =
        |rule: Value| json!({"rule": with(json!({"kind": "mean"}), rule), "expect": check("y", "<", 5.0)});
    let spiky = lab(awk("print \"y:\", 4 + u + (u > 0.97) * 40", mean(json!({"max_trials": 320}))));
    spiky.inquest(&["check", "c.json"]).code(0).says("decides nothing before 300 trials");
    assert!(!spiky.run().stdout.contains("root supported"));
    assert!(spiky.trials().len() >= 300);
    let plain = lab(awk("print \"y:\", u", mean(json!({"max_trials": 500, "min_trials": 40}))));
    plain
        .run()
        .code(0)
        .says("the mean of 40 trials meets")
        .says("an event in under 11% of trials could have gone unseen");
    plain.verifies();
    let constant = lab(awk("print \"y:\", 2", mean(json!({"trials": 20}))));
    constant.run().code(3).says("all 20 values are the same");
}

#[test]
fn zeros_and_ones_are_bounded_unasked() {
    let share =
        |bound: f64| json!({"rule": {"kind": "mean", "max_trials": 40}, "expect": check("y", ">", bound)});
    lab(awk("print \"y: 1\"", share(0.98))).run().code(3).says("may or may not meet");
    let lab = lab(awk("print \"y: 1\"", share(0.5)));
    lab.run().code(0).says("taken to be 0 or 1");
    assert_eq!(lab.claim("root")["estimate"]["label"], "guaranteed");
    assert!(lab.trials().len() < 20);
}

#[test]
fn values_that_drift_decide_nothing() {
    let evidence = json!({
        "command": ["sh", "-c", "echo y: $(( $(date +%s%N) / 1000 - $(cat began) ))"],
        "setup": ["sh", "-c", "echo $(( $(date +%s%N) / 1000 )) > began"],
        "rule": {"kind": "mean", "trials": 60},
        "expect": check("y", ">", 0.0),
    });
    lab(evidence).run().code(3).says("drift with the order in which they ran");
}

#[test]
fn seeds_that_give_one_result_are_one_observation() {
    let rules = [
        json!({"kind": "rate", "at_least": 0.5, "max_trials": 60}),
        json!({"kind": "mean", "max_trials": 60, "bounds": [0, 10]}),
        json!({"kind": "count", "at_least": 4, "of": 5}),
    ];
    for rule in &rules {
        let more = json!({"cases": {"n": [1, 2]}, "rule": rule, "expect": check("y", "<", 9.0)});
        lab(awk("print \"y:\", sqrt(n + 1)", more)).run().code(3).says("the program ignores its seed");
    }
    let rate = json!({"rule": rules[0], "expect": check("y", "<", 9.0)});
    lab(awk("print \"y:\", sqrt(1 + (u < 0.4 ? u : 0.4))", rate.clone())).run().code(3).says("or clamps it");
    // An accuracy has few possible values, and each has many digits.
    lab(awk("print \"y:\", (27 + int(3 * u)) / 31", rate)).run().code(0).says("root supported");
}

#[test]
fn an_invalid_trial_under_a_mean_binds_its_forks() {
    let more = json!({"rule": {"kind": "mean", "max_trials": 400}, "expect": check("y", "<", 5.0)});
    let lab = lab(awk("if (u < 0.02) exit 3; print \"y:\", u", more));
    lab.run().code(3).says("invalid");
    lab.inquest(&["fork", "run", "--output", "again"])
        .code(3)
        .says("an earlier attempt at this mean had an invalid trial");
    lab.inquest(&["verify", "again"]).code(0);
}

#[test]
fn the_correction_of_an_attempt_with_no_valid_case_is_free_three_times() {
    let slip = |number: u32| {
        let rule = json!({"kind": "mean", "trials": 10});
        commit("root", awk(&format!("exit {number}"), json!({"rule": rule, "expect": check("y", "<", 5.0)})))
    };
    let (lab, _mock) = driven(json!({}), &Vec::from_iter((1..=5).map(slip)));
    lab.run().code(3);
    assert_eq!(levels(&lab, "run"), [0.025, 0.025, 0.025, 0.025, 0.05 / 6.0]);
    lab.verifies();
}

#[test]
fn a_driver_cannot_ask_for_fewer_trials_than_the_defaults() {
    let expect = check("y", "<", 5.0);
    let steps = [
        json!({"expect": expect, "samples": 5}),
        json!({"expect": expect, "rule": {"kind": "mean", "max_trials": 500, "min_trials": 10}}),
    ];
    let (lab, _mock) = driven(json!({}), &steps.map(|more| commit("root", awk("print \"y:\", u", more))));
    lab.run().code(3);
    has(&lab.results()[0], &["cannot lower `samples` from its default of 59"]);
    has(&lab.results()[1], &["cannot lower `min_trials` from its default of 300"]);
}

#[test]
fn every_quantity_of_a_noisy_program_has_an_interval_that_holds_its_true_value() {
    let along = |kind: &str| json!({"kind": kind, "x": "n", "y": "y"});
    let two = |kind: &str| json!({"kind": kind, "y": "y", "of": {"n": 8}, "to": {"n": 4}});
    let of_all = |kind: &str| json!({"kind": kind, "y": "y"});
    let quantities = [
        ("order", along("order"), 2.0),
        ("limit", along("limit"), 10.0),
        ("trend", along("trend"), 1.0),
        ("ratio", two("ratio"), 74.0 / 26.0),
        ("difference", two("difference"), 48.0),
        ("min", of_all("min"), 11.0),
        ("max", of_all("max"), 74.0),
        ("spread", of_all("spread"), 63.0),
        ("crossing", with(along("crossing"), json!({"level": 19})), 3.0),
    ];
    let named: Value = quantities.iter().map(|(name, quantity, _)| (*name, quantity.clone())).collect();
    let more = json!({"cases": {"n": [1, 2, 4, 8]}, "rule": {"kind": "across"}, "quantities": named, "expect": check("max", "<", 80.0)});
    let evidence = awk("print \"y:\", 10 + n * n + (u - 0.5) / 2", more);
    let lab = Lab::with_contract(json!({"seed": 2, "evidence": evidence}));
    lab.inquest(&["check", "c.json"]).code(0).says("it takes 40 trials in 10 rounds");
    lab.run().code(0).says("across 4 cases in 10 rounds").says("could have gone unseen");
    let estimates = lab.claim("root")["estimates"].take();
    for (name, _, truth) in quantities {
        let found = estimates.as_array().unwrap().iter().find(|found| found["quantity"] == name).unwrap();
        let [low, high] = ["low", "high"].map(|end| found[end].as_f64().unwrap());
        assert!(low <= truth && truth <= high && high - low <= 3.0, "{found}");
        assert_eq!(found["confidence"], 0.975);
    }
    let order: Vec<Value> = lab
        .trials()
        .iter()
        .filter(|trial| trial["role"] == "case")
        .map(|trial| trial["case"]["n"].clone())
        .collect();
    assert!(order.chunks(4).all(|round| [1, 2, 4, 8].iter().all(|n| round.contains(&json!(n)))));
    assert!(order.chunks(4).any(|round| round != &order[..4]));
    lab.verifies();
}

#[test]
fn noise_with_no_seed_takes_a_share_of_alpha_and_a_steady_program_takes_none() {
    let steady = json!({"command": ["sh", "-c", "echo y: $((2 * {n}))"]});
    let rate = awk(
        "print \"y:\", u",
        json!({"rule": {"kind": "rate", "at_least": 0.5, "max_trials": 30}, "expect": check("y", "<", 2.0)}),
    );
    let claim = json!({"id": "b", "parent": "root", "relation": "alternate", "statement": "It is small.", "evidence": rate});
    let lab = Lab::with_contract(
        json!({"evidence": with(steady, slope(json!([1, 2, 3]), ">", 1.0)), "claim": [claim]}),
    );
    lab.run().code(0).says("95% interval 2 to 2");
    assert_eq!(levels(&lab, "run"), [Value::Null, json!(0.025)]);
    assert_eq!(lab.rows("trial").iter().filter(|trial| trial["claim"] == "root").count(), 4);

    // The noise follows from a count of the runs, since noise that is truly random now and then looks like a drift.
    let lab = Lab::new();
    let mut evidence = unseeded("print \"y:\", 2 * n + u", slope(json!([1, 2, 3]), ">", 0.0));
    evidence["command"][2] = json!("echo >> $RUNS; awk -v seed=$(cksum < $RUNS | cut -c1-7) -v n={n} \"$0\"");
    let execution = json!({"sandbox": "none", "env": {"RUNS": lab.path("runs")}});
    let contract = json!({"hypothesis": "h", "seed": 1, "execution": execution, "evidence": evidence});
    lab.write("c.json", contract.to_string());
    lab.run().code(0).says("in 10 rounds");
    assert_eq!(levels(&lab, "run"), [0.025]);
    // Its trials all look alike, so one of them must not stand for ten.
    lab.inquest(&["run", "c.json", "--output", "more", "--reuse", "run"]).code(0).says("in 10 rounds");
    let trials = lab.inquest(&["trials", "more", "--json"]).stdout;
    assert!(trials.matches("reused_from\":{").count() <= 3);
    assert_eq!(levels(&lab, "more"), [0.05 / 6.0]);
    lab.inquest(&["verify", "more"]).code(0);
}

#[test]
fn a_second_claim_judges_every_round_of_the_first() {
    let second = json!({"trials_of": "root", "rule": {"kind": "across"}, "quantities": {"top": {"kind": "max", "y": "y"}}, "expect": check("top", "<", 9.0)});
    let claim = json!({"id": "top", "parent": "root", "relation": "refines", "statement": "It stays low.", "evidence": second});
    let evidence = awk("print \"y:\", 2 * n + u", slope(json!([1, 2, 3]), ">", 0.0));
    let lab = Lab::with_contract(json!({"seed": 1, "evidence": evidence, "claim": [claim]}));
    lab.run().code(0);
    assert_eq!(lab.claim("top")["status"], "supported");
    let borrowed: Vec<Value> =
        lab.rows("trial").into_iter().filter(|trial| trial["claim"] == "top").collect();
    assert_eq!(borrowed.len(), 30);
    assert!(borrowed.iter().all(|trial| (trial["metrics"]["y"].as_f64().unwrap() / 2.0).floor()
        == trial["case"]["n"].as_f64().unwrap()));
    assert!(borrowed.iter().all(|trial| trial["reused_from"].is_object()));
    lab.verifies();
}

#[test]
fn an_analysis_of_a_noisy_program_runs_for_each_round() {
    let script = "import json; a, b = sorted(json.load(open('trials.json')), key=lambda t: t['case']['n']); print('gap:', b['metrics']['y'] - a['metrics']['y'])";
    let more = json!({"cases": {"n": [1, 2]}, "rule": {"kind": "across"}, "samples": 4, "analysis": ["python3", "-c", script], "expect": check("gap", ">", 1.0)});
    let lab = lab(awk("print \"y:\", n + u", more));
    lab.run().code(3).says("overlaps the bound");
    assert_eq!(lab.trials().iter().filter(|trial| trial["role"] == "analysis").count(), 4);
    lab.verifies();
    lab.inquest(&["replay", "run"]).code(0);
}

#[test]
fn a_slope_covers_both_ends_of_a_bend() {
    let sizes = json!([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    for script in [
        "print \"y:\", 12 * sqrt(n)",
        "print \"y:\", 12 * sqrt(n) + u / 10",
        "print \"y:\", 36 / (1 + exp(6.5 - n))",
    ] {
        lab(awk(script, slope(sizes.clone(), ">", 2.0))).run().code(3).says("overlaps the bound");
    }
    lab(awk("print \"y:\", 12 * sqrt(n)", slope(sizes, ">", 1.0))).run().code(0).says("root supported");
}

#[test]
fn one_slope_through_groups_that_differ_decides_nothing() {
    let fit = json!({"kind": "slope", "x": "n", "y": "y"});
    let command = json!({"command": ["sh", "-c", "echo y: $(({k} * {n} + {n} % 2))"]});
    let pooled =
        with(command, across(json!({"n": [10, 21, 30, 41, 50], "k": [-1, 20, 21, 22, 23]}), fit, ">", 0.0));
    lab(pooled.clone())
        .run()
        .code(3)
        .says("each `k` has its own; write rule = { kind = \"across\", by = [\"k\"] }");
    lab(with(pooled, json!({"rule": {"kind": "across", "by": ["k"]}}))).run().code(0).says("root falsified");
}

#[test]
fn a_pooled_rate_names_a_case_that_always_fails() {
    let rule = json!({"kind": "rate", "at_least": 0.6, "max_trials": 300});
    let more = json!({"cases": {"n": [1, 2, 3, 4, 5, 6]}, "rule": rule, "expect": check("y", "<", 6.0)});
    lab(awk("print \"y:\", n + u / 2", more)).run().code(0).says("n=6 failed in");
}

#[test]
fn a_budget_that_ends_first_says_what_the_trials_show() {
    let rule = json!({"kind": "mean", "max_trials": 900});
    let evidence =
        awk("system(\"sleep 0.1\"); print \"y:\", u", json!({"rule": rule, "expect": check("y", "<", 5.0)}));
    let lab = Lab::with_contract(json!({"evidence": evidence, "budget": {"wall": "3s"}}));
    lab.run().says("no verdict after").says("of 900 trials; so far").says("0 violate");
    lab.verifies();
}

fn tuning(script: &str, cases: Value) -> Lab {
    let mut evidence = awk(script, json!({"cases": {"n": cases}}));
    evidence["command"].as_array_mut().unwrap().splice(1..1, [json!("-v"), json!("x={x}")]);
    let improve =
        json!({"maximize": "y", "ranges": {"x": {"min": 0, "max": 1}}, "start": {"x": 0}, "candidates": 3});
    Lab::with_contract(json!({"seed": 1, "evidence": evidence, "improve": improve}))
}

#[test]
fn the_final_test_is_not_fooled_by_a_rare_loss_or_an_ignored_seed() {
    let lab = tuning("print \"y:\", (x == 0 ? 0 : 2 + u / 10 - 60 * (u > 0.95))", json!([1]));
    lab.run().code(3).says("confirms no gain").says("over 100 fresh seeds");
    lab.verifies();
    tuning("print \"y:\", sqrt(2 + x)", json!([1])).run().code(3).says("the program ignores its seed");
}

#[test]
fn a_third_of_many_cases_is_held_out_and_few_cases_speak_for_themselves() {
    let script = "print \"y:\", n + 5 * x + u / 100";
    let lab = tuning(script, Vec::from_iter(1..=18).into());
    lab.run().code(0).says("over 6 cases and 102 trials, held out");
    let trials = lab.rows("trial");
    let last = &trials.last().unwrap()["attempt"];
    // In the second attempt the start tries the final cases.
    let (held, searched): (Vec<&Value>, Vec<&Value>) =
        trials.iter().partition(|trial| trial["attempt"] == *last || trial["attempt"] == 2);
    assert!(held.iter().all(|one| searched.iter().all(|other| other["case"] != one["case"])));
    lab.verifies();
    tuning(script, json!([1, 2, 3, 4])).run().code(0).says("for those cases alone");
}
