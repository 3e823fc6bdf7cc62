//! The sandbox that needs nothing installed: Landlock for files and signals, seccomp for the rest.

use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};

use super::seccomp;
use super::warden::call::checked;
use super::warden::confinement::{Confinement, drop_capabilities};
use super::warden::message::{FIRST_EXTRA, MappedCommand};
use crate::exec::command::Invocation;

/// The newest level whose rights the rules below were written for.
const NEWEST_ABI: i32 = 9;

/// What bubblewrap makes anew, and programs cannot do without. A group's limits tell them how many cores they have.
const FACTS: [&str; 8] = [
    "/proc",
    "/sys/fs/cgroup",
    "/dev/random",
    "/dev/urandom",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
];

/// The kernel's Landlock level, or 0 without it.
pub fn abi() -> i32 {
    // SAFETY: with a null attribute and the flag 1, the call only returns the version.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, 1) };
    (version as i32).clamp(0, NEWEST_ABI)
}

/// A ruleset that allows only `grants`, and from level 6 no signal to the outside.
pub fn ruleset(abi: i32, grants: impl Iterator<Item = (PathBuf, BitFlags<AccessFs>)>) -> io::Result<OwnedFd> {
    let level = ABI::from(abi);
    let mut ruleset =
        Ruleset::default().handle_access(AccessFs::from_all(level)).map_err(io::Error::other)?;
    if abi >= 6 {
        ruleset = ruleset.scope(Scope::from_all(level)).map_err(io::Error::other)?;
    }
    let mut ruleset = ruleset.create().map_err(io::Error::other)?;
    for (path, access) in grants {
        let Ok(fd) = PathFd::new(&path) else { continue };
        // The crate leaves out the rights that only a folder can have, where this is a file.
        ruleset = ruleset
            .add_rule(PathBeneath::new(fd, access & AccessFs::from_all(level)))
            .map_err(io::Error::other)?;
    }
    Option::from(ruleset).ok_or_else(|| io::Error::other("this kernel has no Landlock"))
}

/// Drops every capability, and enters the ruleset that came with the request. It makes only system calls.
pub fn enter() -> io::Result<()> {
    drop_capabilities()?;
    // SAFETY: these are system calls on a descriptor that no Rust value owns in this process.
    unsafe {
        checked(libc::syscall(libc::SYS_landlock_restrict_self, FIRST_EXTRA, 0))?;
        checked(libc::close(FIRST_EXTRA)).map(drop)
    }
}

/// Lets this process write below its own `/proc/self/task`, where CUDA names its threads. It makes only system calls.
fn allow_thread_names(rights: u64) {
    #[repr(C, packed)]
    struct Beneath(u64, i32);
    const PATH_BENEATH: libc::c_int = 1;
    // SAFETY: the path ends in NUL, the rule has the layout that the kernel reads, and both outlive their calls.
    unsafe {
        let rule = Beneath(rights, libc::open(c"/proc/self/task".as_ptr(), libc::O_PATH | libc::O_CLOEXEC));
        libc::syscall(libc::SYS_landlock_add_rule, FIRST_EXTRA, PATH_BENEATH, &raw const rule, 0);
    }
}

/// The warden takes the seccomp filter on, so that the kernel compiles it once for many commands. Each of those
/// then enters a ruleset of its own.
pub struct Landlocked {
    filters: seccomp::Filters,
    thread_name_rights: u64,
}

impl Landlocked {
    pub fn new(abi: i32) -> io::Result<Self> {
        let rights = (AccessFs::WriteFile | AccessFs::Truncate) & AccessFs::from_all(ABI::from(abi));
        Ok(Self { filters: seccomp::Filters::new(abi)?, thread_name_rights: rights.bits() })
    }
}

// SAFETY: each method makes only system calls.
unsafe impl Confinement for Landlocked {
    fn prepare(&mut self) -> io::Result<Option<RawFd>> {
        self.filters.install()
    }

    fn confine(&self, _: &MappedCommand) -> io::Result<()> {
        allow_thread_names(self.thread_name_rights);
        enter()
    }
}

/// All that `invocation` may read and write.
pub fn ruleset_for(abi: i32, invocation: &Invocation, readable: &[PathBuf]) -> io::Result<OwnedFd> {
    let level = ABI::from(abi);
    let read = AccessFs::from_read(level);
    let write = AccessFs::from_all(level) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let facts = FACTS.iter().map(PathBuf::from).chain(invocation.stdin.clone()).map(|path| (path, read));
    let sinks = ["/dev/null", "/dev/zero", "/dev/full"].map(|path| (PathBuf::from(path), write));
    let own = [&invocation.directory, &invocation.temporary].map(|path| (path.clone(), write));
    // POSIX semaphores live in /dev/shm. It cannot be listed, and the gatekeeper notes what is made there.
    let shared = AccessFs::MakeReg
        | AccessFs::RemoveFile
        | AccessFs::ReadFile
        | AccessFs::WriteFile
        | AccessFs::Truncate;
    let memory = Path::new("/dev/shm");
    let memory = (!invocation.setting.hidden.iter().any(|path| path.starts_with(memory)))
        .then(|| (memory.to_owned(), shared));
    let grants = readable
        .iter()
        .map(|path| (path.clone(), read))
        .chain(facts)
        .chain(sinks)
        .chain(own)
        .chain(super::devices::expand(&invocation.setting.devices).into_iter().map(|path| (path, write)))
        .chain(memory);
    ruleset(abi, grants)
}
