//! One POST of JSON, whose answer is JSON or a stream of events. The key is struck from whatever comes back.

use std::io::{BufRead, BufReader, Read};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use rustls::CertificateError;
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::failure::{Failure, Trouble};
use super::key::Key;
use super::proxy;
use super::wire::{self, Assembler};
use crate::base::error::Result;
use crate::base::limits::{REPLY_BYTES, STREAM_BYTES};
use crate::base::units::Size;
use crate::base::{long_integer, text};
use crate::contract::Route;
use crate::process::environment::Environment;

const END_MARK: &str = "[DONE]";
const SHORTER_REPLY: &str = "lower `max_output_tokens`, and check that `base_url` is a model's server";

pub struct Client {
    pub key: Key,
    agent: ureq::Agent,
}

impl Client {
    pub fn new(route: &Route, key: Key, environment: &Environment) -> Result<Self> {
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
        let silence = Some(route.timeout.0);
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could carry the key to another host.
            .max_redirects(0)
            .proxy(proxy::of(route, environment)?)
            .timeout_resolve(silence)
            .timeout_connect(silence)
            .timeout_per_write(silence)
            .timeout_per_read(silence)
            .user_agent(concat!("inquest/", env!("CARGO_PKG_VERSION")))
            .tls_config(tls.build());
        Ok(Self { key, agent: config.build().into() })
    }

    pub fn abort(&self) {
        self.agent.clone().shutdown();
    }

    /// Returns the whole reply. `assembler` puts it together if it comes as a stream.
    pub fn post(
        &self,
        url: &str,
        headers: &[(String, String)],
        body: &[u8],
        assembler: Box<dyn Assembler>,
    ) -> Result<Value, Failure> {
        let mut answer = self.exchange(url, headers, body, assembler);
        match &mut answer {
            Ok(reply) => self.key.strike_from_reply(reply),
            Err(failure) => self.key.strike_from_error(&mut failure.message),
        }
        answer
    }

    fn exchange(
        &self,
        url: &str,
        headers: &[(String, String)],
        body: &[u8],
        assembler: Box<dyn Assembler>,
    ) -> Result<Value, Failure> {
        let request = self.agent.post(url).header("content-type", "application/json");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.send(body).map_err(|error| unreachable(&error, url))?;
        let status = response.status().as_u16();
        let retry_after = retry_after(response.headers());
        let mut answer = BufReader::new(response.body_mut().with_config().limit(STREAM_BYTES).reader());
        if status != 200 {
            // A refusal says enough by its status, even if its body is cut off.
            let mut bytes = Vec::new();
            let _ = answer.take(REPLY_BYTES as u64).read_to_end(&mut bytes);
            let mut said = text::decode(&bytes);
            self.key.strike_from_error(&mut said);
            let failure = Failure::from_response(status, &said);
            return Err(Failure { retry_after: retry_after.or(failure.retry_after), ..failure });
        }
        // A server may ignore `stream`, and a gateway may mislabel what it passes on, so the first byte decides.
        match first_byte(&mut answer).map_err(broken_off)? {
            None | Some(b'{' | b'[' | b'<') => self.read_json(answer),
            Some(_) => self.read_events(answer, assembler),
        }
    }

    fn read_json(&self, answer: impl Read) -> Result<Value, Failure> {
        let mut bytes = Vec::new();
        answer.take(REPLY_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(broken_off)?;
        if bytes.len() > REPLY_BYTES {
            return Err(too_large());
        }
        let parsed = long_integer::parse_marked(&text::decode(&bytes));
        let mut reply: Value =
            parsed.map_err(|error| Failure::passing(format!("the reply is not whole JSON: {error}")))?;
        self.key.strike_from_reply(&mut reply);
        Failure::within(&reply).map_or(Ok(reply), Err)
    }

    fn read_events(
        &self,
        mut answer: impl BufRead,
        mut assembler: Box<dyn Assembler>,
    ) -> Result<Value, Failure> {
        let mut decoder = SseDecoder::with_limit(NonZeroUsize::MIN.saturating_add(REPLY_BYTES));
        let mut written = None;
        let mut read = || loop {
            let received = answer.fill_buf().map_err(broken_off)?;
            let length = received.len();
            // Some servers close without the blank line that ends their last event.
            let mut rest = if length == 0 { &b"\n\n"[..] } else { received };
            while let Some(event) = decoder.next(&mut rest) {
                let SseEvent::Message(event) = event.map_err(|_| too_large())? else { continue };
                match event.data.trim() {
                    "" => continue,
                    END_MARK => return Ok(true),
                    _ => {}
                }
                let mut event = long_integer::parse_marked(&event.data).map_err(|_| cut())?;
                self.key.strike_from_reply(&mut event);
                let bytes = wire::written_bytes(&event);
                if assembler.take(event)? {
                    return Ok(true);
                }
                *written.get_or_insert(0) += bytes;
            }
            if length == 0 {
                return Ok(false);
            }
            answer.consume(length);
        };
        let reply = read().and_then(|has_end_mark| assembler.finish(has_end_mark).ok_or_else(cut));
        let reply =
            reply.and_then(
                |reply| if reply.to_string().len() > REPLY_BYTES { Err(too_large()) } else { Ok(reply) },
            );
        reply.map_err(|failure| failure.after(written))
    }
}

/// The first byte that is not blank, which stays unread. Some servers send blank lines while they think.
fn first_byte(answer: &mut impl BufRead) -> std::io::Result<Option<u8>> {
    loop {
        let received = answer.fill_buf()?;
        let blank = received.iter().take_while(|byte| byte.is_ascii_whitespace() || !byte.is_ascii()).count();
        let first = received.get(blank).copied();
        answer.consume(blank);
        if first.is_some() || blank == 0 {
            return Ok(first);
        }
    }
}

fn cut() -> Failure {
    Failure::passing("the stream was cut before the reply was whole")
}

fn too_large() -> Failure {
    Failure::passing(format!("the reply is larger than {}; {SHORTER_REPLY}", Size(REPLY_BYTES as u64)))
}

fn broken_off(error: std::io::Error) -> Failure {
    match error.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(ureq::Error::Timeout(_)) => {
            Failure::passing("the reply broke off, since the server was silent for longer than `timeout`")
        }
        Some(ureq::Error::BodyExceedsLimit(_)) => Failure::passing(format!(
            "the reply's stream is longer than {}; {SHORTER_REPLY}",
            Size(STREAM_BYTES)
        )),
        _ => Failure::passing(format!("the reply broke off: {error}")),
    }
}

fn certificate_remedy(error: &CertificateError) -> &'static str {
    match error {
        CertificateError::Other(other)
            if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
        {
            "the server's own certificate is marked as an authority's, as `openssl req -x509` does by default; \
             make it again with -addext basicConstraints=CA:FALSE and -addext subjectAltName=DNS:HOST, and name that in SSL_CERT_FILE"
        }
        CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. } => {
            "its subjectAltName must hold the host of `base_url`, since the common name is not read"
        }
        _ => "for a private authority, set SSL_CERT_FILE to its certificate",
    }
}

fn unreachable(error: &ureq::Error, url: &str) -> Failure {
    let tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    if let Some(rustls::Error::InvalidCertificate(cause)) = tls {
        return Failure::new(Trouble::Lasting, format!("no reply: {error}; {}", certificate_remedy(cause)));
    }
    if matches!(error, ureq::Error::ConnectProxyFailed(_)) && url.starts_with("http:") {
        let cause = "Inquest reaches an http:// server through a proxy by a tunnel, which many proxies open only to port 443; \
                     add the server's host to no_proxy, or use its https:// address";
        return Failure::new(Trouble::Lasting, format!("no reply: {error}; {cause}"));
    }
    if matches!(error, ureq::Error::Io(cause) if cause.kind() == std::io::ErrorKind::ConnectionRefused) {
        return Failure::passing(format!(
            "no reply: {error}; nothing listens at `base_url`, or at its proxy"
        ));
    }
    let is_lasting = matches!(error, ureq::Error::BadUri(_) | ureq::Error::Http(_));
    Failure::new(if is_lasting { Trouble::Lasting } else { Trouble::Passing }, format!("no reply: {error}"))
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
