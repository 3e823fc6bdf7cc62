//! The drivers outside the runner: their requests, and what they are told. They pass the same gate as any other.

use std::sync::Arc;

use super::crew::{Crew, RunnerEvent};
use super::recorder::Recorder;
use crate::base::error::Result;
use crate::base::limits::QUEUED_ADVICE;
use crate::driver::queue::{ActionOutcome, ActionQueue};
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::event::{Acted, Event};
use crate::view::outcome;

#[derive(Default)]
pub struct Guests {
    /// Where the requests of an MCP client or an agent wait.
    pub queue: Option<Arc<ActionQueue>>,
    /// The request of a program that has called the runner.
    pub request: Option<Request>,
    /// Whether that program will read the outcome of the action in flight, whoever's that is.
    pub is_listening: bool,
    pub last_outcome: Option<ActionOutcome>,
}

impl Guests {
    pub fn open_queue(&mut self, recorder: &mut Recorder, crew: &Crew, task: &str) -> Arc<ActionQueue> {
        let sender = crew.sender();
        let queue = ActionQueue::new(task, recorder.state(), move || _ = sender.try_send(RunnerEvent::Knock));
        let shown = Arc::clone(&queue);
        recorder.observers.push(Box::new(move |row, state| shown.show(row, state)));
        Arc::clone(self.queue.insert(queue))
    }

    pub fn next_request(&self) -> Option<Request> {
        self.request.clone().or_else(|| self.queue.as_ref()?.next())
    }

    /// Records an action's outcome, and hands it over. Advice reaches a guest with it, and so does `note`.
    pub fn conclude(
        &mut self,
        recorder: &mut Recorder,
        action: ActionId,
        mut acted: Acted,
        note: Option<String>,
    ) -> Result<()> {
        let is_guests =
            recorder.state().pending.get(&action).is_some_and(|pending| pending.actor == DriverKind::Agent);
        let mut parts = vec![acted.text.clone()];
        let is_heard =
            is_guests && self.queue.is_some() || self.is_listening && recorder.state().pending.len() == 1;
        if let Some((first, _)) = recorder.state().steering.untold.filter(|_| is_heard) {
            let mut reader = recorder.run().reader_at(first)?;
            while parts.len() <= QUEUED_ADVICE
                && let Some(row) = reader.next_of(&["advice"])?
            {
                if let Event::Advice(advice) = row.event {
                    parts.push(outcome::advice(&advice.text));
                    acted.advice_through = Some(row.seq);
                }
            }
        }
        parts.extend(note);
        let told = ActionOutcome { ok: acted.ok, text: parts.join("\n\n") };
        recorder.record_for(action, acted)?;
        if let Some(queue) = self.queue.as_ref().filter(|_| is_guests) {
            queue.answer(told.clone());
        }
        self.last_outcome = Some(told);
        Ok(())
    }
}
