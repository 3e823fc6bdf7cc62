//! A week of waiting, on a clock that is moved by hand.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;

use super::study::Study;
use crate::ledger::event::Heartbeat;
use crate::process::clock::Clock;
use crate::runner::recorder::Recorder;
use crate::store::journal::Journal;
use crate::store::layout::TRANSCRIPT;
use crate::store::lock::Lock;
use crate::store::record::Record;
use crate::view::campaign::snapshot::Snapshot;

const WEEK: u64 = 7 * 24 * 3600;

#[derive(Default)]
struct SetClock(AtomicU64);

impl Clock for SetClock {
    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::UNIX_EPOCH + self.elapsed()
    }

    fn elapsed(&self) -> Duration {
        Duration::from_secs(self.0.load(Ordering::Relaxed))
    }
}

#[test]
fn a_week_of_waiting_takes_little_room_and_a_crash_refunds_none_of_it() {
    let study = Study::new(json!({}), Vec::new());
    study.create();
    let clock = Arc::new(SetClock::default());
    let open = || {
        let lock = Lock::take(&study.dir()).unwrap();
        let journal =
            Journal::open(Record::open(&study.dir()).unwrap(), lock, study.services.disk.clone()).unwrap();
        Recorder::open(journal, clock.clone(), Vec::new()).unwrap()
    };
    let mut recorder = open();
    for second in (2..=WEEK).step_by(study.source.contract.execution.heartbeat.0.as_secs() as usize) {
        clock.0.store(second, Ordering::Relaxed);
        recorder.beat(Heartbeat { waiting_for: "cluster".to_owned(), ..Heartbeat::default() }).unwrap();
    }
    assert!(recorder.state().active_ms < WEEK * 1000);
    assert_eq!(Snapshot::read(recorder.run()).unwrap().updated_at, Some(clock.now()));
    assert!(study.dir().join(TRANSCRIPT).metadata().unwrap().len() < 500_000);
    drop(recorder);
    assert_eq!(open().active(), Duration::from_secs(WEEK));
}
