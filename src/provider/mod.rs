//! Talking to a model's server.

pub mod anthropic;
pub mod call;
pub mod chat;
pub mod chat_stream;
mod failure;
mod history;
mod http;
pub mod interface;
mod key;
pub mod past;
mod proxy;
mod remedy;
pub mod reply;
pub mod responses;
mod server;
mod session;
mod tagged;
mod window;
pub mod wire;
mod words;

use std::sync::Arc;

pub use self::failure::Failure;
pub use self::interface::{Message, Prompt, Provider, Reply, Tool};
pub use self::session::picture_weight;
use crate::base::error::Result;
use crate::contract::Route;
use crate::process::environment::Environment;

/// The provider for `route`. It fails if the key's variable is not set, and sends nothing.
pub fn connect(route: &Route, environment: &Environment) -> Result<Arc<dyn Provider>> {
    Ok(Arc::new(server::ModelServer::new(route, environment)?))
}

/// Refuses the table `spelled` if it holds the key of `route`.
pub fn require_no_key(route: &Route, spelled: &Route, environment: &Environment) -> Result<()> {
    key::Key::read(route, environment).map_or(Ok(()), |key| key.require_absent(spelled))
}
