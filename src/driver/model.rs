//! The model driver: it asks for one turn and records the reply, whose actions the runner then takes.

use serde_json::Value;

use super::conversation::Conversation;
use super::{briefing, tools};
use crate::base::error::Result;
use crate::base::limits::CALLS_PER_REPLY;
use crate::ledger::event::{Assistant, Briefed, Call, Notice, Paused, Pauser, Protocol, ProtocolChanged};
use crate::ledger::gate;
use crate::provider::call::{BYTES_PER_TOKEN, Routes};
use crate::provider::{Prompt, Reply, Tool, Trouble, reply};
use crate::store::host::{Flow, Halt, Host};
use crate::store::transcript::Reader;

/// Replies without an action, from a model that never called a tool, after which tools count as ignored.
const IGNORED_AFTER: u32 = 2;
/// Idle turns in a row after which the model is told so. As many again pause the campaign.
pub const STALL: u32 = 8;
/// How often in a row the context is cut down for a server that finds it too long.
const OVERFLOWS: u32 = 4;

pub struct ModelDriver {
    routes: Routes,
    task: String,
    tools: Vec<Tool>,
    schema: Value,
    spelled_out: String,
    context: Option<(Conversation, Reader)>,
    /// The most bytes in a request. It falls when the server shows that they make more tokens than thought.
    ceiling: usize,
    overflows: u32,
    just_compacted: bool,
}

impl ModelDriver {
    pub fn new(routes: Routes, task: String) -> Result<Self> {
        let (tools, ceiling) = (tools::tools()?, (routes.prompt_tokens() * BYTES_PER_TOKEN) as usize);
        let (schema, spelled_out) = (tools::action_schema(&tools), tools::prompt_with_actions(&tools));
        Ok(Self {
            routes,
            task,
            tools,
            schema,
            spelled_out,
            context: None,
            ceiling,
            overflows: 0,
            just_compacted: false,
        })
    }

    /// Records one thing: a briefing, a notice, a change of protocol, or the model's reply.
    pub fn turn(&mut self, host: &mut dyn Host) -> Flow<()> {
        let (state, dialogue) = (host.state(), &host.state().dialogue);
        if dialogue.briefing.is_none() {
            return self.brief(host, 0);
        }
        if dialogue.protocol == Protocol::Tools
            && !dialogue.has_used_tools
            && dialogue.silent_turns >= IGNORED_AFTER
        {
            return self.change_protocol(
                host,
                Protocol::Schema,
                "the server seems to ignore tools".to_owned(),
            );
        }
        let idle = dialogue.idle_streak;
        if idle >= 2 * STALL && dialogue.told_of_stall {
            let reason =
                format!("the model has stalled: its last {idle} turns were refused or brought nothing new");
            return Err(Halt::Pause(Paused::new(Pauser::Stall, reason)));
        }
        let about_stall = idle >= STALL && !dialogue.told_of_stall;
        if about_stall || dialogue.needs_nudge {
            let matter = match about_stall {
                true => {
                    "Your last turns were all refused or brought nothing new. Change course, or the campaign will be paused as stalled."
                }
                false => {
                    "That reply held no action, or more than one. Call a tool, or reply with one JSON object {\"action\": NAME, ...}."
                }
            };
            let text = format!("{matter} Next: {}.", gate::next_step(state));
            return host.record(Notice { text, about_stall }.into());
        }
        self.ask(host)
    }

    fn ask(&mut self, host: &mut dyn Host) -> Flow<()> {
        self.catch_up(host)?;
        let protocol = host.state().dialogue.protocol;
        let conversation = self.context.as_ref().map(|(conversation, _)| conversation);
        let messages = conversation.map_or(&[][..], |conversation| &conversation.messages);
        let prompt = match protocol {
            Protocol::Tools => Prompt { system: tools::PROMPT, tools: &self.tools, schema: None, messages },
            Protocol::Schema => {
                Prompt { system: &self.spelled_out, tools: &[], schema: Some(&self.schema), messages }
            }
            Protocol::Text => Prompt { system: &self.spelled_out, tools: &[], schema: None, messages },
        };
        let body = self.routes.encode(prompt)?;
        let sent = body.len();
        if sent > self.ceiling
            && (conversation.is_some_and(Conversation::has_replies) || !self.just_compacted)
        {
            let keep = if self.just_compacted { 0 } else { self.room() / 3 };
            return self.brief(host, keep);
        }
        let failure = match self.routes.exchange(host, prompt, body)? {
            Ok((reply, exchange)) => {
                (self.overflows, self.just_compacted) = (0, false);
                // No tokenizer makes more than a token of a byte, so a count beyond that is not believed.
                if let Some(tokens) = reply
                    .usage
                    .map(|usage| usage.prompt_tokens)
                    .filter(|tokens| (1..=sent as u64).contains(tokens))
                {
                    self.ceiling =
                        self.ceiling.min((self.routes.prompt_tokens() * sent as u64 / tokens) as usize);
                }
                let calls = calls_of(&reply, host.state().rows + 1);
                return host.record(Assistant { text: reply.text, calls, exchange }.into());
            }
            Err(failure) => failure,
        };
        match (failure.trouble, protocol) {
            (Trouble::Unsupported, Protocol::Tools) => {
                self.change_protocol(host, Protocol::Schema, failure.message)
            }
            (Trouble::Unsupported, Protocol::Schema) => {
                self.change_protocol(host, Protocol::Text, failure.message)
            }
            (Trouble::Overflow, _) if self.overflows < OVERFLOWS => {
                self.overflows += 1;
                self.ceiling = self.ceiling.min((sent * 3 / 4).max(self.fixed_bytes() + 4000));
                self.brief(host, if self.overflows == 1 { self.room().min(sent) / 4 } else { 0 })
            }
            _ => Err(Halt::Pause(Paused::new(Pauser::Provider, failure.message))),
        }
    }

    /// About what every request holds before the ledger and the turns.
    fn fixed_bytes(&self) -> usize {
        self.spelled_out.len() + self.task.len() + 1500
    }

    fn room(&self) -> usize {
        self.ceiling.saturating_sub(self.fixed_bytes()).max(2000)
    }

    /// Starts the context anew: the task, the ledger, and the latest turns that fit into `keep` bytes.
    fn brief(&mut self, host: &mut dyn Host, keep: usize) -> Flow<()> {
        let state = host.state();
        let kept = self.context.take().and_then(|(conversation, _)| conversation.recent(keep));
        let text = format!(
            "{}\n\n{}",
            self.task,
            briefing::situation(state, (self.room() / 3).clamp(1500, briefing::ROOM))
        );
        let briefing = Briefed { from_seq: kept.unwrap_or(state.rows + 1), text };
        self.just_compacted = true;
        host.record(briefing.into())
    }

    fn change_protocol(&mut self, host: &mut dyn Host, protocol: Protocol, reason: String) -> Flow<()> {
        self.context = None;
        host.record(ProtocolChanged { protocol, reason }.into())
    }

    fn catch_up(&mut self, host: &dyn Host) -> Result<()> {
        let dialogue = &host.state().dialogue;
        if let (None, Some(briefing)) = (&self.context, &dialogue.briefing) {
            let reader = host.journal().record.reader_at(briefing.from_seq)?;
            self.context = Some((Conversation::new(dialogue.protocol, briefing.text.clone()), reader));
        }
        if let Some((conversation, reader)) = &mut self.context {
            while let Some(row) = reader.next_row()? {
                conversation.absorb(row);
            }
        }
        Ok(())
    }
}

/// The reply's native calls, each with an id of its own, or else the one action in its text.
fn calls_of(reply: &Reply, seq: u64) -> Vec<Call> {
    let mut calls: Vec<Call> = Vec::new();
    for (position, mut call) in reply.calls.iter().take(CALLS_PER_REPLY).cloned().enumerate() {
        if call.id.as_deref() == Some("") || calls.iter().any(|earlier| earlier.id == call.id) {
            call.id = Some(format!("call_{seq}_{position}"));
        }
        calls.push(call);
    }
    if calls.is_empty() {
        calls.extend(reply::action(&reply.text).map(|request| Call { id: None, request }));
    }
    calls
}
