//! What every protocol is given, and what it gives back.

use serde_json::Value;
use serde_json::value::RawValue;

use super::failure::Failure;
use crate::base::error::Result;
use crate::contract::Route;
use crate::ledger::event::Call;
use crate::ledger::usage::Usage;

/// A native call that the model has made. Every later request repeats it, so its arguments are encoded once.
#[derive(Clone, Debug)]
pub struct PastCall {
    pub id: String,
    pub name: String,
    pub arguments: Box<RawValue>,
}

#[derive(Clone, Debug)]
pub enum Message {
    User(String),
    Assistant { text: String, calls: Vec<PastCall> },
    Tool { id: String, text: String, ok: bool },
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Clone, Copy, Default)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    /// A JSON Schema that the reply's text should follow.
    pub schema: Option<&'a Value>,
    pub messages: &'a [Message],
}

#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<Call>,
    pub usage: Option<Usage>,
}

/// One route to a model. Encoding is apart from sending, so that only bytes cross to the waiting thread.
pub trait Provider: Send + Sync {
    fn route(&self) -> &Route;

    fn encode(&self, prompt: Prompt) -> Result<Vec<u8>>;

    fn send(&self, body: &[u8]) -> Result<Reply, Failure>;
}
