//! The wardens that stand by between trials, so that a brief trial does not pay for a new one.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::warden::handle::Warden;
use crate::base::sync::locked;
use crate::exec::command::Invocation;
use crate::store::tree::identity_of;

/// A warden shows the machine's folders as they were laid out at its start, so it takes trials only for this long.
const TERM: Duration = Duration::from_secs(2);

/// All that a warden's confinement rests on.
#[derive(PartialEq)]
pub struct Scope {
    nursery: Option<PathBuf>,
    readable: Vec<PathBuf>,
    /// The device and the inode of each of those. A mount stays with a folder that has been replaced.
    identities: Vec<Option<(u64, u64)>>,
    hidden: Vec<PathBuf>,
    devices: Vec<String>,
}

impl Scope {
    pub fn of(invocation: &Invocation) -> Self {
        let setting = &invocation.setting;
        let identity = |path: &PathBuf| path.metadata().ok().map(|found| identity_of(&found));
        Self {
            nursery: invocation.nursery.clone(),
            readable: setting.readable.clone(),
            identities: invocation.nursery.iter().chain(&setting.readable).map(identity).collect(),
            hidden: setting.hidden.clone(),
            devices: setting.devices.clone(),
        }
    }
}

/// A warden, with what was worked out for it.
pub struct PreparedWarden {
    pub warden: Warden,
    /// The paths that Landlock lets its commands read.
    pub readable: Vec<PathBuf>,
    scope: Scope,
    since: Instant,
}

impl PreparedWarden {
    pub fn new(warden: Warden, readable: Vec<PathBuf>, scope: Scope) -> Self {
        Self { warden, readable, scope, since: Instant::now() }
    }

    fn is_over(&self) -> bool {
        !self.warden.is_fit || self.since.elapsed() >= TERM
    }
}

#[derive(Default)]
pub struct IdleWardens(Mutex<Vec<PreparedWarden>>);

impl IdleWardens {
    fn idle(&self) -> MutexGuard<'_, Vec<PreparedWarden>> {
        locked(&self.0)
    }

    /// One for `scope`, if there is any. Those whose term is over are ended.
    pub fn take(&self, scope: &Scope) -> Option<PreparedWarden> {
        let mut idle = self.idle();
        let over: Vec<PreparedWarden> = idle.extract_if(.., |prepared| prepared.is_over()).collect();
        let found = idle.iter().rposition(|prepared| prepared.scope == *scope).map(|at| idle.remove(at));
        // Ending one means waiting for it, which other trials need not.
        drop(idle);
        drop(over);
        found
    }

    /// Only the wardens of trials are kept. A driver's command, a probe or a check comes alone.
    pub fn give_back(&self, prepared: PreparedWarden) {
        if prepared.scope.nursery.is_some() && !prepared.is_over() {
            self.idle().push(prepared);
        }
    }
}
