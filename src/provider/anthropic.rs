//! Anthropic's Messages API.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::failure::Failure;
use super::http::Client;
use super::interface::{Message, Prompt, Provider, Reply};
use super::reply;
use crate::base::error::Result;
use crate::contract::Route;
use crate::ledger::usage::Usage;

pub struct Anthropic(pub Client);

/// The messages come last, so that each request's bytes begin with those of the one before.
#[derive(Serialize)]
struct MessagesBody<'a> {
    #[serde(flatten)]
    settings: Value,
    messages: Vec<WireTurn<'a>>,
}

#[derive(Serialize)]
struct WireTurn<'a> {
    role: &'static str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    ToolUse { id: String, name: &'a str, input: &'a RawValue },
    ToolResult { tool_use_id: String, content: &'a str, is_error: bool },
}

/// An id from another route may hold characters that this API rejects.
fn plain_id(id: &str) -> String {
    id.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

fn turns(messages: &[Message]) -> Vec<WireTurn<'_>> {
    let mut turns: Vec<WireTurn> = Vec::new();
    for message in messages {
        let (role, content) = match message {
            Message::User(text) => ("user", vec![Block::Text { text }]),
            Message::Tool { id, text, ok } => {
                ("user", vec![Block::ToolResult { tool_use_id: plain_id(id), content: text, is_error: !ok }])
            }
            Message::Assistant { text, calls } => {
                let uses = calls.iter().map(|call| Block::ToolUse {
                    id: plain_id(&call.id),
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

impl Provider for Anthropic {
    fn route(&self) -> &Route {
        &self.0.route
    }

    fn encode(&self, prompt: Prompt) -> Result<Vec<u8>> {
        let (route, cached) = (self.route(), json!({"type": "ephemeral"}));
        // One cache mark keeps the tools and the prompt across compactions. The top-level one follows the last message.
        let system = json!([{"type": "text", "text": prompt.system, "cache_control": cached}]);
        let mut settings = json!({"model": route.name, "max_tokens": route.output_tokens(), "system": system, "cache_control": cached});
        if let Some(temperature) = route.temperature {
            settings["temperature"] = temperature.into();
        }
        if !prompt.tools.is_empty() {
            let tools = prompt
                .tools
                .iter()
                .map(|t| json!({"name": t.name, "description": t.description, "input_schema": t.parameters}));
            settings["tools"] = tools.collect();
        }
        Ok(serde_json::to_vec(&MessagesBody { settings, messages: turns(prompt.messages) })?)
    }

    fn send(&self, body: &[u8]) -> Result<Reply, Failure> {
        let base =
            self.route().base_url.trim_end_matches('/').trim_end_matches("/messages").trim_end_matches("/v1");
        let mut headers = vec![("anthropic-version", "2023-06-01".to_owned())];
        headers.extend(self.0.key.iter().map(|key| ("x-api-key", key.clone())));
        Ok(decode(&self.0.post(&format!("{base}/v1/messages"), &headers, body)?))
    }
}

pub fn decode(json: &Value) -> Reply {
    let blocks = json["content"].as_array().map_or(&[][..], Vec::as_slice);
    let calls = blocks.iter().enumerate().filter(|(_, block)| block["type"] == "tool_use").map(
        |(position, block)| {
            // A call that was cut at the limit still arrives as an object, with arguments missing.
            let cut = json["stop_reason"] == "max_tokens" && position + 1 == blocks.len();
            reply::native_call(
                &block["id"],
                &block["name"],
                &if cut { "cut short".into() } else { block["input"].clone() },
            )
        },
    );
    let usage = Usage::read_whole(&json["usage"]);
    Reply { text: reply::text_of(&json["content"]), calls: calls.collect(), usage }
}
