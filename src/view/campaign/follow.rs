//! Waiting for a run directory to change.

use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::Duration;

use notify::{RecursiveMode, Watcher};

/// How often to look anyway, since a network file system sends no events and a killed runner writes nothing.
const POLL: Duration = Duration::from_secs(1);

pub struct Changes {
    receiver: Receiver<()>,
    /// Keeps the channel open where there is no watcher.
    _sender: SyncSender<()>,
    _watcher: Option<notify::RecommendedWatcher>,
}

impl Changes {
    pub fn of(dir: &Path) -> Self {
        let (sender, receiver) = sync_channel(1);
        let wake = sender.clone();
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = wake.try_send(());
            }
        });
        let watcher = watcher
            .ok()
            .and_then(|mut watcher| watcher.watch(dir, RecursiveMode::NonRecursive).ok().map(|()| watcher));
        Self { receiver, _sender: sender, _watcher: watcher }
    }

    pub fn wait(&self) {
        let _ = self.receiver.recv_timeout(POLL);
    }
}
