//! Talking to a model's server.

mod anthropic;
pub mod call;
mod failure;
mod http;
mod interface;
mod openai;
pub mod reply;

use std::sync::Arc;

pub use self::failure::{Failure, Trouble};
pub use self::interface::{Message, PastCall, Prompt, Provider, Reply, Tool};
use crate::base::error::Result;
use crate::contract::{ProviderKind, Route};
use crate::process::environment::Environment;

/// The provider for `route`. It fails if the key's variable is not set, and sends nothing.
pub fn connect(route: &Route, environment: &Environment) -> Result<Arc<dyn Provider>> {
    let client = http::Client::new(route, environment)?;
    Ok(match route.provider {
        ProviderKind::OpenAi => Arc::new(openai::OpenAi(client)),
        ProviderKind::Anthropic => Arc::new(anthropic::Anthropic(client)),
    })
}
