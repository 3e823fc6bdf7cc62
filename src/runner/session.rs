//! One runner's hold on a campaign: it writes the rows, keeps the time and applies the budgets.

use std::time::Duration;

use super::{Observer, Parts, derived};
use crate::base::error::Result;
use crate::contract::{Budget, Contract};
use crate::ledger::event::{Ending, Event};
use crate::process::clock::Clock;
use crate::store::host::{Flow, Halt, Host};
use crate::store::journal::Journal;
use crate::store::supervisor::Supervisor;

pub struct Session {
    journal: Journal,
    pub parts: Parts,
    pub observer: Option<Observer>,
    budget: Budget,
    /// The active time of earlier runners, and the clock's reading when this one began.
    inherited: Duration,
    began: Duration,
}

fn exhausted(reason: String) -> Flow<()> {
    Err(Halt::End(Ending::BudgetExhausted, reason))
}

impl Session {
    pub fn new(journal: Journal, contract: &Contract, parts: Parts) -> Result<Self> {
        Supervisor::announce(&*journal.disk, &journal.record.dir)?;
        let (inherited, began) = (Duration::from_millis(journal.state().active_ms), parts.clock.elapsed());
        Ok(Self { journal, parts, observer: None, budget: contract.budget.clone(), inherited, began })
    }

    pub fn journal_mut(&mut self) -> &mut Journal {
        &mut self.journal
    }

    fn active(&self) -> Duration {
        self.inherited + self.parts.clock.elapsed().saturating_sub(self.began)
    }

    pub fn append(&mut self, event: Event) -> Result<()> {
        let row = self.journal.append(event, self.parts.clock.now(), self.active().as_millis() as u64)?;
        if self.state().claims_changed_at == row.seq || row.seq == 1 {
            derived::write_ledger(&self.journal)?;
        }
        if let Some(observer) = &mut self.observer {
            observer(&row, self.journal.state());
        }
        Ok(())
    }

    /// Halts unless another action may begin.
    pub fn admit_action(&mut self) -> Flow<()> {
        self.tick()?;
        match self.budget.actions {
            most if self.state().iterations >= most => {
                exhausted(format!("the budget of {most} actions is spent"))
            }
            _ => Ok(()),
        }
    }

    /// Halts unless another model call may begin.
    pub fn admit_tokens(&self) -> Flow<()> {
        match self.budget.tokens {
            most if self.state().tokens.spent() >= most => {
                exhausted(format!("the budget of {most} tokens is spent"))
            }
            _ => Ok(()),
        }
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
        if let Some(signal) = self.parts.interrupt.pending() {
            return Err(Halt::End(Ending::Cancelled, format!("the runner got {signal}")));
        }
        if self.active() >= self.budget.wall.0 {
            return exhausted(format!("the wall budget of {} is spent", self.budget.wall));
        }
        match self.budget.deadline {
            Some(deadline) if self.parts.clock.now() >= deadline => {
                exhausted(format!("the deadline {deadline} has passed"))
            }
            _ => Ok(()),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        Supervisor::retire(&self.journal.record.dir);
    }
}
