//! Why a request failed, sorted by what can be done about it.

use std::time::Duration;

use serde_json::Value;

use crate::base::text::clip;
use crate::ledger::usage::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The same request may work later.
    Passing,
    /// The request is longer than the model's window.
    Overflow,
    /// The server does not take tools, or a response schema.
    Unsupported,
    /// Someone has to act: a bad key, an empty quota, an unknown model.
    Lasting,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub trouble: Trouble,
    pub message: String,
    /// The HTTP status, if an answer came.
    pub status: Option<u16>,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
    /// What a useless reply still cost.
    pub usage: Option<Usage>,
}

impl Failure {
    pub fn passing(message: impl Into<String>) -> Self {
        Self {
            trouble: Trouble::Passing,
            message: message.into(),
            status: None,
            retry_after: None,
            usage: None,
        }
    }

    pub fn from_response(status: u16, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let said = ["/error/message", "/error", "/message", "/detail"]
            .iter()
            .find_map(|key| json.pointer(key)?.as_str());
        let lower = body.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let overflow = [
            "exceed_context_size",
            "context_length_exceeded",
            "context length",
            "context size",
            "context window",
            "prompt is too long",
        ];
        let trouble = match status {
            _ if mentions(&["insufficient_quota", "credit balance"]) => Trouble::Lasting,
            413 => Trouble::Overflow,
            400 | 422 | 500 if mentions(&overflow) => Trouble::Overflow,
            400 if mentions(&["tool_use", "tool_result", "tool_call_id"]) => Trouble::Lasting,
            400 | 422 if mentions(&["tool", "response_format", "json_schema", "grammar"]) => {
                Trouble::Unsupported
            }
            500 | 501 if mentions(&["tools param", "does not support tools"]) => Trouble::Unsupported,
            200 | 408 | 409 | 429 | 500.. => Trouble::Passing,
            _ => Trouble::Lasting,
        };
        Self {
            trouble,
            status: Some(status),
            ..Self::passing(format!("HTTP {status}: {}", clip(said.unwrap_or(body).trim(), 500)))
        }
    }
}
