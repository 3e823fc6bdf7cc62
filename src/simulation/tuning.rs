//! Whole tunings by the optimiser: what they confirm on pure noise, and what they propose.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::bare_ledger::BareLedger;
use super::dice::Dice;
use crate::driver::optimiser::{closing, entries};
use crate::evidence::trial::Spec;
use crate::ledger::action::DriverKind;
use crate::ledger::charter::{Charter, Plan};
use crate::ledger::claim::Status;
use crate::ledger::earlier_search::EarlierSearch;
use crate::ledger::state::State;

fn charter(seed: u64, improve: Value, evidence: Value) -> Charter {
    let plan = Plan::new(Some(serde_json::from_value(evidence).unwrap()), Vec::new());
    Charter { seed, plan, improve: Some(serde_json::from_value(improve).unwrap()), ..Charter::default() }
}

fn tuned(charter: Charter, mut program: impl FnMut(&Spec) -> f64) -> State {
    let mut ledger = BareLedger::under(charter);
    ledger.follow_the_plan(&mut program);
    loop {
        let entry = ledger.0.takes_entries().then(|| entries::next(&ledger.0)).flatten();
        let Some(request) = entry.or_else(|| closing::next(&ledger.0)) else { return ledger.0 };
        ledger.attempt_by(DriverKind::Plan, request, &mut program).unwrap();
    }
}

fn value(spec: &Spec, name: &str) -> f64 {
    spec.case[name].0.as_f64().unwrap()
}

fn table(more: Value) -> Value {
    let mut table =
        json!({"minimize": "x", "ranges": {"a": {"min": 0, "max": 1}}, "start": {"a": 0.9}, "candidates": 8});
    table.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    table
}

fn seeded() -> Value {
    json!({"command": ["./program", "{seed}"]})
}

/// The share of `campaigns` in which one of so many `revisions` confirms a gain.
fn confirmed(campaigns: u64, revisions: u64, improve: &Value, evidence: &Value, gain_in_x: f64) -> f64 {
    let is_confirmed = |seed: &u64| {
        (0..revisions).any(|spent_levels| {
            let mut dice = Dice::new(("tuning", seed, spent_levels));
            let mut calls = 0;
            let earlier_search = (spent_levels > 0)
                .then(|| EarlierSearch { revision: spent_levels + 1, ..Default::default() });
            let charter =
                Charter { spent_levels, earlier_search, ..charter(*seed, improve.clone(), evidence.clone()) };
            let program = |spec: &Spec| {
                calls += 1;
                dice.normal() + f64::from(calls % 2) * gain_in_x * value(spec, "a")
            };
            tuned(charter, program).verdict() == Status::Supported
        })
    };
    (0..campaigns).filter(is_confirmed).count() as f64 / campaigns as f64
}

fn noise_alone(campaigns: u64) {
    let two = table(json!({"minimize": ["x", "y"]}));
    let effort = table(json!({"effort": {"epochs": {"min": 1, "max": 9}}}));
    let folds = json!({"command": ["./program"], "cases": {"fold": [1, 2, 3]}});
    let kinds = [
        ("one objective", 1, table(json!({})), seeded(), 0.0),
        ("no seed, 3 cases", 1, table(json!({})), folds, 0.0),
        ("two objectives", 1, two.clone(), seeded(), 0.0),
        ("two objectives, one with a real gain", 1, two, seeded(), 10.0),
        ("effort", 1, effort, seeded(), 0.0),
        ("four revisions", 4, table(json!({})), seeded(), 0.0),
    ];
    for (name, revisions, improve, evidence, gain_in_x) in kinds {
        let share = confirmed(campaigns, revisions, &improve, &evidence, gain_in_x);
        println!("{name}: confirmed in {share} of {campaigns}");
        let level = if revisions > 1 { 0.05 } else { 0.025 };
        assert!(share <= level, "{name}");
    }
}

#[test]
#[ignore = "live: takes a minute"]
fn noise_is_confirmed_within_the_level_of_a_tuning() {
    noise_alone(600);
}

#[test]
fn the_optimiser_repeats_nothing_and_stops_when_the_ranges_are_used_up() {
    let whole = |when: Value| json!({"min": 1, "max": 4, "integer": true, "scale": "log", "when": when});
    let ranges = json!({
        "a": whole(json!({})),
        "kind": {"choices": ["p", "q", "r"]},
        "inner": {"choices": [true, false], "when": {"kind": ["q", "r"]}},
        "b": whole(json!({"inner": true})),
    });
    let start = json!({"a": 1, "b": 1, "kind": "p", "inner": true});
    let improve = table(json!({"ranges": ranges, "start": start, "candidates": 100}));
    let state = tuned(charter(1, improve, json!({"command": ["./program"]})), |spec| value(spec, "a"));
    let points = BTreeSet::from_iter(state.search.candidates.iter().map(|one| json!(one.values).to_string()));
    // Each `a` has one point under p, and 4 + 1 under each of q and r.
    assert_eq!([points.len(), state.search.candidates.len()], [44; 2]);
}

#[test]
fn under_noise_the_finalist_is_better_than_the_luckiest_score() {
    let regrets = (0..12).map(|seed| {
        let mut dice = Dice::new(("lucky", seed));
        let loss = |a: f64| (a - 0.3).powi(2);
        let charter = charter(seed, table(json!({"candidates": 40})), seeded());
        let state = tuned(charter, |spec| loss(value(spec, "a")) + 0.05 * dice.normal());
        let luckiest = state.search.entries.last().unwrap().leader;
        [state.search.best, luckiest]
            .map(|own| loss(state.search.candidates[own].values["a"].0.as_f64().unwrap()))
    });
    let [chosen, luckiest] = regrets.fold([0.0; 2], |sums, own| [sums[0] + own[0], sums[1] + own[1]]);
    assert!(chosen < luckiest, "{chosen} {luckiest}");
}

#[test]
fn a_noisy_check_that_binds_leaves_the_finalist_room_to_pass_its_final_test() {
    let mut evidence = seeded();
    evidence["expect"] = json!([{"metric": "x", "op": ">", "value": 0.3}]);
    let supported = (0..20).filter(|seed| {
        let mut dice = Dice::new(("bound", seed));
        let charter = charter(*seed, table(json!({"candidates": 25})), evidence.clone());
        tuned(charter, |spec| value(spec, "a") + 0.02 * dice.normal()).verdict() == Status::Supported
    });
    assert!(supported.count() >= 18);
}
