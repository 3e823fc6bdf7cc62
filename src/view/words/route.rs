//! What the routes to a model have learned, in words.

use schemars::JsonSchema;
use serde::Serialize;

use crate::ledger::route::{Lesson, Protocol, RouteKnowledge};
use crate::ledger::state::State;

/// What one route has learned about its server.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RouteView {
    /// Its table in the contract.
    pub route: String,
    pub protocol: Protocol,
    pub lessons: Vec<Lesson>,
}

impl RouteView {
    pub fn all(state: &State) -> Vec<Self> {
        let view = |(route, known): (&String, &RouteKnowledge)| Self {
            route: route.clone(),
            protocol: known.protocol,
            lessons: known.lessons.iter().copied().collect(),
        };
        state.dialogue.routes.iter().map(view).collect()
    }
}

/// What a lesson changes, and whether the model then has less than the operator asked for.
pub fn lesson(lesson: Lesson) -> (&'static str, bool) {
    match lesson {
        Lesson::Responses => ("uses the Responses protocol, as its server asks", false),
        Lesson::NoResponses => ("finds no Responses protocol on its server", false),
        Lesson::CompletionLimit => ("sends its limit as `max_completion_tokens`", false),
        Lesson::NoStreamOptions => ("leaves out `stream_options`", false),
        Lesson::NoInclude => ("leaves out `include`", false),
        Lesson::BoundReasoning => ("sends reasoning back only with the history that it was made with", false),
        Lesson::ReasoningOnEveryTurn => ("gives other routes' turns a stand-in for reasoning", false),
        Lesson::SignatureOnEveryTurn => ("gives other routes' calls a stand-in for a signature", false),
        Lesson::OtherTurnsAsText => ("sends other routes' calls as text", false),
        Lesson::NoUserAfterResult => ("puts a turn between a result and a message", false),
        Lesson::NoTemperature => ("leaves out `temperature`, which its server refuses", true),
        Lesson::NoReasoningEffort => ("leaves out `reasoning_effort`, which its server refuses", true),
        Lesson::NoThinking => ("does not ask for adaptive thinking, which its server refuses", true),
        Lesson::NoStream => ("does not stream, which its server refuses", true),
        Lesson::NoCacheControl => ("leaves out the marks for caching, which its server refuses", true),
        Lesson::NoPictures => ("shows the model no pictures, which its server refuses", true),
        Lesson::NoReasoningBack => ("sends no reasoning back, which its server refuses", true),
        Lesson::SmallerWindow => (
            "compacts early, since its server drops old messages before `context_tokens`; give the server that window (for Ollama, set OLLAMA_CONTEXT_LENGTH or num_ctx)",
            true,
        ),
    }
}

/// A line for each way in which a route does less than it was meant to.
pub fn downgrades(state: &State) -> Vec<String> {
    let mut lines = Vec::new();
    for (route, known) in &state.dialogue.routes {
        let protocol = match known.protocol {
            Protocol::Tools => None,
            Protocol::Schema => Some("has no native tools, and asks for JSON under a schema"),
            Protocol::Text if route == "reviewer" => Some("takes no schema, and asks for JSON in plain text"),
            Protocol::Text => Some("has neither native tools nor a schema, and asks for JSON in plain text"),
        };
        let lessons =
            known.lessons.iter().map(|learned| lesson(*learned)).filter(|(_, is_downgrade)| *is_downgrade);
        let changes = protocol.into_iter().chain(lessons.map(|(change, _)| change));
        lines.extend(changes.map(|change| format!("downgrade: [{route}] {change}")));
    }
    lines
}
