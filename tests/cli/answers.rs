//! The rules that seek an answer, on real programs.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::common::steps::{commit, driven, finish, has, propose};
use crate::common::{Lab, REPO, until, with};

/// An awk program that has `x`, and random numbers from the seed.
fn awk(statements: &str) -> Value {
    json!([
        "awk",
        "-v",
        "x={x}",
        "-v",
        "seed={seed}",
        format!("BEGIN {{ srand(seed); rand(); {statements} }}")
    ])
}

fn threshold(command: Value, more: Value) -> Value {
    let rule = json!({"kind": "threshold", "x": "x", "where": [{"metric": "y", "op": ">", "value": 0.5}], "precision": 0.05});
    json!({"command": command, "ranges": {"x": {"min": 0, "max": 1}}, "rule": with(rule, more)})
}

pub fn noisy_threshold(more: Value) -> Value {
    threshold(awk("print \"y:\", (rand() < 1 / (1 + exp((0.6 - x) / 0.03)))"), more)
}

fn exact(formula: &str) -> Value {
    json!(["awk", "-v", "x={x}", format!("BEGIN {{ printf \"y: %.12g\\n\", {formula} }}")])
}

fn lab(evidence: Value) -> Lab {
    Lab::with_contract(json!({"seed": 1, "evidence": evidence}))
}

fn covers(estimate: &Value, truth: f64) {
    assert!(
        estimate["low"].as_f64().unwrap() <= truth && truth <= estimate["high"].as_f64().unwrap(),
        "{truth} in {estimate}"
    );
}

fn example(name: &str) -> Lab {
    let lab = Lab::new();
    let contract = format!("{REPO}/contracts/{name}.toml");
    lab.inquest(&["check", &contract]).code(0);
    lab.inquest(&["run", &contract, "-o", "run", "--seed", "1"]).code(0).says("root measured");
    lab.verifies();
    lab.inquest(&["report", "run", "--html", "page.html"]).code(0);
    lab
}

#[test]
fn the_examples_give_their_published_values() {
    let percolation = example("percolation");
    covers(&percolation.claim("root")["estimate"], 0.5927);
    has(percolation.read("page.html"), &["share with spans == true", "interval of the threshold"]);
    let heat = example("heat-step").claim("root");
    covers(&heat["estimate"], 0.00125);
    assert!((heat["answer"]["dt"].as_f64().unwrap() / 0.00125 - 1.0).abs() < 5e-5, "{heat}");
    has(&heat["closed_reason"], &["ceases to hold", "found no noise"]);
    let ishigami = example("ishigami");
    for (estimate, truth) in
        ishigami.claim("root")["estimates"].as_array().unwrap().iter().zip([0.313_905, 0.442_411, 0.0])
    {
        covers(estimate, truth);
    }
    has(ishigami.read("page.html"), &["share of the variance of y", "first order"]);
}

#[test]
fn the_other_examples_find_what_their_programs_hold() {
    let best = example("best-estimator");
    assert_eq!(best.claim("root")["answer"], json!({"method": "trimmed"}));
    assert_eq!(best.claim("root")["estimates"][3]["group"], json!({"method": "midrange"}));
    let cooling = example("cooling-fit");
    for (estimate, truth) in
        cooling.claim("root")["estimates"].as_array().unwrap().iter().zip([70.0, 20.0, 12.0])
    {
        covers(estimate, truth);
    }
    has(cooling.read("page.html"), &["residual of degrees"]);
    let waiting = example("waiting-time");
    for (id, truth) in [("root", 5.9915), ("mean", 2.0), ("short", 0.3935)] {
        covers(&waiting.claim(id)["estimate"], truth);
    }
}

#[test]
fn an_answer_is_the_same_for_any_jobs_and_through_a_kill() {
    let best = json!({"command": awk("print \"y:\", x + rand()"), "cases": {"x": [0, 0.3, 2]}, "rule": {"kind": "best", "among": "x", "minimize": "y"}});
    let ranges = json!({"x": {"distribution": "normal", "mean": 0, "sd": 1}});
    let indices = json!({"command": awk("print \"y:\", x + 0.3 * rand()"), "ranges": ranges, "rule": {"kind": "sensitivity", "y": "y", "precision": 0.1}});
    for evidence in [noisy_threshold(json!({})), best, indices] {
        let whole = lab(evidence.clone());
        whole.inquest(&["run", "c.json", "-o", "run", "--jobs", "4"]).code(0).says("measured");
        let killed = lab(evidence);
        let mut runner = killed.start();
        until("some trials", || {
            killed.path("run/transcript.jsonl").exists() && killed.rows("trial").len() >= 15
        });
        runner.signal(Signal::SIGKILL);
        runner.0.wait().unwrap();
        killed.run().code(0);
        let hash = |lab: &Lab| {
            serde_json::from_str::<Value>(&lab.read("run/mvp_report.json")).unwrap()["state_hash"].take()
        };
        killed.verifies();
        assert!(hash(&whole).is_string());
        assert_eq!(hash(&killed), hash(&whole));
    }
}

#[test]
fn too_few_trials_leave_the_claim_open_with_its_interval_and_a_fork_goes_on() {
    let lab = lab(noisy_threshold(json!({"precision": 0.02, "max_trials": 70})));
    lab.inquest(&["check", "c.json"]).code(0).says("takes");
    lab.run().code(3).says("fork --max-trials");
    let root = lab.claim("root");
    assert_eq!((&root["status"], &root["answer"]), (&json!("open"), &Value::Null));
    covers(&root["estimate"], 0.6);
    lab.inquest(&["fork", "run", "-o", "longer", "--max-trials", "3000"]).code(0).says("root measured");
    lab.inquest(&["verify", "longer"]).code(0);
}

#[test]
fn status_shows_the_interval_while_it_narrows() {
    let lab = lab(noisy_threshold(json!({"precision": 0.0001})));
    let _runner = lab.start();
    until("an interval", || lab.inquest(&["status", "run"]).stdout.contains("; so far threshold 0."));
    until("an estimate", || lab.claim("root")["estimate"]["quantity"] == "threshold");
}

#[test]
fn no_crossing_and_two_crossings_get_no_number() {
    for (formula, words) in [
        ("0.1 + x / 9", "no crossing: y > 0.5 holds at none"),
        ("3.1 * x * (1 - x)", "more than one crossing"),
    ] {
        let lab = lab(threshold(exact(formula), json!({})));
        lab.run().code(3).says(words);
        assert_eq!(
            (&lab.claim("root")["estimate"], &lab.claim("root")["answer"]),
            (&Value::Null, &Value::Null)
        );
    }
}

#[test]
fn a_finer_precision_reuses_the_bisection_and_each_group_has_its_own() {
    let command = json!(["awk", "-v", "x={x}", "BEGIN { printf \"y: %.12g\\n\", x * {n} / 3.3 }"]);
    let evidence = |precision: f64| {
        with(
            threshold(command.clone(), json!({"by": ["n"], "precision": precision})),
            json!({"cases": {"n": [2, 3]}}),
        )
    };
    let lab = lab(evidence(0.01));
    lab.run().code(0).says("measured in each of 2 groups");
    lab.write("c.json", json!({"hypothesis": "h", "seed": 1, "evidence": evidence(0.0001)}).to_string());
    lab.run().code(0).says("trials reused");
    let root = lab.claim("root");
    for (at, truth) in [0.825, 0.55].into_iter().enumerate() {
        covers(&root["estimates"][at], truth);
        assert_eq!(root["answers"][at]["n"], at + 2);
    }
    lab.verifies();
}

#[test]
fn a_claim_on_an_answer_is_supported_or_falsified() {
    let check = |metric: &str, op: &str, value: Value| json!({"expect": [{"metric": metric, "op": op, "value": value}]});
    let sizes = json!({"command": ["echo", "y: {x}"], "cases": {"x": [8, 1, 4, 2]}});
    let first_over = with(
        sizes.clone(),
        json!({"rule": {"kind": "threshold", "x": "x", "where": [{"metric": "y", "op": ">", "value": 3}]}}),
    );
    let largest = with(sizes, json!({"rule": {"kind": "best", "among": "x", "maximize": "y"}}));
    let tail = json!({"command": awk("print \"y:\", rand()"), "cases": {"x": [0]}, "rule": {"kind": "quantile", "p": 0.8}});
    let table = [
        (noisy_threshold(json!({})), check("threshold", ">", json!(0.45)), "supported"),
        (noisy_threshold(json!({})), check("threshold", "<", json!(0.45)), "falsified"),
        (first_over.clone(), check("threshold", "==", json!(4)), "supported"),
        (first_over, check("threshold", "<=", json!(2)), "falsified"),
        (largest.clone(), check("best", "==", json!(8)), "supported"),
        (largest, check("best", "<", json!(5)), "falsified"),
        (tail.clone(), check("y", "<", json!(0.99)), "supported"),
        (tail, check("y", "<", json!(0.5)), "falsified"),
    ];
    for (evidence, expect, status) in table {
        let lab = lab(with(evidence, expect.clone()));
        lab.run().code(0);
        assert_eq!(lab.claim("root")["status"], status, "{expect}");
    }
}

#[test]
fn two_checks_state_an_equivalence() {
    for (ratio, status) in [(1.01, "supported"), (1.2, "falsified"), (0.8, "falsified")] {
        let side =
            |op: &str, factor: f64| json!({"metric": "new", "op": op, "other": "old", "factor": factor});
        let command = awk("old = 10 + rand(); print \"old:\", old; print \"new:\", x * old + rand() - 0.5");
        let rule = json!({"kind": "mean", "max_trials": 200, "min_trials": 30});
        let lab = lab(
            json!({"command": command, "cases": {"x": [ratio]}, "expect": [side("<", 1.05), side(">", 0.95)], "rule": rule}),
        );
        lab.run().code(0);
        assert_eq!(lab.claim("root")["status"], status);
    }
}

#[test]
fn a_band_that_negative_values_turn_inside_out_decides_nothing() {
    let side = |op: &str, factor: f64| json!({"metric": "new", "op": op, "other": "old", "factor": factor});
    let command = awk("print \"old:\", rand() - 100; print \"new:\", rand() - 100");
    let rule = json!({"kind": "mean", "trials": 30});
    let lab = lab(
        json!({"command": command, "cases": {"x": [0]}, "expect": [side("<", 1.05), side(">", 0.95)], "rule": rule}),
    );
    lab.run().code(3).says("swap the two factors");
}

#[test]
fn a_wide_bracket_that_decides_a_claim_is_no_answer() {
    let claim = json!({"expect": [{"metric": "threshold", "op": "<", "value": 0.9}]});
    let lab = lab(with(threshold(exact("x / 0.31"), json!({})), claim));
    lab.run().code(0).says("root supported");
    assert_eq!(lab.claim("root")["answer"], Value::Null);
}

#[test]
fn a_counterexample_is_the_answer_also_among_choices() {
    let ranges = json!({"x": {"choices": ["1", "7", "30"]}});
    let lab = lab(
        json!({"command": ["echo", "y: {x}"], "ranges": ranges, "expect": [{"metric": "y", "op": "<", "value": 10}]}),
    );
    lab.run().code(0);
    assert_eq!(lab.claim("root")["answer"], json!({"x": "30"}));
}

#[test]
fn a_contract_that_asks_unclearly_is_refused_with_its_remedy() {
    let base = || threshold(exact("x"), json!({}));
    let ruled = |rule: Value| with(base(), json!({"rule": rule}));
    let table = [
        (threshold(exact("x"), json!({"x": "xx"})), "did you mean `x`?"),
        (threshold(exact("x"), json!({"x": "commit"})), "commits = "),
        (threshold(exact("x"), json!({"precision": null})), "give `precision`"),
        (threshold(exact("x"), json!({"precision": -1})), "must be above 0"),
        (threshold(exact("x"), json!({"level": 50})), "`level` is a chance"),
        (threshold(exact("x"), json!({"where": []})), "`where` has no check"),
        (
            with(base(), json!({"expect": [{"metric": "y", "op": "<", "value": 1}]})),
            "did you mean `threshold`?",
        ),
        (with(base(), json!({"ranges": {"x": {"min": 0, "mean": 1}}})), "not a range"),
        (
            with(base(), json!({"ranges": {"x": {"distribution": "lognormal", "mean": 0, "sd": 1}}})),
            "is positive",
        ),
        (ruled(json!({"kind": "best", "among": "x", "minimize": "y"})), "list them in `cases`"),
        (ruled(json!({"kind": "quantile", "p": 95, "y": "y", "precision": 1})), "write 0.95"),
        (ruled(json!({"kind": "quantile", "p": 0.5})), "give the rule `y`"),
        (ruled(json!({"kind": "sensitivity", "y": "y"})), "give `precision`"),
    ];
    for (evidence, words) in table {
        lab(evidence).inquest(&["check", "c.json"]).code(2).says(words);
    }
}

#[test]
fn one_trial_tried_under_another_rule_is_no_point_of_across() {
    for name in ["ishigami", "best-estimator", "waiting-time"] {
        let contract = format!("{REPO}/contracts/{name}.toml");
        Lab::new().inquest(&["try", &contract]).code(0).says("valid: it gives one value");
    }
}

#[test]
fn a_driver_measures_questions_and_never_a_hypothesis() {
    let measuring = threshold(exact("x / 1.3"), json!({}));
    let steps = [
        commit("root", measuring.clone()),
        propose("where", "alternate", "root"),
        commit("where", measuring.clone()),
        propose("tool", "instrument_of", "root"),
        commit("tool", measuring.clone()),
    ];
    let give_up = json!({"action": "finish", "summary": "No.", "give_up": true});
    let (lab, _mock) = driven(json!({}), &[&steps[..], &[give_up]].concat());
    lab.run().code(3);
    let statuses = ["root", "where", "tool"].map(|id| lab.claim(id)["status"].clone());
    assert_eq!(statuses, ["open", "measured", "open"]);
    has(&lab.results()[0], &["could not decide a hypothesis"]);

    let short = with(measuring.clone(), json!({"ranges": {"x": {"min": 0, "max": 0.5}}}));
    let moved = with(measuring.clone(), json!({"ranges": {"x": {"min": 0.4, "max": 1}}}));
    let steps = [commit("root", short), commit("root", moved), commit("root", measuring), finish()];
    let (lab, _mock) = driven(json!({"hypothesis": "Where does y pass a half?"}), &steps);
    lab.run().code(0).says("root measured");
    assert_eq!(lab.claim("root")["contract_count"], 2);
    covers(&lab.claim("root")["estimate"], 0.65);
}

#[test]
fn hundreds_of_groups_share_the_trials_that_an_attempt_may_have() {
    let check = |rule: Value| {
        let evidence = json!({"command": ["echo", "y: {x}", "{seed}"], "cases": {"x": Vec::from_iter(0..400)}, "rule": rule});
        Lab::with_contract(json!({"hypothesis": "", "evidence": evidence})).inquest(&["check", "c.json"])
    };
    check(json!({"kind": "quantile", "p": 0.5, "y": "y", "precision": 1, "by": ["x"]})).code(0).says("2500");
    check(json!({"kind": "mean", "y": "y", "precision": 1, "by": ["x"]})).code(0).says("2500");
    check(json!({"kind": "mean", "y": "y", "precision": 1, "max_trials": 9000, "by": ["x"]}))
        .code(2)
        .says("3600000 trials are planned");
}
