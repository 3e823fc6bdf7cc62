//! The proxy that the usual variables name for a model's server.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::base::error::{Result, refuse};
use crate::contract::Route;
use crate::process::environment::Environment;

/// Whether an entry of `no_proxy`, which is a host, a domain or a network, holds `host`.
fn exempts(entry: &str, host: &str) -> bool {
    if let Some((network, address)) = entry.parse::<IpNet>().ok().zip(host.parse::<IpAddr>().ok()) {
        return network.contains(&address);
    }
    let name = entry.trim_start_matches(['*', '.']).trim_matches(['[', ']']).to_lowercase();
    entry == "*" || host == name || host.ends_with(&format!(".{name}"))
}

/// A server on this machine is always reached directly.
pub fn of(route: &Route, environment: &Environment) -> Result<Option<ureq::Proxy>> {
    let variable = |name: &str| environment.get(name).or_else(|| environment.get(&name.to_uppercase()));
    let uri: Option<ureq::http::Uri> = route.base_url.parse().ok();
    let host =
        uri.as_ref().and_then(|uri| uri.host()).unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let mut entries = variable("no_proxy").into_iter().flat_map(|list| list.split([',', ' ']));
    let direct = host == "localhost"
        || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || entries.any(|entry| exempts(entry, &host));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_hosts_domains_and_networks() {
        let table = [
            ("10.0.0.0/8", "10.2.3.4", true),
            ("10.0.0.0/8", "11.2.3.4", false),
            ("192.168.1.7/24", "192.168.1.200", true),
            ("fd00::/8", "fd12::1", true),
            ("fd00::/8", "10.2.3.4", false),
            ("10.2.3.4", "10.2.3.4", true),
            (".lab.example", "gpu.lab.example", true),
            ("lab.example", "otherlab.example", false),
            ("*", "any.example", true),
            ("", "any.example", false),
        ];
        for (entry, host, expected) in table {
            assert_eq!(exempts(entry, host), expected, "{entry} and {host}");
        }
    }
}
