//! Taking actions from a driver outside the runner. They pass the same gate as any other.

use std::sync::Arc;
use std::time::Duration;

use super::Runner;
use crate::base::error::Result;
use crate::driver::desk::{Desk, Outcome};
use crate::driver::plan;
use crate::ledger::action::{Actor, Request};
use crate::ledger::event::Acted;
use crate::store::host::{Flow, Halt, Host, TICK};

/// What came of a step, and whether the runner has left with it.
pub struct Stepped {
    pub outcome: Option<Outcome>,
    pub has_left: bool,
}

impl Runner {
    pub fn task(&self) -> &str {
        &self.task
    }

    /// Advice reaches such a driver with its next result.
    fn tell(&mut self, acted: Acted) -> Outcome {
        let advice = self.session.state().advice.iter().filter(|advice| !self.told.contains(&advice.id));
        let text = advice.fold(acted.text, |text, advice| {
            format!("{text}\n\nAdvice from the operator (it changes no claim):\n{}", advice.text)
        });
        self.told = self.state().advice.iter().map(|advice| advice.id.clone()).collect();
        Outcome { ok: acted.ok, text }
    }

    /// Takes all that comes before an outside driver's turn.
    fn make_way(&mut self) -> Flow<()> {
        while self.take_own_action()?.is_some() {}
        if self.needs_driver() { Ok(()) } else { Err(self.conclusion("")) }
    }

    fn take(&mut self, request: Request) -> Flow<Outcome> {
        self.make_way()?;
        self.act(Actor::Agent, request).map(|acted| self.tell(acted))
    }

    /// Takes `request` after the plan. Without one, takes the plan's next action or a model's turn, if there is either.
    pub fn step(&mut self, request: Option<Request>) -> Result<Stepped> {
        let mut outcome = None;
        let flow = (|| {
            outcome = match request {
                Some(request) => Some(self.take(request)?),
                None => self.take_own_action()?.map(|acted| self.tell(acted)),
            };
            if outcome.is_none() && self.model.is_some() && self.needs_driver() {
                self.ask_model()?;
                outcome = Some(Outcome { ok: true, text: "the model took a turn".to_owned() });
            }
            let is_over = !self.needs_driver() && plan::next(self.state()).is_none();
            if is_over || self.state().summary.is_some() {
                Err(self.conclusion(super::GAVE_UP))
            } else {
                Ok(())
            }
        })();
        Ok(Stepped { has_left: self.leave_on(flow)?, outcome })
    }

    /// Heeds the operator and the clock between two steps, and says whether the runner has left.
    pub fn idle(&mut self) -> Result<bool> {
        let flow = self.session.boundary();
        self.leave_on(flow)
    }

    fn leave_on(&mut self, flow: Flow<()>) -> Result<bool> {
        flow.map_or_else(|halt| self.session.settle(halt).map(|()| true), |()| Ok(false))
    }

    /// Leaves because the driver has. An answer that is in completes the campaign.
    pub fn dismiss(&mut self, reason: &str) -> Result<()> {
        let state = self.state();
        let is_done = state.answer().is_some() && state.pending.is_none() && plan::next(state).is_none();
        self.session.settle(if is_done { self.conclusion("") } else { Halt::Stop(reason.to_owned()) })
    }

    pub fn open_desk(&mut self) -> Arc<Desk> {
        Arc::clone(self.session.desk.insert(Desk::new(&self.task, self.session.journal().state())))
    }

    /// Takes the next request at `desk`, if one comes soon, and says whether it was accepted and new.
    pub(super) fn serve(&mut self, desk: &Desk, patience: Duration, note: &str) -> Flow<bool> {
        self.session.boundary()?;
        let Some(request) = desk.next(patience) else { return Ok(false) };
        let outcome = self.take(request)?;
        desk.answer(Outcome { text: outcome.text + note, ..outcome });
        Ok(self.state().dialogue.idle_streak == 0)
    }

    fn host_until_halt(&mut self, desk: &Desk) -> Flow<()> {
        if self.state().pending.is_some()
            && let Some(acted) = self.take_own_action()?
        {
            desk.answer(self.tell(acted));
        }
        loop {
            self.make_way()?;
            while desk.next(Duration::ZERO).is_none() {
                self.session.boundary()?;
                desk.next(TICK);
            }
            self.serve(desk, Duration::ZERO, "")?;
        }
    }

    /// Serves `desk` until the campaign ends or pauses, or its client leaves.
    pub fn host(&mut self, desk: &Desk) -> Result<()> {
        match self.host_until_halt(desk) {
            Err(Halt::Stop(_)) | Ok(()) => self.dismiss("the MCP client left, or a signal came"),
            Err(halt) => self.session.settle(halt),
        }
    }
}
