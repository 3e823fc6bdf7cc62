//! Talking to a model's server.

mod anthropic;
pub mod call;
mod failure;
mod http;
mod openai;
pub mod reply;

use std::sync::Arc;

use serde_json::Value;

pub use self::failure::{Failure, Trouble};
use crate::base::error::Result;
use crate::contract::{ProviderKind, Route};
use crate::ledger::event::{Call, Usage};
use crate::process::environment::Environment;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(String),
    /// The calls are native ones, each with an id.
    Assistant {
        text: String,
        calls: Vec<Call>,
    },
    Tool {
        id: String,
        text: String,
        ok: bool,
    },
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

/// The provider for `route`. It fails if the key's variable is not set, and sends nothing.
pub fn connect(route: &Route, environment: &Environment) -> Result<Arc<dyn Provider>> {
    let client = http::Client::new(route, environment)?;
    Ok(match route.provider {
        ProviderKind::OpenAi => Arc::new(openai::OpenAi(client)),
        ProviderKind::Anthropic => Arc::new(anthropic::Anthropic(client)),
    })
}
