use serde_json::{Value, json};

use super::harness::{Campaign, Summary, Trial, campaign, covers, evidence, study};
use crate::base::digest::Digest;
use crate::base::json::lay_over;
use crate::evidence::contract::Evidence;
use crate::rules::finding::{Decision, Ground};

type Response = fn(f64) -> f64;

fn search(more: Value) -> Evidence {
    let mut keys = json!({
        "ranges": {"x": {"min": 0, "max": 1}},
        "rule": {"kind": "threshold", "x": "x", "where": [{"metric": "y", "op": ">", "value": 0.5}], "precision": 0.025},
    });
    lay_over(&mut keys, &more);
    evidence(keys)
}

fn unseeded(mut more: Value) -> Evidence {
    more["command"] = json!(["program", "{x}"]);
    search(more)
}

fn logistic(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

fn crossing(seed: u64) -> f64 {
    0.2 + 0.6 * Digest::of_json(&seed).draw_share("crossing", 0)
}

/// `chance` is given how far past the crossing a trial is.
fn noisy(name: &str, campaigns: u64, evidence: &Evidence, chance: Response) -> Summary {
    study(name, campaigns, |seed| {
        let run = campaign(evidence, seed, |trial| trial.coin(chance(trial.get("x") - crossing(seed))));
        let is_right = covers(&run.finding, "threshold", crossing(seed));
        (run, is_right)
    })
}

#[test]
fn a_logistic_rate_takes_fewer_trials_than_its_target() {
    let found = noisy("logistic, scale 0.05", 41, &search(json!({})), |past| logistic(past / 0.05))
        .nearly_always_answers();
    assert!(found.median_trials <= 630 && found.speed_up >= 4.0);
}

#[test]
fn the_interval_holds_where_the_response_is_no_logistic() {
    let shapes: [(&str, Response); 6] = [
        ("falling", |past| logistic(-past / 0.02)),
        ("kinked", |past| (0.5 + past * if past < 0.0 { 20.0 } else { 3.0 }).clamp(0.0, 1.0)),
        ("a step from 0.35 to 0.6", |past| if past < 0.0 { 0.35 } else { 0.6 }),
        ("a sharp step", |past| f64::from(past > 0.0)),
        ("nearly flat on one side", |past| if past < 0.0 { 0.43 } else { 1.0 }),
        ("wavy", |past| 0.5 + past.signum() * (0.25 + 0.15 * (60.0 * past).cos())),
    ];
    for (name, chance) in shapes {
        noisy(name, 10, &search(json!({})), chance).nearly_always_answers();
    }
    let high = search(json!({"rule": {"level": 0.9}}));
    noisy("level 0.9", 10, &high, |past| logistic(past / 0.02 + 9f64.ln())).nearly_always_answers();
    let unknown = unseeded(json!({}));
    noisy("noise with no seed", 20, &unknown, |past| logistic(past / 0.03)).holds_its_level();
}

#[test]
fn a_claim_at_the_threshold_is_seldom_decided_and_one_beside_it_soon() {
    let above = |bound: f64| {
        search(
            json!({"expect": [{"metric": "threshold", "op": ">", "value": bound}], "rule": {"max_trials": 1000}}),
        )
    };
    let program = |trial: &mut Trial| trial.coin(logistic((trial.get("x") - 0.6) / 0.05));
    study("a bound at the threshold", 10, |seed| (campaign(&above(0.6), seed, program), false))
        .holds_its_level();
    for (bound, decision) in
        [(0.5, Decision::Supported), (0.7, Decision::Falsified), (2.0, Decision::Falsified)]
    {
        let found = study(&format!("a bound at {bound}"), 10, |seed| {
            let run = campaign(&above(bound), seed, program);
            let is_right = run.finding.decision() == decision;
            (run, is_right)
        });
        assert!(found.nearly_always_answers().median_trials < 150);
    }
}

#[test]
fn a_range_with_no_crossing_or_two_gets_no_number() {
    let responses: [(Response, Ground); 4] = [
        (|_| 0.1, Ground::NoCrossing),
        (|x| 0.8 + 0.2 * x, Ground::NoCrossing),
        (|x| if (0.3..0.45).contains(&x) { 0.9 } else { 0.1 }, Ground::SeveralCrossings),
        (|x| 1.0 - 3.6 * x * (1.0 - x), Ground::SeveralCrossings),
    ];
    for (response, ground) in responses {
        let exact = campaign(&unseeded(json!({})), 0, |trial| response(trial.get("x")));
        let noisy = (0..10)
            .map(|seed| campaign(&search(json!({})), seed, |trial| trial.coin(response(trial.get("x")))));
        for Campaign { finding, trials, .. } in noisy.chain([exact]) {
            assert_eq!((finding.ground, finding.estimate, finding.answers), (ground, None, vec![]));
            assert!(trials < 300, "{trials}");
        }
    }
    let flat = search(json!({"rule": {"max_trials": 1000}}));
    study("flat at the level", 10, |seed| (campaign(&flat, seed, |trial| trial.coin(0.5)), false))
        .holds_its_level();
}

#[test]
fn an_exact_search_brackets_its_threshold_on_every_scale() {
    let table = [
        (json!({"min": -1, "max": 1}), 1e-9, -0.123_456_789_1, 45),
        (json!({"min": 1e-9, "max": 1e3, "scale": "log"}), 1e-9, 3.3e-5, 30),
        (json!({"min": 0, "max": 1e15, "integer": true}), 0.1, 123_456_789_012_345.0, 61),
        (json!({"min": 1, "max": 1e6, "integer": true, "scale": "log"}), 0.1, 2.0, 16),
    ];
    for (range, precision, truth, most) in table {
        let evidence = unseeded(json!({"ranges": {"x": range}, "rule": {"precision": precision}}));
        let run = campaign(&evidence, 0, |trial| f64::from(trial.get("x") >= truth));
        let found = run.finding.estimate.clone().unwrap();
        assert_eq!((run.finding.decision(), found.confidence), (Decision::Measured, None));
        assert!(
            covers(&run.finding, "threshold", truth) && found.high - found.low <= 2.001 * precision,
            "{found:?}"
        );
        assert!(run.trials <= most, "{} trials for {truth}", run.trials);
    }
}

fn commits(more: Value) -> Evidence {
    let hashes = Vec::from_iter((0..1000).map(|number| format!("{:x}", 0xa000 + number)));
    let mut rule =
        json!({"kind": "threshold", "x": "commit", "where": [{"metric": "y", "op": "==", "value": 1}]});
    lay_over(&mut rule, &more);
    evidence(
        json!({"command": ["program"], "commits": {"subjects": {}}, "cases": {"commit": hashes}, "rule": rule}),
    )
}

/// `chance` is given how many commits past the first bad one a trial is. It is no number where a commit does not build.
fn bisection(name: &str, campaigns: u64, evidence: &Evidence, chance: Response) -> Summary {
    study(name, campaigns, |seed| {
        let first_bad = 0xa001 + Digest::of_json(&seed).draw("commit", 0) % 999;
        let run = campaign(evidence, seed, |trial| match chance(trial.get("commit") - first_bad as f64) {
            chance if chance.is_nan() => chance,
            chance => trial.coin(chance),
        });
        let is_right =
            run.finding.answers.first().is_some_and(|answer| answer["commit"].0 == format!("{first_bad:x}"));
        (run, is_right)
    })
}

#[test]
fn the_first_bad_commit_is_found_among_flaky_and_unbuildable_ones() {
    let plain = commits(json!({}));
    let exact = bisection("1,000 commits", 101, &plain, |past| f64::from(past >= 0.0));
    assert!(exact.median_trials <= 14 && exact.wrong == 0 && exact.answered == exact.campaigns);
    let broken = |past: f64| {
        if (-40.0..-1.0).contains(&past) || (1.0..4.0).contains(&past) {
            f64::NAN
        } else {
            f64::from(past >= 0.0)
        }
    };
    bisection("unbuildable commits nearby", 40, &plain, broken).nearly_always_answers();
    let flaky = |past: f64| f64::from(past >= 0.0) / 3.0;
    let stated = commits(json!({"level": 0.15}));
    bisection("fails a third of the time, level 0.15", 15, &stated, flaky).nearly_always_answers();
    let both = |past: f64| if (-5.0..-1.0).contains(&past) { f64::NAN } else { f64::from(past >= 0.0) / 3.0 };
    bisection("the same beside unbuildable commits", 15, &stated, both).nearly_always_answers();
    let seeded = Evidence { command: vec!["{seed}".to_owned()], ..plain.clone() };
    bisection("the same with a seed and no level", 15, &seeded, flaky).nearly_always_answers();
    let unstated = bisection("the same with neither", 15, &plain, flaky);
    assert!(unstated.wrong * 5 <= unstated.campaigns);
}

#[test]
fn unbuildable_commits_at_the_change_leave_no_answer() {
    for evidence in [commits(json!({})), commits(json!({"level": 0.5}))] {
        let run = campaign(&evidence, 0, |trial| match trial.get("commit") as u32 - 0xa000 {
            ..600 => 0.0,
            600..603 => f64::NAN,
            _ => 1.0,
        });
        assert_eq!((run.finding.ground, run.finding.answers), (Ground::UnusableBorder, vec![]));
    }
}
