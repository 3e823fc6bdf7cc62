//! OpenAI's Responses protocol, with nothing stored on the server.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::interface::{Entry, Outgoing, PastCall, Reply, Stop};
use super::wire::{self, Assembler, with_extra, without_nulls};
use crate::base::error::Result;
use crate::ledger::event::NativeReply;
use crate::ledger::route::{Lesson, ProviderKind};
use crate::ledger::usage::Usage;

/// The input comes last, so that each request's bytes begin with those of the one before.
#[derive(Serialize)]
struct ResponsesBody<'a> {
    #[serde(flatten)]
    settings: Map<String, Value>,
    instructions: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a>>,
    input: Vec<InputItem<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    r#type: &'static str,
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Left out, it would make every optional argument a required one.
    strict: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
enum InputItem<'a> {
    Text { r#type: &'static str, role: &'static str, content: &'a str },
    Call { r#type: &'static str, call_id: &'a str, name: &'a str, arguments: &'a str },
    Output { r#type: &'static str, call_id: &'a str, output: &'a str },
    Own(&'a RawValue),
    Built(Value),
}

pub fn encode(request: &Outgoing, extra: &Map<String, Value>) -> Result<Vec<u8>> {
    let format = |schema| json!({"format": {"type": "json_schema", "name": "reply", "schema": schema, "strict": false}});
    let settings = json!({
        "model": request.route.name,
        "max_output_tokens": request.route.output_tokens(),
        "store": false,
        "include": (!request.knows(Lesson::NoInclude)).then_some(["reasoning.encrypted_content"]),
        "temperature": request.temperature(),
        "reasoning": request.effort().map(|effort| json!({"effort": effort})),
        "stream": request.streams().then_some(true),
        "text": request.schema.map(format),
    });
    let tools = request.tools.iter().map(|tool| Function {
        r#type: "function",
        name: &tool.name,
        description: &tool.description,
        parameters: &tool.parameters,
        strict: false,
    });
    Ok(serde_json::to_vec(&ResponsesBody {
        settings: with_extra(settings, extra),
        instructions: &request.system,
        tools: tools.collect(),
        input: request.entries.iter().flat_map(items).collect(),
    })?)
}

fn items<'a>(entry: &'a Entry) -> Vec<InputItem<'a>> {
    let message = |role, content| InputItem::Text { r#type: "message", role, content };
    match entry {
        Entry::User(text) => vec![message("user", text)],
        Entry::Picture(picture) => {
            let content =
                json!([{"type": "input_image", "image_url": wire::data_address(picture), "detail": "auto"}]);
            vec![InputItem::Built(json!({"type": "message", "role": "user", "content": content}))]
        }
        Entry::Own(own) => own.pieces.iter().map(|piece| InputItem::Own(piece)).collect(),
        Entry::Neutral { text, calls } => {
            let calls = calls.iter().map(|call| InputItem::Call {
                r#type: "function_call",
                call_id: &call.neutral_id,
                name: &call.name,
                arguments: call.arguments.get(),
            });
            (!text.is_empty()).then(|| message("assistant", text)).into_iter().chain(calls).collect()
        }
        Entry::Tool { id, text, .. } => {
            vec![InputItem::Output { r#type: "function_call_output", call_id: id, output: text }]
        }
    }
}

/// The output items as they go back, and whether any of them is reasoning.
pub fn own_form(output: Value, calls: &[PastCall]) -> (Vec<Value>, bool) {
    let mut calls = calls.iter();
    let mut items = Vec::new();
    for mut item in wire::objects(output) {
        if item["type"] == "function_call" {
            let Some(call) = calls.next() else { break };
            item["call_id"] = call.id.as_str().into();
            item["name"] = call.name.as_str().into();
            item["arguments"] = wire::own_arguments(&item["arguments"], call);
        }
        items.push(Value::from(without_nulls(item)));
    }
    // Reasoning is taken back only with the item that it led to.
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    let has_reasoning = items.iter().any(|item| item["type"] == "reasoning");
    (items, has_reasoning)
}

pub fn decode(mut json: Value) -> Reply {
    let message = wire::take(&mut json, "/output");
    let of_type = |kind: &'static str| {
        message.as_array().into_iter().flatten().filter(move |item| item["type"] == kind)
    };
    let parts = of_type("message").filter_map(|item| item["content"].as_array()).flatten();
    let refusal = parts.filter_map(|part| part["refusal"].as_str()).next();
    let stop = match (refusal, json["status"].as_str(), json["incomplete_details"]["reason"].as_str()) {
        (Some(words), ..) => Stop::Refused(words.to_owned()),
        (_, _, Some("content_filter")) => Stop::Refused("content_filter".to_owned()),
        (_, _, Some("max_output_tokens" | "max_tokens")) => Stop::OutputLimit,
        (_, Some(status @ ("incomplete" | "failed" | "cancelled")), reason) => {
            Stop::Broken(reason.unwrap_or(status).to_owned())
        }
        _ => Stop::Done,
    };
    let call = |item: &Value| {
        let mut call = wire::native_call(&item["call_id"], &item["name"], &item["arguments"]);
        if item["status"] == "incomplete" || stop == Stop::OutputLimit && !wire::is_whole(&item["arguments"])
        {
            wire::mark_cut(&mut call);
        }
        call
    };
    Reply {
        text: of_type("message").map(|item| wire::text_of(&item["content"])).collect(),
        calls: of_type("function_call").map(call).collect(),
        usage: Usage::read_whole(&json["usage"]),
        stop,
        native: Some(NativeReply { provider: ProviderKind::OpenAiResponses, message }),
    }
}

/// The deltas are passed over, since each item comes whole when it is done.
#[derive(Default)]
pub struct ResponsesStream {
    items: Vec<Value>,
    response: Option<Value>,
}

impl Assembler for ResponsesStream {
    fn take(&mut self, mut event: Value) -> Result<bool, Failure> {
        Failure::within(&event).or_else(|| Failure::within(&event["response"])).map_or(Ok(()), Err)?;
        match event["type"].as_str() {
            Some("response.output_item.done") => self.items.push(wire::take(&mut event, "/item")),
            Some("response.completed" | "response.incomplete" | "response.failed") => {
                self.response = Some(wire::take(&mut event, "/response")).filter(Value::is_object);
                return Ok(true);
            }
            _ => {}
        }
        Ok(false)
    }

    fn finish(self: Box<Self>, _: bool) -> Option<Value> {
        let mut response = self.response?;
        // Some servers leave the items out of the last event.
        if response["output"].as_array().is_none_or(|output| output.len() <= self.items.len()) {
            response["output"] = self.items.into();
        }
        Some(response)
    }
}
