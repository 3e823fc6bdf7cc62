//! One POST of JSON. The key goes into a header here and is struck from whatever comes back.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::failure::{Failure, Trouble};
use crate::base::error::{Result, refuse};
use crate::base::limits::REPLY_BYTES;
use crate::base::text;
use crate::contract::Route;
use crate::process::environment::Environment;

pub struct Client {
    pub route: Route,
    pub key: Option<String>,
    agent: ureq::Agent,
}

impl Client {
    pub fn new(route: &Route, environment: &Environment) -> Result<Self> {
        let key = match &route.api_key_env {
            None => None,
            Some(name) => match environment.get(name) {
                Some(key) if key.chars().all(|c| c.is_ascii_graphic()) => Some(key.to_owned()),
                Some(_) => {
                    refuse!("the variable {name} holds characters that no key has", "set it to the key alone")
                }
                None => refuse!(
                    "the variable {name} is not set",
                    "export it, or remove `api_key_env` if the server needs no key"
                ),
            },
        };
        let roots = match route.base_url.starts_with("https:") {
            true => rustls_native_certs::load_native_certs().certs,
            false => Vec::new(),
        };
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, and builds far faster than the alternative"
        )]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned())));
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could carry the key to another host.
            .max_redirects(0)
            .proxy(proxy(route, environment)?)
            .timeout_global(Some(route.timeout.0))
            .user_agent(concat!("inquest/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        Ok(Self { route: route.clone(), key, agent: config.build().into() })
    }

    pub fn post(&self, url: &str, headers: &[(&str, String)], body: &[u8]) -> Result<Value, Failure> {
        let request = self.agent.post(url).header("content-type", "application/json");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let mut response = request.send(body).map_err(|error| self.unreachable(&error))?;
        let bytes = response.body_mut().with_config().limit(REPLY_BYTES as u64).read_to_vec();
        // A refusal says enough by its status, even if its body is cut off.
        let bytes = bytes.or_else(|error| {
            if response.status() == 200 { Err(self.unreachable(&error)) } else { Ok(Vec::new()) }
        })?;
        let (status, body) = (response.status().as_u16(), text::decode(&bytes));
        match serde_json::from_str::<Value>(&self.redact(&body, 8)) {
            Ok(json) if status == 200 && json["error"].is_null() => Ok(json),
            Err(error) if status == 200 => {
                Err(Failure::passing(format!("the reply is not whole JSON: {error}")))
            }
            _ => Err(Failure {
                retry_after: retry_after(response.headers()),
                ..Failure::from_response(status, &self.redact(&body, 3))
            }),
        }
    }

    /// A placeholder key such as "none" is also an ordinary word, so only one of `shortest` bytes is struck.
    fn redact(&self, text: &str, shortest: usize) -> String {
        match self.key.as_deref().filter(|key| key.len() >= shortest) {
            Some(key) => text.replace(key, "[key]").replace(&key.replace('/', "\\/"), "[key]"),
            None => text.to_owned(),
        }
    }

    fn unreachable(&self, error: &ureq::Error) -> Failure {
        let lasting = matches!(error, ureq::Error::BadUri(_) | ureq::Error::Http(_))
            || error.to_string().contains("certificate");
        let trouble = if lasting { Trouble::Lasting } else { Trouble::Passing };
        Failure { trouble, ..Failure::passing(self.redact(&format!("no reply: {error}"), 3)) }
    }
}

/// The proxy that the usual variables name. A server on this machine is always reached directly.
fn proxy(route: &Route, environment: &Environment) -> Result<Option<ureq::Proxy>> {
    let variable = |name: &str| environment.get(name).or_else(|| environment.get(&name.to_uppercase()));
    let uri: Option<ureq::http::Uri> = route.base_url.parse().ok();
    let host =
        uri.as_ref().and_then(|uri| uri.host()).unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let exempt = |entry: &str| {
        let entry = entry.trim().trim_start_matches(['*', '.']).to_lowercase();
        host == entry || host.ends_with(&format!(".{entry}"))
    };
    let direct = host == "localhost"
        || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
        || variable("no_proxy").is_some_and(|list| list == "*" || list.split(',').any(exempt));
    let name = if route.base_url.starts_with("https:") { "https_proxy" } else { "http_proxy" };
    match variable(name).or(variable("all_proxy")).filter(|_| !direct).map(ureq::Proxy::new) {
        Some(Ok(proxy))
            if matches!(proxy.protocol(), ureq::ProxyProtocol::Http | ureq::ProxyProtocol::Https) =>
        {
            Ok(Some(proxy))
        }
        Some(_) => refuse!(
            "the proxy in {name} or all_proxy is not an HTTP proxy's address",
            "write it like http://proxy:3128, or unset it"
        ),
        None => Ok(None),
    }
}

/// `retry-after-ms`, or else `Retry-After` as seconds or as a date.
fn retry_after(headers: &ureq::http::HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let date = |name: &str| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(name)?).ok();
    // The server's own date spares any trust in this machine's clock.
    let until_date = || {
        Some(
            date("retry-after")?
                .duration_since(date("date").unwrap_or_else(jiff::Timestamp::now))
                .as_secs_f64(),
        )
    };
    let milliseconds = header("retry-after-ms").and_then(|value| value.parse::<f64>().ok());
    let seconds = milliseconds
        .map(|ms| ms / 1000.0)
        .or_else(|| header("retry-after")?.parse().ok())
        .or_else(until_date)?;
    Duration::try_from_secs_f64(seconds.min(1e9)).ok()
}
