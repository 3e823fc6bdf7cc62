use serde_json::{Value, json};

use super::harness::{Summary, Trial, campaign, covers, evidence, study};
use crate::rules::finding::{Decision, Ground};

fn under(bound: f64) -> Value {
    json!([{"metric": "y", "op": "<", "value": bound}])
}

fn measuring(
    name: &str,
    keys: Value,
    (quantity, truth): (&str, f64),
    program: fn(&mut Trial) -> f64,
) -> Summary {
    let evidence = evidence(keys);
    let found = study(name, 40, |seed| {
        let run = campaign(&evidence, seed, program);
        let is_narrow = run
            .finding
            .estimate
            .as_ref()
            .is_some_and(|found| found.high - found.low <= 2.000_001 * evidence.precision().unwrap());
        let is_right = is_narrow && covers(&run.finding, quantity, truth);
        (run, is_right)
    });
    found.nearly_always_answers()
}

#[test]
fn a_p95_takes_fewer_trials_than_its_target() {
    let claim = |bound| {
        evidence(json!({"expect": under(bound), "rule": {"kind": "quantile", "p": 0.95, "max_trials": 2000}}))
    };
    let found = study("p95 under a bound that 98% meet", 401, |seed| {
        let run = campaign(&claim(0.98), seed, |trial| trial.uniform());
        let is_right = run.finding.decision() == Decision::Supported;
        (run, is_right)
    });
    assert!(found.nearly_always_answers().median_trials <= 420);
    study("p95 at its bound", 40, |seed| (campaign(&claim(0.95), seed, |trial| trial.uniform()), false))
        .holds_its_level();
    assert_eq!(campaign(&claim(0.5), 0, |trial| trial.uniform()).finding.decision(), Decision::Falsified);
}

#[test]
fn a_quantile_is_covered_whatever_the_distribution() {
    let rule = |p: f64, precision: f64| json!({"rule": {"kind": "quantile", "p": p, "y": "y", "precision": precision}});
    measuring("p95, log-normal", rule(0.95, 1.0), ("p95 of y", 5.180_251_602), |trial| trial.normal().exp());
    measuring("median, Cauchy", rule(0.5, 0.2), ("p50 of y", 0.0), |trial| trial.normal() / trial.normal());
    measuring("p90, a die", rule(0.9, 0.1), ("p90 of y", 6.0), |trial| (6.0 * trial.uniform()).ceil());
    let failing = campaign(&evidence(rule(0.95, 0.1)), 0, |trial| trial.uniform() / trial.coin(0.7));
    assert!(failing.finding.ground == Ground::InvalidTrials && failing.trials < 200);
}

#[test]
fn a_mean_and_a_rate_stop_at_their_precision() {
    let mean = |precision: f64| json!({"rule": {"kind": "mean", "y": "y", "precision": precision}});
    measuring("mean, normal", mean(0.1), ("mean y", 0.0), |trial| trial.normal());
    measuring("mean, log-normal", mean(0.15), ("mean y", 1.0), |trial| (trial.normal() - 0.5).exp());
    measuring("mean, a spike in 1.5%", mean(0.3), ("mean y", 0.375), |trial| {
        0.1 * trial.normal() + 25.0 * trial.coin(0.015)
    });
    let constant = campaign(&evidence(mean(0.1)), 0, |_| 3.0);
    assert_eq!((constant.finding.ground, constant.trials), (Ground::ConstantValues, 300));
    let bounded = json!({"rule": {"kind": "mean", "y": "y", "precision": 0.05, "bounds": [0, 1]}});
    measuring("mean within bounds", bounded, ("mean y", 0.5), |trial| trial.uniform());
    let rate = json!({"expect": under(0.5), "rule": {"kind": "rate", "precision": 0.03}});
    let even = measuring("rate of 0.5", rate.clone(), ("pass rate", 0.5), |trial| trial.coin(0.5));
    let high = measuring("rate of 0.99", rate, ("pass rate", 0.99), |trial| trial.coin(0.01));
    assert!(high.median_trials * 3 < even.median_trials && even.median_trials < 1600);
}

#[test]
fn a_range_is_drawn_from_its_distribution() {
    let ranges = [
        (json!({"distribution": "normal", "mean": -3, "sd": 2}), -3.0, 13.0),
        (json!({"distribution": "lognormal", "mean": 2, "sd": 0.5}), 2.0, 4.25),
        (json!({"choices": [1, 2, 9]}), 4.0, 86.0 / 3.0),
    ];
    for (range, mean, square) in ranges {
        let evidence =
            evidence(json!({"ranges": {"x": range}, "rule": {"kind": "mean", "y": "y", "trials": 5000}}));
        assert!(covers(
            &campaign(&evidence, 0, |trial| trial.get("x") + 0.01 * trial.normal()).finding,
            "mean y",
            mean
        ));
        assert!(covers(
            &campaign(&evidence, 0, |trial| trial.get("x").powi(2) + 0.01 * trial.normal()).finding,
            "mean y",
            square
        ));
    }
}
