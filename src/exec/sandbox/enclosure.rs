//! Where an agent runs. It keeps the network and can read the machine, as it must to reach its model. It can
//! write only to its own folders, and cannot see the hidden ones.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ::landlock::{ABI, Access, AccessFs};

use super::select::Sandbox;
use super::warden::{self, Confine, Warden};
use super::{landlock, visible};
use crate::base::error::{Context, Result, refuse};
use crate::store::scratch::Scratch;

pub struct Enclosure {
    sandbox: Sandbox,
    /// Its working directory, which holds nothing of the campaign.
    folder: Scratch,
    writable: Vec<PathBuf>,
    hidden: Vec<PathBuf>,
}

/// A process tree that ends when this is dropped, or the runner dies.
pub struct Enclosed(Warden);

impl Enclosure {
    /// Refuses a sandbox that could not protect the record.
    pub fn check(sandbox: &Sandbox) -> Result<()> {
        if let Sandbox::Landlock { abi: ..3 } = sandbox {
            refuse!(
                "before Linux 6.2, Landlock cannot keep an agent from truncating the record",
                "install bubblewrap"
            );
        }
        Ok(())
    }

    pub fn new(sandbox: Sandbox, writable: &[PathBuf], hidden: &[PathBuf]) -> Result<Self> {
        let [writable, hidden] = [writable, hidden]
            .map(|paths| paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<Vec<_>>());
        if let Some(path) = writable.iter().find(|path| hidden.iter().any(|secret| secret.starts_with(path)))
        {
            let path = path.display();
            refuse!(
                "the agent could write to {path}, which holds the campaign",
                "take it out of `writable`, or keep the campaign elsewhere"
            );
        }
        // A socket's path must be short, and TMPDIR's need not be.
        let folder = Scratch(
            tempfile::Builder::new()
                .prefix("inquest-agent-")
                .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
                .tempdir_in("/tmp")?
                .keep(),
        );
        Ok(Self { sandbox, writable: [writable, vec![folder.0.clone()]].concat(), folder, hidden })
    }

    pub fn folder(&self) -> &Path {
        &self.folder.0
    }

    /// `dress` gives the command its variables and its stdin.
    pub fn spawn(
        &self,
        program: &Path,
        arguments: &[String],
        dress: impl FnOnce(&mut Command),
    ) -> Result<Enclosed> {
        let (mut command, mut confine): (_, Confine) = (Command::new(program), Box::new(|_| Ok(())));
        match &self.sandbox {
            Sandbox::None => {}
            Sandbox::Bubblewrap(bwrap) => {
                command = Command::new(bwrap);
                command.args("--unshare-all --share-net --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc".split(' '));
                for path in self
                    .hidden
                    .iter()
                    .filter(|path| !self.hidden.iter().any(|above| above != *path && path.starts_with(above)))
                {
                    command
                        .args(if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] })
                        .arg(path);
                }
                self.writable.iter().for_each(|path| _ = command.arg("--bind").args([path, path]));
                command.arg("--").arg(program);
            }
            Sandbox::Landlock { abi } => {
                let level = ABI::from(*abi);
                let readable = visible::carve(Path::new("/"), &self.hidden)
                    .into_iter()
                    .map(|path| (path, AccessFs::from_read(level)));
                let writable = self
                    .writable
                    .iter()
                    .cloned()
                    .chain(["/dev/null".into()])
                    .map(|path| (path, AccessFs::from_all(level)));
                let ruleset = landlock::ruleset(*abi, readable.chain(writable))?;
                confine = Box::new(move |_| landlock::enter(&ruleset));
            }
        }
        dress(
            command.args(arguments).current_dir(self.folder()).stdout(Stdio::piped()).stderr(Stdio::piped()),
        );
        // SAFETY: `confine` does nothing, or calls `landlock::enter`, which makes only system calls.
        unsafe { warden::spawn(command, libc::RLIM_INFINITY, confine) }.map(Enclosed).cannot("start", program)
    }
}

impl Enclosed {
    pub fn pipes(&mut self) -> impl Iterator<Item = File> + use<> {
        [self.0.child.stdout.take().map(OwnedFd::from), self.0.child.stderr.take().map(OwnedFd::from)]
            .into_iter()
            .flatten()
            .map(File::from)
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.0.child.try_wait(), Ok(None))
    }

    /// Returns the exit code once no process of the tree is left.
    pub fn end(&mut self) -> i32 {
        let _ = self.0.lifeline.shutdown(std::net::Shutdown::Both);
        self.0.child.wait().ok().and_then(|status| status.code()).unwrap_or(128 + libc::SIGKILL)
    }
}

impl Drop for Enclosed {
    fn drop(&mut self) {
        self.end();
    }
}
