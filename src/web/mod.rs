//! The workspace's server. Other users share loopback, so every address starts with a secret.

mod bounds;
mod connections;
mod contract_text;
mod contracts;
mod controls;
mod door;
mod form;
mod form_contract;
mod launching;
mod pages;
mod reply;
mod state;
mod trying;
mod typing;

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::Arc;

use self::state::ServerState;
use crate::base::digest::Digest;
use crate::base::error::{Result, refuse};
use crate::runner::services::Services;
use crate::view::page::served::site::ServedFolder;

pub struct Server {
    listener: TcpListener,
    state: Arc<ServerState>,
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
        let site =
            ServedFolder { root: root.to_owned(), base, has_control, settings: form::setting_fields() };
        Ok(Self { listener, state: Arc::new(ServerState::new(site, services)), url })
    }

    /// Answers requests until the process is ended.
    pub fn serve(self) -> Result<()> {
        connections::serve(self.listener, &self.state)
    }
}
