//! All that it takes to reach a campaign's cluster, found on this machine with nothing started.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::messages::Greeting;
use crate::base::digest::Digest;
use crate::base::error::{Context, Result, refuse};
use crate::base::units::Size;
use crate::contract::{DaskCluster, SandboxChoice};
use crate::exec::sandbox::kind::Sandbox;
use crate::exec::secrets::Secrets;
use crate::process::environment::Environment;

const DEFAULT_CACHE: Size = Size(10 << 30);

#[derive(Clone)]
pub struct Access {
    pub(super) cluster: DaskCluster,
    pub(super) python: PathBuf,
    pub(super) scheduler_file: Option<PathBuf>,
    pub(super) environment: Environment,
    /// It is held open, since it may be upgraded while the campaign runs.
    pub(super) program: Arc<File>,
    pub(super) greeting: Greeting,
}

/// The Python that is to have Dask. `folder` is what the contract's paths are relative to.
pub fn python(cluster: &DaskCluster, folder: &Path, environment: &Environment) -> Result<PathBuf> {
    let name = cluster.python.as_deref().unwrap_or("python3");
    match environment.locate(name, folder) {
        Some(python) => Ok(python),
        None => refuse!(
            "there is no program `{name}`",
            "set `python` in [execution.dask] to a Python that has Dask"
        ),
    }
}

impl Access {
    pub fn find(
        cluster: &DaskCluster,
        folder: &Path,
        environment: &Environment,
        program: &Path,
        sandbox: &Sandbox,
        secrets: &Secrets,
    ) -> Result<Self> {
        if !cluster.hosts.is_empty() && environment.which("ssh").is_none() {
            refuse!("`ssh` is not on PATH", "install OpenSSH's client");
        }
        let greeting = Greeting {
            sandbox: match sandbox {
                Sandbox::Bubblewrap(_) => SandboxChoice::Bubblewrap,
                Sandbox::Landlock { .. } => SandboxChoice::Landlock,
                Sandbox::None => SandboxChoice::None,
            },
            secrets: secrets.values().clone(),
            cache: cluster.cache.unwrap_or(DEFAULT_CACHE),
            runner: Digest::random()?,
        };
        Ok(Self {
            cluster: cluster.clone(),
            python: python(cluster, folder, environment)?,
            scheduler_file: cluster.scheduler_file.as_ref().map(|path| environment.resolve(path, folder)),
            environment: environment.without(&secrets.names),
            program: Arc::new(File::open(program).cannot("read", program)?),
            greeting,
        })
    }

    /// Whether all that must reach a node may be sent to `address`.
    pub(super) fn may_send_to(&self, address: &str) -> bool {
        self.greeting.secrets.is_empty()
            || ["tls://", "wss://"].iter().any(|scheme| address.starts_with(scheme))
    }
}
