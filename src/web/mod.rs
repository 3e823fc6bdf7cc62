//! The workspace's server. Other users share loopback, so every address starts with a secret.

mod bounds;
mod connections;
mod contract_text;
mod contracts;
mod controls;
mod door;
mod draft;
mod form;
mod launching;
mod pages;
mod reply;
mod trying;
mod typing;
mod workspace;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use self::workspace::Workspace;
use crate::base::digest::Digest;
use crate::base::error::{Result, refuse};
use crate::runner::services::Services;
use crate::view::page::served::site::Site;

pub struct Server {
    listener: TcpListener,
    workspace: Arc<Workspace>,
    pub url: String,
}

impl Server {
    pub fn bind(root: &Path, port: u16, has_control: bool, services: Services) -> Result<Self> {
        let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, port)) {
            Ok(listener) => listener,
            Err(error) => refuse!(
                "cannot listen on port {port}: {error}",
                "give another --port, or leave it out for a free one"
            ),
        };
        let base = format!("/{}/", &Digest::random()?.to_string()[..32]);
        let url = format!("http://{}{base}", listener.local_addr()?);
        let site = Site { root: root.to_owned(), base, has_control, settings: form::setting_fields() };
        Ok(Self { listener, workspace: Arc::new(Workspace::new(site, services)), url })
    }

    /// Answers requests until the process is ended.
    pub fn serve(self) -> Result<()> {
        connections::serve(self.listener, &self.workspace)
    }
}
