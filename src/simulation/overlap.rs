//! Random plans, whose results must not depend on `jobs` or on the order in which trials finish.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::disk::FailingDisk;
use super::study::{Study, evidence, verified};
use crate::ledger::state::State;
use crate::view::words::verdict;

/// The program prints its seed modulo 100 for the case `noise`.
fn pinned() -> impl Strategy<Value = Value> {
    let noisy = |bound: u64, rule: Value| json!({"command": ["./program", "noise", "{seed}"], "expect": [{"metric": "x", "op": "<", "value": bound}], "rule": rule});
    let search = |(op, bound): (&str, u64)| json!({"command": ["./program", "{x}"], "ranges": {"x": {"min": 0, "max": 60, "integer": true}}, "samples": 4, "probes": 12, "expect": [{"metric": "x", "op": op, "value": bound}]});
    prop_oneof![
        3 => select(&[("!=", 13), ("!=", 41), ("<", 50), ("<", 99)][..]).prop_map(search),
        4 => proptest::collection::btree_set(select(&[1, 2, 3, 4, 5, 150][..]), 1..5).prop_map(|values| evidence(&Vec::from_iter(values))),
        2 => select(&[10, 50, 97][..]).prop_map(move |bound| noisy(bound, json!({"kind": "rate", "at_least": 0.5, "max_trials": 30}))),
        1 => select(&[20, 50, 80][..]).prop_map(move |bound| noisy(bound, json!({"kind": "mean", "trials": 30}))),
    ]
}

fn plan() -> impl Strategy<Value = Value> {
    let relation = select(&["alternate", "alternate", "refines", "repairs", "repairs", "instrument_of"][..]);
    let claims = proptest::collection::vec((relation, any::<prop::sample::Index>(), 0..8, pinned()), 1..7);
    (pinned(), claims, 0..1000u64).prop_map(|(root, claims, seed)| {
        let mut hypotheses = vec!["root".to_owned()];
        let mut planned = Vec::new();
        for (number, (relation, parent, words, evidence)) in claims.into_iter().enumerate() {
            let id = format!("c{number}");
            let statement = format!("Claim {words}.");
            planned.push(json!({"id": id, "statement": statement, "parent": parent.get(&hypotheses), "relation": relation, "evidence": evidence}));
            hypotheses.extend((relation != "instrument_of").then_some(id));
        }
        json!({"seed": seed, "evidence": root, "claim": planned})
    })
}

fn run(plan: &Value, jobs: u64, order: u64) -> State {
    let mut contract = plan.clone();
    contract["execution"] = json!({"jobs": jobs});
    let study = Study::new(contract, Vec::new());
    study.run(FailingDisk::sound(), order).unwrap();
    verified(&study.dir())
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_plan_has_one_state_hash_for_any_jobs_and_any_finishing_order(plan in plan(), jobs in 2..9u64, order in any::<u64>()) {
        let facts = |state: &State| {
            let attempts = state.attempts_in_order().into_iter().map(|attempt| (attempt.level, verdict::standing(attempt)));
            (state.digest(), attempts.collect::<Vec<_>>(), state.ended.clone().map(|ended| (ended.phase, ended.reason)))
        };
        let alone = facts(&run(&plan, 1, 0));
        prop_assert_eq!(&facts(&run(&plan, jobs, order)), &alone);
        prop_assert_eq!(&facts(&run(&plan, 3, order ^ 1)), &alone);
    }
}
