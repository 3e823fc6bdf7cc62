//! The model driver: it builds each request from the transcript, and says what to record of the reply.

use super::conversation::Conversation;
use super::tools::{self, Forms};
use crate::base::error::Result;
use crate::base::limits::{CALLS_PER_REPLY, CONTEXT_CUTS, PICTURES_AT_ONCE};
use crate::ledger::event::{Assistant, Briefed, Call, Event, Notice, Pauser, ProtocolChanged};
use crate::ledger::halt::Halt;
use crate::ledger::route::{Protocol, RouteKnowledge};
use crate::ledger::state::State;
use crate::provider::call::{Caller, Exchanged, PreparedRequest, Routes};
use crate::provider::{Failure, Prompt, Reply, past, picture_weight, reply};
use crate::store::record::Record;
use crate::store::transcript::Reader;
use crate::view::told::{briefing, outcome, refusal};

/// Replies without an action, from a model that never called a tool, after which tools count as ignored.
const IGNORED_AFTER: u32 = 2;
/// Idle turns in a row after which the model is told so. As many again pause the campaign.
pub const STALL: u32 = 8;
/// A hypothesis with its instruction is repeated in the first message if it is no longer than this.
const SHORT_SUBJECT: usize = 1000;

/// What comes next in the exchange with the model.
pub enum Turn {
    Record(Box<Event>),
    Halt(Halt),
    /// This request is to be sent, by [`ModelDriver::ask`].
    Ask(PreparedRequest),
}

impl Turn {
    fn record(event: Event) -> Self {
        Self::Record(Box::new(event))
    }
}

pub fn given_up(by: Pauser, failure: Failure) -> Halt {
    Halt::Provider { by, status: failure.status, message: failure.message }
}

struct ModelContext {
    conversation: Conversation,
    reader: Reader,
    began_at: u64,
}

pub struct ModelDriver {
    routes: Routes,
    /// The rules and the hypothesis. A server that drops old messages keeps this one.
    system: String,
    task: String,
    forms: Forms,
    context: Option<ModelContext>,
    /// The most bytes in a request. It falls when the server shows that they make more tokens than thought.
    ceiling: usize,
    /// The size of the last request.
    sent: usize,
    overflows: u32,
    just_compacted: bool,
}

fn prompt<'a>(forms: &'a Forms, system: &'a str, context: Option<&'a ModelContext>) -> Prompt<'a> {
    Prompt {
        messages: context.map_or(&[], |context| &context.conversation.messages),
        began_at: context.map(|context| context.began_at),
        ..forms.prompt(system)
    }
}

fn ignores_tools(route: &RouteKnowledge) -> bool {
    route.protocol == Protocol::Tools && !route.has_used_tools && route.silent_turns >= IGNORED_AFTER
}

impl ModelDriver {
    /// `task` begins with the briefing's `subject`.
    pub fn new(routes: Routes, state: &State, task: &str) -> Result<Self> {
        let subject = briefing::subject(state);
        let campaign_kind = tools::CampaignKind::of(state);
        let task = task.strip_prefix(&subject).filter(|_| subject.len() > SHORT_SUBJECT).unwrap_or(task);
        Ok(Self {
            ceiling: routes.prompt_bytes(),
            routes,
            system: format!("{}\n{subject}", campaign_kind.prompt()),
            task: task.trim_start().to_owned(),
            forms: Forms::new(campaign_kind)?,
            sent: 0,
            context: None,
            overflows: 0,
            just_compacted: false,
        })
    }

    /// One thing: a briefing, a notice, a change of protocol, or a request.
    pub fn next(&mut self, record: &Record, state: &State) -> Result<Turn> {
        let dialogue = &state.dialogue;
        self.routes.recall(&dialogue.routes);
        self.ceiling = self.ceiling.min(self.routes.prompt_bytes());
        if dialogue.briefing.is_none() {
            return Ok(self.brief(state, 0));
        }
        if let Some((route, _)) = dialogue.routes.iter().find(|(_, route)| ignores_tools(route)) {
            let reason = "the server seems to ignore tools".to_owned();
            return Ok(Turn::record(
                ProtocolChanged { protocol: Protocol::Schema, reason, route: Some(route.clone()) }.into(),
            ));
        }
        if let Some(last) = state.news.last() {
            let text = format!("{}\nnext: {}", outcome::with_news("", state), refusal::next_step(state));
            return Ok(Turn::record(
                Notice { text, about_stall: false, news_through: Some(last.row) }.into(),
            ));
        }
        let idle = dialogue.idle_streak;
        if idle >= 2 * STALL && dialogue.told_of_stall {
            return Ok(Turn::Halt(Halt::ModelStalled(idle)));
        }
        let about_stall = idle >= STALL && !dialogue.told_of_stall;
        if about_stall || dialogue.needs_nudge {
            let text = outcome::notice(state, about_stall);
            return Ok(Turn::record(Notice { text, about_stall, news_through: None }.into()));
        }
        self.catch_up(record, state)?;
        let request = self.routes.prepare(prompt(&self.forms, &self.system, self.context.as_ref()))?;
        self.sent = request.weight();
        let has_replies = self.context.as_ref().is_some_and(|context| context.conversation.has_replies());
        if self.sent > self.ceiling && (has_replies || !self.just_compacted) {
            return Ok(self.brief(state, if self.just_compacted { 0 } else { self.room() / 3 }));
        }
        if self.context.as_ref().is_some_and(|context| context.conversation.pictures() > PICTURES_AT_ONCE) {
            return Ok(self.brief(state, PICTURES_AT_ONCE / 2 * picture_weight(0)));
        }
        Ok(Turn::Ask(request))
    }

    /// Sends the request. This waits for the server, so it is for a worker.
    pub fn ask(&mut self, caller: &Caller, request: PreparedRequest) -> Result<Exchanged> {
        self.routes.exchange(caller, prompt(&self.forms, &self.system, self.context.as_ref()), request)
    }

    /// What follows from the exchange.
    pub fn conclude(&mut self, state: &State, exchanged: Exchanged) -> Option<Turn> {
        let (reply, exchange) = match exchanged {
            Exchanged::Replied(reply, exchange) => (*reply, exchange),
            Exchanged::TooLong(failure) => return Some(self.shorten(state, failure)),
            Exchanged::GivenUp(by, failure) => return Some(Turn::Halt(given_up(by, failure))),
            Exchanged::Abandoned => return None,
        };
        self.overflows = 0;
        self.just_compacted = false;
        // No tokenizer makes more than a token of a byte, so a count beyond that is not believed.
        let sent = self.sent as u64;
        if let Some(tokens) =
            reply.usage.map(|usage| usage.prompt_tokens).filter(|tokens| (1..=sent).contains(tokens))
        {
            self.ceiling = self.ceiling.min((self.routes.prompt_tokens() * sent / tokens) as usize);
        }
        let calls = calls_of(&reply, state.rows + 1);
        Some(Turn::record(Assistant { text: reply.text, calls, exchange, reply: reply.native }.into()))
    }

    fn shorten(&mut self, state: &State, failure: Failure) -> Turn {
        if self.overflows >= CONTEXT_CUTS {
            return Turn::Halt(given_up(Pauser::Provider, failure));
        }
        self.overflows += 1;
        self.ceiling = self.ceiling.min((self.sent * 3 / 4).max(self.fixed_bytes() + 4000));
        self.brief(state, if self.overflows == 1 { self.room().min(self.sent) / 4 } else { 0 })
    }

    /// About what every request holds before the ledger and the turns.
    fn fixed_bytes(&self) -> usize {
        self.system.len() + self.forms.as_text.len() + self.task.len() + 2000
    }

    fn room(&self) -> usize {
        self.ceiling.saturating_sub(self.fixed_bytes()).max(2000)
    }

    /// Starts the context anew: the task, the ledger, and the latest turns that fit into `keep` bytes.
    fn brief(&mut self, state: &State, keep: usize) -> Turn {
        // The model has yet to see the results of its last turn, so that one gets more room.
        let recent = |context: ModelContext| {
            context.conversation.recent(keep).or_else(|| context.conversation.latest(2 * keep))
        };
        let kept = self.context.take().and_then(recent);
        let situation = briefing::situation(state, (self.room() / 3).clamp(1500, briefing::ROOM));
        let briefing = Briefed {
            from_seq: kept.unwrap_or(state.rows + 1),
            text: format!("{}\n\n{situation}", self.task),
        };
        self.just_compacted = true;
        Turn::record(briefing.into())
    }

    fn catch_up(&mut self, record: &Record, state: &State) -> Result<()> {
        let dialogue = &state.dialogue;
        if let (None, Some(briefing)) = (&self.context, &dialogue.briefing) {
            self.context = Some(ModelContext {
                conversation: Conversation::new(briefing.text.clone()),
                reader: record.reader_at(briefing.from_seq)?,
                began_at: dialogue.briefed_at,
            });
        }
        if let Some(ModelContext { conversation, reader, .. }) = &mut self.context {
            while let Some(row) = reader.next_row()? {
                conversation.absorb(record, row)?;
            }
        }
        Ok(())
    }
}

/// The reply's native calls, each with an id of its own, or else the actions in its text.
pub fn calls_of(reply: &Reply, row: u64) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    for (position, mut call) in reply.calls.iter().take(CALLS_PER_REPLY).cloned().enumerate() {
        if call.id.as_deref() == Some("") || calls.iter().any(|earlier| earlier.id == call.id) {
            call.id = Some(past::neutral_id(row, position));
        }
        calls.push(call);
    }
    if calls.is_empty() {
        calls.extend(reply::actions(&reply.text).into_iter().map(|request| Call { id: None, request }));
    }
    calls
}
