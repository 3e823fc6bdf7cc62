//! Putting a streamed chat completion together. Servers differ most in how they cut up calls and reasoning.

use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::wire::{self, Assembler, append, without_nulls};
use crate::base::json::lay_over;

#[derive(Default)]
pub struct ChatStream {
    message: Map<String, Value>,
    /// Each with the index that its deltas have, if they have one.
    calls: Vec<(Option<u64>, Value)>,
    finish_reason: Value,
    usage: Value,
}

impl ChatStream {
    fn add(&mut self, key: String, delta: Value) {
        if key == "tool_calls" {
            return wire::objects(delta).for_each(|call| self.add_call(call));
        }
        let is_whole = key == "role";
        let joins_details = key == "reasoning_details";
        match (self.message.entry(key).or_insert(Value::Null), delta) {
            (Value::Array(parts), Value::String(text)) => {
                add_part(parts, json!({"type": "text", "text": text}))
            }
            (held, Value::String(text)) if !is_whole => append(held, &text),
            (held, Value::Array(more)) => {
                let mut parts = match held.take() {
                    Value::Array(parts) => parts,
                    Value::String(text) if !text.is_empty() => vec![json!({"type": "text", "text": text})],
                    _ => Vec::new(),
                };
                for part in more {
                    if joins_details { add_detail(&mut parts, part) } else { add_part(&mut parts, part) }
                }
                *held = parts.into();
            }
            (held, delta) => lay_over(held, &delta),
        }
    }

    /// A new id starts a new call, since some servers give no index, and some give the same to every call.
    fn add_call(&mut self, delta: Value) {
        let mut delta = without_nulls(delta);
        let index = delta.remove("index").and_then(|index| index.as_u64());
        let function = delta.remove("function").unwrap_or_default();
        let id = delta.remove("id").filter(|id| id != "");
        let name = function["name"].as_str().filter(|name| !name.is_empty());
        let goes_on = |call: &Value| {
            let has_other_id = id.as_ref().is_some_and(|id| !call["id"].is_null() && call["id"] != *id);
            let is_next = name.is_some() && id.is_none() && wire::is_whole(&call["function"]["arguments"]);
            !has_other_id && !is_next
        };
        let by_id =
            self.calls.iter().rposition(|(own, call)| *own == index && Some(&call["id"]) == id.as_ref());
        let last = self.calls.iter().rposition(|(own, _)| index.is_none() || *own == index);
        let position = by_id.or(last.filter(|last| goes_on(&self.calls[*last].1))).unwrap_or_else(|| {
            self.calls.push((index, json!({"function": {"arguments": ""}})));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        lay_over(call, &delta.into());
        if let Some(id) = id {
            call["id"] = id;
        }
        if let Some(name) = name.filter(|name| call["function"]["name"] != *name) {
            append(&mut call["function"]["name"], name);
        }
        match &function["arguments"] {
            Value::Null => {}
            Value::String(text) => append(&mut call["function"]["arguments"], text),
            whole => call["function"]["arguments"] = whole.to_string().into(),
        }
    }
}

fn add_part(parts: &mut Vec<Value>, part: Value) {
    match (parts.last_mut(), part["text"].as_str()) {
        (Some(last), Some(text)) if last["type"] == "text" && part["type"] == "text" => {
            append(&mut last["text"], text)
        }
        _ => parts.push(part),
    }
}

/// The fragments of one thought share their type and index, and the last brings its signature.
fn add_detail(details: &mut Vec<Value>, fragment: Value) {
    let is_same = |last: &&mut Value| {
        let is_text = matches!(fragment["type"].as_str(), Some("reasoning.text" | "reasoning.summary"));
        is_text && last["type"] == fragment["type"] && last["index"] == fragment["index"]
    };
    let Some(last) = details.last_mut().filter(is_same) else { return details.push(fragment) };
    for (key, value) in without_nulls(fragment) {
        match (key.as_str(), value.as_str()) {
            ("text" | "summary", Some(text)) => append(&mut last[&key], text),
            (_, Some("")) => {}
            _ => last[&key] = value,
        }
    }
}

impl Assembler for ChatStream {
    fn take(&mut self, mut event: Value) -> Result<bool, Failure> {
        Failure::within(&event).map_or(Ok(()), Err)?;
        for (key, delta) in without_nulls(wire::take(&mut event, "/choices/0/delta")) {
            self.add(key, delta);
        }
        let reason = wire::take(&mut event, "/choices/0/finish_reason");
        if reason.as_str().is_some_and(|reason| !reason.is_empty()) {
            self.finish_reason = reason;
        }
        if event["usage"].is_object() {
            self.usage = event["usage"].take();
        }
        Ok(false)
    }

    fn finish(mut self: Box<Self>, has_end_mark: bool) -> Option<Value> {
        // A gateway that loses its server may still send the end mark.
        let are_calls_whole =
            self.calls.iter().all(|(_, call)| wire::is_whole(&call["function"]["arguments"]));
        if self.finish_reason.is_null() && !(has_end_mark && are_calls_whole) {
            return None;
        }
        if !self.calls.is_empty() {
            self.message
                .insert("tool_calls".to_owned(), self.calls.into_iter().map(|(_, call)| call).collect());
        }
        Some(
            json!({"choices": [{"message": self.message, "finish_reason": self.finish_reason}], "usage": self.usage}),
        )
    }
}
