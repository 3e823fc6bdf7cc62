//! The sandbox that needs nothing installed: Landlock for files and signals, seccomp for the rest.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};

use super::seccomp;
use super::warden::{Confine, checked};
use crate::exec::command::Invocation;

/// The newest level whose rights the rules below were written for.
const NEWEST_ABI: i32 = 6;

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
        let possible = if path.is_dir() { AccessFs::from_all(level) } else { AccessFs::from_file(level) };
        ruleset = ruleset.add_rule(PathBeneath::new(fd, access & possible)).map_err(io::Error::other)?;
    }
    Option::from(ruleset).ok_or_else(|| io::Error::other("this kernel has no Landlock"))
}

/// Drops every capability and enters `ruleset`. It makes only system calls.
pub fn enter(ruleset: &OwnedFd) -> io::Result<()> {
    // The header is version 3 and this process; the data is two words of three empty sets.
    let (header, empty) = ([0x2008_0522u32, 0], [0u32; 6]);
    // SAFETY: the pointers are to arrays with the layouts that `capset` reads, and the descriptor is open.
    unsafe {
        // Only root can shrink the bounding set, and only root needs to.
        (0..64).for_each(|capability| _ = libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0));
        checked(libc::syscall(libc::SYS_capset, header.as_ptr(), empty.as_ptr()))?;
        checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))?;
        checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)).map(drop)
    }
}

/// Lets this process write below its own `/proc/self/task`, where CUDA names its threads. It makes only system calls.
fn allow_thread_names(ruleset: &OwnedFd, rights: u64) {
    #[repr(C, packed)]
    struct Beneath(u64, i32);
    const PATH_BENEATH: libc::c_int = 1;
    // SAFETY: the path ends in NUL, the rule has the layout that the kernel reads, and both outlive their calls.
    unsafe {
        let rule = Beneath(rights, libc::open(c"/proc/self/task".as_ptr(), libc::O_PATH | libc::O_CLOEXEC));
        libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), PATH_BENEATH, &raw const rule, 0);
    }
}

/// What confines `invocation`. The result is async-signal-safe.
pub fn confinement(abi: i32, invocation: &Invocation, readable: Vec<PathBuf>) -> io::Result<Confine> {
    let level = ABI::from(abi);
    let (read, write) =
        (AccessFs::from_read(level), AccessFs::from_all(level) & !(AccessFs::MakeChar | AccessFs::MakeBlock));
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
        .into_iter()
        .map(|path| (path, read))
        .chain(facts)
        .chain(sinks)
        .chain(own)
        .chain(super::devices::expand(&invocation.setting.devices).into_iter().map(|path| (path, write)))
        .chain(memory);
    let (ruleset, filters) = (ruleset(abi, grants)?, seccomp::Filters::new(abi)?);
    let rights = (AccessFs::WriteFile | AccessFs::Truncate) & AccessFs::from_all(level);
    Ok(Box::new(move |lifeline| {
        allow_thread_names(&ruleset, rights.bits());
        enter(&ruleset).and_then(|()| filters.install(lifeline))
    }))
}
