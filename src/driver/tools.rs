//! The actions, as a model is told about them.

use serde_json::{Value, json};

use crate::base::error::Result;
use crate::provider::Tool;

pub const PROMPT: &str = include_str!("prompt.md");

pub fn tools() -> Result<Vec<Tool>> {
    let entries: Vec<Value> = serde_json::from_str(include_str!("tools.json"))?;
    let tool = |entry: Value| Tool {
        name: entry["name"].as_str().unwrap_or_default().to_owned(),
        description: entry["description"].as_str().unwrap_or_default().to_owned(),
        parameters: json!({"type": "object", "properties": entry["properties"], "required": entry["required"]}),
    };
    Ok(entries.into_iter().map(tool).collect())
}

/// The schema of a reply that is one action.
pub fn action_schema(tools: &[Tool]) -> Value {
    let form = |tool: &Tool| {
        let mut form = tool.parameters.clone();
        form["properties"]["action"] = json!({"const": tool.name});
        form["required"].as_array_mut().into_iter().for_each(|keys| keys.insert(0, "action".into()));
        form
    };
    json!({"anyOf": tools.iter().map(form).collect::<Vec<_>>()})
}

/// The prompt for a server without native tools.
pub fn prompt_with_actions(tools: &[Tool]) -> String {
    let lines = tools
        .iter()
        .map(|tool| format!("- {}: {} {}\n", tool.name, tool.description, tool.parameters["properties"]));
    format!(
        "{PROMPT}\nReply with exactly one JSON object, {{\"action\": NAME, ...its arguments}}, such as \
         {{\"action\": \"read\", \"path\": \"sum.py\"}}. The actions:\n{}",
        lines.collect::<String>()
    )
}
