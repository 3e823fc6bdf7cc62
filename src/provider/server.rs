//! A model's server over HTTP: the address and the headers of each wire form.

use serde_json::{Map, Value, json};

use super::chat_stream::ChatStream;
use super::failure::Failure;
use super::http::Client;
use super::interface::{Outgoing, Provider, Reply};
use super::key::Key;
use super::wire::without_nulls;
use super::{anthropic, chat, responses};
use crate::base::collections::Inserted;
use crate::base::error::Result;
use crate::base::json::unquoted;
use crate::contract::Route;
use crate::ledger::route::ProviderKind;
use crate::process::environment::Environment;

pub struct ModelServer {
    route: Route,
    client: Client,
    /// These two have the key in its place.
    extra: Map<String, Value>,
    query: String,
}

impl ModelServer {
    pub fn new(route: &Route, environment: &Environment) -> Result<Self> {
        let key = Key::read(route, environment)?;
        key.require_absent(route)?;
        let mut query = form_urlencoded::Serializer::new(String::new());
        for (name, value) in without_nulls(key.fill_in(json!(route.query))) {
            query.append_pair(&name, &unquoted(&value));
        }
        let extra =
            route.extra.iter().map(|(name, value)| (name.clone(), key.fill_in(value.clone()))).inserted();
        Ok(Self {
            route: route.clone(),
            extra,
            query: query.finish(),
            client: Client::new(route, key, environment)?,
        })
    }

    /// `base_url` may end in the path of an endpoint already.
    fn address(&self, wire: ProviderKind) -> String {
        let endings = ["/chat/completions", "/responses", "/messages"];
        let base = endings.into_iter().fold(self.route.base_url.trim_end_matches('/'), str::trim_end_matches);
        let address = match wire {
            ProviderKind::OpenAi => format!("{base}/chat/completions"),
            ProviderKind::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
            // Azure has this protocol beside its deployments, and not under each.
            ProviderKind::OpenAiResponses => match base.split_once("/openai/deployments/") {
                Some((resource, _)) => format!("{resource}/openai/responses"),
                None => format!("{base}/responses"),
            },
        };
        if self.query.is_empty() { address } else { format!("{address}?{}", self.query) }
    }

    fn headers(&self, wire: ProviderKind) -> Vec<(String, String)> {
        let header = |name: &str, value: &str| (name.to_owned(), value.to_owned());
        let mut headers = Vec::from_iter(
            (wire == ProviderKind::Anthropic).then(|| header("anthropic-version", "2023-06-01")),
        );
        headers.extend(self.client.key.get().and_then(|key| match self.route.api_key_header.as_deref() {
            Some(name) if name.eq_ignore_ascii_case("authorization") => {
                Some(header(name, &format!("Bearer {key}")))
            }
            Some(name) => Some(header(name, key)),
            None if self.route.places_the_key() => None,
            None if wire == ProviderKind::Anthropic => Some(header("x-api-key", key)),
            None => Some(header("authorization", &format!("Bearer {key}"))),
        }));
        headers
    }
}

impl Provider for ModelServer {
    fn route(&self) -> &Route {
        &self.route
    }

    fn encode(&self, request: &Outgoing) -> Result<Vec<u8>> {
        match request.wire() {
            ProviderKind::OpenAi => chat::encode(request, &self.extra),
            ProviderKind::OpenAiResponses => responses::encode(request, &self.extra),
            ProviderKind::Anthropic => anthropic::encode(request, &self.extra),
        }
    }

    fn send(&self, wire: ProviderKind, body: &[u8]) -> Result<Reply, Failure> {
        let post = |assembler| self.client.post(&self.address(wire), &self.headers(wire), body, assembler);
        match wire {
            ProviderKind::OpenAi => post(Box::<ChatStream>::default()).map(chat::decode),
            ProviderKind::OpenAiResponses => {
                post(Box::<responses::ResponsesStream>::default()).map(responses::decode)
            }
            ProviderKind::Anthropic => {
                post(Box::<anthropic::MessagesStream>::default()).map(anthropic::decode)
            }
        }
    }

    fn abort(&self) {
        self.client.abort();
    }
}
