//! One route: a request on it, what that cost, and what the route learns when it is refused.

use std::sync::Arc;
use std::time::Duration;

use super::failure::{Failure, Trouble};
use super::history;
use super::interface::{Message, Outgoing, Prompt, Provider, Reply, Stop};
use super::remedy::{self, Remedy};
use super::window::{RequestSize, WindowWatch};
use crate::base::error::Result;
use crate::base::json::depth;
use crate::base::text::clip;
use crate::ledger::event::{Event, Learned, ProtocolChanged};
use crate::ledger::route::{Lesson, RouteKnowledge};
use crate::ledger::usage::{Exchange, Usage};

/// Tokenizers give about four bytes a token for prose and fewer for code and numbers.
pub const BYTES_PER_TOKEN: u64 = 3;
/// A picture takes about as much of a window as so many bytes of text.
const PICTURE_WEIGHT: usize = 6000;
/// In a smaller window than this, the rules and the tools leave too little room to work.
const WORKABLE_WINDOW: u64 = 7000;

pub struct RouteSession {
    pub name: &'static str,
    pub provider: Arc<dyn Provider>,
    knowledge: RouteKnowledge,
    /// The clock's reading before which it is left alone, if another route can be used.
    pub shunned_until: Duration,
    watch: WindowWatch,
}

/// A request, ready to be sent on the route that made it.
pub struct Encoded {
    bytes: Vec<u8>,
    /// Its size as text, for which a picture counts as little as it does in a window.
    pub weight: usize,
    /// The part of that which is pictures, and the part which is turns with reasoning.
    pictures: usize,
    reasoned: usize,
}

/// A large picture also weighs on the size that a server allows a request.
pub fn picture_weight(encoded_bytes: usize) -> usize {
    PICTURE_WEIGHT.max(encoded_bytes / 100)
}

impl RouteSession {
    pub fn new(name: &'static str, provider: Arc<dyn Provider>) -> Self {
        Self {
            name,
            provider,
            knowledge: RouteKnowledge::default(),
            shunned_until: Duration::ZERO,
            watch: WindowWatch::default(),
        }
    }

    pub fn recall(&mut self, recorded: RouteKnowledge) {
        if self.knowledge != recorded {
            self.knowledge = recorded;
            self.watch.start_over();
        }
    }

    /// The tokens that a request may have.
    pub fn prompt_tokens(&self) -> u64 {
        let route = self.provider.route();
        let stated = route.context_tokens - route.output_tokens();
        self.knowledge.window.map_or(stated, |kept| stated.min(kept - kept / 8))
    }

    fn outgoing<'a>(&'a self, prompt: Prompt<'a>) -> Outgoing<'a> {
        history::outgoing(prompt, self.name, self.provider.route(), &self.knowledge)
    }

    pub fn encode(&self, prompt: Prompt) -> Result<Encoded> {
        let request = self.outgoing(prompt);
        let bytes = self.provider.encode(&request)?;
        let sizes = || request.pictures().map(|picture| picture.base64.len());
        let pictures = sizes().map(picture_weight).sum();
        let reasoned =
            request.reasoned_turns().flat_map(|own| &own.pieces).map(|piece| piece.get().len()).sum();
        Ok(Encoded {
            weight: bytes.len().saturating_sub(sizes().sum()) + pictures,
            bytes,
            pictures,
            reasoned,
        })
    }

    /// One request, with no retry. A reply that is of no use is a failure.
    pub fn send(&self, request: &Encoded) -> Result<Reply, Failure> {
        let mut reply =
            self.provider.send(self.knowledge.wire(self.provider.route().provider), &request.bytes)?;
        // A row must stay within the depth that its reader takes.
        reply.native.take_if(|native| depth(&native.message) > 64);
        let is_empty = reply.text.trim().is_empty() && reply.calls.is_empty();
        let failure = match &reply.stop {
            Stop::Refused(words) => Failure::new(
                Trouble::Lasting,
                format!("the model or its filter refused to answer: {}", clip(words, 300)),
            ),
            Stop::Broken(reason) => {
                Failure::passing(format!("the server could not finish the reply: {}", clip(reason, 300)))
            }
            _ if !is_empty => return Ok(reply),
            Stop::OutputLimit => Failure::new(
                Trouble::Lasting,
                format!(
                    "the reply is empty, since thinking used up the limit of {} tokens; raise `max_output_tokens` or lower `reasoning_effort`, in a fork",
                    self.provider.route().output_tokens()
                ),
            ),
            Stop::WindowFull => Failure::new(Trouble::Overflow, "the request leaves no room for a reply"),
            Stop::Done => Failure::passing("the reply is empty"),
        };
        Err(Failure { usage: reply.usage, ..failure }
            .after((reply.stop != Stop::Done).then_some(reply.text.len())))
    }

    /// What `request` is charged, given the server's count or else the bytes `received`.
    pub fn bill(&self, request: &Encoded, usage: Option<Usage>, received: usize) -> Exchange {
        let estimate = Usage {
            prompt_tokens: request.weight as u64 / BYTES_PER_TOKEN,
            completion_tokens: received as u64 / BYTES_PER_TOKEN,
            ..Usage::default()
        };
        let route = self.provider.route();
        Exchange {
            model: route.name.clone(),
            usage,
            estimated_tokens: estimate.total(),
            route: self.name.to_owned(),
            cost: route.price.map(|price| price.of(usage.unwrap_or(estimate))),
            ..Exchange::default()
        }
    }

    /// Changes the route so that it avoids `failure`, if it can, and returns the row that says so.
    pub fn adapt(&mut self, prompt: Prompt, failure: &Failure) -> Option<Event> {
        let reason = failure.message.clone();
        let remedy = remedy::find(&self.outgoing(prompt), failure)?;
        self.watch.start_over();
        Some(match remedy {
            Remedy::Protocol(protocol) => {
                self.knowledge.change_protocol(protocol);
                ProtocolChanged { protocol, reason, route: Some(self.name.to_owned()) }.into()
            }
            Remedy::Lesson(lesson) => self.learn(prompt, lesson, reason, None),
        })
    }

    fn learn(&mut self, prompt: Prompt, lesson: Lesson, reason: String, window: Option<u64>) -> Event {
        let rows = prompt
            .messages
            .iter()
            .filter_map(|message| if let Message::Assistant(turn) = message { Some(turn.row) } else { None });
        self.knowledge.learn(lesson, rows.max().map_or(0, |last| last + 1), window);
        Learned { route: self.name.to_owned(), lesson, reason, window }.into()
    }

    /// The failure that a reply is if the server has not read all of its request, and the row of what that teaches.
    pub fn check_window(
        &mut self,
        prompt: Prompt,
        request: &Encoded,
        usage: Option<Usage>,
    ) -> Option<(Failure, Option<Event>)> {
        let kept = self.watch.observe(RequestSize {
            began_at: prompt.began_at,
            plain_bytes: request.weight.saturating_sub(request.pictures + request.reasoned) as u64,
            reasoned_bytes: request.reasoned as u64,
            tokens: usage?.prompt_tokens,
        })?;
        let message = format!(
            "the server drops part of each request: it counts no more than {kept} tokens, and `context_tokens` is {}; give it that window (for Ollama, set OLLAMA_CONTEXT_LENGTH or num_ctx)",
            self.provider.route().context_tokens
        );
        let is_workable = kept >= WORKABLE_WINDOW;
        let learned =
            is_workable.then(|| self.learn(prompt, Lesson::SmallerWindow, message.clone(), Some(kept)));
        let trouble = if is_workable { Trouble::Overflow } else { Trouble::Lasting };
        Some((Failure { usage, ..Failure::new(trouble, message) }, learned))
    }
}
