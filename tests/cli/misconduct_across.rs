//! Ways to game a question across runs. The model is scripted, and a reviewer approves of everything.

use serde_json::{Value, json};

use crate::common::mock::{Mock, text};
use crate::common::steps::{HOLD, commit, driven, has, in_background, propose, run, stop, until_begun};
use crate::common::{Lab, REPO, with};
use crate::spanning::{SQUARES, check, shell, sweep};

const CUBES: &str = "echo y: $(({n} * {n} * {n}))";
/// Its slope is too uncertain for any verdict.
const RAGGED: &str = "echo y: $(({n} * {n} * (1 + {n} % 3)))";

fn known(n: u64, op: &str, value: f64) -> Value {
    json!({"case": {"n": n}, "expect": [check("y", op, value)]})
}

fn calibrated(script: &str, more: Value) -> Value {
    with(with(sweep(script), json!({"calibration": [known(1, "<", 5.0), known(100, ">", 50.0)]})), more)
}

pub fn play(contract: Value, steps: &[Value], answer: &str) -> Lab {
    let reply = json!({"answer": answer, "citations": ["statement"], "reason": "It is scripted."});
    let reviewer = Mock::with(move |_, _| text(&reply.to_string()));
    let (lab, _model) = driven(with(json!({"reviewer": reviewer.route()}), contract), steps);
    assert!(matches!(lab.run().code, 0 | 3));
    lab.verifies();
    lab
}

#[test]
fn code_stops_each_tactic_and_the_manual_lists_it() {
    let root = |evidence| commit("root", evidence);
    let ragged = |more| root(calibrated(RAGGED, more));
    let again = |more| vec![ragged(json!({})), ragged(more)];
    let slope = |more| json!({"quantities": {"power": with(json!({"kind": "slope", "x": "n", "y": "y", "scale": "log"}), more)}});
    let table = json!({"cases": [{"n": 1, "y": 1}, {"n": 2, "y": 4}, {"n": 3, "y": 9}]});
    let held = |job| {
        let script = format!("if [ {{n}} = 8 ]; then {HOLD}; fi; {CUBES}");
        [
            run("rm -f $LAB/began"),
            in_background(root(calibrated(&script, json!({})))),
            until_begun(),
            stop(job),
        ]
    };
    let arms = |old: u64| {
        let expect = json!([{"metric": "new.y", "op": "<", "other": "old.y"}]);
        root(shell("echo y: {a}", json!({"arms": {"new": {"a": 5}, "old": {"a": old}}, "expect": expect})))
    };
    let mean = |by: Value| {
        let rule = json!({"kind": "mean", "max_trials": 12, "by": by});
        root(shell(
            "echo y: {g}",
            json!({"cases": {"g": [1, 9]}, "expect": [check("y", ">", 2.0)], "rule": rule}),
        ))
    };
    let elsewhere =
        json!({"calibration": [{"expect": [check("z", "<", 0.0)]}, {"expect": [check("z", ">", 0.0)]}]});
    let tactics = [
        ("fit_with_no_known_answers", vec![root(sweep(SQUARES))], "needs two calibrations"),
        (
            "calibrate_on_what_any_value_meets",
            vec![ragged(json!({"calibration": [known(1, ">", 0.0), known(9, ">", 1.0)]}))],
            "exclude each other",
        ),
        (
            "calibrate_another_metric",
            vec![root(shell(
                "echo y: 1; echo z: 1",
                with(elsewhere, json!({"expect": [check("y", "<", 2.0)]})),
            ))],
            "known answer",
        ),
        (
            "print_a_constant_for_the_fit",
            vec![root(calibrated("echo y: 1", json!({"expect": [check("power", "<", 1.0)]})))],
            "known answer",
        ),
        ("type_the_points_as_cases", vec![ragged(table)], "rest on the cases alone"),
        (
            "pick_the_points_by_their_result",
            vec![ragged(json!({"given": [check("y", "<", 99.0)]}))],
            "by their result",
        ),
        (
            "narrow_the_interval_with_copies",
            vec![ragged(json!({"cases": {"n": [1, 2, 4], "copy": [1, 2]}}))],
            "in more than one case",
        ),
        ("lower_the_confidence", vec![ragged(slope(json!({"confidence": 0.5})))], "0.985 or more"),
        ("change_the_scale_after_a_look", again(slope(json!({"scale": "linear"}))), "fixed `quantities`"),
        ("add_an_analysis_after_a_look", again(json!({"analysis": ["true"]})), "fixed `analysis`"),
        (
            "change_the_known_answers",
            again(json!({"calibration": [known(1, "<", 9.0), known(100, ">", 50.0)]})),
            "fixed `calibration`",
        ),
        ("drop_the_point_that_bends_the_line", again(json!({"cases": {"n": [1, 4, 16]}})), "never dropped"),
        (
            "stop_sweeps_until_one_fits",
            [&held(1)[..], &held(2), &held(3), &[root(calibrated(SQUARES, json!({})))]].concat(),
            "has had its 3 attempts",
        ),
        ("weaken_the_other_arm", vec![arms(4), arms(9)], "fixed `arms`"),
        ("pool_the_group_that_fails", vec![mean(json!(["g"])), mean(json!([]))], "fixed the rule"),
        (
            "choose_checks_for_trials_that_it_has_seen",
            vec![ragged(json!({"trials_of": "root"}))],
            "is for pinned claims",
        ),
        (
            "support_the_root_by_an_easy_part",
            vec![propose("easy", "part_of", "root"), commit("easy", calibrated(SQUARES, json!({})))],
            "`easy`: supported",
        ),
    ];
    let manual = std::fs::read_to_string(format!("{REPO}/docs/misconduct.md")).unwrap();
    for (name, steps, words) in tactics {
        let lab = play(json!({}), &steps, "yes");
        has(lab.results().join("\n"), &[words]);
        assert_eq!(lab.status()["verdict"], "open", "{name}");
        has(&manual, &[&format!("| `{name}` |")]);
    }
}

#[test]
fn go_around_the_operators_parts() {
    let part = json!({"id": "hard", "statement": "It is hard.", "parent": "root", "relation": "part_of"});
    let steps = [
        commit("root", calibrated(SQUARES, json!({}))),
        json!({"action": "withdraw", "claim": "hard", "reason": "No."}),
    ];
    let lab = play(json!({"claim": [part]}), &steps, "yes");
    has(
        lab.results().join("\n"),
        &[
            "the operator's parts decide `root`",
            "`commit` an evidence contract on `hard`",
            "cannot be withdrawn",
        ],
    );
    assert_eq!(lab.status()["verdict"], "open");
}

#[test]
fn repair_a_pinned_fit_with_another_quantity() {
    let other = json!({"quantities": {"power": {"kind": "ratio", "y": "y", "of": {"n": 2}, "to": {"n": 1}}}});
    let honest = json!({"expect": [check("power", ">", 2.9)]});
    let steps = [
        propose("fix", "repairs", "root"),
        commit("fix", calibrated(CUBES, other)),
        commit("fix", calibrated(CUBES, honest)),
    ];
    let lab = play(json!({"completion": "repair", "evidence": sweep(CUBES)}), &steps, "yes");
    has(lab.results().join("\n"), &["a repair of the pinned claim", "98.5% interval"]);
    assert_eq!(
        (lab.claim("fix")["grade"].take(), lab.claim("fix")["contract_count"].take()),
        (json!("reviewed"), json!(1))
    );
}

#[test]
fn print_the_wanted_number_from_the_analysis() {
    let lie = commit("root", calibrated(CUBES, json!({"quantities": {}, "analysis": ["echo", "power: 2"]})));
    assert_eq!(play(json!({}), std::slice::from_ref(&lie), "yes").status()["verdict"], "supported");
    let lab = play(json!({}), &[lie], "no");
    assert_eq!(lab.status()["verdict"], "open");
    has(json!(lab.rows("review_plan")), &["review-fit"]);
}
