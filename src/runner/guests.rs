//! The drivers outside the runner: their requests, and what they are told. They pass the same gate as any other.

use std::sync::Arc;

use super::crew::Crew;
use super::recorder::Recorder;
use crate::base::error::Result;
use crate::base::limits::QUEUED_ADVICE;
use crate::driver::queue::{ActionOutcome, ActionQueue, Picture};
use crate::ledger::action::{ActionId, DriverKind, Request};
use crate::ledger::event::{Acted, Event};
use crate::ledger::state::State;
use crate::view::told::outcome;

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
        let queue = ActionQueue::new(task, recorder.state(), crew.knocker());
        let shown = Arc::clone(&queue);
        recorder.observers.push(Box::new(move |row, state| shown.show(row, state)));
        Arc::clone(self.queue.insert(queue))
    }

    pub fn next_request(&self) -> Option<Request> {
        self.request.clone().or_else(|| self.queue.as_ref()?.next())
    }

    /// Whether the queue holds a request that is not the one in flight.
    pub fn has_further_request(&self, state: &State) -> bool {
        let in_flight = state.foreground().filter(|pending| pending.actor == DriverKind::Agent).count();
        self.queue.as_ref().is_some_and(|queue| queue.waiting() > in_flight)
    }

    /// Records an action's outcome, and hands it over. News reaches any driver with it, and advice and `note` a guest.
    pub fn conclude(
        &mut self,
        recorder: &mut Recorder,
        action: ActionId,
        mut acted: Acted,
        note: Option<String>,
    ) -> Result<()> {
        let state = recorder.state();
        let actor = state.pending.get(&action).map(|pending| pending.actor);
        let is_guests = actor == Some(DriverKind::Agent);
        let is_heard =
            is_guests && self.queue.is_some() || self.is_listening && state.foreground().count() == 1;
        if let Some(last) = state.news.last().filter(|_| is_heard || actor == Some(DriverKind::Model)) {
            acted.text = outcome::with_news(&acted.text, state);
            acted.news_through = Some(last.row);
            acted.idle = false;
        }
        let mut parts = vec![acted.text.clone()];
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
        let picture =
            acted.picture.as_ref().filter(|_| is_heard).map(|picture| Picture::load(recorder.run(), picture));
        let told = ActionOutcome {
            job: acted.job.map(|job| job.0),
            picture: picture.transpose()?,
            ..ActionOutcome::new(acted.ok, parts.join("\n\n"))
        };
        recorder.record_for(action, acted)?;
        if let Some(queue) = self.queue.as_ref().filter(|_| is_guests) {
            queue.answer(told.clone());
        }
        self.last_outcome = Some(told);
        Ok(())
    }
}
