//! What the server holds between requests. All of it can be read again from the served folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use crate::runner::services::Services;
use crate::view::page::served::list::ListCache;
use crate::view::page::served::site::{ServedFolder, address};
use crate::view::page::served::table::Tables;
use crate::view::page::served::timeline::Timelines;
use crate::view::runs::history;

pub struct ServerState {
    pub site: ServedFolder,
    pub services: Services,
    pub list: ListCache,
    pub tables: Tables,
    pub timelines: Timelines,
    /// Held while a campaign is made, so that two never take one name.
    pub making: Mutex<()>,
    /// Held while a case is tried.
    pub trying: Mutex<()>,
    /// Each address's run directory, as it was found and as its real path was then.
    places: Mutex<BTreeMap<String, (PathBuf, Option<PathBuf>)>>,
}

impl ServerState {
    pub fn new(site: ServedFolder, services: Services) -> Self {
        Self {
            site,
            services,
            list: ListCache::default(),
            tables: Tables::default(),
            timelines: Timelines::default(),
            making: Mutex::default(),
            trying: Mutex::default(),
            places: Mutex::default(),
        }
    }

    /// The campaign at `wanted`. The folder is searched again unless that still is where it was.
    pub fn campaign(&self, wanted: &str) -> Option<PathBuf> {
        let places = || self.places.lock().unwrap_or_else(PoisonError::into_inner);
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
