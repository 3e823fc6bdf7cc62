//! What a sandbox does below the fork, in the warden and in each command's process.

use std::io;
use std::os::fd::RawFd;

use super::call::checked;
use super::message::MappedCommand;

/// The steps that confine a command. Each does nothing unless it is overridden.
///
/// # Safety
///
/// The methods run after a fork, so they must be async-signal-safe. Those that take a request share the warden's
/// memory, and must change none of it.
pub unsafe trait Confinement {
    /// Runs once, in the warden. A descriptor that it returns is sent to the runner.
    fn prepare(&mut self) -> io::Result<Option<RawFd>> {
        Ok(None)
    }

    /// The flags of the namespaces that each command gets anew. With any, an init is its parent.
    fn namespaces(&self) -> libc::c_int {
        0
    }

    /// Runs in that init, before it starts the command.
    fn furnish(&self, _: &MappedCommand) -> io::Result<()> {
        Ok(())
    }

    /// Runs in the command's process, in its directory, just before exec.
    fn confine(&self, _: &MappedCommand) -> io::Result<()> {
        Ok(())
    }
}

pub struct Unconfined;

// SAFETY: it does nothing.
unsafe impl Confinement for Unconfined {}

/// Drops every capability, for good. It makes only system calls.
pub fn drop_capabilities() -> io::Result<()> {
    // The header is version 3 and this process; the data is two words of three empty sets.
    let header = [0x2008_0522u32, 0];
    let empty = [0u32; 6];
    // SAFETY: the pointers are to arrays with the layouts that `capset` reads.
    unsafe {
        // This fails past the last capability, and for a process that may not shrink the set and need not.
        for capability in 0..64 {
            if libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) < 0 {
                break;
            }
        }
        checked(libc::syscall(libc::SYS_capset, header.as_ptr(), empty.as_ptr()))?;
        checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)).map(drop)
    }
}

/// Maps the ids `outside` to the runner's own, in the user namespace that this process has just made. It makes only
/// system calls.
pub fn map_ids(own: Ids, outside: Ids) -> io::Result<()> {
    write_line(c"/proc/self/setgroups", format_args!("deny"))?;
    write_line(c"/proc/self/uid_map", format_args!("{} {} 1", own.user, outside.user))?;
    write_line(c"/proc/self/gid_map", format_args!("{} {} 1", own.group, outside.group))
}

#[derive(Clone, Copy)]
pub struct Ids {
    user: u32,
    group: u32,
}

impl Ids {
    /// This process's, as its user namespace numbers them.
    pub fn current() -> Self {
        Self { user: nix::unistd::geteuid().as_raw(), group: nix::unistd::getegid().as_raw() }
    }

    pub fn is_root(self) -> bool {
        self.user == 0
    }
}

/// The kernel takes each of these files in one write.
fn write_line(path: &std::ffi::CStr, text: std::fmt::Arguments) -> io::Result<()> {
    let mut line = io::Cursor::new([0u8; 32]);
    io::Write::write_fmt(&mut line, text)?;
    // SAFETY: the path ends in NUL, and the cursor's position lies within its array.
    unsafe {
        let file = checked(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
        checked(libc::write(file, line.get_ref().as_ptr().cast(), line.position() as usize) as i64).map(drop)
    }
}
