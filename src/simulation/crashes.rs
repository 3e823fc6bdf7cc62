//! Crashes the runner at every write, sync and rename of a campaign, and resumes it.

use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::dice::Dice;
use super::disk::{FailingDisk, FullSpell};
use super::study::{Study, evidence, verified};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::Status;
use crate::ledger::event::Event;
use crate::ledger::state::State;
use crate::store::layout::TRANSCRIPT;
use crate::store::record::Record;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::search::ImproveView;

/// A campaign that ends with a falsified root and a repair: by plan for an even seed, else by a model.
fn campaign(seed: u64) -> Study {
    let mut dice = Dice::new(seed);
    let good: Vec<u64> = (0..=dice.below(3)).map(|step| 10 * step + dice.below(10)).collect();
    let mixed = [&good[..], &[100 + dice.below(50)]].concat();
    let mut contract =
        json!({"completion": "repair", "seed": seed, "execution": {"jobs": 3 + dice.below(2)}});
    let claim =
        |id: &str, relation: &str| json!({"id": id, "statement": id, "parent": "root", "relation": relation});
    let set = |mut value: Value, key: &str, setting: Value| {
        value[key] = setting;
        value
    };
    if seed.is_multiple_of(2) {
        contract["evidence"] = evidence(&mixed);
        contract["claim"] =
            [claim("fix", "repairs"), claim("meter", "instrument_of"), claim("other", "alternate")]
                .map(|c| set(c, "evidence", evidence(&good)))
                .into();
        return Study::new(contract, Vec::new());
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
    Study::new(contract, script)
}

/// A model commits a mistyped bound in the background, works, waits, reads its trials and retracts.
fn retracting_campaign() -> Study {
    let mut mistyped = evidence(&[5, 50]);
    mistyped["expect"][0]["value"] = 10.into();
    let script = vec![
        ("commit", json!({"claim": "root", "evidence": mistyped, "background": true})),
        ("run", json!({"command": ["./program", "1"], "background": true})),
        ("note", json!({"text": "The bound is 100."})),
        ("wait", json!({"job": 1})),
        ("trials", json!({"claim": "root"})),
        ("wait", json!({"job": 2})),
        ("retract", json!({"claim": "root", "reason": "I typed 10 for 100."})),
        ("commit", json!({"claim": "root", "evidence": evidence(&[5, 50])})),
        ("finish", json!({"summary": "Done."})),
    ];
    Study::new(json!({"execution": {"jobs": 2}}), script)
}

/// A root in parts, under each rule and key that spans runs.
fn spanning_campaign() -> Study {
    let check = |metric: &str, op: &str, value: f64| json!({"metric": metric, "op": op, "value": value});
    let known = |n: u64, op: &str| json!({"case": {"n": n}, "expect": [check("x", op, 5.0)]});
    let sweep = json!({
        "command": ["./program", "{n}", "{seed}"], "cases": {"n": [1, 2, 4]}, "rule": {"kind": "across"},
        "quantities": {"slope": {"kind": "slope", "x": "n", "y": "x"}}, "calibration": [known(0, "<"), known(9, ">")],
        "analysis": ["./program", "0", "0"], "expect": [check("slope", ">", 0.5), check("x", "==", 3.0)],
    });
    let grouped = json!({
        "command": ["./program", "{n}", "{seed}"], "cases": {"n": [98, 99]}, "expect": [check("x", ">", 5.0)],
        "rule": {"kind": "mean", "max_trials": 20, "bounds": [0, 100], "by": ["n"]},
    });
    // Only one arm has a number as its last word, so a pair counts as one run.
    let paired = json!({
        "command": ["./program", "{n}", "{last}"], "arms": {"new": {"n": 1, "last": "no"}, "old": {"n": 2, "last": 0}},
        "expect": [{"metric": "new.x", "op": "<", "other": "old.x", "factor": 0.9}],
    });
    let borrowed = json!({"trials_of": "sweep", "expect": [check("x", "<", 100.0)]});
    let parts = [("borrowed", borrowed), ("sweep", sweep), ("grouped", grouped), ("paired", paired)]
        .map(|(id, evidence)| json!({"id": id, "statement": id, "parent": "root", "relation": "part_of", "evidence": evidence}));
    Study::new(json!({"seed": 1, "alpha_split": "equal", "claim": parts}), Vec::new())
}

/// A search finds a violation and shrinks it. Its repair tries that one first, and then spends its probes.
fn searching_campaign() -> Study {
    let search = |op: &str, bound: f64| {
        json!({
            "command": ["./program", "{n}", "{seed}"], "ranges": {"n": {"min": 0, "max": 20, "integer": true}},
            "samples": 3, "probes": 10, "expect": [{"metric": "x", "op": op, "value": bound}],
        })
    };
    let repair = json!({"id": "fix", "statement": "Fix.", "parent": "root", "relation": "repairs", "evidence": search("<", 21.0)});
    let contract = json!({
        "seed": 2, "completion": "repair", "execution": {"jobs": 4}, "evidence": search("!=", 13.0), "claim": [repair],
    });
    Study::new(contract, Vec::new())
}

/// The plan tunes a range, and a judge gives the score.
fn tuning_campaign() -> Study {
    let improve =
        json!({"minimize": "x", "ranges": {"n": {"min": 0, "max": 99}}, "start": {"n": 99}, "candidates": 3});
    let evidence = json!({"command": ["./program", "0", "none"], "judge": ["./program", "{n}", "0"]});
    Study::new(json!({"seed": 1, "improve": improve, "evidence": evidence}), Vec::new())
}

/// A model makes the program better, then worse, goes back, and finishes.
fn editing_campaign() -> Study {
    let improve = json!({"minimize": "x", "editable": ["offset"], "final": {"cases": {"n": [3, 4, 5]}}});
    let evidence = json!({"command": ["./program", "{n}", "0"], "cases": {"n": [1, 2]}});
    let script = vec![
        ("edit", json!({"path": "offset", "old": "50", "new": "5"})),
        ("submit", json!({"note": "Less."})),
        ("write", json!({"path": "offset", "content": "70"})),
        ("submit", json!({"note": "More."})),
        ("restore", json!({})),
        ("finish", json!({"summary": "Done."})),
    ];
    Study::new(json!({"seed": 1, "improve": improve, "evidence": evidence}), script)
        .with_input("offset", "50")
}

/// The verdicts with their reasons and trial counts.
fn results(state: &State) -> Vec<ClaimView> {
    assert!(state.ended.is_some() && state.answer().is_some());
    ClaimView::all(state).into_iter().map(|claim| ClaimView { interrupted_trials: 0, ..claim }).collect()
}

/// What the crashes have met.
#[derive(Debug, Default)]
struct Coverage {
    points: u64,
    with_attempts_side_by_side: u64,
    with_results_out_of_order: u64,
    after_a_full_disk: u64,
}

impl Coverage {
    /// Notes what the crash has left in `study`, and returns how many results that holds.
    fn note(&mut self, study: &Study) -> u64 {
        let Ok(mut fold) = Record::open(&study.dir()).and_then(|record| record.fold_from_start()) else {
            return 0;
        };
        let mut results = 0;
        while let Some(row) = fold.step().unwrap() {
            results += match row.event {
                Event::Trial(trial) if trial.reused_from.is_some() => 0,
                Event::Trial(trial) if fold.state.improvement().is_some() => trial.arms.len() as u64,
                Event::Trial(_) => 1,
                _ => 0,
            };
        }
        let mut in_flight = fold.state.attempts_in_flight();
        self.with_attempts_side_by_side += u64::from(fold.state.attempts_in_flight().count() > 1);
        self.with_results_out_of_order +=
            u64::from(in_flight.any(|attempt| attempt.trials() > attempt.tally().trials));
        results
    }
}

/// Tries every crash point of `study`, whose operator `grants` every request or none. Returns how it ends.
fn crash_everywhere(study: &Study, seed: u64, grants: bool, coverage: &mut Coverage) -> State {
    let counting = FailingDisk::sound();
    study.run_attended(counting.clone(), seed, grants).unwrap();
    let expected = verified(&study.dir());
    let all_results = study.program.trials.load(Ordering::Relaxed);
    let points = counting.account.lock().unwrap().operations;
    for point in 0..points {
        std::fs::remove_dir_all(study.dir()).unwrap();
        let mut dice = Dice::new((seed, point));
        let mut promises = Vec::new();
        // One time in four, the recovery crashes too.
        let second = (dice.below(4) == 0).then(|| dice.below(40));
        for fails_at in [point].into_iter().chain(second) {
            // A runner waits out the shortest spell. The longer ones interrupt trials, pause it or stop it.
            let spell = FullSpell {
                at: dice.below(fails_at + 1),
                tries: [0, 0, 0, 0, 0, 7, 101, 150][dice.below(8) as usize],
            };
            let disk = FailingDisk::new(fails_at, spell);
            let _ = study.run_attended(disk.clone(), seed, grants);
            if dice.below(5) > 0 {
                disk.lose_power(&mut dice);
            }
            let mut account = disk.account.lock().unwrap();
            coverage.after_a_full_disk += u64::from(account.refused > 0 && fails_at == point);
            promises.push(std::mem::take(&mut account.promised));
        }
        let place = format!("seed {seed}, crash point {point}");
        let recorded = coverage.note(study);
        study.program.trials.store(0, Ordering::Relaxed);
        study.run_attended(FailingDisk::sound(), point, grants).expect(&place);
        assert_eq!(
            study.program.trials.load(Ordering::Relaxed),
            all_results - recorded,
            "{place}: a result ran again"
        );
        let transcript = std::fs::read(study.dir().join(TRANSCRIPT)).unwrap();
        assert!(
            promises.iter().all(|promised| transcript.starts_with(promised)),
            "{place}: a synced row is lost"
        );
        let state = verified(&study.dir());
        assert_eq!(results(&state), results(&expected), "{place}");
        assert_eq!(ImproveView::of(&state), ImproveView::of(&expected), "{place}");
        assert!(study.source.contract.model.is_some() || state.digest() == expected.digest(), "{place}");
    }
    coverage.points += points;
    expected
}

#[test]
fn a_plan_survives_every_crash_point() {
    let mut coverage = Coverage::default();
    crash_everywhere(&campaign(0), 0, true, &mut coverage);
    let Coverage { points, with_attempts_side_by_side, with_results_out_of_order, after_a_full_disk } =
        coverage;
    assert!(
        points > 100 && with_attempts_side_by_side.min(with_results_out_of_order).min(after_a_full_disk) > 10,
        "{coverage:?}"
    );
}

#[test]
fn a_model_campaign_survives_every_crash_point() {
    let mut coverage = Coverage::default();
    crash_everywhere(&campaign(1), 1, true, &mut coverage);
    assert!(coverage.points > 100);
}

#[test]
fn questions_across_runs_survive_every_crash_point() {
    let mut coverage = Coverage::default();
    let ended = crash_everywhere(&spanning_campaign(), 0, true, &mut coverage);
    assert!(ended.verdict() == Status::Supported && coverage.points > 100);
}

#[test]
fn a_guided_search_survives_every_crash_point() {
    let mut coverage = Coverage::default();
    let ended = crash_everywhere(&searching_campaign(), 0, true, &mut coverage);
    let searched = |attempt: &Attempt| attempt.finding.clone().unwrap().searched;
    let [root, repair] = [0, 1].map(|position| searched(&ended.attempts[position]));
    assert!(root.probes > 0 && (repair.known, repair.probes) == (1, 10), "{root:?} {repair:?}");
    assert!(ended.verdict() == Status::Falsified && coverage.with_results_out_of_order > 10, "{coverage:?}");
}

#[test]
fn a_tuning_survives_every_crash_point_with_each_candidate_and_one_final_test() {
    // In the second the start also tries the final cases.
    for (study, candidates, attempts) in [(tuning_campaign(), 3, 5), (editing_campaign(), 2, 5)] {
        let mut coverage = Coverage::default();
        let ended = crash_everywhere(&study, 0, true, &mut coverage);
        assert!(ended.verdict() == Status::Supported && coverage.points > 100);
        assert_eq!((ended.candidates_tried(), ended.attempts.len()), (candidates, attempts));
    }
}

fn a_retraction_survives_every_crash_point(grants: bool, verdict: Status) {
    let mut coverage = Coverage::default();
    let ended = crash_everywhere(&retracting_campaign(), 3, grants, &mut coverage);
    assert!(ended.verdict() == verdict && ended.notebook.len() == 1 && coverage.points > 100);
}

#[test]
fn a_granted_retraction_survives_every_crash_point() {
    a_retraction_survives_every_crash_point(true, Status::Supported);
}

#[test]
fn a_denied_retraction_survives_every_crash_point() {
    a_retraction_survives_every_crash_point(false, Status::Falsified);
}

#[test]
#[ignore = "live: takes minutes"]
fn ten_thousand_crash_points() {
    let mut coverage = Coverage::default();
    let mut seed: u64 = 1;
    while coverage.points < 10_000 {
        seed += 1;
        let study = if seed.is_multiple_of(5) { retracting_campaign() } else { campaign(seed) };
        crash_everywhere(&study, seed, seed.is_multiple_of(2), &mut coverage);
    }
    println!("{} campaigns: {coverage:?}", seed - 1);
}
