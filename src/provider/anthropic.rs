//! Anthropic's Messages API.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::interface::{Entry, Outgoing, PastCall, Reply, Stop};
use super::wire::{self, Assembler, append, with_extra, without_nulls};
use crate::base::error::Result;
use crate::base::long_integer;
use crate::ledger::event::NativeReply;
use crate::ledger::route::{Lesson, ProviderKind};
use crate::ledger::usage::Usage;

/// The messages come last, so that each request's bytes begin with those of the one before.
#[derive(Serialize)]
struct MessagesBody<'a> {
    #[serde(flatten)]
    settings: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<MessagesTool<'a>>,
    messages: Vec<WireTurn<'a>>,
}

#[derive(Serialize)]
struct MessagesTool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct WireTurn<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Value,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        is_error: bool,
    },
    #[serde(untagged)]
    Own(&'a RawValue),
}

pub fn encode(request: &Outgoing, extra: &Map<String, Value>) -> Result<Vec<u8>> {
    // One cache mark keeps the tools and the prompt across compactions. The top-level one follows the last message.
    let cached = request.cache_mark();
    // The server refuses a mark that lasts longer than one before it, so both follow `extra`.
    let mark = with_extra(json!({"cache_control": cached}), extra).remove("cache_control");
    let system = without_nulls(json!({"type": "text", "text": request.system, "cache_control": mark}));
    let thinks =
        request.effort().is_some() && !request.knows(Lesson::NoThinking) && !extra.contains_key("thinking");
    let settings = json!({
        "model": request.route.name,
        "max_tokens": request.route.output_tokens(),
        "system": [system],
        "cache_control": cached,
        "temperature": request.temperature(),
        "thinking": thinks.then(|| json!({"type": "adaptive"})),
        "output_config": request.effort().map(|effort| json!({"effort": effort})),
        "stream": request.streams().then_some(true),
    });
    let tools = request.tools.iter().map(|tool| MessagesTool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.parameters,
    });
    let body = MessagesBody {
        settings: with_extra(settings, extra),
        tools: tools.collect(),
        messages: turns(&request.entries),
    };
    Ok(serde_json::to_vec(&body)?)
}

fn turns<'a>(entries: &'a [Entry]) -> Vec<WireTurn<'a>> {
    let mut turns: Vec<WireTurn> = Vec::new();
    for entry in entries {
        let (role, content) = match entry {
            Entry::User(text) => ("user", vec![Block::Text { text }]),
            Entry::Picture(picture) => {
                let source =
                    json!({"type": "base64", "media_type": picture.media_type, "data": picture.base64});
                ("user", vec![Block::Image { source }])
            }
            Entry::Tool { id, text, ok } => {
                ("user", vec![Block::ToolResult { tool_use_id: id, content: text, is_error: !ok }])
            }
            Entry::Own(own) => ("assistant", own.pieces.iter().map(|piece| Block::Own(piece)).collect()),
            Entry::Neutral { text, calls } => {
                let uses = calls.iter().map(|call| Block::ToolUse {
                    id: &call.neutral_id,
                    name: &call.name,
                    input: &call.arguments,
                });
                (
                    "assistant",
                    (!text.trim().is_empty())
                        .then_some(Block::Text { text })
                        .into_iter()
                        .chain(uses)
                        .collect(),
                )
            }
        };
        match turns.last_mut().filter(|last| last.role == role) {
            Some(last) => last.content.extend(content),
            None => turns.push(WireTurn { role, content }),
        }
    }
    turns
}

/// The content blocks as they go back, and whether any of them is thinking.
pub fn own_form(content: Value, calls: &[PastCall]) -> (Vec<Value>, bool) {
    let mut calls = calls.iter();
    let mut blocks = Vec::new();
    for mut block in wire::objects(content) {
        if block["type"] == "tool_use" {
            let Some(call) = calls.next() else { break };
            block["id"] = call.id.as_str().into();
            block["name"] = call.name.as_str().into();
            if !block["input"].is_object() {
                block["input"] = json!({});
            }
        }
        // The server gives blank text, and does not take it.
        if block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty()) {
            blocks.push(Value::from(without_nulls(block)));
        }
    }
    let has_thinking =
        blocks.iter().any(|block| matches!(block["type"].as_str(), Some("thinking" | "redacted_thinking")));
    (blocks, has_thinking)
}

pub fn decode(mut json: Value) -> Reply {
    let message = wire::take(&mut json, "/content");
    let blocks = message.as_array().map_or(&[][..], Vec::as_slice);
    let uses = blocks.iter().filter(|block| block["type"] == "tool_use");
    let mut calls: Vec<_> =
        uses.map(|block| wire::native_call(&block["id"], &block["name"], &block["input"])).collect();
    let stop = match json["stop_reason"].as_str() {
        Some("max_tokens") => Stop::OutputLimit,
        Some("model_context_window_exceeded") => Stop::WindowFull,
        Some("refusal") => {
            Stop::Refused(json["stop_details"]["explanation"].as_str().unwrap_or("refusal").to_owned())
        }
        _ => Stop::Done,
    };
    // A call that was cut at the limit still arrives as an object, with arguments missing.
    let is_cut = stop != Stop::Done && blocks.last().is_some_and(|last| last["type"] == "tool_use");
    if is_cut && let Some(last) = calls.last_mut() {
        wire::mark_cut(last);
    }
    Reply {
        text: wire::text_of(&message),
        calls,
        usage: Usage::read_whole(&json["usage"]),
        stop,
        native: Some(NativeReply { provider: ProviderKind::Anthropic, message }),
    }
}

#[derive(Default)]
pub struct MessagesStream {
    message: Map<String, Value>,
    usage: Map<String, Value>,
    /// Each block by its index, with the text of a call's input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    has_stopped: bool,
}

impl Assembler for MessagesStream {
    fn take(&mut self, mut event: Value) -> Result<bool, Failure> {
        Failure::within(&event).map_or(Ok(()), Err)?;
        let index = event["index"].as_u64().unwrap_or(0);
        let delta = wire::take(&mut event, "/delta");
        match event["type"].as_str() {
            Some("message_start") => self.usage = without_nulls(wire::take(&mut event, "/message/usage")),
            Some("content_block_start") => {
                let block = without_nulls(wire::take(&mut event, "/content_block"));
                self.blocks.insert(index, (block.into(), String::new()));
            }
            Some("content_block_delta") => {
                let (block, input) =
                    self.blocks.entry(index).or_insert_with(|| (json!({"type": "text"}), String::new()));
                input.push_str(delta["partial_json"].as_str().unwrap_or_default());
                for key in ["text", "thinking", "signature"] {
                    if let Some(more) = delta[key].as_str() {
                        append(&mut block[key], more);
                    }
                }
            }
            Some("message_delta") => {
                self.message.extend(without_nulls(delta));
                // Its counts are totals, and it may leave out those of the request.
                self.usage.extend(without_nulls(wire::take(&mut event, "/usage")));
            }
            Some("message_stop") => self.has_stopped = true,
            _ => {}
        }
        Ok(self.has_stopped)
    }

    fn finish(mut self: Box<Self>, _: bool) -> Option<Value> {
        let whole = |(mut block, input): (Value, String)| {
            if !input.trim().is_empty() {
                block["input"] = long_integer::parse_marked(&input).unwrap_or(input.into());
            }
            block
        };
        self.message.insert("content".to_owned(), self.blocks.into_values().map(whole).collect());
        self.message.insert("usage".to_owned(), self.usage.into());
        self.has_stopped.then_some(self.message.into())
    }
}
