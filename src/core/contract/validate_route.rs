//! What can be known to be wrong with a model's table, such as a key that it would put on record.

use serde_json::json;

use super::route::{KEY_PLACEHOLDER, Route};
use crate::base::document::{Flaw, flaw};
use crate::base::json::depth;
use crate::base::limits::{COST, EXTRA_DEPTH, LARGEST_CONTEXT, RETRIES, SMALLEST_CONTEXT, STATEMENT_BYTES};
use crate::base::text::begins_like_a_key;
use crate::base::text::is_plain_name;

/// The parts of a request that the conversation rests on.
const OWN_KEYS: [&str; 9] = [
    "model",
    "messages",
    "input",
    "system",
    "instructions",
    "tools",
    "stream",
    "previous_response_id",
    "conversation",
];

fn names_a_secret(dotted_key: &str) -> bool {
    let name = dotted_key.rsplit('.').next().unwrap_or_default().to_lowercase().replace(['-', '_'], "");
    let endings = [
        "apikey",
        "accesskey",
        "subscriptionkey",
        "secretkey",
        "secret",
        "password",
        "accesstoken",
        "authtoken",
        "apitoken",
    ];
    ["key", "token", "auth", "authorization", "sig"].contains(&name.as_str())
        || endings.iter().any(|ending| name.ends_with(ending))
}

fn looks_like_a_key(text: &str) -> bool {
    text.len() >= 16 && (begins_like_a_key(text) || text.starts_with("Bearer "))
}

/// The value is not quoted, since it may be a key.
pub fn would_record_a_key(dotted_key: &str) -> Flaw {
    Flaw::new(
        dotted_key,
        format!("`{dotted_key}` seems to hold a key, and the contract is recorded"),
        format!(
            "put the key in a variable, name that in `api_key_env`, and write \"{KEY_PLACEHOLDER}\" here"
        ),
    )
}

impl Route {
    pub fn validate(&self) -> Result<(), Flaw> {
        let address =
            self.base_url.strip_prefix("http://").or_else(|| self.base_url.strip_prefix("https://"));
        let Some(address) =
            address.filter(|address| !address.is_empty() && !address.contains(char::is_whitespace))
        else {
            flaw!(
                "base_url",
                "`base_url` is not an http or https address",
                "write it like \"http://127.0.0.1:8080/v1\""
            );
        };
        if address.contains('?') || address.split('/').next().is_some_and(|host| host.contains('@')) {
            flaw!(
                "base_url",
                "`base_url` holds a password or a query, and it would be recorded",
                "name the key's variable in `api_key_env`, and give the rest of a query in `query`"
            );
        }
        if self.name.trim().is_empty() {
            flaw!("name", "the model has no name", "give the name that the server knows it by");
        }
        // A key that was pasted here must not be echoed as a name, and many keys have only a name's characters.
        let is_name = |name: &str| {
            let like_a_key = name.split('_').any(|part| part.len() > 20);
            !name.is_empty() && !like_a_key && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        if self.api_key_env.as_deref().is_some_and(|name| !is_name(name)) {
            flaw!(
                "api_key_env",
                "`api_key_env` is not the name of a variable",
                "give a name like \"OPENAI_API_KEY\", never the key"
            );
        }
        if !(SMALLEST_CONTEXT..=LARGEST_CONTEXT).contains(&self.context_tokens) {
            flaw!(
                "context_tokens",
                "`context_tokens` must be from {SMALLEST_CONTEXT} to {LARGEST_CONTEXT}",
                "give the model's real window"
            );
        }
        if self.retries > RETRIES {
            flaw!(
                "retries",
                "`retries` is at most {RETRIES}",
                "lower it; a longer outage pauses the campaign, and loses nothing"
            );
        }
        if !(1..=self.context_tokens / 2).contains(&self.output_tokens()) {
            flaw!(
                "max_output_tokens",
                "`max_output_tokens` must be from 1 to half of `context_tokens`",
                "change one of them"
            );
        }
        self.validate_additions()
    }

    fn validate_additions(&self) -> Result<(), Flaw> {
        if self.api_key_header.as_deref().is_some_and(|name| !is_plain_name(name) || looks_like_a_key(name)) {
            flaw!(
                "api_key_header",
                "`api_key_header` is not the name of a header",
                "give a name like \"api-key\", never the key"
            );
        }
        if self.reasoning_effort.as_deref().is_some_and(|effort| !is_plain_name(effort)) {
            flaw!(
                "reasoning_effort",
                "`reasoning_effort` is not a word",
                "give one that the server knows, like \"high\""
            );
        }
        if let Some(key) = OWN_KEYS.into_iter().find(|key| self.extra.contains_key(*key)) {
            flaw!(
                format!("extra.{key}"),
                "Inquest sets `{key}` of a request itself",
                "take it out of `extra`"
            );
        }
        let additions = json!({"extra": self.extra, "query": self.query});
        if additions.to_string().len() > STATEMENT_BYTES || depth(&additions) > EXTRA_DEPTH {
            flaw!(
                "extra",
                "`extra` and `query` pass {STATEMENT_BYTES} bytes or {EXTRA_DEPTH} levels",
                "keep them to a few settings"
            );
        }
        let is_secret = |(key, text): &(String, String)| {
            !text.contains(KEY_PLACEHOLDER) && (names_a_secret(key) || looks_like_a_key(text))
        };
        if let Some((key, _)) = self.added_texts().into_iter().find(is_secret) {
            return Err(would_record_a_key(&key));
        }
        if self.api_key_env.is_none() && (self.api_key_header.is_some() || self.places_the_key()) {
            flaw!(
                "api_key_env",
                "the key has its place, and `api_key_env` names none",
                "name the variable that holds it"
            );
        }
        let prices = self
            .price
            .iter()
            .flat_map(|price| [Some(price.input), price.cached, price.cache_write, Some(price.output)]);
        if prices.flatten().any(|price| !(0.0..=COST).contains(&price)) {
            flaw!("price", "a price must be from 0 to {COST}", "give what a million tokens cost");
        }
        Ok(())
    }
}
