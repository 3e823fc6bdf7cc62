//! Where an agent runs. It keeps the network and can read the machine, as it must to reach its model. It can
//! write only to its own folders, and cannot see the hidden ones.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use ::landlock::{ABI, Access, AccessFs};
use nix::poll::{PollFd, PollFlags, poll};

use super::kind::Sandbox;
use super::warden::confinement::{Confinement, Ids, Unconfined};
use super::warden::handle::Warden;
use super::warden::message::{CommandDescription, MappedCommand, Notice};
use super::{bubblewrap, landlock, visible};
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
pub struct Enclosed {
    warden: Warden,
    pipes: Vec<File>,
    code: Option<i32>,
}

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

    /// `env` are all of its variables.
    pub fn spawn(
        &self,
        program: &Path,
        arguments: &[String],
        env: BTreeMap<OsString, OsString>,
        stdin: &File,
    ) -> Result<Enclosed> {
        let mut argv = Vec::new();
        let mut ruleset = None;
        match &self.sandbox {
            Sandbox::None => {}
            Sandbox::Bubblewrap(bwrap) => argv = self.bubblewrap(bwrap),
            Sandbox::Landlock { abi } => ruleset = Some(self.ruleset(*abi)?),
        }
        argv.push(program.into());
        argv.extend(arguments.iter().map(OsString::from));
        let directory = self.folder().to_owned();
        let launch = CommandDescription {
            argv,
            env,
            directory,
            file_bytes: libc::RLIM_INFINITY,
            ..CommandDescription::default()
        };
        let start = || {
            let mut warden =
                if ruleset.is_some() { Warden::start(InRuleset) } else { Warden::start(Unconfined) }?;
            let extras = Vec::from_iter(ruleset.as_ref().map(AsFd::as_fd));
            let started = warden.launch(&launch, stdin.as_fd(), &extras)?;
            io::Result::Ok(Enclosed { warden, pipes: started.pipes.into(), code: None })
        };
        start().cannot("start", program)
    }

    /// The words before the agent's own.
    fn bubblewrap(&self, bwrap: &Path) -> Vec<OsString> {
        let fixed = "--unshare-all --share-net --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc";
        let mut words = vec![OsString::from(bwrap)];
        words.extend(fixed.split(' ').map(OsString::from));
        words.extend(bubblewrap::kernel_cover(Ids::current().is_root()));
        let is_outermost =
            |path: &&PathBuf| !self.hidden.iter().any(|above| above != *path && path.starts_with(above));
        for path in self.hidden.iter().filter(is_outermost) {
            let cover = if path.is_dir() { &["--tmpfs"][..] } else { &["--ro-bind", "/dev/null"] };
            words.extend(cover.iter().map(OsString::from));
            words.push(path.into());
        }
        for path in &self.writable {
            words.extend(["--bind".into(), path.into(), path.into()]);
        }
        words.push("--".into());
        words
    }

    fn ruleset(&self, abi: i32) -> io::Result<OwnedFd> {
        let level = ABI::from(abi);
        let readable = visible::carve(Path::new("/"), &self.hidden).into_iter();
        let writable = self.writable.iter().cloned().chain(["/dev/null".into()]);
        let grants = readable
            .map(|path| (path, AccessFs::from_read(level)))
            .chain(writable.map(|path| (path, AccessFs::from_all(level))));
        landlock::ruleset(abi, grants)
    }
}

/// Landlock with no seccomp filter, since an agent needs its sockets.
struct InRuleset;

// SAFETY: it makes only system calls.
unsafe impl Confinement for InRuleset {
    fn confine(&self, _: &MappedCommand) -> io::Result<()> {
        landlock::enter()
    }
}

impl Enclosed {
    /// Its stdout and its stderr, to whoever asks first.
    pub fn pipes(&mut self) -> impl Iterator<Item = File> + use<> {
        std::mem::take(&mut self.pipes).into_iter()
    }

    pub fn has_exited(&mut self) -> bool {
        let mut lifeline = [PollFd::new(self.warden.lifeline(), PollFlags::POLLIN)];
        self.code.is_some() || poll(&mut lifeline, 0u8).is_ok_and(|ready| ready > 0)
    }

    /// Returns the exit code once no process of the tree is left.
    pub fn end(&mut self) -> i32 {
        self.warden.dismiss();
        *self.code.get_or_insert_with(|| match self.warden.next_notice() {
            Some(Notice::Ended(totals)) => totals.code,
            _ => 128 + libc::SIGKILL,
        })
    }
}
