//! The model driver: it asks for one turn and records the reply, whose actions the runner then takes.

use std::sync::Arc;

use serde_json::Value;

use super::conversation::Conversation;
use super::{briefing, tools};
use crate::base::error::Result;
use crate::base::limits::CALLS_PER_REPLY;
use crate::ledger::event::{Assistant, Briefed, Call, Ending, Notice, Protocol, ProtocolChanged};
use crate::ledger::gate;
use crate::provider::{Prompt, Provider, Reply, Tool, Trouble, call, reply};
use crate::store::host::{Flow, Halt, Host};
use crate::store::transcript::Reader;

/// Replies without an action, from a model that never called a tool, after which tools count as ignored.
const IGNORED_AFTER: u32 = 2;

pub struct ModelDriver {
    provider: Arc<dyn Provider>,
    task: String,
    tools: Vec<Tool>,
    schema: Value,
    spelled_out: String,
    context: Option<(Conversation, Reader)>,
}

impl ModelDriver {
    pub fn new(provider: Arc<dyn Provider>, task: String) -> Result<Self> {
        let tools = tools::tools()?;
        let (schema, spelled_out) = (tools::action_schema(&tools), tools::prompt_with_actions(&tools));
        Ok(Self { provider, task, tools, schema, spelled_out, context: None })
    }

    pub fn turn(&mut self, host: &mut dyn Host) -> Flow<()> {
        let (state, dialogue) = (host.state(), &host.state().dialogue);
        let protocol = dialogue.protocol;
        if dialogue.briefing.is_none() {
            let next = state.rows + 1;
            return self.brief(host, next);
        }
        if protocol == Protocol::Tools && !dialogue.has_used_tools && dialogue.silent_turns >= IGNORED_AFTER {
            return self.change_protocol(
                host,
                Protocol::Schema,
                "the server seems to ignore tools".to_owned(),
            );
        }
        if dialogue.needs_nudge {
            let text = format!(
                "That reply held no action, or more than one. Call a tool, or reply with one JSON object \
                 {{\"action\": NAME, ...}}. Next: {}.",
                gate::next_step(state)
            );
            return host.record(Notice { text }.into());
        }
        let body = self.request(host)?;
        match call::exchange(host, &self.provider, body)? {
            Ok((reply, exchange)) => {
                let calls = calls_of(&reply, host.state().rows + 1);
                host.record(Assistant { text: reply.text, calls, exchange }.into())
            }
            Err(failure) => match (failure.trouble, protocol) {
                (Trouble::Unsupported, Protocol::Tools) => {
                    self.change_protocol(host, Protocol::Schema, failure.message)
                }
                (Trouble::Unsupported, Protocol::Schema) => {
                    self.change_protocol(host, Protocol::Text, failure.message)
                }
                _ => Err(Halt::End(Ending::Failed, failure.message)),
            },
        }
    }

    /// Starts the context anew: the task, the ledger, and the rows from `from_seq` on.
    fn brief(&mut self, host: &mut dyn Host, from_seq: u64) -> Flow<()> {
        self.context = None;
        let room = (self.provider.route().context_tokens / 2) as usize;
        let text = format!("{}\n\n{}", self.task, briefing::ledger(host.state(), room));
        host.record(Briefed { from_seq, text }.into())
    }

    fn change_protocol(&mut self, host: &mut dyn Host, protocol: Protocol, reason: String) -> Flow<()> {
        self.context = None;
        host.record(ProtocolChanged { protocol, reason }.into())
    }

    fn request(&mut self, host: &dyn Host) -> Result<Vec<u8>> {
        let dialogue = &host.state().dialogue;
        if let (None, Some(briefing)) = (&self.context, &dialogue.briefing) {
            let reader = host.journal().record.reader_at(briefing.from_seq)?;
            self.context = Some((Conversation::new(dialogue.protocol, briefing.text.clone()), reader));
        }
        let mut prompt = match dialogue.protocol {
            Protocol::Tools => Prompt { system: tools::PROMPT, tools: &self.tools, ..Prompt::default() },
            Protocol::Schema => {
                Prompt { system: &self.spelled_out, schema: Some(&self.schema), ..Prompt::default() }
            }
            Protocol::Text => Prompt { system: &self.spelled_out, ..Prompt::default() },
        };
        if let Some((conversation, reader)) = &mut self.context {
            while let Some(row) = reader.next_row()? {
                conversation.absorb(row);
            }
            prompt.messages = &conversation.messages;
        }
        self.provider.encode(prompt)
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
