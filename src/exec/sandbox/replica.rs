//! Running many trials from one layout of bubblewrap's.
//!
//! Starting bubblewrap costs several times what a brief trial does. So it is started once, with the folder that
//! holds the trials' own folders as its directory, and a warden joins its mount namespace. Each trial then gets a
//! copy of those mounts in namespaces that are all new, with its own folders mounted over that common one.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use nix::poll::{PollFd, PollFlags, poll};

use super::bubblewrap::{self, DIRECTORY, TEMPORARY};
use super::warden::call::checked;
use super::warden::confinement::{Confinement, Ids, drop_capabilities, map_ids};
use super::warden::handle::Warden;
use super::warden::message::{CommandDescription, MappedCommand};
use super::{seccomp, usage, variables};
use crate::exec::command::Invocation;

/// Keeps the layout alive until its stdin closes.
const HOLDER: &str = "echo && read -r line";
const PATIENCE_MS: u16 = 30_000;
const COMPLAINT_BYTES: u64 = 300;
/// What is mounted anew for each trial, and would cover a readable path below it.
const COVERED: [&str; 5] = [DIRECTORY, TEMPORARY, "/proc", "/dev/shm", "/dev/pts"];
/// Root can change the machine through these, although it has no capability.
const KERNEL_SETTINGS: [&CStr; 4] = [c"/proc/sys", c"/proc/sysrq-trigger", c"/proc/irq", c"/proc/bus"];

struct Replica {
    user_namespace: OwnedFd,
    mount_namespace: File,
    own: Ids,
    /// The same user and group, as bubblewrap's namespace numbers them.
    joined: Ids,
    filter: seccomp::NamespaceFilter,
}

/// Whether a trial would see just what bubblewrap itself would show it.
pub fn suits(invocation: &Invocation) -> bool {
    let is_covered = |path: &Path| COVERED.iter().any(|folder| path.starts_with(folder));
    invocation.shared_layers == 0
        && invocation.setting.endpoints.is_empty()
        && !invocation.setting.readable.iter().any(|path| is_covered(path))
        && !super::devices::expand(&invocation.setting.devices).iter().any(|path| is_covered(path))
}

/// A warden for the trials that are like `invocation`, and have their folders in `nursery`.
pub fn warden(bwrap: &Path, invocation: &Invocation, nursery: &Path) -> io::Result<Warden> {
    let mut holder = Invocation::probe(nursery, HOLDER);
    holder.setting.readable.clone_from(&invocation.setting.readable);
    holder.setting.hidden.clone_from(&invocation.setting.hidden);
    holder.setting.devices.clone_from(&invocation.setting.devices);
    let (stdin, _open_end) = io::pipe()?;
    let mut held = bubblewrap::start(bwrap, &holder, stdin.as_fd())?;
    let [stdout, stderr] = &mut held.started.pipes;
    if poll(&mut [PollFd::new(stdout.as_fd(), PollFlags::POLLIN)], PATIENCE_MS)? == 0 {
        return Err(io::ErrorKind::TimedOut.into());
    }
    if stdout.read(&mut [0])? == 0 {
        return Err(io::Error::other(io::read_to_string(stderr.take(COMPLAINT_BYTES))?.trim()));
    }
    let shell = usage::descendants(held.started.root).pop().ok_or(io::ErrorKind::NotFound)?;
    let mount_namespace = File::open(format!("/proc/{shell}/ns/mnt"))?;
    // SAFETY: the request takes no argument, and returns a new descriptor that nothing else owns.
    let user_namespace = unsafe {
        OwnedFd::from_raw_fd(checked(libc::ioctl(mount_namespace.as_raw_fd(), libc::NS_GET_USERNS))?)
    };
    let filter = seccomp::NamespaceFilter::new()?;
    Warden::start(Replica {
        user_namespace,
        mount_namespace,
        filter,
        own: Ids::current(),
        joined: Ids::current(),
    })
}

/// What its warden needs in order to run `invocation`.
pub fn launch(invocation: &Invocation, nursery: &Path) -> io::Result<CommandDescription> {
    let source = |folder: &Path| -> io::Result<PathBuf> {
        Ok(Path::new(DIRECTORY).join(folder.strip_prefix(nursery).map_err(io::Error::other)?))
    };
    let mut env = variables::all(invocation, Path::new(DIRECTORY), Path::new(TEMPORARY), None);
    env.insert("PWD".into(), DIRECTORY.into());
    Ok(CommandDescription {
        env,
        directory: DIRECTORY.into(),
        sources: [source(&invocation.directory)?, source(&invocation.temporary)?],
        ..variables::launch(invocation)
    })
}

fn mount(source: &CStr, target: &CStr, kind: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
    // SAFETY: each pointer is to a string that ends in NUL and outlives the call.
    checked(unsafe {
        libc::mount(source.as_ptr(), target.as_ptr(), kind.as_ptr(), flags, options.as_ptr().cast())
    })
    .map(drop)
}

/// The new mount keeps the flags of the one that `source` lies in.
fn bind(source: &CStr, target: &CStr) -> io::Result<()> {
    mount(source, target, c"", libc::MS_BIND, c"")
}

fn raise_loopback() -> io::Result<()> {
    // SAFETY: zero is valid for the request, whose name then ends in NUL, and the call only reads it.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[0] = b'l' as libc::c_char;
        request.ifr_name[1] = b'o' as libc::c_char;
        request.ifr_ifru.ifru_flags =
            (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
        let socket = checked(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        checked(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request))?;
        checked(libc::close(socket)).map(drop)
    }
}

// SAFETY: each method makes only system calls, and only `prepare` changes memory.
unsafe impl Confinement for Replica {
    fn prepare(&mut self) -> io::Result<Option<RawFd>> {
        // SAFETY: these are system calls on open descriptors.
        unsafe {
            checked(libc::setns(self.user_namespace.as_raw_fd(), libc::CLONE_NEWUSER))?;
            checked(libc::setns(self.mount_namespace.as_raw_fd(), libc::CLONE_NEWNS))?;
        }
        self.joined = Ids::current();
        self.filter.install().map(|()| None)
    }

    fn namespaces(&self) -> libc::c_int {
        libc::CLONE_NEWNS
            | libc::CLONE_NEWPID
            | libc::CLONE_NEWNET
            | libc::CLONE_NEWIPC
            | libc::CLONE_NEWUTS
            | libc::CLONE_NEWCGROUP
    }

    fn furnish(&self, request: &MappedCommand) -> io::Result<()> {
        let [directory, temporary] = request.sources();
        bind(temporary, c"/tmp")?;
        bind(temporary, c"/dev/shm")?;
        // This covers the other trials' folders, and so comes last of the three.
        bind(directory, request.directory())?;
        let inert = libc::MS_NOSUID | libc::MS_NOEXEC;
        mount(c"devpts", c"/dev/pts", c"devpts", inert, c"newinstance,ptmxmode=0666,mode=620")?;
        mount(c"proc", c"/proc", c"proc", inert | libc::MS_NODEV, c"")?;
        for path in KERNEL_SETTINGS.iter().filter(|_| self.own.is_root()) {
            let read_only = libc::MS_REMOUNT | libc::MS_BIND | libc::MS_RDONLY | libc::MS_NODEV | inert;
            match bind(path, path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                bound => bound.and_then(|()| mount(c"", path, c"", read_only, c""))?,
            }
        }
        raise_loopback()
    }

    fn confine(&self, _: &MappedCommand) -> io::Result<()> {
        map_ids(self.own, self.joined)?;
        drop_capabilities()
    }
}
