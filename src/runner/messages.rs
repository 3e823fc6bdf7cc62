//! What the dispatcher does with each message that it takes.

use super::crew::{Chore, RunnerEvent};
use super::dispatcher::Dispatcher;
use crate::base::error::Result;
use crate::evidence::trial::Interruption;
use crate::exec::backend::interface::Report;
use crate::exec::runtime::data;
use crate::ledger::event::{Advice, Heartbeat};
use crate::ledger::halt::Halt;
use crate::store::inbox;

impl Dispatcher {
    pub(super) fn take(&mut self, message: RunnerEvent) -> Result<()> {
        let recorder = &mut self.recorder;
        let trouble = match message {
            RunnerEvent::Backend(report) => return self.take_report(report),
            RunnerEvent::Chore(chore) => {
                self.crew.chores -= 1;
                self.take_chore(chore?)?
            }
            RunnerEvent::Route(action, event) => return recorder.append(action, *event, recorder.moment()),
            RunnerEvent::Replied(model, exchanged) => {
                self.models.replied(recorder, &self.crew, model, exchanged)?
            }
            RunnerEvent::Reviewed(action, reviewer, asked) => {
                self.models.answered(recorder, action, reviewer, asked)?
            }
            RunnerEvent::Failed(error) => return Err(error),
            RunnerEvent::Advice(advice) => return self.take_advice(advice),
            RunnerEvent::Extension(more) => {
                recorder.extend(more)?;
                self.attempts.follow_limits(recorder);
                None
            }
            // The reviewer's reply must meet the request that it was asked about.
            RunnerEvent::Approval(_)
                if self.models.is_asking_reviewer && !recorder.state().awaits_operator() =>
            {
                None
            }
            RunnerEvent::Approval(answer) => return recorder.approve(*answer),
            RunnerEvent::Cut(cut) => {
                self.crew.commands.values().for_each(|control| control.stop());
                self.models.stop_retrying();
                return recorder.record(cut);
            }
            RunnerEvent::Heartbeat => return self.beat(),
            RunnerEvent::Stop(halt) => {
                self.stop.get_or_insert(halt);
                None
            }
            RunnerEvent::Pause(pause) => {
                self.pause = pause;
                None
            }
            RunnerEvent::Knock => None,
        };
        self.note_trouble(trouble);
        Ok(())
    }

    pub(super) fn take_report(&mut self, report: Report) -> Result<()> {
        self.attempts.backend.note(&report);
        match report {
            Report::Ended(job, end) => {
                let trouble = self.attempts.end_job(&mut self.recorder, job, end)?;
                self.note_trouble(trouble);
            }
            Report::Queue(queue) if !self.attempts.flights.is_empty() => self.recorder.record(queue)?,
            Report::Hosts(hosts) => self.recorder.record(hosts)?,
            Report::Trouble(trouble) => {
                self.stop.get_or_insert(Halt::Cluster(self.contract.execution.backend.title(), trouble));
            }
            Report::Failed(error) => return Err(error),
            Report::Queue(_) | Report::Housekeeping(_) => {}
        }
        Ok(())
    }

    /// Returns the pause that it makes due.
    fn take_chore(&mut self, chore: Chore) -> Result<Option<Halt>> {
        match chore {
            Chore::Surveyed(Err(error)) => self.stop = Some(Halt::DataUnreadable(error)),
            // Taking the campaign up has already refused a change that the operator did not accept.
            Chore::Surveyed(Ok(found)) => {
                found.iter().try_for_each(|set| self.recorder.note_runtime(None, Some(&set.content)))?;
                data::remember(&found, &self.recorder.run().dir);
                self.is_equipped = true;
            }
            Chore::Prepared(action, prepared) => {
                return self.attempts.open(&mut self.recorder, &self.equipment.toolchain, action, *prepared);
            }
            Chore::Ran(action, completion) => {
                let acted = self.actions.ran(&mut self.crew, action, &completion)?;
                self.conclude(action, acted)?;
                let lasting = completion.fault.filter(|fault| fault.cause == Interruption::NoSandbox);
                return Ok(lasting.map(|fault| Halt::Machine {
                    claim: None,
                    cause: fault.cause,
                    detail: fault.detail,
                }));
            }
        }
        Ok(None)
    }

    /// A reply would mark as told what its request never held, so advice waits for it.
    fn take_advice(&mut self, advice: Advice) -> Result<()> {
        if !self.models.is_asking_model {
            // A crash can come between recording a piece and removing its file.
            if !self.state().steering.ids.contains(&advice.id) {
                self.recorder.record(advice.clone())?;
            }
            inbox::delivered(&self.recorder.run().dir, &advice);
        }
        Ok(())
    }

    fn beat(&mut self) -> Result<()> {
        let waiting_for = Heartbeat::waiting_for;
        let latest = self.crew.commands.values().next_back();
        let command = Heartbeat::of_commands(latest.map(|control| control.vitals().clone()).into_iter());
        let vitals = match command.or_else(|| self.attempts.backend.vitals()) {
            Some(vitals) => vitals,
            None if self.crew.chores > 0 => waiting_for("fingerprints"),
            None if !self.attempts.flights.is_empty() => waiting_for("machine"),
            None => waiting_for("model"),
        };
        self.recorder.beat(vitals)
    }
}
