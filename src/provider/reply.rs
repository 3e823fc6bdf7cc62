//! Finding actions and JSON objects in what a model wrote.

use serde_json::{Map, Value};

use super::tagged;
use super::wire::leading_object;
use crate::base::limits::REPLY_BRACES;
use crate::ledger::action::Request;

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
    let mut found = Vec::new();
    let mut rest = text.as_str();
    for _ in 0..REPLY_BRACES {
        let Some(start) = rest.find('{') else { break };
        match leading_object(&rest[start..]) {
            Ok((object, after)) => {
                found.extend(object.contains_key(key).then_some(object));
                rest = after;
            }
            // What lies inside an object that was cut short must not be taken for a reply of its own.
            Err(error) if error.is_eof() => break,
            Err(_) => rest = &rest[start + 1..],
        }
    }
    found
}

/// The actions in a reply's text: its tagged calls, or else the one JSON object that is an action or a call.
pub fn actions(text: &str) -> Vec<Request> {
    let calls = tagged::calls(&spoken(text));
    if !calls.is_empty() {
        return calls;
    }
    let only = |key| <[_; 1]>::try_from(objects(text, key)).ok().map(|[object]| object);
    let bare_call = || only("name").filter(|call| call.len() > 1).and_then(tagged::from_json);
    Vec::from_iter(only("action").and_then(Request::from_object).or_else(bare_call))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_counts_in_a_fence_and_not_in_a_thought() {
        let name = |text: &str| actions(text).pop().map(|request| request.action);
        let list = r#"{"action": "list"}"#;
        let run = r#"{"action": "run"}"#;
        assert_eq!(name(&format!("I use {{x}}.\n```json\n{list}\n```")).as_deref(), Some("list"));
        assert_eq!(name(&format!("<think>{run}</think>{list}")).as_deref(), Some("list"));
        assert_eq!(name(&format!("{run}</think>{list}")).as_deref(), Some("list"));
        assert_eq!(name(r#"{"action": "write", "content": "<think>"}"#).as_deref(), Some("write"));
        assert_eq!(name(&format!("<think>{run}")), None);
        assert_eq!(name(&format!("{list} or {run}")), None);
        assert_eq!(name(&format!(r#"{{"action": "write", "x": {run}, "content": "cut"#)), None);
    }
}
