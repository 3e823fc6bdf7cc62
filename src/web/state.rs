//! What the server holds between requests. All of it can be read again from the served folder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use super::live_output::LiveOutput;
use crate::base::error::Result;
use crate::base::sync::locked;
use crate::ops::{detached, ownership};
use crate::runner::services::Services;
use crate::store::record::Record;
use crate::view::page::served::list::ListCache;
use crate::view::page::served::site::{ServedFolder, address};
use crate::view::page::served::table::Tables;
use crate::view::page::served::timeline::Timelines;
use crate::view::runs::history;
use crate::view::words::audience::AUDIENCE;

pub struct ServerState {
    pub site: ServedFolder,
    /// What an open page needs to work out the token. It is no secret.
    pub nonce: String,
    pub services: Services,
    pub list: ListCache,
    pub tables: Tables,
    pub timelines: Timelines,
    /// Held while a campaign is made, so that two never take one name.
    pub making: Mutex<()>,
    pub live_output: LiveOutput,
    /// Each address's run directory, as it was found and as its real path was then.
    places: Mutex<BTreeMap<String, (PathBuf, Option<PathBuf>)>>,
}

impl ServerState {
    pub fn new(site: ServedFolder, nonce: String, services: Services) -> Self {
        Self {
            site,
            nonce,
            services,
            list: ListCache::default(),
            tables: Tables::default(),
            timelines: Timelines::default(),
            making: Mutex::default(),
            live_output: LiveOutput::default(),
            places: Mutex::default(),
        }
    }

    /// The services for work that goes on from `earlier`, with the programs that its launch found.
    pub fn services_after(&self, earlier: Option<&Record>) -> Services {
        let own = &self.services.environment;
        let environment = earlier.map_or_else(|| own.clone(), |record| ownership::as_at_launch(record, own));
        Services { environment, ..self.services.clone() }
    }

    /// `inquest` with `words`, speaking to a reader at a browser.
    pub fn command(&self, words: &[OsString], earlier: Option<&Record>) -> Result<Command> {
        let mut command = detached::command(&self.services.program()?, words);
        command
            .envs(self.services_after(earlier).environment.variables())
            .env("NO_COLOR", "1")
            .env(AUDIENCE, "browser");
        Ok(command)
    }

    /// The campaign at `wanted`. The folder is searched again unless that still is where it was.
    pub fn campaign(&self, wanted: &str) -> Option<PathBuf> {
        let places = || locked(&self.places);
        let known = places().get(wanted).cloned();
        if let Some((dir, _)) =
            known.filter(|(dir, real)| dir.canonicalize().ok() == *real && history::is_campaign(dir))
        {
            return Some(dir);
        }
        let dir = history::find(&self.site.root).into_iter().find(|dir| address(dir) == wanted)?;
        places().insert(wanted.to_owned(), (dir.clone(), dir.canonicalize().ok()));
        Some(dir)
    }
}
