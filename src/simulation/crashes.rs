//! Crashes the runner at every write, sync and rename of a campaign, and resumes it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::disk::FailingDisk;
use super::{Bench, Dice, evidence, verified};
use crate::ledger::overview::ClaimView;
use crate::ledger::state::State;
use crate::store::layout::TRANSCRIPT;

/// A campaign that ends with a falsified root and a repair: by plan for an even seed, else by a model.
fn campaign(seed: u64) -> Bench {
    let mut dice = Dice::new(seed);
    let good: Vec<u64> = (0..=dice.below(3)).map(|_| dice.below(50)).collect();
    let mixed = [&good[..], &[100 + dice.below(50)]].concat();
    let mut contract = json!({"completion": "repair", "seed": seed});
    let claim =
        |id: &str, relation: &str| json!({"id": id, "statement": id, "parent": "root", "relation": relation});
    let set = |mut value: Value, key: &str, setting: Value| {
        value[key] = setting;
        value
    };
    if seed.is_multiple_of(2) {
        contract["evidence"] = evidence(&mixed);
        contract["claim"] = [claim("fix", "repairs"), claim("meter", "instrument_of")]
            .map(|c| set(c, "evidence", evidence(&good)))
            .into();
        return Bench::new(contract, Vec::new());
    }
    contract["intervention"] = json!([{"at_action": 1 + dice.below(4), "advice": "Go on."}]);
    let commit = |id: &str, values| {
        ("commit", json!({"claim": id, "evidence": set(evidence(values), "files", json!(["offset"]))}))
    };
    let script = vec![
        ("write", json!({"path": "offset", "content": "1"})),
        // If this edit were made twice, the repair would fall.
        ("edit", json!({"path": "offset", "old": "1", "new": "10"})),
        ("run", json!({"command": ["./program", "1"]})),
        commit("root", &mixed),
        ("propose", claim("fix", "repairs")),
        commit("fix", &good),
        ("finish", json!({"summary": "Done."})),
    ];
    Bench::new(contract, script)
}

/// The verdicts with their reasons and trial counts.
fn results(state: &State) -> Vec<ClaimView> {
    assert!(state.ended.is_some() && state.answer().is_some());
    ClaimView::all(state).into_iter().map(|claim| ClaimView { interrupted_trials: 0, ..claim }).collect()
}

/// Tries every crash point of the campaign `seed`, and returns how many there are.
fn crash_everywhere(seed: u64) -> u64 {
    let (bench, sound) = (campaign(seed), || Arc::new(FailingDisk::new(u64::MAX)));
    let counting = sound();
    bench.run(counting.clone()).unwrap();
    let (expected, points) = (verified(&bench.dir()), counting.ledger.lock().unwrap().operations);
    for point in 0..points {
        std::fs::remove_dir_all(bench.dir()).unwrap();
        let (mut dice, mut promises) = (Dice::new((seed, point)), Vec::new());
        // One time in four, the recovery crashes too.
        let second = (dice.below(4) == 0).then(|| dice.below(40));
        for fails_at in [point].into_iter().chain(second) {
            let disk = Arc::new(FailingDisk::new(fails_at));
            let _ = bench.run(disk.clone());
            if dice.below(5) > 0 {
                disk.lose_power(&mut dice);
            }
            promises.push(std::mem::take(&mut disk.ledger.lock().unwrap().promised));
        }
        let place = format!("seed {seed}, crash point {point}");
        bench.run(sound()).expect(&place);
        let transcript = std::fs::read(bench.dir().join(TRANSCRIPT)).unwrap();
        assert!(
            promises.iter().all(|promised| transcript.starts_with(promised)),
            "{place}: a synced row is lost"
        );
        let state = verified(&bench.dir());
        assert_eq!(results(&state), results(&expected), "{place}");
        assert!(bench.source.contract.model.is_some() || state.digest() == expected.digest(), "{place}");
    }
    points
}

#[test]
fn a_plan_survives_every_crash_point() {
    assert!(crash_everywhere(0) > 100);
}

#[test]
fn a_model_campaign_survives_every_crash_point() {
    assert!(crash_everywhere(1) > 100);
}

#[test]
#[ignore = "live: takes minutes"]
fn ten_thousand_crash_points() {
    let (mut points, mut seed) = (0, 1);
    while points < 10_000 {
        seed += 1;
        points += crash_everywhere(seed);
    }
    println!("{points} crash points in {} campaigns", seed - 1);
}
