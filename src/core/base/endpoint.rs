//! A host and a TCP port.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

/// `HOST:PORT`, such as `127.0.0.1:8000` or `licence.example.org:27000`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    /// Its address, unless it has a name in place of one.
    pub fn address(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_a_name = |host: &str| {
            let is_plain = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
            is_plain && host.len() <= 253 && host.contains(char::is_alphabetic)
        };
        let named = || {
            let (host, port) = text.rsplit_once(':').filter(|(host, _)| is_a_name(host))?;
            Some(Self { host: host.to_lowercase(), port: port.parse().ok()? })
        };
        match text.parse::<SocketAddr>() {
            Ok(address) if address.is_ipv6() && !address.ip().is_loopback() => {
                Err(format!("`{text}` is an IPv6 address of another host; give that host's name"))
            }
            Ok(address) if address.ip().is_unspecified() => {
                Err(format!("`{text}` is an address to listen on; write 127.0.0.1 for this machine"))
            }
            parsed => parsed
                .map(|address| Self { host: address.ip().to_string(), port: address.port() })
                .ok()
                .or_else(named)
                .filter(|endpoint| endpoint.port > 0)
                .ok_or(format!("`{text}` is no endpoint; write a host and a port, like \"127.0.0.1:8000\"")),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address() {
            Some(address) => SocketAddr::new(address, self.port).fmt(f),
            None => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_one_host_and_one_port() {
        for text in ["127.0.0.1:8000", "[::1]:80", "licence.example.org:27000", "localhost:1"] {
            assert_eq!(Endpoint::try_from(text.to_owned()).unwrap().to_string(), text);
        }
        for text in [
            "8000",
            "host",
            "http://host:80",
            "host:0",
            "host:70000",
            "0.0.0.0:80",
            "*:80",
            "a b:80",
            "1.2.3:80",
        ] {
            assert!(Endpoint::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
