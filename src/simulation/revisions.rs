//! A crash at any point of a change-over loses nothing, and any sequence of edits ends where a fresh run would.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::dice::Dice;
use super::disk::FailingDisk;
use super::study::{Study, evidence, verified};
use crate::ledger::claim::Status;
use crate::store::changeover;
use crate::store::disk::Disk;
use crate::store::record::Record;
use crate::store::trials::with_trials;

/// Does so many renames and syncs, and then none.
struct DyingDisk(AtomicU64);

impl DyingDisk {
    fn operate(&self) -> io::Result<()> {
        let left = self.0.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1));
        left.map(drop).map_err(|_| io::Error::other("crashed"))
    }
}

impl Disk for DyingDisk {
    fn sync(&self, _: &File, _: &Path) -> io::Result<()> {
        self.operate()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.operate().and_then(|()| std::fs::rename(from, to))
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.operate()
    }
}

fn study(values: &[u64]) -> Study {
    Study::new(json!({"seed": 1, "evidence": evidence(values)}), Vec::new()).with_input("offset", "0")
}

fn edit(study: &mut Study, values: &[u64], offset: u64) {
    study.source.contract.evidence = serde_json::from_value(evidence(values)).unwrap();
    std::fs::write(study.source.folder.join("offset"), offset.to_string()).unwrap();
}

#[test]
fn a_crash_at_any_point_of_a_change_over_loses_nothing() {
    for operations in 0.. {
        let mut study = study(&[1, 2]);
        study.run(FailingDisk::sound(), 0).unwrap();
        let first = verified(&study.dir()).digest();
        edit(&mut study, &[1, 2, 150], 0);
        let has_crashed = study.run(Arc::new(DyingDisk(operations.into())), 0).is_err();
        if Record::exists(&study.dir()) {
            Record::open(&study.dir()).unwrap().fold().unwrap();
        }
        study.run(FailingDisk::sound(), 0).unwrap();
        let state = verified(&study.dir());
        assert_eq!(
            (state.verdict(), state.attempts[0].effort.reused),
            (Status::Falsified, 3),
            "{operations}"
        );
        let earlier = changeover::earlier(&study.dir());
        assert_eq!(Vec::from_iter(earlier.iter().map(|dir| verified(dir).digest())), [first]);
        if !has_crashed {
            return assert!(operations > 40, "{operations}");
        }
    }
}

/// The cases, the numbers in the two stages' scripts and in the analysis, and the operations until a crash.
type Edit = (Vec<u64>, [u64; 3], u64);

fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let cases = proptest::sample::subsequence(vec![1, 2, 3, 60, 150], 1..5);
    proptest::collection::vec((cases, [0..2u64, 0..2u64, 0..2u64], 0..200u64), 1..6)
}

fn with_edit(mut study: Study, (values, [mesh, solver, offset], _): &Edit, has_stages: bool) -> Study {
    edit(&mut study, values, 50 * offset);
    std::fs::write(study.source.folder.join("mesh"), mesh.to_string()).unwrap();
    std::fs::write(study.source.folder.join("solver"), (10 * solver).to_string()).unwrap();
    let stages = json!([{"command": ["./program", "emit", "mesh"], "inputs": []}, {"command": ["./program", "emit", "solver", "{x}"], "inputs": []}]);
    if let Some(evidence) = study.source.contract.evidence.as_mut().filter(|_| has_stages) {
        evidence.stages = serde_json::from_value(stages).unwrap();
        evidence.inputs = Some(vec!["offset".to_owned()]);
    }
    study
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_sequence_of_edits_and_crashes_gives_what_a_fresh_run_does(edits in edits(), has_stages in proptest::bool::weighted(0.7)) {
        let outcome = |study: &Study| {
            let state = verified(&study.dir());
            let record = Record::open(&study.dir()).unwrap();
            let trials = with_trials(&record, &state.attempts[0], |all| Vec::from_iter(all.map(|one| (one.case, one.seed, one.metrics))));
            (state.verdict(), trials.unwrap())
        };
        let blank = || study(&[1]).with_input("mesh", "0").with_input("solver", "0");
        let mut revised = blank();
        for edit in &edits {
            revised = with_edit(revised, edit, has_stages);
            let _ = revised.run(Arc::new(DyingDisk(edit.2.into())), edit.2);
        }
        revised.run(FailingDisk::sound(), 0).unwrap();
        let fresh = with_edit(blank(), edits.last().unwrap(), has_stages);
        fresh.run(FailingDisk::sound(), 0).unwrap();
        prop_assert_eq!(outcome(&revised), outcome(&fresh));
        changeover::earlier(&revised.dir()).iter().for_each(|dir| drop(verified(dir)));
    }
}

#[test]
fn a_power_cut_among_rows_that_are_synced_together_loses_nothing() {
    let cases = |values: &[u64]| (values.to_vec(), [1, 1, 0], 0);
    for operations in 0.. {
        let study = with_edit(
            study(&[1]).with_input("mesh", "0").with_input("solver", "0"),
            &cases(&[1, 2, 3]),
            true,
        );
        study.run(FailingDisk::sound(), 0).unwrap();
        let study = with_edit(study, &cases(&[1, 2, 3, 60]), true);
        study.create();
        let disk = FailingDisk::new(operations, Default::default());
        let has_crashed = study.run(disk.clone(), 0).is_err();
        disk.lose_power(&mut Dice::new(operations));
        study.run(FailingDisk::sound(), 0).unwrap();
        let effort = verified(&study.dir()).attempts[0].effort;
        assert_eq!((effort.reused, effort.reused_stages, effort.stages), (4, 5, 6), "{operations}");
        if !has_crashed {
            return assert!(operations > 20, "{operations}");
        }
    }
}
