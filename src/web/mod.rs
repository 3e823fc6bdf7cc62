//! The read-only server. Other users share loopback, so every address starts with a secret.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use tiny_http::{Header, Method, Request, Response};

use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind, Result, refuse};
use crate::view::reading;
use crate::view::{history, page, rows};

const WORKERS: usize = 4;
const HEADERS: [(&str, &str); 4] = [
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
];

pub struct Server {
    http: tiny_http::Server,
    root: PathBuf,
    token: String,
    pub url: String,
}

/// A status, a body, and for a page the version that the body is of.
type HttpReply = (u16, String, Option<Digest>);

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

/// A tunnel may have any port. Any other name is a site that had its own resolved to this machine.
fn is_local(host: &str) -> bool {
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"].iter().any(|local| local.eq_ignore_ascii_case(name))
}

/// A campaign's address is a digest, so no part of a request ever becomes a path.
fn address(dir: &Path) -> String {
    Digest::of(dir.as_os_str().as_encoded_bytes()).short()
}

impl Server {
    pub fn bind(root: &Path, port: u16) -> Result<Self> {
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Ok(listener) => listener,
            Err(error) => refuse!(
                "cannot listen on port {port}: {error}",
                "give another --port, or leave it out for a free one"
            ),
        };
        let token = Digest::random()?.to_string()[..32].to_owned();
        let url = format!("http://{}/{token}/", listener.local_addr()?);
        let http = tiny_http::Server::from_listener(listener, None)
            .map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
        Ok(Self { http, root: root.to_owned(), token, url })
    }

    /// Answers requests until the process is ended.
    pub fn serve(&self) -> Result<()> {
        let work = || self.http.incoming_requests().for_each(|request| self.answer(request));
        std::thread::scope(|scope| {
            (0..WORKERS).try_for_each(|_| std::thread::Builder::new().spawn_scoped(scope, work).map(drop))
        })?;
        Err(Error::new(ErrorKind::Io, "the server can accept no more connections"))
    }

    fn answer(&self, request: Request) {
        let (status, body, version) =
            self.reply(&request).unwrap_or_else(|error| (500, error.explained(), None));
        let kind = if version.is_some() { "text/html; charset=utf-8" } else { "text/plain; charset=utf-8" };
        let tag = version.map(|version| format!("\"{version}\""));
        let headers = HEADERS
            .into_iter()
            .chain([("Content-Type", kind)])
            .chain(tag.as_deref().map(|tag| ("ETag", tag)));
        let headers = headers.filter_map(|(name, value)| Header::from_bytes(name, value).ok()).collect();
        let _ =
            request.respond(Response::new(status.into(), headers, body.as_bytes(), Some(body.len()), None));
    }

    fn reply(&self, request: &Request) -> Result<HttpReply> {
        let refusal = |status, text: &str| Ok((status, format!("{text}\n"), None));
        if !header(request, "Host").is_some_and(is_local) {
            return refusal(403, "Reach this server as localhost, through an SSH tunnel.");
        }
        let path = request.url().split('?').next().unwrap_or_default();
        let (token, name) = path.trim_start_matches('/').split_once('/').unwrap_or_default();
        // Comparing digests takes a time that says nothing of the token.
        if Digest::of(token) != Digest::of(&self.token) {
            return refusal(403, "Use the whole address that `inquest web` printed.");
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return refusal(405, "This server only reads.");
        }
        let unless_known =
            |version: Digest, render: &dyn Fn(&str) -> Result<String>| match header(request, "If-None-Match")
            {
                Some(known) if known.contains(&version.to_string()) => {
                    Ok((304, String::new(), Some(version)))
                }
                _ => Ok((200, render(&Digest::random()?.to_string())?, Some(version))),
            };
        if name.is_empty() {
            let entries = history::list(&self.root);
            let version = Digest::of_json(
                &entries.iter().map(|entry| (&entry.name, entry.snapshot.as_ref().ok())).collect::<Vec<_>>(),
            );
            return unless_known(version, &|nonce| page::list(&entries, nonce, address));
        }
        match history::find(&self.root).into_iter().find(|dir| address(dir) == name) {
            Some(dir) => unless_known(
                Digest::of_json(&(reading::snapshot(&dir)?, rows::log_tail(&dir).ok())),
                &|nonce| page::campaign(&dir, Some(nonce)),
            ),
            None => refusal(404, "There is no such campaign."),
        }
    }
}
