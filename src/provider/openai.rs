//! OpenAI-compatible chat completions.

use serde::Serialize;
use serde_json::{Value, json};

use super::failure::Failure;
use super::http::Client;
use super::interface::{Message, PastCall, Prompt, Provider, Reply, Tool};
use super::reply;
use crate::base::error::Result;
use crate::contract::Route;
use crate::ledger::usage::Usage;

pub struct OpenAi(pub Client);

/// The messages come last, so that each request's bytes begin with those of the one before.
#[derive(Serialize)]
struct ChatBody<'a> {
    #[serde(flatten)]
    settings: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a, &'a Tool>>,
    messages: Vec<Wire<'a>>,
}

/// A tool, or a call of one.
#[derive(Serialize)]
struct Function<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    r#type: &'static str,
    function: T,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: &'a str,
}

fn tool_call(call: &PastCall) -> Function<'_, Called<'_>> {
    let function = Called { name: &call.name, arguments: call.arguments.get() };
    Function { id: Some(&call.id), r#type: "function", function }
}

#[derive(Serialize)]
struct Wire<'a> {
    role: &'a str,
    content: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Function<'a, Called<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
}

fn plain<'a>(role: &'a str, content: &'a str) -> Wire<'a> {
    Wire { role, content, tool_calls: Vec::new(), tool_call_id: None }
}

fn wire(message: &Message) -> Wire<'_> {
    match message {
        Message::User(text) => plain("user", text),
        Message::Assistant { text, calls } => {
            Wire { tool_calls: calls.iter().map(tool_call).collect(), ..plain("assistant", text) }
        }
        Message::Tool { id, text, .. } => Wire { tool_call_id: Some(id), ..plain("tool", text) },
    }
}

/// OpenAI's own servers reject `max_tokens` for reasoning models, and many others know nothing else.
fn limit_key(route: &Route) -> &'static str {
    let reasoning = ["o1", "o3", "o4", "gpt-5"].iter().any(|family| route.name.starts_with(family));
    let official = ["api.openai.com", ".openai.azure.com"].iter().any(|host| route.base_url.contains(host));
    if reasoning || official { "max_completion_tokens" } else { "max_tokens" }
}

impl Provider for OpenAi {
    fn route(&self) -> &Route {
        &self.0.route
    }

    fn encode(&self, prompt: Prompt) -> Result<Vec<u8>> {
        let route = self.route();
        let mut settings = json!({"model": route.name, limit_key(route): route.output_tokens()});
        if let Some(temperature) = route.temperature {
            settings["temperature"] = temperature.into();
        }
        let tools =
            prompt.tools.iter().map(|function| Function { id: None, r#type: "function", function }).collect();
        if let Some(schema) = prompt.schema {
            settings["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
        }
        let messages =
            std::iter::once(plain("system", prompt.system)).chain(prompt.messages.iter().map(wire)).collect();
        Ok(serde_json::to_vec(&ChatBody { settings, tools, messages })?)
    }

    fn send(&self, body: &[u8]) -> Result<Reply, Failure> {
        let base = self.route().base_url.trim_end_matches('/').trim_end_matches("/chat/completions");
        let headers = Vec::from_iter(self.0.key.iter().map(|key| ("authorization", format!("Bearer {key}"))));
        Ok(decode(&self.0.post(&format!("{base}/chat/completions"), &headers, body)?))
    }
}

pub fn decode(json: &Value) -> Reply {
    let message = &json["choices"][0]["message"];
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let calls = calls.map(|call| {
        reply::native_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
    });
    Reply {
        text: reply::text_of(if message["content"].is_null() {
            &message["refusal"]
        } else {
            &message["content"]
        }),
        calls: calls.collect(),
        usage: Usage::read_whole(&json["usage"]),
    }
}
