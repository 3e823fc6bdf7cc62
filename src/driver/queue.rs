//! Where an outside driver's requests wait for the runner. A request outlives the call that made it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::tools::CampaignKind;
use crate::base::error::Result;
use crate::base::limits::CALLS_PER_REPLY;
use crate::base::sync::locked;
use crate::ledger::action::{DriverKind, Request};
use crate::ledger::event::{self, Event, Row};
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::view::campaign::activity;
use crate::view::told::briefing;

/// What a driver is told about its action.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct ActionOutcome {
    /// False if the action was refused or cut short. A `commit` that ran is true, whatever its verdict.
    pub ok: bool,
    /// The result, or the rule that refused it and the next valid step.
    pub text: String,
    /// The id of the background job that the action has started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<u32>,
    /// The picture that a `read` shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<Picture>,
}

impl ActionOutcome {
    pub(crate) fn new(ok: bool, text: impl Into<String>) -> Self {
        Self { ok, text: text.into(), job: None, picture: None }
    }
}

/// A picture from the workspace.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Picture {
    /// Such as `image/png`.
    pub media_type: String,
    /// Its bytes, in Base64.
    pub data: String,
}

impl Picture {
    pub(crate) fn load(record: &Record, stored: &event::StoredPicture) -> Result<Self> {
        let data = BASE64_STANDARD.encode(record.read_object(stored.object)?);
        Ok(Self { media_type: stored.media_type.clone(), data })
    }
}

pub struct QueuedAction {
    pub request: Request,
    pub outcome: OnceLock<ActionOutcome>,
}

#[derive(Default)]
struct Waiting {
    /// The first is being worked on once the runner has taken it.
    queue: VecDeque<Arc<QueuedAction>>,
    /// The last action, if it was a commit whose caller may not have heard its outcome.
    unheard: Option<Arc<QueuedAction>>,
    situation: String,
    activity: String,
    /// Why no action is taken any more.
    closed: Option<String>,
}

pub struct ActionQueue {
    pub campaign_kind: CampaignKind,
    /// The rules and the task.
    pub instructions: String,
    inner: Mutex<Waiting>,
    /// Wakes the runner.
    on_arrival: Box<dyn Fn() + Send + Sync>,
}

impl ActionQueue {
    pub fn new(task: &str, state: &State, on_arrival: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        // A commit that an earlier runner left goes on, and the driver that asks for it again must join it.
        let pending =
            state.foreground().filter(|pending| pending.actor == DriverKind::Agent).map(|pending| {
                Arc::new(QueuedAction { request: pending.request.clone(), outcome: OnceLock::new() })
            });
        let inner = Waiting {
            queue: pending.collect(),
            situation: briefing::situation(state, briefing::ROOM),
            ..Waiting::default()
        };
        Arc::new(Self {
            campaign_kind: CampaignKind::of(state),
            instructions: format!("{}\n{task}", CampaignKind::of(state).prompt()),
            inner: Mutex::new(inner),
            on_arrival: Box::new(on_arrival),
        })
    }

    fn inner(&self) -> MutexGuard<'_, Waiting> {
        locked(&self.inner)
    }

    /// Queues `request`. A repeated commit, submit or wait joins the one that is under way or unheard, and so runs once.
    pub fn submit(&self, request: Request) -> Arc<QueuedAction> {
        let mut inner = self.inner();
        let is_same = |queued: &&Arc<QueuedAction>| {
            matches!(request.action.as_str(), "commit" | "submit" | "wait") && queued.request == request
        };
        if let Some(earlier) = inner.queue.iter().chain(&inner.unheard).find(is_same) {
            return Arc::clone(earlier);
        }
        let is_full = (inner.queue.len() >= CALLS_PER_REPLY)
            .then(|| format!("{CALLS_PER_REPLY} actions are already waiting"));
        let queued = Arc::new(QueuedAction { request, outcome: OnceLock::new() });
        match inner.closed.clone().or(is_full) {
            Some(reason) => _ = queued.outcome.set(ActionOutcome::new(false, format!("refused: {reason}"))),
            None => inner.queue.push_back(Arc::clone(&queued)),
        }
        (self.on_arrival)();
        queued
    }

    /// The caller has its outcome, so the same commit again is a new attempt.
    pub fn heard(&self, queued: &Arc<QueuedAction>) {
        self.inner().unheard.take_if(|last| Arc::ptr_eq(last, queued));
    }

    pub fn next(&self) -> Option<Request> {
        self.inner().queue.front().map(|queued| queued.request.clone())
    }

    /// How many requests have no answer.
    pub fn waiting(&self) -> usize {
        self.inner().queue.len()
    }

    /// Answers the request that was next.
    pub fn answer(&self, outcome: ActionOutcome) {
        let mut inner = self.inner();
        if let Some(queued) = inner.queue.pop_front() {
            inner.unheard = outcome.ok.then(|| Arc::clone(&queued));
            let _ = queued.outcome.set(outcome);
        }
    }

    /// Refuses every request, from now on.
    pub fn close(&self, reason: &str) {
        let mut inner = self.inner();
        inner.queue.drain(..).for_each(|queued| {
            _ = queued.outcome.set(ActionOutcome::new(false, format!("not done: {reason}")))
        });
        inner.closed = Some(reason.to_owned());
    }

    pub fn show(&self, row: &Row, state: &State) {
        let mut inner = self.inner();
        inner.activity = activity::activity(state).unwrap_or_default();
        if matches!(
            row.event,
            Event::Acted(_)
                | Event::Advice(_)
                | Event::Committed(_)
                | Event::JobEnded(_)
                | Event::Approval(_)
        ) {
            inner.situation = briefing::situation(state, briefing::ROOM);
        }
    }

    /// What the runner is working on, in a line.
    pub fn activity(&self) -> String {
        self.inner().activity.clone()
    }

    pub fn status(&self) -> String {
        let inner = self.inner();
        let under_way = (!inner.activity.is_empty()).then(|| format!("Under way: {}", inner.activity));
        [Some(inner.situation.clone()), inner.closed.clone().or(under_way)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n")
    }
}
