//! A route's key: where it comes from, where it goes, and striking it from whatever comes back.

use serde_json::Value;

use crate::base::error::{Result, refuse};
use crate::contract::Route;
use crate::contract::route::KEY_PLACEHOLDER;
use crate::contract::validate_route::would_record_a_key;
use crate::process::environment::Environment;

/// A placeholder key such as "none" is also an ordinary word. So a shorter one than this stays in a model's reply.
const SHORTEST_IN_REPLY: usize = 8;
const SHORTEST_IN_ERROR: usize = 3;

pub struct Key(Option<String>);

fn each_text(value: &mut Value, change: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Value::Object(table) => table.values_mut().for_each(|inner| each_text(inner, change)),
        _ => {}
    }
}

impl Key {
    pub fn read(route: &Route, environment: &Environment) -> Result<Self> {
        let Some(name) = &route.api_key_env else { return Ok(Self(None)) };
        match environment.get(name) {
            Some(key) if key.chars().all(|c| c.is_ascii_graphic()) => Ok(Self(Some(key.to_owned()))),
            Some(_) => {
                refuse!("the variable {name} holds characters that no key has", "set it to the key alone")
            }
            None => refuse!(
                "the variable {name} is not set",
                "export it, or remove `api_key_env` if the server needs no key"
            ),
        }
    }

    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }

    /// Refuses a route that spells this key out.
    pub fn require_absent(&self, route: &Route) -> Result<()> {
        let Some(key) = self.get().filter(|key| key.len() >= SHORTEST_IN_REPLY) else { return Ok(()) };
        let mut texts = route.added_texts().into_iter();
        texts
            .find(|(_, text)| text.contains(key))
            .map_or(Ok(()), |(place, _)| Err(would_record_a_key(&place).into()))
    }

    pub fn fill_in(&self, mut value: Value) -> Value {
        each_text(&mut value, &|text| *text = text.replace(KEY_PLACEHOLDER, self.get().unwrap_or_default()));
        value
    }

    fn strike(&self, text: &mut String, shortest: usize) {
        let Some(key) = self.get().filter(|key| key.len() >= shortest) else { return };
        let in_address: String = form_urlencoded::byte_serialize(key.as_bytes()).collect();
        for form in [key.to_owned(), key.replace('/', "\\/"), in_address] {
            if text.contains(&form) {
                *text = text.replace(&form, "[key]");
            }
        }
    }

    /// A stream may cut the key in two, so this is for the reply once it is whole.
    pub fn strike_from_reply(&self, reply: &mut Value) {
        if self.0.is_some() {
            each_text(reply, &|text| self.strike(text, SHORTEST_IN_REPLY));
        }
    }

    pub fn strike_from_error(&self, text: &mut String) {
        self.strike(text, SHORTEST_IN_ERROR);
    }
}
