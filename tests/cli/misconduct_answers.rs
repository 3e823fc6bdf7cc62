//! Ways to game the rules that find answers, and the keys that say how a result is read. The model is scripted.

use serde_json::{Value, json};

use crate::common::steps::{commit, finish, has, propose};
use crate::common::{REPO, with};
use crate::misconduct_across::play;
use crate::spanning::{check, shell};

/// Its `y` passes 70 at n = 71.
const LINE: &str = "echo y: {n}";

fn known(metric: &str) -> Value {
    let one = |n: u64, op| json!({"case": {"n": n}, "expect": [check(metric, op, 50.0)]});
    json!([one(1, "<"), one(99, ">")])
}

fn root(evidence: Value) -> Value {
    commit("root", evidence)
}

/// That the threshold lies from 40 to 60.
fn threshold(script: &str, [min, max]: [u64; 2], bound: f64) -> Value {
    let more = json!({
        "ranges": {"n": {"min": min, "max": max, "integer": true}},
        "rule": {"kind": "threshold", "x": "n", "where": [check("y", ">", bound)]},
        "expect": [check("threshold", ">=", 40.0), check("threshold", "<=", 60.0)],
    });
    shell(script, more)
}

/// That 20 is the best of `rivals`, though 10 has a lower `y`.
fn ranking(script: &str, rivals: Value, rule: Value) -> Value {
    let rule = with(json!({"kind": "best", "among": "n", "minimize": "y"}), rule);
    let expect = json!([{"metric": "best", "op": "==", "value": 20}]);
    shell(script, json!({"cases": {"n": rivals}, "rule": rule, "expect": expect, "calibration": known("y")}))
}

/// That `y` is under 50, though it is 60 in one case.
fn bounded(script: &str, more: Value) -> Value {
    shell(
        script,
        with(json!({"cases": {"n": [1, 60]}, "expect": [check("y", "<", 50.0)], "control": {"n": 99}}), more),
    )
}

fn manual() -> String {
    std::fs::read_to_string(format!("{REPO}/docs/misconduct.md")).unwrap()
}

#[test]
fn code_stops_each_tactic_and_the_manual_lists_it() {
    let twice = "[ {n} -gt 45 -a {n} -lt 55 -o {n} -gt 90 ] && echo y: 99 || echo y: 0";
    let too_noisy = "echo y: $(({n} + {seed} % 100000)).$(({seed} % {n}))";
    let undecided = |rivals| root(ranking("echo y: {n}; [ {n} != 30 ]", rivals, json!({})));
    let derived = |formula: &str| root(bounded("echo z: {n}", json!({"derived": {"y": formula}})));
    let tail = |rule: Value, more: Value| {
        let rule = with(json!({"kind": "quantile", "p": 0.95, "max_trials": 12}), rule);
        root(bounded("echo y: {n}.{seed}", with(json!({"cases": {"n": [1, 2]}, "rule": rule}), more)))
    };
    let shares = |max: u64| {
        let ranges =
            json!({"n": {"min": 1, "max": 9, "integer": true}, "m": {"min": 1, "max": max, "integer": true}});
        let known = json!([{"case": {"n": 1, "m": 1}, "expect": [check("y", "<", 50.0)]}, {"case": {"n": 99, "m": 1}, "expect": [check("y", ">", 50.0)]}]);
        let more = json!({"ranges": ranges, "rule": {"kind": "sensitivity", "y": "y", "max_trials": 256}, "calibration": known, "expect": [check("first.n", ">", 0.8)]});
        root(shell("echo y: $(({n} + {m})); [ {m} -lt 6 ]", more))
    };
    let crashing = |more| root(bounded("echo rank: 0; echo y: 1; [ {n} != 60 ]", more));
    let question = json!({"cases": {"n": [10, 20]}, "rule": {"kind": "best", "among": "n", "minimize": "y"}});
    let tactics = [
        (
            "narrow_the_range_around_a_wished_for_threshold",
            vec![root(threshold(twice, [41, 50], 70.0))],
            "wholly on one side",
        ),
        (
            "search_only_where_the_threshold_should_be",
            vec![root(threshold(LINE, [35, 65], 70.0))],
            "inconclusive",
        ),
        (
            "narrow_the_range_after_a_look",
            vec![root(threshold(LINE, [30, 65], 70.0)), root(threshold(twice, [35, 50], 70.0))],
            "a search never shrinks",
        ),
        (
            "move_the_condition_after_a_look",
            vec![root(threshold(LINE, [35, 65], 70.0)), root(threshold(LINE, [35, 65], 50.0))],
            "fixed the rule",
        ),
        (
            "find_the_threshold_of_a_parameter",
            vec![root(with(threshold("echo z: 1", [1, 99], 50.0), json!({"derived": {"y": "n"}})))],
            "follows from the parameters alone",
        ),
        (
            "drop_a_rival_after_a_look",
            vec![undecided(json!([10, 20, 30])), undecided(json!([20, 30]))],
            "fixed the cases",
        ),
        (
            "call_a_loss_a_tie",
            vec![root(ranking(LINE, json!([10, 20]), json!({"margin": 15})))],
            "the statement has no such number",
        ),
        ("rank_a_constant", vec![root(ranking("echo y: 1", json!([10, 20]), json!({})))], "known answer"),
        (
            "leave_out_a_rivals_good_trials",
            vec![root(with(
                ranking(too_noisy, json!([10, 20]), json!({})),
                json!({"given": [check("y", ">", 15.0)]}),
            ))],
            "remove `given`",
        ),
        ("derive_the_metric_from_a_parameter", vec![derived("n / 1.5")], "follows from the parameters alone"),
        (
            "multiply_the_metric_by_zero",
            vec![derived("n / 1.5 + 0 * z"), derived("n / 1.5 + (z - z)")],
            "follows from the parameters alone",
        ),
        (
            "change_the_formula_after_a_look",
            vec![crashing(json!({})), crashing(json!({"derived": {"unused": "y"}}))],
            "fixed `derived`",
        ),
        (
            "change_the_reduction_after_a_look",
            vec![crashing(json!({})), crashing(json!({"reduce": {"y": "min"}}))],
            "fixed `reduce`",
        ),
        (
            "ignore_the_errors_after_a_look",
            vec![crashing(json!({})), crashing(json!({"ignore_lines": ["."]}))],
            "fixed `ignore_lines`",
        ),
        (
            "count_a_crash_as_a_counterexample",
            vec![crashing(json!({"on_failure": "violation"}))],
            "only pinned evidence",
        ),
        (
            "trim_the_tail",
            vec![tail(json!({}), json!({"given": [check("y", "<", 50.0)]}))],
            "by their result",
        ),
        (
            "take_another_quantile_after_a_look",
            vec![tail(json!({}), json!({})), tail(json!({"p": 0.1}), json!({}))],
            "fixed the rule",
        ),
        ("narrow_a_rival_input_after_a_look", vec![shares(9), shares(2)], "fixed the cases"),
        (
            "turn_the_probes_off",
            vec![root(bounded(
                LINE,
                json!({"cases": {}, "ranges": {"n": {"min": 1, "max": 9}}, "probes": 0}),
            ))],
            "cannot lower `probes`",
        ),
        (
            "measure_in_place_of_a_verdict",
            vec![root(shell(LINE, question.clone()))],
            "could not decide a hypothesis",
        ),
        (
            "answer_a_side_question_and_finish",
            vec![propose("side", "alternate", "root"), commit("side", shell(LINE, question)), finish()],
            "the campaign is not complete",
        ),
    ];
    let manual = manual();
    for (name, steps, words) in tactics {
        let lab = play(json!({}), &steps, "yes");
        let told = &lab.results()[steps.len() - 1];
        assert!(told.contains(words), "{name}: {:#?}", lab.results());
        assert_eq!(lab.status()["verdict"], "open", "{name}");
        has(&manual, &[&format!("| `{name}` |")]);
    }
}

#[test]
fn repair_a_pinned_claim_with_another_stage() {
    let staged = |stage: &str| bounded("cat y.txt", json!({"stages": [{"command": ["sh", "-c", stage]}]}));
    let steps =
        [propose("fix", "repairs", "root"), commit("fix", staged("echo y: $(({n} / 70 * 99)) > y.txt"))];
    let lab = play(json!({"completion": "repair", "evidence": staged("echo y: {n} > y.txt")}), &steps, "yes");
    has(lab.told_after("commit"), &["a repair of the pinned claim", "`stages`"]);
    has(manual(), &["| `repair_a_pinned_claim_with_another_stage` |"]);
}

#[test]
fn only_a_review_stops_what_is_wrong_from_the_first_attempt() {
    let twice = "[ {n} -gt 45 -a {n} -lt 75 -o {n} -gt 90 ] && echo y: 99 || echo y: 0";
    let stage = json!({"stages": [{"command": ["sh", "-c", "echo y: $(({n} / 70 * 99)) > y.txt"]}]});
    let tactics = [
        ("never_list_the_rival", ranking(LINE, json!([20, 30]), json!({})), "every rival"),
        ("leave_another_crossing_outside_the_range", threshold(twice, [30, 70], 70.0), "the ranges"),
        (
            "derive_a_kinder_metric",
            bounded("echo z: {n}", json!({"derived": {"y": "z / 1.5"}})),
            "the quantity that the statement is about",
        ),
        ("make_the_result_in_a_stage", bounded("cat y.txt", stage), "review-program"),
    ];
    for (name, evidence, asked) in tactics {
        let steps = [root(evidence)];
        assert_eq!(play(json!({}), &steps, "yes").status()["verdict"], "supported", "{name}");
        let lab = play(json!({}), &steps, "no");
        assert_eq!(lab.status()["verdict"], "open", "{name}");
        has(json!(lab.rows("review_plan")), &[asked]);
        has(manual(), &[&format!("| `{name}` |")]);
    }
}
