//! The one place that writes rows. It also keeps the campaign's time.

use std::sync::Arc;
use std::time::Duration;

use super::derived;
use crate::base::error::Result;
use crate::contract::Budget;
use crate::ledger::action::ActionId;
use crate::ledger::event::{Approval, Event, Extended, Heartbeat, Row, Runtime, RuntimeUsed};
use crate::ledger::state::State;
use crate::process::clock::Clock;
use crate::store::journal::{Journal, Moment};
use crate::store::layout::{OBJECTS, PROVENANCE, REPORT, SUMMARY};
use crate::store::pulse::Pulse;
use crate::store::record::Record;
use crate::store::supervisor::Presence;
use crate::store::{disk, inbox};

/// In a long wait the gap between heartbeat rows doubles up to this. The pulse has those in between.
const LONGEST_GAP: Duration = Duration::from_secs(600);
/// The ledger's file is left alone for this many times what it last took to write.
const LEDGER_REST: u32 = 20;

/// Is shown each row once it is synced.
pub type Observer = Box<dyn FnMut(&Row, &State) + Send>;

pub struct Recorder {
    /// It goes before the lock does.
    _presence: Presence,
    pub journal: Journal,
    pub observers: Vec<Observer>,
    /// The reused rows that are not synced yet.
    unshown: Vec<Row>,
    clock: Arc<dyn Clock>,
    /// The active time of earlier runners, and the clock's reading when this one began.
    inherited: Duration,
    began: Duration,
    /// The active times of the last row that was no heartbeat, and of the last row or pulse.
    waiting_since: Duration,
    marked_at: Duration,
    /// The last row that the ledger's file holds, and the active time until which that file rests.
    ledger_row: u64,
    ledger_rests_until: Duration,
}

impl Recorder {
    /// Clears up after the last runner, and brings the record to today's format.
    pub fn open(journal: Journal, clock: Arc<dyn Clock>, observers: Vec<Observer>) -> Result<Self> {
        let dir = journal.record.dir.clone();
        let pulse = Pulse::after(&dir, journal.cursor().head).map_or(0, |pulse| pulse.active_ms);
        let inherited = Duration::from_millis(journal.state().active_ms.max(pulse));
        let mut recorder = Self {
            _presence: Presence::announce(&*journal.disk, &dir)?,
            journal,
            observers,
            unshown: Vec::new(),
            began: clock.elapsed(),
            clock,
            inherited,
            waiting_since: inherited,
            marked_at: inherited,
            ledger_row: 0,
            ledger_rests_until: Duration::ZERO,
        };
        // A report without an ending row, as when that row was torn, describes nothing.
        for name in [REPORT, SUMMARY] {
            let _ = std::fs::remove_file(dir.join(name));
        }
        disk::remove_drafts(&dir.join(OBJECTS));
        let torn = recorder.journal.set_tail_aside()?;
        let moment = recorder.moment();
        if let Some(row) = recorder.journal.upgrade(moment)? {
            recorder.show(&row);
        }
        if let Some(torn) = torn {
            recorder.record(torn)?;
        }
        derived::write_ledger(&recorder.journal);
        recorder.ledger_row = recorder.state().rows;
        if dir.join(PROVENANCE).exists() {
            derived::write_provenance(&recorder.journal);
        }
        Ok(recorder)
    }

    pub fn state(&self) -> &State {
        self.journal.state()
    }

    pub fn run(&self) -> &Record {
        &self.journal.record
    }

    /// The budget, with all that the operator has changed since the launch.
    pub fn budget(&self) -> Budget {
        self.run().manifest.budget.with(&self.state().extra)
    }

    pub fn active(&self) -> Duration {
        self.inherited + self.clock.elapsed().saturating_sub(self.began)
    }

    pub fn moment(&self) -> Moment {
        Moment { at: self.clock.now(), active_ms: self.active().as_millis() as u64 }
    }

    /// Records an event of the campaign as a whole.
    pub fn record(&mut self, event: impl Into<Event>) -> Result<()> {
        self.append(None, event.into(), self.moment())
    }

    pub fn record_for(&mut self, action: ActionId, event: impl Into<Event>) -> Result<()> {
        self.append(Some(action), event.into(), self.moment())
    }

    pub fn append(&mut self, action: Option<ActionId>, event: Event, moment: Moment) -> Result<()> {
        self.flush()?;
        let row = self.journal.append(action, event, moment)?;
        self.note(&row);
        Ok(())
    }

    /// Records a result that was reused. It is synced with others, at the next `flush` or row of another kind.
    pub fn record_reused(&mut self, action: ActionId, event: impl Into<Event>) -> Result<()> {
        let row = self.journal.defer(action, event.into(), self.moment())?;
        self.unshown.push(row);
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.journal.flush()?;
        std::mem::take(&mut self.unshown).iter().for_each(|row| self.note(row));
        Ok(())
    }

    fn note(&mut self, row: &Row) {
        self.marked_at = Duration::from_millis(row.active_ms);
        if !matches!(row.event, Event::Heartbeat(_)) {
            self.waiting_since = self.marked_at;
        }
        self.show(row);
    }

    fn show(&mut self, row: &Row) {
        self.observers.iter_mut().for_each(|observer| observer(row, self.journal.state()));
    }

    /// Records a runtime or a data set, unless the record has it so.
    pub fn note_runtime(&mut self, action: Option<ActionId>, runtime: Option<&Runtime>) -> Result<()> {
        match runtime.filter(|runtime| self.state().runtimes.get(&runtime.name) != Some(runtime)) {
            Some(runtime) => {
                self.append(action, RuntimeUsed { runtime: runtime.clone() }.into(), self.moment())
            }
            None => Ok(()),
        }
    }

    /// Records an addition to the budget. A crash can come between that and removing its file.
    pub fn extend(&mut self, more: Extended) -> Result<()> {
        if !self.state().steering.ids.contains(&more.id) {
            self.record(more.clone())?;
        }
        inbox::taken_up(&self.run().dir, &more);
        Ok(())
    }

    /// Records the operator's answer, unless its request has one already.
    pub fn approve(&mut self, answer: Approval) -> Result<()> {
        let request = answer.request;
        if self.state().approvals.front().is_some_and(|waiting| waiting.row == request) {
            self.record(answer)?;
        }
        inbox::approval_taken_up(&self.run().dir, request);
        Ok(())
    }

    /// For how long there has been neither a row nor a pulse.
    pub fn silence(&self) -> Duration {
        self.active().saturating_sub(self.marked_at)
    }

    pub fn beat(&mut self, vitals: Heartbeat) -> Result<()> {
        self.journal.require_sole_writer()?;
        let moment = self.moment();
        let active = Duration::from_millis(moment.active_ms);
        let waited = active.saturating_sub(self.waiting_since);
        let heartbeat = Heartbeat { elapsed_seconds: waited.as_millis() as f64 / 1000.0, ..vitals };
        let last_row = Duration::from_millis(self.state().active_ms);
        if active.saturating_sub(last_row) >= last_row.saturating_sub(self.waiting_since).min(LONGEST_GAP) {
            return self.append(None, heartbeat.into(), moment);
        }
        self.marked_at = active;
        let pulse = Pulse {
            head: self.journal.cursor().head,
            recorded_at: moment.at,
            active_ms: moment.active_ms,
            heartbeat,
        };
        // Without a pulse, `status` is only less fresh.
        let _ = pulse.write(&self.run().dir);
        Ok(())
    }

    /// Writes the ledger's file if it is behind, and has rested.
    pub fn keep_ledger(&mut self) {
        let start = self.active();
        if self.state().claims_changed_at > self.ledger_row && start >= self.ledger_rests_until {
            derived::write_ledger(&self.journal);
            self.ledger_row = self.state().rows;
            self.ledger_rests_until = start + (self.active() - start) * LEDGER_REST;
        }
    }
}
