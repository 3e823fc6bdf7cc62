//! Random sequences of a model's actions, through the real runner. The rules are restated here from the
//! design, apart from the gate's code.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::disk::FailingDisk;
use super::study::{Study, evidence, verified};
use crate::evidence::groups;
use crate::evidence::trial::{Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{Claim, ClaimId, Grade, Kind, Relation, Status};
use crate::ledger::event::{Ending, Event};
use crate::ledger::state::State;
use crate::store::record::Record;

fn action() -> impl Strategy<Value = (&'static str, Value)> {
    let id = || select(&["root", "root", "a", "b", "c"][..]);
    let relation = select(
        &["root", "repairs", "repairs", "refines", "alternate", "succeeds", "instrument_of", "control_for"][..],
    );
    let propose = (id(), id(), relation, 0..4).prop_map(|(id, parent, relation, words)| {
        (
            "propose",
            json!({"id": id, "parent": parent, "relation": relation, "statement": format!("Claim {words}.")}),
        )
    });
    let values = proptest::collection::vec(select(&[1, 2, 3, 150][..]), 1..4);
    let control = select(vec![json!({"x": 500}), json!({"x": 500}), json!({"x": 5}), Value::Null]);
    let commit = (id(), values, select(&[100, 100, 200][..]), control, any::<[bool; 2]>()).prop_map(
        |(id, values, bound, control, [seals, background])| {
            let mut evidence = evidence(&values);
            evidence["expect"][0]["value"] = bound.into();
            evidence["control"] = control;
            evidence["files"] = if seals { json!(["offset"]) } else { json!([]) };
            ("commit", json!({"claim": id, "evidence": evidence, "background": background}))
        },
    );
    prop_oneof![
        4 => propose,
        6 => commit,
        2 => select(&["0", "-100", "200"][..]).prop_map(|offset| ("write", json!({"path": "offset", "content": offset}))),
        1 => id().prop_map(|id| ("withdraw", json!({"claim": id, "reason": "No."}))),
        1 => id().prop_map(|id| ("close", json!({"claim": id, "status": "supported"}))),
        2 => Just(("wait", json!({}))),
        1 => (1..3).prop_map(|job| ("stop", json!({"job": job}))),
        1 => id().prop_map(|id| ("trials", json!({"claim": id}))),
        1 => Just(("finish", json!({"summary": "Done."}))),
    ]
}

/// The outcomes of the repeats in each claim's latest attempt.
type RepeatedActions = std::collections::BTreeMap<ClaimId, Vec<Outcome>>;

fn check_claim(state: &State, claim: &Claim, repeats: &RepeatedActions) {
    let attempts: Vec<&Attempt> = state.attempts_of(claim).collect();
    let parent = claim.parent.as_ref().map(|id| state.claim(id).unwrap());
    match claim.relation {
        Relation::Root => assert!(parent.is_none() && claim.status != Status::Withdrawn),
        Relation::Repairs => assert_eq!(parent.unwrap().status, Status::Falsified),
        Relation::Succeeds => {
            assert!(parent.is_some_and(|parent| parent.status != Status::Open && parent.kind == claim.kind))
        }
        _ => assert_eq!(parent.unwrap().kind, Kind::Scientific),
    }
    if claim.grade == Some(Grade::Pinned) {
        return assert!(
            attempts.len() <= 1
                && attempts.iter().all(|a| Some(&a.evidence) == state.charter.plan.pinned(&claim.id))
        );
    }
    // An attempt that is stopped before its first valid trial fixes nothing, and nor does a slip.
    let fixing = |pair: &&[&Attempt]| pair[0].tally().any_valid && !pair[0].is_a_slip();
    for pair in attempts.windows(2).filter(fixing) {
        assert_eq!(pair[0].evidence.expect, pair[1].evidence.expect);
        assert_eq!(pair[1].evidence.cases.missing_from(&pair[0].evidence.cases).count(), 0);
    }
    let last = || attempts.last().unwrap().tally();
    match claim.status {
        Status::Supported => {
            assert!(last().control == Some(Outcome::Violation) && last().cases.violations == 0);
            // A case that is listed twice stands for the repeat.
            let cases = &attempts.last().unwrap().evidence.cases;
            let has_twins = groups::count(cases, &["x".to_owned()]) < cases.count();
            assert!(repeats.get(&claim.id).map_or(has_twins, |outcomes| *outcomes == [Outcome::Pass]));
            assert!(attempts.iter().all(|a| a.tally().cases.passes == 0 || a.tally().cases.violations == 0));
        }
        Status::Falsified => {
            assert!(last().cases.passes > 0 && repeats[&claim.id].contains(&Outcome::Violation))
        }
        Status::Measured => panic!("a claim with checks was only measured"),
        Status::Open | Status::Withdrawn => assert_eq!(claim.grade, None),
    }
}

fn check_step(before: &State, after: &State, repeats: &RepeatedActions) {
    for (old, new) in before.claims.iter().zip(&after.claims) {
        assert_eq!((&old.id, &old.statement, &old.parent), (&new.id, &new.statement, &new.parent));
        assert!(old.status == Status::Open || old == new, "a closed claim changed");
        let validating = before.claims.iter().any(|child| {
            child.parent.as_ref() == Some(&old.id)
                && child.kind != Kind::Scientific
                && child.status == Status::Open
        });
        assert!(old.kind != Kind::Scientific || !validating || old.attempts == new.attempts);
    }
    after.claims.iter().for_each(|claim| check_claim(after, claim, repeats));
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_sequence_of_actions_breaks_a_rule_and_verify_agrees(
        mut script in proptest::collection::vec(action(), 1..25),
        pinned in proptest::option::weighted(0.3, select(vec![vec![1], vec![1, 150]])),
        completion in select(&["answer", "repair"][..]),
    ) {
        // A `finish` is refused while an attempt is in the background.
        script.extend((1..25).map(|job| ("wait", json!({"job": job}))).take(script.iter().filter(|(_, arguments)| arguments["background"] == true).count()));
        script.push(("finish", json!({"summary": "Done.", "give_up": true})));
        let study = Study::new(json!({"completion": completion, "evidence": pinned.as_deref().map(evidence)}), script);
        study.run(FailingDisk::sound(), 0).unwrap();
        let mut fold = Record::open(&study.dir()).unwrap().fold_from_start().unwrap();
        let mut before = fold.state.clone();
        let mut repeats = RepeatedActions::new();
        while let Some(row) = fold.step().unwrap() {
            match row.event {
                Event::Committed(committed) => _ = repeats.remove(&committed.claim),
                Event::Trial(trial) if trial.role == Role::Repeat => repeats.entry(trial.claim).or_default().push(trial.outcome),
                _ => {}
            }
            check_step(&before, &fold.state, &repeats);
            before = fold.state.clone();
        }
        if before.ended.as_ref().is_some_and(|ended| ended.phase == Ending::Completed) {
            let repaired = before.claims.iter().any(|claim| claim.relation == Relation::Repairs && claim.status == Status::Supported);
            prop_assert!(before.verdict() == Status::Supported || before.verdict() == Status::Falsified && (repaired || completion == "answer"));
        }
        prop_assert_eq!(verified(&study.dir()).digest(), before.digest());
    }
}
