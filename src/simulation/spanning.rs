//! The error rates and the power of sequential, grouped, paired, borrowed and prolonged tests, on the real gate and fold.

use serde_json::{Value, json};

use super::bare_ledger::BareLedger;
use super::dice::Dice;
use crate::base::json::lay_over;
use crate::contract::Contract;
use crate::evidence::trial::{Role, Spec};
use crate::ledger::claim::Status;
use crate::rules::finding::Decision;

const ALPHA: f64 = 0.05;
const COMMITS: usize = 4;

type Law = fn(&mut Dice) -> f64;
/// Whether a campaign of this seed ends with a wrong verdict.
type Path<'a> = &'a dyn Fn(u64) -> bool;

const UNIFORM: Law = |dice| dice.uniform();
/// Its mean is 0.1.
const LONG_TAIL: Law = |dice| dice.uniform().powi(9);

fn evidence(bound: f64, more: Value) -> Value {
    let mut evidence = json!({
        "command": ["program", "{seed}"], "control": {}, "baseline": {},
        "expect": [{"metric": "x", "op": ">", "value": bound}],
        "rule": {"kind": "mean", "max_trials": 100, "bounds": [0, 1]},
    });
    lay_over(&mut evidence, &more);
    evidence
}

fn program(law: Law, dice: &mut Dice) -> impl FnMut(&Spec) -> f64 {
    move |spec| match spec.role {
        Role::Control if spec.arm_order != ["old"] => -100.0,
        Role::Baseline if spec.arm_order != ["old"] => 100.0,
        _ => law(dice),
    }
}

fn ledger(seed: u64) -> BareLedger {
    let mut ledger = BareLedger::new();
    ledger.0.seed = seed;
    ledger
}

/// The true value is the bound itself, so either verdict says that it is not. The driver retries until it has one.
fn retries(seed: u64, evidence: &Value, mut program: impl FnMut(&Spec) -> f64) -> bool {
    let mut ledger = ledger(seed);
    (0..COMMITS).any(|_| ledger.commit("root", evidence, &mut program).unwrap() != Decision::Inconclusive)
}

fn with_law(seed: u64, evidence: &Value, law: Law) -> bool {
    retries(seed, evidence, program(law, &mut Dice::new((evidence, seed))))
}

/// Whichever arm runs first is the lower one by far.
fn paired(seed: u64) -> bool {
    let expect = json!([{"metric": "new.x", "op": ">", "other": "old.x"}]);
    let more =
        json!({"arms": {"new": {"a": 1}, "old": {"a": 2}}, "expect": expect, "rule": {"bounds": [-1, 1]}});
    let mut dice = Dice::new(("paired", seed));
    let mut noise = program(|dice| 0.2 * dice.uniform(), &mut dice);
    let mut is_second = true;
    retries(seed, &evidence(0.0, more), |spec| {
        is_second = !is_second;
        noise(spec) + 0.8 * f64::from(is_second)
    })
}

fn borrowed(seed: u64) -> bool {
    let claim = |id: &str, bound: f64, rule: Value| {
        let evidence = json!({"trials_of": "root", "expect": [{"metric": "x", "op": ">", "value": bound}], "rule": rule});
        json!({"id": id, "statement": id, "parent": "root", "relation": "refines", "evidence": evidence})
    };
    let rate = |at_least: f64| json!({"kind": "rate", "at_least": at_least, "max_trials": 100});
    let mut root = evidence(0.5, json!({}));
    root["rule"] = json!({"kind": "mean", "trials": 100, "bounds": [0, 1]});
    let sequential = json!({"kind": "mean", "max_trials": 100, "bounds": [0, 1]});
    let claims = [claim("a", 0.5, sequential), claim("b", 0.5, rate(0.5)), claim("c", 0.2, rate(0.8))];
    let mut contract: Contract =
        serde_json::from_value(json!({"hypothesis": "h", "evidence": root, "claim": claims})).unwrap();
    contract.lend_trials().unwrap();
    let mut ledger = BareLedger::planned(contract.plan());
    ledger.0.seed = seed;
    ledger.follow_the_plan(|spec| program(UNIFORM, &mut Dice::new(spec.seed))(spec));
    assert_eq!(ledger.0.statistical_attempts, 4);
    ledger.0.claims.iter().any(|claim| claim.status != Status::Open)
}

fn prolonged(seed: u64) -> bool {
    let mut ledger = ledger(seed);
    let mut dice = Dice::new(("prolonged", seed));
    let mut program = program(UNIFORM, &mut dice);
    let short = evidence(0.5, json!({"rule": {"max_trials": 30}}));
    let decides = |decision: Option<Decision>| decision.unwrap() != Decision::Inconclusive;
    (0..2).any(|_| {
        decides(ledger.commit("root", &short, &mut program))
            || [60, 120, 240].into_iter().any(|most| decides(ledger.prolong(most, &mut program)))
    })
}

fn wrong_verdicts(campaigns: u64) {
    let groups = json!({"cases": {"g": [1, 2, 3]}, "rule": {"by": ["g"], "max_trials": 50}});
    let mut grouped_rate = evidence(0.2, groups.clone());
    grouped_rate["rule"] = json!({"kind": "rate", "at_least": 0.8, "max_trials": 50, "by": ["g"]});
    let paths: [(&str, Path); 7] = [
        ("sequential, uniform", &|seed| with_law(seed, &evidence(0.5, json!({})), UNIFORM)),
        ("sequential, a long tail", &|seed| with_law(seed, &evidence(0.1, json!({})), LONG_TAIL)),
        ("grouped mean", &|seed| with_law(seed, &evidence(0.5, groups.clone()), UNIFORM)),
        ("grouped rate", &|seed| with_law(seed, &grouped_rate, UNIFORM)),
        ("paired", &paired),
        ("trials_of", &borrowed),
        ("prolonged", &prolonged),
    ];
    for (name, is_wrong) in paths {
        let wrong = (0..campaigns).filter(|seed| is_wrong(*seed)).count();
        println!("{name}: {wrong} of {campaigns} campaigns have a wrong verdict");
        assert!(wrong as f64 <= ALPHA * campaigns as f64, "{name}: {wrong}");
    }
}

#[test]
fn claims_at_their_bound_are_rarely_decided() {
    wrong_verdicts(200);
}

#[test]
#[ignore = "live: takes minutes"]
fn claims_at_their_bound_are_rarely_decided_in_two_thousand_campaigns() {
    wrong_verdicts(2000);
}

#[test]
fn a_true_mean_is_supported_in_few_trials() {
    let claims: [(f64, u64, Law); 4] = [
        (0.6, 55, |dice| 0.7 + 0.02 * dice.normal()),
        (0.5, 90, |dice| 0.55 + 0.05 * dice.normal()),
        (0.9, 370, |dice| 0.92 + 0.01 * dice.normal()),
        (0.4, 110, UNIFORM),
    ];
    for (bound, target, law) in claims {
        let needed = |seed: u64| {
            let mut ledger = ledger(seed);
            let evidence = evidence(bound, json!({"rule": {"max_trials": 5000}}));
            assert_eq!(
                ledger.commit("root", &evidence, program(law, &mut Dice::new(seed))),
                Some(Decision::Supported)
            );
            ledger.0.attempts[0].cases().total()
        };
        let mut trials: Vec<u64> = (0..201).map(needed).collect();
        trials.sort_unstable();
        println!("above {bound}: a median of {} trials", trials[100]);
        assert!(trials[100] <= target);
    }
}
