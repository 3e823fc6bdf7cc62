//! How the dispatcher leaves: it ends its workers, and keeps what they had finished.

use super::crew::RunnerEvent;
use super::departure::depart;
use super::dispatcher::Dispatcher;
use crate::base::error::Result;
use crate::ledger::event::{Event, Retry};
use crate::ledger::halt::Halt;
use crate::ledger::plan;

/// A runner that leaves waits so many times for a request that it has aborted.
const LAST_WAITS: u32 = 6;

impl Dispatcher {
    /// Leaves because the driver has. An answer that is in completes the campaign.
    pub fn dismiss(&mut self, halt: Halt) -> Result<()> {
        let state = self.state();
        let is_done = !state.is_open()
            && state.approvals.is_empty()
            && state.pending.is_empty()
            && plan::next(state).is_none();
        let awaits_operator = state.awaits_operator();
        self.leave(&match halt {
            _ if is_done => Halt::Answered,
            _ if awaits_operator => Halt::Approval,
            halt => halt,
        })
    }

    /// Ends every worker, keeps the results that were finished by then, and records the departure.
    pub(super) fn leave(&mut self, halt: &Halt) -> Result<()> {
        self.has_left = true;
        self.attempts.backend.stop();
        self.crew.stop();
        self.models.abort();
        while self.attempts.backend.is_busy() || self.crew.chores > 0 {
            match self.wait() {
                Some(RunnerEvent::Backend(report)) => self.take_report(report)?,
                Some(RunnerEvent::Chore(_)) => self.crew.chores -= 1,
                Some(other) => self.take_last_word(other)?,
                None => {}
            }
        }
        self.charge_aborted_requests()?;
        if let Some(agent) = &mut self.agent {
            agent.end(&mut self.recorder)?;
        }
        depart(&mut self.recorder, &self.contract, &self.services.environment, halt)
    }

    /// A server bills a stream that was cut short, so its worker is given a moment to say how far it got.
    fn charge_aborted_requests(&mut self) -> Result<()> {
        for _ in 0..LAST_WAITS {
            if !self.models.is_asking_model && !self.models.is_asking_reviewer {
                break;
            }
            if let Some(message) = self.wait() {
                self.take_last_word(message)?;
            }
        }
        Ok(())
    }

    fn take_last_word(&mut self, message: RunnerEvent) -> Result<()> {
        match message {
            RunnerEvent::Route(action, event) => match *event {
                Event::Retry(retry) if retry.usage.is_some() || retry.estimated_tokens > 0 => {
                    let last = Retry { wait_ms: None, ..retry };
                    self.recorder.append(action, last.into(), self.recorder.moment())?;
                }
                _ => {}
            },
            RunnerEvent::Replied(..) => self.models.is_asking_model = false,
            RunnerEvent::Reviewed(..) => self.models.is_asking_reviewer = false,
            _ => {}
        }
        Ok(())
    }
}
