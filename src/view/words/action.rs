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
    let job = || Some(format!("job {}", request.arguments.get("job")?.as_u64()?));
    let object = ["claim", "path", "id", "name", "note"]
        .iter()
        .find_map(text)
        .or_else(command)
        .or_else(job)
        .or_else(|| Some(request.arguments.get("candidate")?.to_string()))
        .unwrap_or_default();
    let manner = if request.arguments["dry_run"] == true { " (dry run)" } else { "" };
    clip(format!("{} {object}{manner}", request.action).trim_end(), 160).into_owned()
}
