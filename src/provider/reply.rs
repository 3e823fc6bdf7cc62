//! Finding actions and JSON objects in what a model wrote.

use serde_json::{Map, Value};

use crate::base::text::clip;
use crate::ledger::action::Request;
use crate::ledger::event::Call;

/// How many opening braces are tried, so that a reply made of them costs little.
const STARTS: usize = 256;

/// A message's content, which is a string or a list of parts.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    }
}

/// A native tool call. Arguments that were cut short stay text, and the gate refuses them.
pub fn native_call(id: &Value, name: &Value, arguments: &Value) -> Call {
    let arguments = match arguments {
        Value::Null => Map::new().into(),
        Value::String(text) if text.trim().is_empty() => Map::new().into(),
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| arguments.clone()),
        other => other.clone(),
    };
    let [id, action] = [id, name].map(|word| clip(word.as_str().unwrap_or_default(), 200).into_owned());
    Call { id: Some(id), request: Request::new(action, arguments) }
}

/// The text after the model's thinking. Some templates open the thought themselves, and a reply that
/// is cut short never closes it.
fn spoken(text: &str) -> String {
    // A reply that is one JSON value holds no thought, whatever its strings say.
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        return text.to_owned();
    }
    let mut pieces = text.split("<think>");
    let first = pieces.next().and_then(|first| first.rsplit("</think>").next());
    first.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once("</think>")?.1))).collect()
}

/// The outermost JSON objects in a reply that have the key `key`, in a code fence or not.
pub fn objects(text: &str, key: &str) -> Vec<Map<String, Value>> {
    let text = spoken(text);
    let (mut found, mut rest) = (Vec::new(), text.as_str());
    for _ in 0..STARTS {
        let Some(start) = rest.find('{') else { break };
        let mut stream = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Map<String, Value>>();
        match stream.next() {
            Some(Ok(object)) => {
                found.extend(object.contains_key(key).then_some(object));
                rest = &rest[start + stream.byte_offset()..];
            }
            // What lies inside an object that was cut short must not be taken for a reply of its own.
            Some(Err(error)) if error.is_eof() => break,
            _ => rest = &rest[start + 1..],
        }
    }
    found
}

/// The action in a reply's text, if it holds exactly one.
pub fn action(text: &str) -> Option<Request> {
    let [object] = objects(text, "action").try_into().ok()?;
    Request::from_object(object)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_counts_in_a_fence_and_not_in_a_thought() {
        let name = |text: &str| action(text).map(|request| request.action);
        let (list, run) = (r#"{"action": "list"}"#, r#"{"action": "run"}"#);
        assert_eq!(name(&format!("I use {{x}}.\n```json\n{list}\n```")).as_deref(), Some("list"));
        assert_eq!(name(&format!("<think>{run}</think>{list}")).as_deref(), Some("list"));
        assert_eq!(name(&format!("{run}</think>{list}")).as_deref(), Some("list"));
        assert_eq!(name(r#"{"action": "write", "content": "<think>"}"#).as_deref(), Some("write"));
        assert_eq!(name(&format!("<think>{run}")), None);
        assert_eq!(name(&format!("{list} or {run}")), None);
        assert_eq!(name(&format!(r#"{{"action": "write", "x": {run}, "content": "cut"#)), None);
    }
}
