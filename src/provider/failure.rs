//! Why a request failed, sorted by what can be done about it.

use std::time::Duration;

use serde_json::Value;

use super::words::{Cause, ServerError};
use crate::base::json::unquoted;
use crate::base::text::clip;
use crate::ledger::usage::Usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// The same request may work later.
    Passing,
    /// The request is longer than the model's window.
    Overflow,
    /// Someone has to act: a bad key, an empty quota, an unknown model.
    Lasting,
}

#[derive(Clone, Debug)]
pub struct Failure {
    /// What it is if no change to the request avoids it.
    pub trouble: Trouble,
    /// What about the request the server may have refused, the likeliest first.
    pub causes: Vec<Cause>,
    pub message: String,
    /// The HTTP status, if an answer came.
    pub status: Option<u16>,
    /// How long the server asks to be left alone.
    pub retry_after: Option<Duration>,
    /// What a useless reply still cost.
    pub usage: Option<Usage>,
    /// About how many bytes the model had written, if it had begun. The request is then paid for though no usage came.
    pub received: Option<u32>,
}

impl Failure {
    pub fn new(trouble: Trouble, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            trouble,
            causes: Vec::new(),
            message,
            status: None,
            retry_after: None,
            usage: None,
            received: None,
        }
    }

    /// This failure, after the model had written about `bytes`, or had not begun.
    pub fn after(self, bytes: Option<usize>) -> Self {
        Self { received: bytes.map(|bytes| u32::try_from(bytes).unwrap_or(u32::MAX)), ..self }
    }

    pub fn passing(message: impl Into<String>) -> Self {
        Self::new(Trouble::Passing, message)
    }

    /// The error that a reply with the status 200, or an event of its stream, holds.
    pub fn within(json: &Value) -> Option<Self> {
        let errors = [&json["error"], &json["choices"][0]["error"], &json[0]["error"]];
        let is_set =
            |error: &&Value| error.is_object() || error.as_str().is_some_and(|text| !text.is_empty());
        let is_error = json["type"] == "error" || json["object"] == "error";
        let error = errors.into_iter().find(is_set).or(is_error.then_some(json))?;
        Some(Self { usage: Usage::read_whole(&json["usage"]), ..Self::from_error(200, error) })
    }

    pub fn from_response(status: u16, body: &str) -> Self {
        Self::from_error(status, &serde_json::from_str(body).unwrap_or_else(|_| body.into()))
    }

    fn from_error(status: u16, error: &Value) -> Self {
        let mut complaint = ServerError::default();
        read(error, &mut complaint, 0);
        if complaint.message.is_empty() {
            complaint.message = error.to_string();
        }
        // A gateway that has already answered 200 gives the real status as the error's code.
        let stated = complaint
            .codes
            .iter()
            .filter_map(|code| code.parse().ok())
            .find(|code| (400..600).contains(code));
        let real = stated.filter(|_| status == 200).unwrap_or(status);
        let mut causes = complaint.causes();
        let may_be_the_request = matches!(real, 200 | 400 | 404 | 405 | 413 | 415 | 422 | 500 | 501 | 502);
        causes.retain(|cause| may_be_the_request || matches!(cause, Cause::Quota | Cause::OverRate));
        // No wait helps a request that is larger than a whole minute's allowance.
        if causes.contains(&Cause::OverRate) {
            causes = vec![Cause::Overflow];
        }
        let is_invalid = complaint.codes.iter().any(|code| code.starts_with("invalid_"));
        let trouble = match causes.iter().find(|cause| {
            matches!(cause, Cause::Quota | Cause::Overflow | Cause::BadGeneration | Cause::Busy)
        }) {
            Some(Cause::Quota) => Trouble::Lasting,
            Some(Cause::Overflow) => Trouble::Overflow,
            Some(_) if causes.contains(&Cause::Overflow) && !causes.contains(&Cause::BadGeneration) => {
                Trouble::Overflow
            }
            Some(_) => Trouble::Passing,
            None if real == 413 => Trouble::Overflow,
            None if real == 200 && is_invalid => Trouble::Lasting,
            None if matches!(real, 200 | 408 | 409 | 425 | 429 | 500..) => Trouble::Passing,
            None => Trouble::Lasting,
        };
        // These errors may quote the model or the request, so nothing else is read into their words.
        if causes.iter().any(|cause| matches!(cause, Cause::Quota | Cause::Overflow | Cause::BadGeneration)) {
            causes.clear();
        }
        let message = format!("HTTP {real}: {}", clip(complaint.message.trim(), 500));
        Self { causes, status: Some(real), retry_after: complaint.retry_after, ..Self::new(trouble, message) }
    }
}

/// The wait in one of the details of Google's errors, which is written as "37s".
fn retry_delay(detail: &Value) -> Option<Duration> {
    let seconds: f64 = detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?;
    Duration::try_from_secs_f64(seconds.min(1e9)).ok()
}

/// Gathers an error's parts, from wherever its server puts them. A gateway wraps the error of the server behind it.
fn read(error: &Value, complaint: &mut ServerError, depth: usize) {
    match error {
        _ if depth > 8 => {}
        Value::Array(items) => items.iter().take(8).for_each(|item| read(item, complaint, depth + 1)),
        Value::String(text) => match serde_json::from_str::<Value>(text) {
            Ok(inner) if inner.is_object() || inner.is_array() => read(&inner, complaint, depth + 1),
            _ => {
                let separator = if complaint.message.is_empty() { "" } else { ": " };
                complaint.message.extend([separator, &clip(text, 4000)]);
            }
        },
        Value::Object(_) => {
            for code in
                ["code", "type", "status"].map(|key| &error[key]).into_iter().filter(|code| !code.is_null())
            {
                complaint.codes.push(unquoted(code));
            }
            let place = error["loc"]
                .as_array()
                .map(|parts| parts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("."));
            if let Some(place) = &place {
                read(&place.as_str().into(), complaint, depth + 1);
            }
            let parameter =
                error["param"].as_str().filter(|name| !name.is_empty()).map(str::to_owned).or(place);
            complaint.parameter = complaint.parameter.take().or(parameter);
            let details = error["details"].as_array().into_iter().flatten();
            complaint.retry_after = complaint.retry_after.or(details.filter_map(retry_delay).next());
            for inner in [
                &error["error"],
                &error["message"],
                &error["msg"],
                &error["detail"],
                &error["metadata"]["raw"],
            ] {
                read(inner, complaint, depth + 1);
            }
        }
        _ => {}
    }
}
