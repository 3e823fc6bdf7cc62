//! What runs this campaign's commands: a sandbox, or an executor that was plugged in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::command::{Control, Executor, Invocation};
use super::folders::TrialFolders;
use super::sandbox::executor::SandboxExecutor;
use super::sandbox::kind::Sandbox;
use super::sandbox::{bubblewrap, overlay};
use crate::base::error::Result;
use crate::store::scratch::Scratch;

/// What a trial may do to its own copies. Some file systems mount an overlay and then cannot do this.
const CHANGES: &str = "rm -r .probe && mkdir .probe && test ! -e .probe/file && echo > .probe/file";

pub struct Launcher {
    pub executor: Arc<dyn Executor>,
    /// The same, if it is Inquest's own.
    pub sandbox: Option<Sandbox>,
    pub folders: TrialFolders,
    overlays: OnceLock<bool>,
}

impl Launcher {
    pub fn sandboxed(sandbox: Sandbox) -> Self {
        Self { sandbox: Some(sandbox.clone()), ..Self::plugged_in(Arc::new(SandboxExecutor::new(sandbox))) }
    }

    pub fn plugged_in(executor: Arc<dyn Executor>) -> Self {
        Self { executor, sandbox: None, folders: TrialFolders::default(), overlays: OnceLock::new() }
    }

    /// The same launcher, whose commands go through `executor` on their way to its own.
    pub fn through(&self, executor: Arc<dyn Executor>) -> Self {
        Self { sandbox: self.sandbox.clone(), ..Self::plugged_in(executor) }
    }

    /// Whether a command sees its directory under a fixed name, wherever that really is.
    pub fn has_own_mounts(&self) -> bool {
        matches!(self.sandbox, Some(Sandbox::Bubblewrap(_)))
    }

    /// The path under which a command knows its `directory`.
    pub fn name_of<'a>(&self, directory: &'a Path) -> &'a Path {
        if self.has_own_mounts() { Path::new(bubblewrap::DIRECTORY) } else { directory }
    }

    /// Whether trials in `parent` can share `layers`. It is tried once.
    pub fn can_overlay(&self, parent: &Path, layers: &[PathBuf]) -> bool {
        self.has_own_mounts()
            && *self.overlays.get_or_init(|| self.try_overlay(parent, layers).unwrap_or(false))
    }

    fn try_overlay(&self, parent: &Path, layers: &[PathBuf]) -> Result<bool> {
        let scratch = Scratch::within(parent, "probe-")?;
        let place = scratch.0.canonicalize()?;
        fs::create_dir_all(place.join("lower/.probe"))?;
        fs::write(place.join("lower/.probe/file"), "")?;
        fs::create_dir(place.join("work"))?;
        let mut probe = Invocation::probe(&place.join("work"), CHANGES);
        overlay::lay(&mut probe, &[&[place.join("lower")], layers].concat())?;
        Ok(self.executor.execute(&probe, &Control::default())?.exit.succeeded())
    }
}
