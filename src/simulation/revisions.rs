//! A crash at any point of a change-over loses nothing, and any sequence of edits ends where a fresh run would.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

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

proptest! {
    #![proptest_config(Config { cases: 40, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_sequence_of_edits_and_crashes_gives_what_a_fresh_run_does(
        edits in proptest::collection::vec((proptest::sample::subsequence(vec![1, 2, 3, 60, 150], 1..5), 0..2u64, 0..150u64), 1..6),
    ) {
        let outcome = |study: &Study| {
            let state = verified(&study.dir());
            let record = Record::open(&study.dir()).unwrap();
            let trials = with_trials(&record, &state.attempts[0], |all| Vec::from_iter(all.map(|one| (one.case, one.seed, one.metrics))));
            (state.verdict(), trials.unwrap())
        };
        let mut revised = study(&[1]);
        for (values, offset, operations) in &edits {
            edit(&mut revised, values, 50 * offset);
            let _ = revised.run(Arc::new(DyingDisk((*operations).into())), 0);
        }
        revised.run(FailingDisk::sound(), 0).unwrap();
        let (values, offset, _) = edits.last().unwrap();
        let mut fresh = study(&[1]);
        edit(&mut fresh, values, 50 * offset);
        fresh.run(FailingDisk::sound(), 0).unwrap();
        prop_assert_eq!(outcome(&revised), outcome(&fresh));
        changeover::earlier(&revised.dir()).iter().for_each(|dir| drop(verified(dir)));
    }
}
