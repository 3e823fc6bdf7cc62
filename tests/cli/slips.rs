//! A driver's honest slips cost little, and what it means can be stated.

use serde_json::{Value, json};

use crate::common::steps::{commit, driven, has, propose};
use crate::common::{Lab, REPO, with};
use crate::spanning::{check, shell};

fn played(steps: &[Value]) -> Lab {
    let (lab, _model) = driven(json!({}), steps);
    assert!(matches!(lab.run().code, 0 | 3));
    lab.verifies();
    lab
}

fn calibrated(more: Value) -> Value {
    let known = |n: u64, op| json!({"case": {"n": n}, "expect": [check("y", op, 500.0)]});
    let base =
        json!({"cases": {"n": Vec::from_iter(1..=40)}, "calibration": [known(1, "<"), known(900, ">")]});
    shell("echo y: $(({n} + {seed} % 7)).{seed}", with(base, more))
}

#[test]
fn an_attempt_with_no_valid_case_ends_early_and_its_correction_is_free() {
    let on = |metric: &str| json!([check(metric, "<", 100.0)]);
    let rules: [fn(&str) -> Value; 6] = [
        |_| json!({"kind": "all"}),
        |_| json!({"kind": "rate", "at_least": 0.5}),
        |_| json!({"kind": "quantile", "p": 0.5}),
        |metric| json!({"kind": "threshold", "x": "n", "where": [check(metric, ">", 20.0)]}),
        |metric| json!({"kind": "best", "among": "n", "minimize": metric, "max_trials": 200}),
        |_| json!({"kind": "across"}),
    ];
    for rule in rules {
        let attempt = |metric: &str| {
            let rule = rule(metric);
            let more = match rule["kind"].as_str().unwrap() {
                "threshold" => json!({"expect": [check("threshold", "<", 35.0)]}),
                "best" => json!({"expect": [check("best", "<", 30.0)], "calibration": [
                    {"case": {"n": 1}, "expect": [check(metric, "<", 500.0)]}, {"case": {"n": 900}, "expect": [check(metric, ">", 500.0)]}
                ], "cases": {"n": [1, 40]}}),
                "across" => {
                    json!({"quantities": {"top": {"kind": "max", "y": "y"}}, "given": on(if metric == "y" { "n" } else { metric }), "expect": on("top"), "cases": {"n": [1, 2, 3]}})
                }
                _ => json!({"expect": on(metric)}),
            };
            commit("root", calibrated(with(more, json!({"rule": rule}))))
        };
        let lab = played(&[attempt("unprinted"), attempt("y")]);
        let first = lab.rows("trial").iter().filter(|row| row["attempt"] == 1).count();
        assert!((1..=25).contains(&first), "{first} trials under {}", rule("y"));
        assert_eq!(lab.status()["verdict"], "supported", "{:#?}", lab.results());
        assert_eq!(lab.results()[1].contains("`where` holds"), rule("y")["kind"] == "threshold");
        let report = serde_json::from_str::<Value>(&lab.read("run/mvp_report.json")).unwrap();
        assert_eq!(report["attempts"][0]["level"], report["attempts"][1]["level"]);
    }
}

#[test]
fn only_three_slips_are_free_and_the_same_test_keeps_its_cases() {
    let slip = |number: u32| {
        commit(
            "root",
            calibrated(json!({"cases": {"n": [1, 2]}, "expect": [check(&format!("y{number}"), "<", 1.0)]})),
        )
    };
    let lab = played(&[
        slip(1),
        with(
            slip(1),
            json!({"evidence": calibrated(json!({"cases": {"n": [1]}, "expect": [check("y1", "<", 1.0)]}))}),
        ),
        slip(2),
        slip(3),
        slip(4),
        slip(5),
    ]);
    let told = lab.results();
    has(&told[1], &["a case is never dropped"]);
    has(&told[4], &["attempt 4 on `root`"]);
    has(&told[5], &["attempt 4 on `root` fixed `expect`"]);
}

#[test]
fn a_parameter_or_a_boolean_works_and_a_formula_is_refused_before_any_trial() {
    let dry = |evidence| with(commit("root", evidence), json!({"dry_run": true}));
    let against_n = json!({"cases": {"n": [1, 2]}, "control": {"n": -1}, "expect": [{"metric": "y", "op": ">", "other": "n"}]});
    let flag = |n: u64, value: bool| json!({"case": {"n": n}, "expect": [{"metric": "ok", "op": "==", "value": value}]});
    let crossing = json!({
        "cases": {"n": [1, 4, 6, 9]}, "rule": {"kind": "across"}, "calibration": [flag(1, true), flag(9, false)],
        "quantities": {"edge": {"kind": "crossing", "x": "n", "y": "ok", "level": 0.5}}, "expect": [check("edge", "<", 7.0)],
    });
    let lab = played(&[
        dry(calibrated(json!({"expect": [check("abs(y - n) / n", "<", 1.0)]}))),
        propose("edge", "part_of", "root"),
        commit("edge", shell("[ {n} -lt 5 ] && echo ok: true || echo ok: false", crossing)),
        commit("root", shell("echo y: $((2 * {n}))", against_n)),
    ]);
    let told = lab.results();
    has(&told[0], &["is a formula", "`derived`"]);
    has(&told[1], &["will decide nothing of `root`"]);
    has(&told[2], &["`edge`: supported"]);
    has(&told[3], &["`root`: supported"]);
}

#[test]
fn a_claim_outside_a_ball_has_its_control_inside_it() {
    let side = json!({"min": -3, "max": 3, "integer": true});
    let outside = |given: &str| {
        let more = json!({
            "ranges": {"a": side, "b": side}, "derived": {"radius": "sqrt(a^2 + b^2)"}, "given": [check(given, ">", 1.0)],
            "expect": [check("y", ">", 1.0)], "control": {"a": 0, "b": 0}, "samples": 10,
        });
        commit("root", shell("echo y: $(({a} * {a} + {b} * {b}))", more))
    };
    assert_eq!(played(&[outside("radius")]).status()["verdict"], "supported");
    has(&played(&[outside("y")]).results()[0], &["its outcome is ineligible"]);
}

#[test]
fn listed_cases_run_beside_ranges_of_the_same_parameters() {
    let evidence = |points: Value| {
        let more = json!({"cases": points, "ranges": {"n": {"min": 1, "max": 9, "integer": true}}, "samples": 5, "expect": [check("y", "<", 100.0)], "control": {"n": 200, "k": 1}});
        shell("echo y: $(({n} * {k}))", more)
    };
    let lab = played(&[commit("root", evidence(json!({"n": [0, 40], "k": [1, 2]})))]);
    has(&lab.results()[0], &["supported", "4 listed cases, the corners and 5 draws"]);
    let cases = Vec::from_iter(lab.trials().into_iter().map(|trial| trial["case"].clone()));
    assert!([(0, 1), (40, 2), (9, 2), (1, 1)].iter().all(|(n, k)| cases.contains(&json!({"n": n, "k": k}))));

    let lab = Lab::with_contract(json!({"evidence": evidence(json!([{"n": 500, "k": 1}]))}));
    lab.run().code(0).says("counterexample: k=1 n=500 gives y=500");
    lab.verifies();
    lab.inquest(&["explain", "run", "--contract", "alone"]).code(0);
    has(lab.read("alone/inquest.toml"), &["cases = [{ k = 1, n = 500 }]"]);
}

#[test]
fn the_warning_of_an_abandoned_attempt_goes_with_it() {
    let attempt = |script: &str| {
        commit("root", shell(script, json!({"cases": {"steps": [1, 20]}, "expect": [check("y", "<", 10.0)]})))
    };
    has(played(&[attempt("exit {step}")]).status()["warnings"].take(), &["steps"]);
    assert_eq!(played(&[attempt("exit {step}"), attempt("echo y: {steps}")]).status()["warnings"], json!([]));
}

#[test]
fn a_whole_threshold_is_no_further_off_than_its_precision() {
    for (precision, first) in [(0.5, 490_682), (0.5, 7), (0.9, 123_457), (1.5, 490_682), (2.5, 31)] {
        let rule =
            json!({"kind": "threshold", "x": "n", "where": [check("y", ">=", 0.0)], "precision": precision});
        let ranges = json!({"n": {"min": 1, "max": 1_000_000, "integer": true}});
        let evidence =
            shell(&format!("echo y: $(({{n}} - {first}))"), json!({"ranges": ranges, "rule": rule}));
        let (lab, _model) = driven(json!({"hypothesis": "From which n on?"}), &[commit("root", evidence)]);
        lab.run().code(0);
        let found = lab.status()["claims"][0]["answer"]["n"].as_f64().unwrap();
        assert!((found - f64::from(first)).abs() <= precision, "{found} for {first}");
        has(lab.told_after("commit"), &["`where` holds", "`where` fails"]);
    }
}

#[test]
fn a_driver_can_read_every_skill_that_is_not_a_reviewers() {
    let folders = std::fs::read_dir(format!("{REPO}/skills")).unwrap();
    let names = folders.map(|folder| folder.unwrap().file_name().into_string().unwrap());
    let names = Vec::from_iter(names.filter(|name| !name.starts_with("review-")));
    let lab = played(&Vec::from_iter(names.iter().map(|name| json!({"action": "skill", "name": name}))));
    for (name, told) in names.iter().zip(lab.results()) {
        assert!(!told.starts_with("refused"), "{name}: {told}");
    }
}
