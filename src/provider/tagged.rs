//! Calls that a local model writes as text, in the tags of its chat template, where its server has not parsed them.

use serde_json::{Map, Value};

use super::wire::{leading_object, native_call};
use crate::base::limits::CALLS_PER_REPLY;
use crate::ledger::action::Request;

/// The tags of one XML form: before a name and after it, for a call and then for an argument, and the end of each.
struct Tags {
    call: [&'static str; 3],
    argument: [&'static str; 3],
}

const FORMS: [Tags; 3] = [
    Tags { call: ["<function=", ">", "</function>"], argument: ["<parameter=", ">", "</parameter>"] },
    Tags { call: ["<invoke name=", ">", "</invoke>"], argument: ["<parameter name=", ">", "</parameter>"] },
    Tags {
        call: ["<tool_call>", "", "</tool_call>"],
        argument: ["<arg_key>", "<arg_value>", "</arg_value>"],
    },
];
const OPENING: &str = "<tool_call>";

/// Every call that is whole, in their order. The first tag decides the form.
pub fn calls(text: &str) -> Vec<Request> {
    // A reply that is an action in JSON may well write a file with such tags in it.
    if text.trim_start().starts_with('{') {
        return Vec::new();
    }
    if text.split_once(OPENING).is_some_and(|(_, rest)| rest.trim_start().starts_with('{')) {
        return json_calls(text);
    }
    FORMS.iter().map(|tags| xml_calls(text, tags)).find(|calls| !calls.is_empty()).unwrap_or_default()
}

/// Reads `{"name": NAME, "arguments": {...}}`.
pub fn from_json(call: Map<String, Value>) -> Option<Request> {
    let has_only_its_keys =
        call.keys().all(|key| ["name", "arguments", "parameters", "type", "id"].contains(&key.as_str()));
    let name = call.get("name").filter(|name| name.is_string() && has_only_its_keys)?;
    let arguments = call.get("arguments").or(call.get("parameters")).unwrap_or(&Value::Null);
    Some(native_call(&Value::Null, name, arguments).request)
}

fn json_calls(mut text: &str) -> Vec<Request> {
    let mut calls = Vec::new();
    while let Some((_, rest)) = text.split_once(OPENING).filter(|_| calls.len() < CALLS_PER_REPLY) {
        // The object is read to its own end, since its strings may hold a closing tag.
        let Ok((call, after)) = leading_object(rest) else { break };
        calls.extend(if call.contains_key("action") { Request::from_object(call) } else { from_json(call) });
        text = after;
    }
    calls
}

fn xml_calls(mut text: &str, tags: &Tags) -> Vec<Request> {
    let [opening, after_name, closing] = tags.call;
    let mut calls = Vec::new();
    while let Some((_, rest)) = text.split_once(opening).filter(|_| calls.len() < CALLS_PER_REPLY) {
        let end = if after_name.is_empty() { rest.find('<') } else { rest.find(after_name) };
        let Some((name, mut rest)) = end.map(|end| (&rest[..end], &rest[end + after_name.len()..])) else {
            break;
        };
        let mut arguments = Map::new();
        while let Some((key, value, after)) = argument(rest, tags) {
            arguments.insert(key.to_owned(), value.into());
            rest = after;
        }
        let Some(after) = rest.trim_start().strip_prefix(closing) else { break };
        calls.push(Request::new(bare(name).to_owned(), arguments.into()));
        text = after;
    }
    calls
}

/// The argument at the start of `text`, and what follows it. Its value is text, which the action's parser may read as JSON.
fn argument<'a>(text: &'a str, tags: &Tags) -> Option<(&'a str, &'a str, &'a str)> {
    let [opening, after_name, closing] = tags.argument;
    let (key, rest) = text.trim_start().strip_prefix(opening)?.split_once(after_name)?;
    let (value, rest) = rest.split_once(closing)?;
    // A value on lines of its own has the template's line break at each end.
    let inner = value.strip_prefix('\n').map(|inner| inner.strip_suffix('\n').unwrap_or(inner));
    Some((bare(key.trim_end().trim_end_matches("</arg_key>")), inner.unwrap_or(value), rest))
}

fn bare(name: &str) -> &str {
    name.trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_of_a_tagged_call_is_read_and_one_that_is_cut_is_not() {
        let write = json!([["write", {"path": "a.py", "content": "if a < b:\n  pass"}]]);
        let cases = [
            (
                r#"<tool_call>{"name": "write", "arguments": {"path": "a.py", "content": "if a < b:\n  pass"}}</tool_call>"#,
                write.clone(),
            ),
            (
                "So.\n<tool_call>\n<function=write>\n<parameter=path>\na.py\n</parameter>\n<parameter=content>\nif a < b:\n  pass\n</parameter>\n</function>\n</tool_call>",
                write.clone(),
            ),
            (
                "<tool_call>write\n<arg_key>path</arg_key>\n<arg_value>a.py</arg_value><arg_key>content</arg_key><arg_value>if a < b:\n  pass</arg_value>\n</tool_call>",
                write.clone(),
            ),
            (
                "<invoke name=\"write\"><parameter name=\"path\">a.py</parameter><parameter name=\"content\">if a < b:\n  pass</parameter></invoke>",
                write,
            ),
            (
                r#"<tool_call>{"name": "list"}</tool_call> <tool_call>{"name": "wait", "arguments": "{\"job\": 1}"}"#,
                json!([["list", {}], ["wait", {"job": 1}]]),
            ),
            (
                r#"<tool_call>{"name": "note", "arguments": {"text": "</tool_call><tool_call>{}"}}</tool_call>"#,
                json!([["note", {"text": "</tool_call><tool_call>{}"}]]),
            ),
            (r#"<tool_call>{"name": "write", "arguments": {"path": "a", "content": "cu"#, json!([])),
            ("<tool_call><function=write><parameter=path>a</parameter><parameter=content>cu", json!([])),
            ("<tool_call><function=write><parameter=path>a</parameter>", json!([])),
            (r#"{"action": "note", "text": "<function=finish></function>"}"#, json!([])),
        ];
        for (text, expected) in cases {
            let found: Value =
                calls(text).into_iter().map(|call| json!([call.action, call.arguments])).collect();
            assert_eq!(found, expected, "{text}");
        }
    }
}
