//! The actions, as a model is told about them.

use serde_json::{Map, Value, json};

use crate::base::collections::Inserted;
use crate::base::error::Result;
use crate::ledger::state::State;
use crate::provider::{Prompt, Tool};

/// The kind of campaign that a driver is prompted and equipped for.
#[derive(Clone, Copy, PartialEq)]
pub enum CampaignKind {
    Test,
    Improve,
    Draft,
}

/// The actions of a driver that drafts a contract.
pub const DRAFTING: [&str; 7] = ["read", "list", "run", "skill", "note", "draft", "finish"];

impl CampaignKind {
    pub fn of(state: &State) -> Self {
        match state.charter.improve {
            Some(_) => Self::Improve,
            None if state.charter.is_a_draft => Self::Draft,
            None => Self::Test,
        }
    }

    pub fn prompt(self) -> &'static str {
        match self {
            Self::Test => include_str!("prompt.md"),
            Self::Improve => include_str!("prompt_improve.md"),
            Self::Draft => include_str!("prompt_draft.md"),
        }
    }
}

pub fn tools(campaign_kind: CampaignKind) -> Result<Vec<Tool>> {
    let mut entries: Vec<Value> = serde_json::from_str(include_str!("tools.json"))?;
    let own: Vec<Value> = serde_json::from_str(match campaign_kind {
        CampaignKind::Test => "[]",
        CampaignKind::Improve => include_str!("tools_improve.json"),
        CampaignKind::Draft => include_str!("tools_draft.json"),
    })?;
    entries.retain(|entry| own.iter().all(|other| other["name"] != entry["name"]));
    entries.retain(|entry| {
        campaign_kind != CampaignKind::Draft || DRAFTING.iter().any(|name| entry["name"] == *name)
    });
    entries.extend(own);
    let tool = |entry: Value| Tool {
        name: entry["name"].as_str().unwrap_or_default().to_owned(),
        description: entry["description"].as_str().unwrap_or_default().to_owned(),
        parameters: json!({"type": "object", "properties": entry["properties"], "required": entry["required"]}),
    };
    Ok(entries.into_iter().map(tool).collect())
}

/// The three forms in which actions can be asked for.
pub struct Forms {
    tools: Vec<Tool>,
    schema: Value,
    pub as_text: String,
}

impl Forms {
    pub fn new(campaign_kind: CampaignKind) -> Result<Self> {
        let tools = tools(campaign_kind)?;
        Ok(Self { schema: action_schema(&tools), as_text: spelled_out(&tools), tools })
    }

    /// A prompt with no message yet.
    pub fn prompt<'a>(&'a self, system: &'a str) -> Prompt<'a> {
        Prompt {
            system,
            tools: &self.tools,
            tools_as_text: &self.as_text,
            schema: Some(&self.schema),
            ..Prompt::default()
        }
    }
}

/// The schema of a reply that is one action. It is one object with the arguments of all, since servers refuse a choice at the root.
fn action_schema(tools: &[Tool]) -> Value {
    let arguments = tools.iter().filter_map(|tool| tool.parameters["properties"].as_object());
    let mut properties: Map<String, Value> =
        arguments.flatten().map(|(name, form)| (name.clone(), form.clone())).inserted();
    let names: Vec<&str> = tools.iter().map(|tool| tool.name.as_str()).collect();
    properties.insert("action".to_owned(), json!({"type": "string", "enum": names}));
    json!({"type": "object", "properties": properties, "required": ["action"]})
}

/// The actions for a server without native tools.
fn spelled_out(tools: &[Tool]) -> String {
    let lines = tools
        .iter()
        .map(|tool| format!("- {}: {} {}\n", tool.name, tool.description, tool.parameters["properties"]));
    format!(
        "Reply with exactly one JSON object, {{\"action\": NAME, ...its arguments}}, such as \
         {{\"action\": \"read\", \"path\": \"sum.py\"}}. The actions:\n{}",
        lines.collect::<String>()
    )
}
