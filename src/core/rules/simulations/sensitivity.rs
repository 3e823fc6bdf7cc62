use std::f64::consts::PI;

use serde_json::{Value, json};

use super::harness::{Summary, Trial, campaign, covers, evidence, study};
use crate::evidence::contract::Evidence;
use crate::rules::finding::{Decision, Ground};
use crate::rules::questions::index_names;

fn over(ranges: &[Value], precision: f64) -> Evidence {
    let ranges = serde_json::Map::from_iter(
        (1..).zip(ranges).map(|(number, range)| (format!("x{number}"), range.clone())),
    );
    evidence(
        json!({"command": ["program"], "ranges": ranges, "rule": {"kind": "sensitivity", "y": "y", "precision": precision, "max_trials": 40_000}}),
    )
}

fn unit() -> Value {
    json!({"min": 0, "max": 1})
}

/// `truth` has each first-order index and then each total one. An answer is right if it covers them all.
fn indices(
    name: &str,
    campaigns: u64,
    evidence: &Evidence,
    truth: &[f64],
    program: impl Fn(&mut Trial) -> f64,
) -> Summary {
    let found = study(name, campaigns, |seed| {
        let run = campaign(evidence, seed, &program);
        let is_right =
            index_names(evidence).iter().zip(truth).all(|(name, truth)| covers(&run.finding, name, *truth));
        (run, is_right)
    });
    found.nearly_always_answers()
}

/// Those of a product of independent factors, each with the mean 1 and one of these variances.
fn of_a_product(variances: &[f64]) -> Vec<f64> {
    let product: f64 = variances.iter().map(|own| 1.0 + own).product();
    let totals = variances.iter().map(|own| own * product / (1.0 + own));
    variances.iter().copied().chain(totals).map(|part| part / (product - 1.0)).collect()
}

fn ishigami(trial: &mut Trial) -> f64 {
    trial.get("x1").sin() * (1.0 + 0.1 * trial.get("x3").powi(4)) + 7.0 * trial.get("x2").sin().powi(2)
}

fn ishigamis_indices() -> [f64; 6] {
    let first = (1.0 + 0.1 * PI.powi(4) / 5.0).powi(2) / 2.0;
    let joint = 0.01 * PI.powi(8) * 8.0 / 225.0;
    [first, 6.125, 0.0, first + joint, 6.125, joint].map(|part| part / (first + 6.125 + joint))
}

fn ishigamis_ranges() -> Evidence {
    over(&vec![json!({"min": -PI, "max": PI}); 3], 0.05)
}

#[test]
fn ishigamis_indices_take_fewer_trials_than_their_target() {
    let truth = ishigamis_indices();
    let found = indices("Ishigami", 41, &ishigamis_ranges(), &truth, ishigami);
    assert!(found.median_trials <= 250 && found.speed_up >= 4.0);
    indices("Ishigami, 3% of trials fail", 10, &ishigamis_ranges(), &truth, |trial| {
        ishigami(trial) / trial.coin(0.97)
    });
    let failing = campaign(&ishigamis_ranges(), 0, |trial| ishigami(trial) / trial.coin(0.5));
    assert_eq!((failing.finding.ground, failing.finding.estimates), (Ground::InvalidTrials, vec![]));
}

#[test]
fn the_indices_are_covered_where_no_polynomial_fits() {
    let weights = [0.0, 1.0, 4.5, 9.0, 99.0, 99.0, 99.0, 99.0];
    let truth = of_a_product(&weights.map(|a: f64| 1.0 / (3.0 * (1.0 + a).powi(2))));
    let g = |trial: &mut Trial| {
        (1..)
            .zip(weights)
            .map(|(at, a)| ((4.0 * trial.get(&format!("x{at}")) - 2.0).abs() + a) / (1.0 + a))
            .product()
    };
    indices("the g-function", 5, &over(&vec![unit(); 8], 0.05), &truth, g);
    let three = over(&vec![unit(); 3], 0.05);
    let corner = |trial: &mut Trial| f64::from(trial.get("x1") > 0.6 && trial.get("x2") < 0.7);
    indices("a discontinuous corner", 3, &three, &of_a_product(&[1.5, 3.0 / 7.0, 0.0]), corner);
    let ripple = |trial: &mut Trial| (1.0 + (200.0 * PI * trial.get("x1")).sin()) * (0.5 + trial.get("x2"));
    indices("a fast ripple", 2, &three, &of_a_product(&[0.5, 1.0 / 12.0, 0.0]), ripple);
}

#[test]
fn a_spike_as_common_as_the_verdict_states_is_covered() {
    let spike = |trial: &mut Trial| trial.get("x1") + 2.0 * f64::from((0.4..0.43).contains(&trial.get("x2")));
    let shares = [1.0 / 12.0, 4.0 * 0.03 * 0.97, 0.0].map(|part| part / (1.0 / 12.0 + 4.0 * 0.03 * 0.97));
    indices("a spike in 3%", 2, &over(&vec![unit(); 3], 0.1), &[shares, shares].concat(), spike);
}

#[test]
fn each_kind_of_range_has_its_share() {
    let ranges = [
        json!({"distribution": "normal", "mean": 1, "sd": 0.5}),
        json!({"distribution": "lognormal", "mean": 1, "sd": 0.4}),
        json!({"choices": [0.2, 1.7, 1.1]}),
        json!({"min": 0, "max": 2, "integer": true}),
    ];
    let product = |trial: &mut Trial| (1..=4).map(|at| trial.get(&format!("x{at}"))).product();
    indices(
        "four kinds of range",
        10,
        &over(&ranges, 0.05),
        &of_a_product(&[0.25, 0.16, 0.38, 2.0 / 3.0]),
        product,
    );
}

#[test]
fn failures_where_the_metric_varies_most_leave_no_answer() {
    let evidence = over(&vec![json!({"distribution": "normal", "mean": 0, "sd": 1}); 2], 0.05);
    let program = |trial: &mut Trial| {
        (trial.get("x1").powi(3) + 2.0 * trial.get("x2")) / f64::from(trial.get("x1").abs() < 1.8)
    };
    for seed in 0..5 {
        let run = campaign(&evidence, seed, program);
        assert_eq!((run.finding.ground, run.finding.estimates), (Ground::LostTrialsMatter, vec![]));
    }
    let at_an_edge = |trial: &mut Trial| ishigami(trial) / f64::from(trial.get("x1") < 3.0);
    indices("Ishigami, 2% fail at an edge", 10, &ishigamis_ranges(), &ishigamis_indices(), at_an_edge);
}

#[test]
fn a_claim_on_an_index_stops_once_it_is_decided() {
    let claim = |check: Value| Evidence {
        expect: vec![serde_json::from_value(check).unwrap()],
        ..ishigamis_ranges()
    };
    let decision = |check: Value| campaign(&claim(check), 0, ishigami).finding.decision();
    assert_eq!(decision(json!({"metric": "first.x3", "op": "<", "value": 0.05})), Decision::Supported);
    assert_eq!(decision(json!({"metric": "total.x3", "op": ">", "other": "total.x2"})), Decision::Falsified);
    assert_eq!(campaign(&ishigamis_ranges(), 0, |_| 1.0).finding.ground, Ground::ConstantValues);
}
