//! The requests to the model and to the reviewer. Each goes to a worker, and comes back with its answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::attempts::attempt;
use super::crew::{Crew, RunnerEvent};
use super::equipment::Equipment;
use super::recorder::Recorder;
use crate::base::error::{Error, Result};
use crate::driver::model::{ModelDriver, Turn, given_up};
use crate::ledger::action::ActionId;
use crate::ledger::approval::Consent;
use crate::ledger::card::{Answered, Opinion};
use crate::ledger::claim::Approver;
use crate::ledger::event::{Approval, ReviewPlanned, Reviewed};
use crate::ledger::halt::Halt;
use crate::ledger::state::State;
use crate::process::clock::Clock;
use crate::provider::Provider;
use crate::provider::call::{Caller, Exchanged, Routes};
use crate::review::{Asked, Question, Reviewer, planner};
use crate::view::words::approval;

pub struct Models {
    model: Option<Box<ModelDriver>>,
    reviewer: Option<Box<Reviewer>>,
    pub is_asking_model: bool,
    pub is_asking_reviewer: bool,
    /// Whether a request that failed is still worth another try.
    is_wanted: Arc<AtomicBool>,
    providers: Vec<Arc<dyn Provider>>,
    clock: Arc<dyn Clock>,
}

impl Models {
    pub fn new(equipment: &Equipment, state: &State, task: &str, clock: Arc<dyn Clock>) -> Result<Self> {
        let routes = |names| Routes::new(names, &equipment.providers);
        let model =
            routes(&["model", "fallback"]).map(|routes| ModelDriver::new(routes, state, task)).transpose()?;
        let reviewer = routes(&["reviewer"]).map(Reviewer::new);
        Ok(Self {
            model: model.map(Box::new),
            reviewer: reviewer.map(Box::new),
            is_asking_model: false,
            is_asking_reviewer: false,
            is_wanted: Arc::default(),
            providers: equipment.providers.values().cloned().collect(),
            clock,
        })
    }

    pub fn stop_retrying(&self) {
        self.is_wanted.store(false, Ordering::Relaxed);
    }

    /// Ends the requests in flight, so that no server goes on writing a reply that nobody reads.
    pub fn abort(&self) {
        self.stop_retrying();
        self.providers.iter().for_each(|provider| provider.abort());
    }

    fn caller(&self, recorder: &Recorder, crew: &Crew, action: Option<ActionId>) -> Caller {
        self.is_wanted.store(true, Ordering::Relaxed);
        let is_wanted = Arc::clone(&self.is_wanted);
        let sender = crew.sender();
        Caller {
            clock: Arc::clone(&self.clock),
            in_outage: recorder.state().dialogue.in_outage,
            is_wanted: Box::new(move || is_wanted.load(Ordering::Relaxed)),
            on_event: Box::new(move |event| _ = sender.send(RunnerEvent::Route(action, Box::new(event)))),
        }
    }

    /// Takes the model's next turn. Returns the halt that it leads to.
    pub fn ask_model(&mut self, recorder: &mut Recorder, crew: &Crew) -> Result<Option<Halt>> {
        let mut model = self.model.take().ok_or_else(|| Error::damaged("the launch has no model"))?;
        let turn = model.next(recorder.run(), recorder.state())?;
        self.follow(recorder, crew, model, Some(turn))
    }

    pub fn replied(
        &mut self,
        recorder: &mut Recorder,
        crew: &Crew,
        mut model: Box<ModelDriver>,
        exchanged: Exchanged,
    ) -> Result<Option<Halt>> {
        self.is_asking_model = false;
        let turn = model.conclude(recorder.state(), exchanged);
        self.follow(recorder, crew, model, turn)
    }

    fn follow(
        &mut self,
        recorder: &mut Recorder,
        crew: &Crew,
        mut model: Box<ModelDriver>,
        turn: Option<Turn>,
    ) -> Result<Option<Halt>> {
        if let Some(Turn::Ask(request)) = turn {
            self.is_asking_model = true;
            let caller = self.caller(recorder, crew, None);
            return crew
                .call(move || {
                    model.ask(&caller, request).map(|exchanged| RunnerEvent::Replied(model, exchanged))
                })
                .map(|()| None);
        }
        self.model = Some(model);
        match turn {
            Some(Turn::Record(event)) => recorder.record(*event).map(|()| None),
            Some(Turn::Halt(halt)) => Ok(Some(halt)),
            _ => Ok(None),
        }
    }

    pub fn plan_review(recorder: &mut Recorder, action: ActionId) -> Result<()> {
        let attempt = attempt(recorder, action)?;
        let claim = recorder
            .state()
            .claim(&attempt.claim)
            .ok_or_else(|| Error::damaged("the attempt has no claim"))?;
        let plan = planner::plan(claim, &attempt.evidence)?;
        recorder.record_for(action, ReviewPlanned { plan })
    }

    /// Each answer is a row, so a pause or a crash loses at most one question.
    pub fn ask_reviewer(&mut self, recorder: &Recorder, crew: &Crew, action: ActionId) -> Result<()> {
        let mut reviewer = self.take_reviewer()?;
        let question =
            reviewer.next_question(recorder.run(), recorder.state(), attempt(recorder, action)?)?;
        self.put(recorder, crew, Some(action), reviewer, question)
    }

    pub fn ask_for_approval(&mut self, recorder: &Recorder, crew: &Crew) -> Result<()> {
        let reviewer = self.take_reviewer()?;
        let question = reviewer.about_retraction(recorder.run(), recorder.state())?;
        self.put(recorder, crew, None, reviewer, question)
    }

    fn take_reviewer(&mut self) -> Result<Box<Reviewer>> {
        self.reviewer.take().ok_or_else(|| Error::damaged("a review is due, and the launch has no reviewer"))
    }

    fn put(
        &mut self,
        recorder: &Recorder,
        crew: &Crew,
        action: Option<ActionId>,
        mut reviewer: Box<Reviewer>,
        question: Question,
    ) -> Result<()> {
        self.is_asking_reviewer = true;
        reviewer.recall(recorder.state());
        let caller = self.caller(recorder, crew, action);
        crew.call(move || {
            reviewer.ask(&caller, &question).map(|asked| RunnerEvent::Reviewed(action, reviewer, asked))
        })
    }

    pub fn answered(
        &mut self,
        recorder: &mut Recorder,
        action: Option<ActionId>,
        reviewer: Box<Reviewer>,
        asked: Asked,
    ) -> Result<Option<Halt>> {
        self.is_asking_reviewer = false;
        self.reviewer = Some(reviewer);
        match asked {
            Asked::Answered(answered) => match action {
                Some(action) => recorder.record_for(action, answered).map(|()| None),
                None => answer_retraction(recorder, answered).map(|()| None),
            },
            Asked::GivenUp(by, failure) => Ok(Some(given_up(by, failure))),
            Asked::Abandoned => Ok(None),
        }
    }

    pub fn rule(recorder: &mut Recorder, action: ActionId) -> Result<()> {
        let card = attempt(recorder, action)?
            .card
            .as_ref()
            .ok_or_else(|| Error::damaged("no review is under way"))?;
        recorder.record_for(action, Reviewed { ruling: card.aggregate() })
    }
}

/// Only a plain yes grants it.
fn answer_retraction(recorder: &mut Recorder, answered: Answered) -> Result<()> {
    let state = recorder.state();
    let request = state.approvals.front().ok_or_else(|| Error::damaged("no retraction waits"))?;
    let consent = match answered.answer {
        Opinion::Yes => Consent::Granted,
        Opinion::No => Consent::Denied,
        Opinion::Unclear | Opinion::Unusable => Consent::Referred,
    };
    let by = Approver::Reviewer;
    let text = approval::told(state, request, consent, by, Some(&answered.reason));
    let message = Some(answered.reason);
    recorder.record(Approval {
        request: request.row,
        consent,
        by,
        message,
        text,
        exchange: answered.exchange,
    })
}

impl Drop for Models {
    fn drop(&mut self) {
        self.abort();
    }
}
