//! OpenAI-compatible chat completions.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::interface::{Entry, Outgoing, PastCall, Reply, Stop, Tool};
use super::wire::{self, with_extra, without_nulls};
use crate::base::error::Result;
use crate::ledger::event::NativeReply;
use crate::ledger::route::{Lesson, ProviderKind};
use crate::ledger::usage::Usage;

/// The keys of a reply's message that a request has no place for. Every other one goes back.
const ONLY_IN_REPLIES: [&str; 5] = ["annotations", "refusal", "audio", "images", "function_call"];
/// What Gemini takes in place of a signature, on a call that it did not make.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

/// The messages come last, so that each request's bytes begin with those of the one before.
#[derive(Serialize)]
struct ChatBody<'a> {
    #[serde(flatten)]
    settings: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<ChatTool<'a>>,
    messages: Vec<ChatMessage<'a>>,
}

#[derive(Serialize)]
struct ChatTool<'a> {
    r#type: &'static str,
    function: &'a Tool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum ChatMessage<'a> {
    Text { role: &'static str, content: &'a str },
    Result { role: &'static str, content: &'a str, tool_call_id: &'a str },
    Own(&'a RawValue),
    Built(Value),
}

pub fn encode(request: &Outgoing, extra: &Map<String, Value>) -> Result<Vec<u8>> {
    // The older key comes first, since servers that lack the newer one ignore it in silence.
    let is_newer = request.knows(Lesson::CompletionLimit) || extra.contains_key("max_completion_tokens");
    let limit = if is_newer { "max_completion_tokens" } else { "max_tokens" };
    let asks_for_usage = request.streams() && !request.knows(Lesson::NoStreamOptions);
    let settings = json!({
        "model": request.route.name,
        limit: request.route.output_tokens(),
        "temperature": request.temperature(),
        "reasoning_effort": request.effort(),
        "cache_control": request.cache_mark(),
        "stream": request.streams().then_some(true),
        "stream_options": asks_for_usage.then(|| json!({"include_usage": true})),
        "response_format": request.schema.map(|schema| json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}})),
    });
    let tools = request.tools.iter().map(|function| ChatTool { r#type: "function", function }).collect();
    Ok(serde_json::to_vec(&ChatBody {
        settings: with_extra(settings, extra),
        tools,
        messages: messages(request),
    })?)
}

fn messages<'a>(request: &'a Outgoing) -> Vec<ChatMessage<'a>> {
    let is_users = |entry: &Entry| matches!(entry, Entry::User(_) | Entry::Picture(_));
    let mut messages = vec![ChatMessage::Text { role: "system", content: &request.system }];
    for run in request.entries.chunk_by(|a, b| is_users(a) && is_users(b)) {
        match run {
            [Entry::User(text)] => messages.push(ChatMessage::Text { role: "user", content: text }),
            [Entry::Tool { id, text, .. }] => {
                messages.push(ChatMessage::Result { role: "tool", content: text, tool_call_id: id })
            }
            [Entry::Neutral { text, calls }] => {
                messages.push(ChatMessage::Built(with_stand_ins(request, neutral(text, calls))))
            }
            [Entry::Own(own)] => messages.extend(own.pieces.iter().map(|piece| match own.has_reasoning {
                false if needs_stand_ins(request) => ChatMessage::Built(with_stand_ins(
                    request,
                    serde_json::from_str(piece.get()).unwrap_or_default(),
                )),
                _ => ChatMessage::Own(piece),
            })),
            parts => {
                let content: Vec<Value> = parts.iter().filter_map(part).collect();
                messages.push(ChatMessage::Built(json!({"role": "user", "content": content})));
            }
        }
    }
    messages
}

fn part(entry: &Entry) -> Option<Value> {
    match entry {
        Entry::User(text) => Some(json!({"type": "text", "text": text})),
        Entry::Picture(picture) => {
            Some(json!({"type": "image_url", "image_url": {"url": wire::data_address(picture)}}))
        }
        _ => None,
    }
}

fn neutral(text: &str, calls: &[PastCall]) -> Value {
    let call = |call: &PastCall| json!({"id": call.neutral_id, "type": "function", "function": {"name": call.name, "arguments": call.arguments.get()}});
    let calls = (!calls.is_empty()).then(|| calls.iter().map(call).collect::<Value>());
    without_nulls(json!({"role": "assistant", "content": text, "tool_calls": calls})).into()
}

fn needs_stand_ins(request: &Outgoing) -> bool {
    request.knows(Lesson::ReasoningOnEveryTurn) || request.knows(Lesson::SignatureOnEveryTurn)
}

fn with_stand_ins(request: &Outgoing, mut message: Value) -> Value {
    if request.knows(Lesson::ReasoningOnEveryTurn) {
        // Some take an empty text for a missing one.
        message["reasoning_content"] = " ".into();
    }
    if let Some(first) =
        message.pointer_mut("/tool_calls/0").filter(|_| request.knows(Lesson::SignatureOnEveryTurn))
    {
        first["extra_content"] = json!({"google": {"thought_signature": NO_SIGNATURE}});
    }
    message
}

/// The message as it goes back, and whether it holds more than text and calls.
pub fn own_form(message: Value, calls: &[PastCall]) -> (Vec<Value>, bool) {
    let mut message = without_nulls(message);
    message.retain(|key, _| !ONLY_IN_REPLIES.contains(&key.as_str()));
    let given = wire::objects(message.remove("tool_calls").unwrap_or_default());
    let mut has_reasoning = message.iter().any(|(key, value)| match key.as_str() {
        "role" => false,
        "content" => value.is_array(),
        _ => {
            value.as_str().is_some_and(|text| !text.is_empty())
                || value.as_array().is_some_and(|list| !list.is_empty())
                || value.is_object()
        }
    });
    let own_call = |(given, call): (Value, &PastCall)| {
        let function = json!({"name": call.name, "arguments": wire::own_arguments(&given["function"]["arguments"], call)});
        let mut given = without_nulls(given);
        given.retain(|key, _| !["index", "id", "type", "function"].contains(&key.as_str()));
        has_reasoning |= !given.is_empty();
        given.extend(without_nulls(json!({"id": call.id, "type": "function", "function": function})));
        Value::from(given)
    };
    let own_calls: Vec<Value> = given.zip(calls).map(own_call).collect();
    message.insert("role".to_owned(), "assistant".into());
    message.entry("content").or_insert("".into());
    message.extend((!own_calls.is_empty()).then(|| ("tool_calls".to_owned(), own_calls.into())));
    (vec![message.into()], has_reasoning)
}

pub fn decode(mut json: Value) -> Reply {
    let message = wire::take(&mut json, "/choices/0/message");
    let given: Vec<&Value> =
        message["tool_calls"].as_array().into_iter().flatten().filter(|call| call.is_object()).collect();
    let call = |call: &&Value| {
        wire::native_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
    };
    let mut calls: Vec<_> = given.iter().map(call).collect();
    let stop =
        match (json["choices"][0]["finish_reason"].as_str().unwrap_or_default(), message["refusal"].as_str())
        {
            (_, Some(words)) if !words.is_empty() => Stop::Refused(words.to_owned()),
            ("content_filter", _) => Stop::Refused("content_filter".to_owned()),
            ("length", _) => Stop::OutputLimit,
            ("model_length", _) => Stop::WindowFull,
            (reason @ ("error" | "insufficient_system_resource" | "abort"), _) => {
                Stop::Broken(reason.to_owned())
            }
            (reason, _) if reason.starts_with("content_filter") => Stop::Refused(reason.to_owned()),
            (reason, _) if reason.starts_with("function_call_filter") => Stop::Broken(reason.to_owned()),
            _ => Stop::Done,
        };
    let is_cut = stop == Stop::OutputLimit
        && given.last().is_some_and(|last| !wire::is_whole(&last["function"]["arguments"]));
    if is_cut && let Some(last) = calls.last_mut() {
        wire::mark_cut(last);
    }
    Reply {
        text: wire::text_of(&message["content"]),
        calls,
        usage: Usage::read_whole(&json["usage"]),
        stop,
        native: Some(NativeReply { provider: ProviderKind::OpenAi, message }),
    }
}
