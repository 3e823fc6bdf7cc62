//! What the three wire forms share.

use serde_json::{Map, Value};

use super::failure::Failure;
use super::interface::{EncodedPicture, PastCall};
use crate::base::json::lay_over;
use crate::base::long_integer;
use crate::base::text::clip;
use crate::ledger::action::Request;
use crate::ledger::event::Call;

/// Puts the events of a stream together into the reply that a plain request would have got.
pub trait Assembler {
    /// Takes one event, and says whether it is the last.
    fn take(&mut self, event: Value) -> Result<bool, Failure>;

    /// The reply, if it is whole. `has_end_mark` is whether the server said that nothing more would come.
    fn finish(self: Box<Self>, has_end_mark: bool) -> Option<Value>;
}

/// About how many bytes of the model's own an event of a stream brings. One that closes a part repeats that part.
pub fn written_bytes(event: &Value) -> usize {
    const WRITTEN: [&str; 8] = [
        "content",
        "text",
        "delta",
        "arguments",
        "partial_json",
        "thinking",
        "reasoning",
        "reasoning_content",
    ];
    let own = |(key, value): (&String, &Value)| match value.as_str() {
        Some(text) if WRITTEN.contains(&key.as_str()) => text.len(),
        _ if key == "reasoning_details" => 0,
        _ => written_bytes(value),
    };
    match event {
        _ if event["type"]
            .as_str()
            .is_some_and(|kind| kind.starts_with("response.") && !kind.ends_with(".delta")) =>
        {
            0
        }
        Value::Object(table) => table.iter().map(own).sum(),
        Value::Array(items) => items.iter().map(written_bytes).sum(),
        _ => 0,
    }
}

/// Lays `extra` over a request's settings. A null takes a setting out.
pub fn with_extra(mut settings: Value, extra: &Map<String, Value>) -> Map<String, Value> {
    extra.iter().for_each(|(key, value)| lay_over(&mut settings[key], value));
    without_nulls(settings)
}

pub fn without_nulls(table: Value) -> Map<String, Value> {
    let Value::Object(mut table) = table else { return Map::new() };
    table.retain(|_, value| !value.is_null());
    table
}

/// Every item of a list that is an object.
pub fn objects(list: Value) -> impl Iterator<Item = Value> {
    let items = if let Value::Array(items) = list { items } else { Vec::new() };
    items.into_iter().filter(Value::is_object)
}

/// Takes the value at `pointer` out of what a server sent, which may have any shape.
pub fn take(value: &mut Value, pointer: &str) -> Value {
    value.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}

pub fn append(text: &mut Value, more: &str) {
    match text {
        Value::String(text) => text.push_str(more),
        _ => *text = more.into(),
    }
}

/// A message's content, which is a string or a list of parts. Parts that hold reasoning are no text.
pub fn text_of(content: &Value) -> String {
    let is_said = |part: &&Value| matches!(part["type"].as_str(), None | Some("text" | "output_text"));
    match content {
        Value::Array(parts) => {
            parts.iter().filter(is_said).filter_map(|part| part["text"].as_str()).collect()
        }
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// The JSON object at the start of `text`, and what follows it.
pub fn leading_object(text: &str) -> serde_json::Result<(Map<String, Value>, &str)> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<serde::de::IgnoredAny>();
    stream.next().transpose()?;
    let (object, rest) = text.split_at(stream.byte_offset());
    Ok((long_integer::parse_marked(object)?, rest))
}

/// A native tool call. Arguments that were cut short stay text, and the gate refuses them.
pub fn native_call(id: &Value, name: &Value, arguments: &Value) -> Call {
    let read = |value: Value| match &value {
        Value::Null => Map::new().into(),
        Value::String(text) if text.trim().is_empty() => Map::new().into(),
        Value::String(text) => long_integer::parse_marked(text).unwrap_or(value),
        _ => value,
    };
    let [id, action] = [id, name].map(|word| clip(word.as_str().unwrap_or_default(), 200).into_owned());
    // Some servers encode the arguments twice.
    Call { id: Some(id), request: Request::new(action, read(read(arguments.clone()))) }
}

/// Makes sure that the call which the output limit has cut does not run, whatever is left of its arguments.
pub fn mark_cut(call: &mut Call) {
    call.request.arguments = "cut short".into();
}

/// Whether a call's arguments came as the text of a whole object.
pub fn is_whole(arguments: &Value) -> bool {
    arguments.as_str().is_some_and(|text| serde_json::from_str::<Map<String, Value>>(text).is_ok())
}

/// The text of a past call's arguments: the server's own, where a server would take that back.
pub fn own_arguments(given: &Value, call: &PastCall) -> Value {
    if is_whole(given) { given.clone() } else { call.arguments.get().into() }
}

pub fn data_address(picture: &EncodedPicture) -> String {
    format!("data:{};base64,{}", picture.media_type, picture.base64)
}
