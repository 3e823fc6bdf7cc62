//! A request, in a few words.

use serde_json::Value;

use crate::base::text::{clip, command_line};
use crate::ledger::action::Request;

/// The action and its object, as in "commit root" or "run python3 main.py".
pub fn describe(request: &Request) -> String {
    let text = |key: &&str| request.arguments.get(*key)?.as_str().map(str::to_owned);
    let command = || {
        let words: Vec<&str> =
            request.arguments.get("command")?.as_array()?.iter().filter_map(Value::as_str).collect();
        Some(command_line(&words))
    };
    let object = ["path", "claim", "id", "name"].iter().find_map(text).or_else(command).unwrap_or_default();
    clip(format!("{} {object}", request.action).trim_end(), 160).into_owned()
}
