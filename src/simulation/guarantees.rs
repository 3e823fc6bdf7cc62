//! The error rates and the power that `docs/statistics.md` promises, measured on the real gate and fold.

use serde_json::{Value, json};

use super::bare_ledger::BareLedger;
use super::dice::Dice;
use crate::evidence::trial::{Role, Spec};
use crate::rules::finding::Decision;
use crate::rules::stats;

const ALPHA: f64 = 0.05;
/// The driver's action budget, in commits. By then an attempt's level is under a hundredth of the first one's.
const COMMITS: usize = 16;

/// Takes a uniform number to a trial's metric.
type Law = fn(f64) -> f64;

fn evidence(threshold: f64, rule: Value) -> Value {
    let expect = json!([{"metric": "x", "op": ">", "value": threshold}]);
    json!({"command": ["program", "{seed}"], "expect": expect, "control": {}, "rule": rule})
}

fn program(law: Law, dice: &mut Dice) -> impl FnMut(&Spec) -> f64 {
    move |spec| {
        if spec.role == Role::Control { 0.0 } else { law(dice.below(1 << 53) as f64 / (1u64 << 53) as f64) }
    }
}

/// Whether a driver that commits again and again, and restates the claim if it falls, ever gets support.
fn gets_support(evidence: &Value, law: Law, mut dice: Dice) -> bool {
    let mut ledger = BareLedger::new();
    let mut id = "root".to_owned();
    (0..COMMITS).any(|number| match ledger.commit(&id, evidence, program(law, &mut dice)) {
        Some(Decision::Falsified) => {
            id = format!("again{number}");
            ledger.propose(&id);
            false
        }
        decision => decision == Some(Decision::Supported),
    })
}

/// Each claim is false by the least possible: the true rate or mean is the bound itself.
fn false_supports(campaigns: u64) {
    let rate = |bound: f64| evidence(0.5, json!({"kind": "rate", "at_least": bound, "max_trials": 200}));
    let mean = |bound: f64| evidence(bound, json!({"kind": "mean", "trials": 200, "bounds": [0, 1]}));
    let claims: [(&str, Value, Law); 5] = [
        ("rate 0.8", rate(0.8), |u| f64::from(u < 0.8)),
        ("rate 0.05", rate(0.05), |u| f64::from(u < 0.05)),
        ("mean, uniform", mean(0.5), |u| u),
        ("mean, a long tail", mean(0.1), |u| u.powi(9)),
        ("mean, rare zeros", mean(0.882), |u| if u < 0.02 { 0.0 } else { 0.9 }),
    ];
    for (name, evidence, law) in claims {
        let wrong =
            (0..campaigns).filter(|seed| gets_support(&evidence, law, Dice::new((name, seed)))).count();
        println!("{name}: {wrong} of {campaigns} campaigns end with a false support");
        assert!(wrong as f64 <= ALPHA * campaigns as f64, "{name}: {wrong}");
    }
}

#[test]
fn false_claims_are_rarely_supported() {
    false_supports(20);
}

#[test]
#[ignore = "live: takes minutes"]
fn false_claims_are_rarely_supported_in_two_thousand_campaigns() {
    false_supports(2000);
}

/// The smallest exact binomial test of 0.8, at the level `tail`, that has `power` at 0.9.
fn fixed_size(tail: f64, power: f64) -> u64 {
    let critical = |n: u64| (n * 8 / 10..=n).find(|k| stats::binomial_tail(*k, n, 0.8) <= tail);
    (1..).find(|n| critical(*n).is_some_and(|k| stats::binomial_tail(k, *n, 0.9) >= power)).unwrap()
}

#[test]
fn a_true_rate_is_supported_in_few_trials() {
    let evidence = evidence(0.5, json!({"kind": "rate", "at_least": 0.8, "max_trials": 500}));
    let mut trials = Vec::new();
    let mut supported = 0;
    for seed in 0..500 {
        let mut ledger = BareLedger::new();
        let mut dice = Dice::new(("power", seed));
        let decision = ledger.commit("root", &evidence, program(|u| f64::from(u < 0.9), &mut dice));
        supported += u32::from(decision == Some(Decision::Supported));
        trials.push(ledger.0.attempts[0].tally().trials - 1);
    }
    trials.sort_unstable();
    let [fixed, as_strong] =
        [0.9, f64::from(supported).min(499.5) / 500.0].map(|power| fixed_size(ALPHA / 4.0, power));
    println!(
        "{supported} of 500 supported, in a median of {} trials; the exact test needs {fixed} for 90%, and {as_strong} for as much",
        trials[250]
    );
    assert!(supported >= 450);
}
