//! One runner's hold on a campaign: it writes the rows, keeps the time, and decides when to leave.

use std::time::Duration;

use super::{Observer, Parts, derived};
use crate::base::error::Result;
use crate::contract::{Contract, Intervention};
use crate::driver::desk::Desk;
use crate::exec::slurm::site::Site;
use crate::ledger::event::{Advice, Ended, Ending, Event, Heartbeat, Paused, Pauser, Stopped};
use crate::process::clock::Clock;
use crate::store::host::{Flow, Halt, Host};
use crate::store::inbox::{self, Order};
use crate::store::journal::Journal;
use crate::store::layout::{CLUSTER, SCRATCH};
use crate::store::supervisor::Supervisor;
use crate::store::tree;

pub struct Session {
    journal: Journal,
    pub parts: Parts,
    observer: Option<Observer>,
    /// Is shown each row, where a driver outside the runner waits.
    pub desk: Option<std::sync::Arc<Desk>>,
    contract: Contract,
    /// The active time of earlier runners, and the clock's reading when this one began.
    inherited: Duration,
    began: Duration,
    /// The active time of the last row that was no heartbeat.
    waiting_since: Duration,
}

fn exhausted(reason: String) -> Flow<()> {
    Err(Halt::End(Ending::BudgetExhausted, reason))
}

pub fn cancelled() -> Halt {
    Halt::End(Ending::Cancelled, "the operator cancelled it".to_owned())
}

pub fn paused_by_operator() -> Paused {
    Paused::new(Pauser::Operator, "`inquest resume`, or the launch with --resume, goes on")
}

impl Session {
    pub fn new(
        journal: Journal,
        contract: &Contract,
        parts: Parts,
        observer: Option<Observer>,
    ) -> Result<Self> {
        Supervisor::announce(&*journal.disk, &journal.record.dir)?;
        let inherited = Duration::from_millis(journal.state().active_ms);
        let mut session = Self {
            journal,
            began: parts.clock.elapsed(),
            parts,
            observer,

            contract: contract.clone(),
            desk: None,

            inherited,
            waiting_since: inherited,
        };
        derived::remove_report(&session.journal.record.dir);
        if let Some(torn) = session.journal.set_tail_aside()? {
            session.append(torn.into())?;
            derived::write_all(&mut session.journal)?;
        }
        Ok(session)
    }

    fn active(&self) -> Duration {
        self.inherited + self.parts.clock.elapsed().saturating_sub(self.began)
    }

    pub fn append(&mut self, event: Event) -> Result<()> {
        let active = self.active();
        let row = self.journal.append(event, self.parts.clock.now(), active.as_millis() as u64)?;
        if !matches!(row.event, Event::Heartbeat(_)) {
            self.waiting_since = active;
        }
        if self.state().claims_changed_at == row.seq || matches!(row.event, Event::Started(_)) {
            derived::write_ledger(&self.journal)?;
        }
        self.desk.iter().for_each(|desk| desk.show(&row, self.state()));
        if let Some(observer) = &mut self.observer {
            observer(&row, self.journal.state());
        }
        Ok(())
    }

    /// Halts on a signal or when time is up, and records a heartbeat if one is due. A wait for a
    /// command has `vitals`.
    pub fn beat(&mut self, vitals: Option<Heartbeat>) -> Flow<()> {
        match self.parts.interrupt.pending() {
            Some(_)
                if self.parts.interrupt.cancels()
                    || inbox::order(&self.journal.record.dir) == Some(Order::Cancel) =>
            {
                return Err(cancelled());
            }
            Some(signal) => return Err(Halt::Stop(format!("the runner got {signal}"))),
            None => {}
        }
        let active = self.active();
        if active >= self.contract.budget.wall.0 {
            return exhausted(format!("the wall budget of {} is spent", self.contract.budget.wall));
        }
        if let Some(deadline) =
            self.contract.budget.deadline.filter(|deadline| self.parts.clock.now() >= *deadline)
        {
            return exhausted(format!("the deadline {deadline} has passed"));
        }
        if active < Duration::from_millis(self.state().active_ms) + self.contract.execution.heartbeat.0 {
            return Ok(());
        }
        let waiting_for = vitals
            .as_ref()
            .map_or(
                "model",
                |vitals| if vitals.waiting_for.is_empty() { "command" } else { &vitals.waiting_for },
            )
            .to_owned();
        let elapsed_seconds = (active - self.waiting_since).as_millis() as f64 / 1000.0;
        self.record(Heartbeat { waiting_for, elapsed_seconds, ..vitals.unwrap_or_default() }.into())
    }

    /// The scheduled interventions whose time has come, each with its number from 1.
    fn due(&self) -> impl Iterator<Item = (usize, &Intervention)> {
        let done = self.state().iterations - u64::from(self.state().pending.is_some());
        let is_due = move |planned: &Intervention| {
            planned.at_action.is_some_and(|count| done >= count)
                || planned.at_elapsed.is_some_and(|time| self.active() >= time.0)
        };
        (1..).zip(&self.contract.intervention).filter(move |(_, planned)| is_due(planned))
    }

    /// The pause that the next boundary will bring.
    pub fn due_pause(&self) -> Flow<Option<Paused>> {
        let scheduled = self.due().filter(|(_, planned)| planned.pause).map(|(number, _)| Paused {
            intervention: Some(format!("intervention-{number}-pause")),
            ..Paused::new(
                Pauser::Intervention,
                format!("intervention {number} of the launch contract asks for it"),
            )
        });
        let mut scheduled = scheduled
            .filter(|paused| paused.intervention.iter().all(|id| !self.state().interventions.contains(id)));
        match inbox::order(&self.journal.record.dir) {
            Some(Order::Cancel) => Err(cancelled()),
            Some(Order::Pause) => Ok(Some(paused_by_operator())),
            None => Ok(scheduled.next()),
        }
    }

    /// The gap between two actions or trials: advice is recorded here, and a pause takes effect.
    pub fn boundary(&mut self) -> Flow<()> {
        let scheduled = self.due().filter_map(|(number, planned)| {
            Some(Advice { id: format!("intervention-{number}"), text: planned.advice.clone()? })
        });
        let queue: Vec<Advice> = scheduled.chain(inbox::advice(&self.journal.record.dir)).collect();
        for advice in queue {
            // A crash can come between recording a piece and removing its file.
            if !self.state().interventions.contains(&advice.id) && !self.state().advice.contains(&advice) {
                self.record(advice.clone().into())?;
            }
            inbox::delivered(&self.journal.record.dir, &advice);
        }
        self.rest()
    }

    /// Halts unless another action may begin.
    pub fn admit_action(&mut self) -> Flow<()> {
        match self.contract.budget.actions {
            most if self.state().iterations >= most => {
                exhausted(format!("the budget of {most} actions is spent"))
            }
            _ => self.boundary(),
        }
    }

    /// Halts unless another model call may begin.
    pub fn admit_tokens(&self) -> Flow<()> {
        match self.contract.budget.tokens {
            most if self.state().tokens.spent() >= most => {
                exhausted(format!("the budget of {most} tokens is spent"))
            }
            _ => Ok(()),
        }
    }

    /// Cancels the campaign's own jobs, if it ever had any, and says so if that fails.
    fn release_cluster(&self) -> Option<String> {
        let record = &self.journal.record;
        let dir = record.dir.canonicalize().ok().filter(|dir| dir.join(CLUSTER).is_dir())?;
        let site = Site::new(
            &self.contract,
            (&record.manifest.campaign_id, &dir),
            &self.parts.environment,
            Default::default(),
        );
        let cancelled = site.cancel(false);
        let _ = tree::remove(&dir.join(CLUSTER));
        cancelled
            .err()
            .map(|_| format!("; Slurm could not be reached, so run `scancel --name={}`", site.name))
    }

    /// Records why the work stopped, and brings every derived file up to date.
    pub fn settle(&mut self, halt: Halt) -> Result<()> {
        // Running out of budget, or a stall, after the answer is in takes nothing from it.
        let answered = self.state().answer().is_some();
        let (mut event, obeyed): (Event, _) = match halt {
            Halt::Fault(error) => return Err(error),
            Halt::Stop(reason) => (Stopped { reason }.into(), None),
            Halt::Pause(Paused { by: Pauser::Stall, reason, .. }) if answered => {
                (Ended { phase: Ending::Completed, reason }.into(), Some(Order::Cancel))
            }
            Halt::Pause(paused) => {
                (paused.clone().into(), (paused.by == Pauser::Operator).then_some(Order::Pause))
            }
            Halt::End(phase, reason) => {
                let phase = if answered && phase != Ending::Cancelled { Ending::Completed } else { phase };
                (Ended { phase, reason }.into(), Some(Order::Cancel))
            }
        };
        if let Event::Ended(ended) = &mut event {
            ended.reason.extend(self.release_cluster());
        }
        self.append(event)?;
        let dir = &self.journal.record.dir;
        obeyed.into_iter().for_each(|order| inbox::withdraw(dir, order));
        let _ = tree::remove(&dir.join(SCRATCH));
        derived::write_all(&mut self.journal)
    }
}

impl Host for Session {
    fn journal(&self) -> &Journal {
        &self.journal
    }

    fn clock(&self) -> &dyn Clock {
        &*self.parts.clock
    }

    fn record(&mut self, event: Event) -> Flow<()> {
        Ok(self.append(event)?)
    }

    fn tick(&mut self) -> Flow<()> {
        self.beat(None)
    }

    fn rest(&mut self) -> Flow<()> {
        self.tick()?;
        self.due_pause()?.map_or(Ok(()), |paused| Err(Halt::Pause(paused)))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        Supervisor::retire(&self.journal.record.dir);
    }
}
