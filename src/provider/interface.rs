//! What every protocol is given, and what it gives back.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;

use super::failure::Failure;
use crate::base::error::Result;
use crate::contract::Route;
use crate::ledger::event::{Call, NativeReply};
use crate::ledger::route::{Lesson, ProviderKind, RouteKnowledge};
use crate::ledger::usage::Usage;

/// A native call that the model has made. Every later request repeats it, so its arguments are encoded once.
#[derive(Clone, Debug)]
pub struct PastCall {
    /// The id on the route that made it.
    pub id: String,
    /// The id on any other route.
    pub neutral_id: String,
    pub name: String,
    pub arguments: Box<RawValue>,
}

/// A turn as it goes back to the route that made it.
#[derive(Clone, Debug)]
pub struct OwnForm {
    pub route: String,
    pub wire: ProviderKind,
    /// A message, content blocks or output items, as the wire form has them.
    pub pieces: Vec<Box<RawValue>>,
    pub has_reasoning: bool,
}

#[derive(Clone, Debug)]
pub struct PastTurn {
    pub row: u64,
    pub text: String,
    pub calls: Vec<PastCall>,
    pub own: Option<OwnForm>,
}

/// A picture, encoded once for every request that repeats it.
#[derive(Debug)]
pub struct EncodedPicture {
    pub media_type: String,
    pub base64: String,
}

/// One part of a conversation, which belongs to no route.
#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Picture(Arc<EncodedPicture>),
    Assistant(PastTurn),
    /// The result of the last turn's call at this position.
    Tool {
        position: usize,
        text: String,
        ok: bool,
    },
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// What is asked, in every form that a route may need.
#[derive(Clone, Copy, Default)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    /// What is added to `system` on a route that takes no tools.
    pub tools_as_text: &'a str,
    /// A JSON Schema that the reply's text should follow, where no tools are offered.
    pub schema: Option<&'a Value>,
    pub messages: &'a [Message],
    /// The row at which this conversation began anew. It has only grown since. A lone question has none.
    pub began_at: Option<u64>,
}

/// One part of a conversation, as one route gets it.
#[derive(Debug)]
pub enum Entry<'a> {
    User(Cow<'a, str>),
    Picture(&'a EncodedPicture),
    Own(&'a OwnForm),
    Neutral { text: Cow<'a, str>, calls: &'a [PastCall] },
    Tool { id: &'a str, text: &'a str, ok: bool },
}

/// A request for one route, before it has a wire form.
pub struct Outgoing<'a> {
    pub route: &'a Route,
    pub knowledge: &'a RouteKnowledge,
    pub system: Cow<'a, str>,
    pub tools: &'a [Tool],
    pub schema: Option<&'a Value>,
    pub entries: Vec<Entry<'a>>,
}

impl Outgoing<'_> {
    pub fn wire(&self) -> ProviderKind {
        self.knowledge.wire(self.route.provider)
    }

    pub fn knows(&self, lesson: Lesson) -> bool {
        self.knowledge.knows(lesson)
    }

    pub fn streams(&self) -> bool {
        self.route.stream && !self.knows(Lesson::NoStream)
    }

    pub fn temperature(&self) -> Option<f64> {
        self.route.temperature.filter(|_| !self.knows(Lesson::NoTemperature))
    }

    pub fn effort(&self) -> Option<&str> {
        self.route.reasoning_effort.as_deref().filter(|_| !self.knows(Lesson::NoReasoningEffort))
    }

    /// Anthropic's models cache only what is marked, also behind a gateway that names them by their maker.
    pub fn cache_mark(&self) -> Option<Value> {
        let needs_one = match self.wire() {
            ProviderKind::Anthropic => true,
            ProviderKind::OpenAi => self.route.name.contains("anthropic/"),
            ProviderKind::OpenAiResponses => false,
        };
        (needs_one && !self.knows(Lesson::NoCacheControl)).then(|| serde_json::json!({"type": "ephemeral"}))
    }

    pub fn pictures(&self) -> impl Iterator<Item = &EncodedPicture> {
        self.entries
            .iter()
            .filter_map(|entry| if let Entry::Picture(picture) = entry { Some(*picture) } else { None })
    }

    /// The route's own turns that go back with their reasoning.
    pub fn reasoned_turns(&self) -> impl Iterator<Item = &OwnForm> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Own(own) if own.has_reasoning => Some(*own),
            _ => None,
        })
    }
}

/// Why the model stopped.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Stop {
    #[default]
    Done,
    /// It reached `max_output_tokens`.
    OutputLimit,
    /// The request left no room for a reply.
    WindowFull,
    /// It, or a filter, declined, in these words if there were any.
    Refused(String),
    /// The server could not finish it, for this reason.
    Broken(String),
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Option<Usage>,
    pub stop: Stop,
    pub native: Option<NativeReply>,
}

/// One route to a model. Encoding is apart from sending, so that a request can be measured first.
pub trait Provider: Send + Sync {
    fn route(&self) -> &Route;

    fn encode(&self, request: &Outgoing) -> Result<Vec<u8>>;

    fn send(&self, wire: ProviderKind, body: &[u8]) -> Result<Reply, Failure>;

    /// Ends the request in flight, and refuses any later one.
    fn abort(&self) {}
}
