//! What passes over the lifeline: a request for each command, and the warden's notices about it.

use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use nix::sys::socket::{ControlMessage, ControlMessageOwned, MsgFlags, recvmsg, sendmsg};

use super::call::{checked, map};

/// The warden holds 0 to 2 itself, so it gets a request's stdin, stdout and stderr under the next three numbers.
pub const FIRST_STREAM: RawFd = 3;
/// The number that the first of a request's further descriptors has, in the warden and in the command.
pub const FIRST_EXTRA: RawFd = FIRST_STREAM + 3;
/// Room for a header and 16 descriptors.
type ControlBuffer = [u64; 10];
/// The words before the arguments: the directory and the two sources.
const PATHS: usize = 3;

/// One command, as the runner describes it.
#[derive(Default)]
pub struct CommandDescription {
    pub argv: Vec<OsString>,
    /// All of its variables.
    pub env: BTreeMap<OsString, OsString>,
    pub directory: PathBuf,
    /// For an init: what it mounts as the directory, and as the temporary folder.
    pub sources: [PathBuf; 2],
    /// The size that no file may pass.
    pub file_bytes: u64,
    /// Whether what it leaves behind lives on until it ends, or the warden is dismissed.
    pub awaits_children: bool,
}

/// What precedes a request's words, each of which ends in NUL.
#[derive(Clone, Copy, Default)]
struct RequestHeader {
    text_bytes: u64,
    arguments: u64,
    variables: u64,
    file_bytes: u64,
    awaits_children: bool,
}

/// A header or a notice, as numbers.
type Packet = [[u8; 8]; 5];

impl CommandDescription {
    /// Sends it with `fds`, which begin with its three streams.
    pub fn send(&self, mut lifeline: &UnixStream, fds: &[RawFd]) -> io::Result<()> {
        let mut text = Vec::new();
        let mut add = |parts: &[&OsStr]| {
            if parts.iter().any(|part| part.as_bytes().contains(&0)) {
                return Err(io::Error::new(io::ErrorKind::InvalidInput, "the command holds a NUL byte"));
            }
            parts.iter().for_each(|part| text.extend_from_slice(part.as_bytes()));
            text.push(0);
            Ok(())
        };
        [&self.directory].into_iter().chain(&self.sources).try_for_each(|path| add(&[path.as_os_str()]))?;
        self.argv.iter().try_for_each(|word| add(&[word]))?;
        self.env.iter().try_for_each(|(name, value)| add(&[name, "=".as_ref(), value]))?;
        let header: Packet = [
            text.len() as u64,
            self.argv.len() as u64,
            self.env.len() as u64,
            self.file_bytes,
            self.awaits_children.into(),
        ]
        .map(u64::to_ne_bytes);
        let whole = [header.as_flattened(), &text].concat();
        let rights = [ControlMessage::ScmRights(fds)];
        let sent = retrying(|| {
            sendmsg::<()>(
                lifeline.as_raw_fd(),
                &[IoSlice::new(&whole)],
                &rights,
                MsgFlags::MSG_NOSIGNAL,
                None,
            )
        })?;
        lifeline.write_all(&whole[sent..])
    }
}

fn retrying<T>(mut call: impl FnMut() -> nix::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(nix::Error::EINTR) => {}
            result => return Ok(result?),
        }
    }
}

/// A launch as the warden has it: one mapping, with a table of pointers and then the words.
pub struct MappedCommand {
    header: RequestHeader,
    table: *mut *const libc::c_char,
    mapped_bytes: usize,
}

impl MappedCommand {
    /// Waits for the next one. It makes only system calls.
    pub fn receive(lifeline: RawFd) -> io::Result<Self> {
        let mut packet = Packet::default();
        let mut control = ControlBuffer::default();
        let mut data = libc::iovec { iov_base: packet.as_mut_ptr().cast(), iov_len: size_of::<Packet>() };
        // SAFETY: zero is valid for the message, and each buffer that it names outlives the call.
        let message = unsafe {
            let mut message: libc::msghdr = std::mem::zeroed();
            message.msg_iov = &raw mut data;
            message.msg_iovlen = 1;
            message.msg_control = control.as_mut_ptr().cast();
            message.msg_controllen = size_of::<ControlBuffer>() as _;
            whole(libc::recvmsg(lifeline, &mut message, libc::MSG_WAITALL), size_of::<Packet>())?;
            message
        };
        if message.msg_flags & libc::MSG_CTRUNC != 0 {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        let [text_bytes, arguments, variables, file_bytes, awaits] = packet.map(u64::from_ne_bytes);
        let awaits_children = awaits != 0;
        Self::read_words(
            lifeline,
            RequestHeader { text_bytes, arguments, variables, file_bytes, awaits_children },
        )
    }

    fn read_words(lifeline: RawFd, header: RequestHeader) -> io::Result<Self> {
        let text_bytes = header.text_bytes as usize;
        let end_of_arguments = PATHS + header.arguments as usize;
        // A null pointer ends the arguments, and another the variables.
        let end_of_variables = end_of_arguments + 1 + header.variables as usize;
        let table_bytes = (end_of_variables + 1) * size_of::<usize>();
        let mapped_bytes = table_bytes + text_bytes;
        let request = Self { header, table: map(mapped_bytes)?.cast(), mapped_bytes };
        // SAFETY: the mapping is zeroed, and has room for the table and the text. Each slot gets the start of a word
        // of the text, which the runner has ended with NUL.
        unsafe {
            let start = request.table.cast::<u8>().add(table_bytes);
            whole(libc::recv(lifeline, start.cast(), text_bytes, libc::MSG_WAITALL), text_bytes)?;
            let words = std::slice::from_raw_parts(start, text_bytes).split_inclusive(|byte| *byte == 0);
            for (slot, word) in (0..end_of_variables).filter(|slot| *slot != end_of_arguments).zip(words) {
                request.table.add(slot).write(word.as_ptr().cast());
            }
        }
        Ok(request)
    }

    fn path(&self, slot: usize) -> &CStr {
        // SAFETY: every request has its paths, which live as long as the mapping.
        unsafe { CStr::from_ptr(self.table.add(slot).read()) }
    }

    pub fn directory(&self) -> &CStr {
        self.path(0)
    }

    pub fn sources(&self) -> [&CStr; 2] {
        [self.path(1), self.path(2)]
    }

    pub fn argv(&self) -> *const *const libc::c_char {
        self.table.wrapping_add(PATHS)
    }

    pub fn env(&self) -> *const *const libc::c_char {
        self.argv().wrapping_add(self.header.arguments as usize + 1)
    }

    pub fn file_bytes(&self) -> u64 {
        self.header.file_bytes
    }

    pub fn awaits_children(&self) -> bool {
        self.header.awaits_children
    }
}

impl Drop for MappedCommand {
    fn drop(&mut self) {
        // SAFETY: the mapping is this request's alone.
        unsafe { libc::munmap(self.table.cast(), self.mapped_bytes) };
    }
}

fn whole(received: isize, wanted: usize) -> io::Result<()> {
    if checked(received as i64)? as usize == wanted {
        Ok(())
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}

/// What the warden tells: once that it is ready, and then for each command how it began and how it ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notice {
    Ready,
    /// The warden, or what stands around the command, could not be set up.
    Unprepared {
        errno: i32,
    },
    NotExecuted {
        errno: i32,
    },
    /// Every process of the command lies below `root`.
    Started {
        root: u32,
    },
    /// The command has ended, and other processes of its tree have not. `child` is the one that the warden started.
    Outlived {
        child: u32,
    },
    /// No process of the tree is left.
    Ended(ExitAndUsage),
    /// The init was killed from outside, and the command with it.
    InitKilled,
}

/// The command's exit code, and what all the processes of its tree took.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ExitAndUsage {
    pub code: i32,
    pub elapsed: Duration,
    pub cpu: Duration,
    /// The most that any one of them had resident, or the warden if that is more.
    pub peak_bytes: u64,
}

impl Notice {
    fn packet(self) -> Packet {
        match self {
            Self::Ready => [0; 5],
            Self::Unprepared { errno } => [1, errno as u64, 0, 0, 0],
            Self::NotExecuted { errno } => [2, errno as u64, 0, 0, 0],
            Self::Started { root } => [3, root.into(), 0, 0, 0],
            Self::Ended(ExitAndUsage { code, elapsed, cpu, peak_bytes }) => {
                [4, code as u64, elapsed.as_micros() as u64, cpu.as_micros() as u64, peak_bytes]
            }
            Self::InitKilled => [5, 0, 0, 0, 0],
            Self::Outlived { child } => [6, child.into(), 0, 0, 0],
        }
        .map(u64::to_ne_bytes)
    }

    fn of(packet: Packet) -> Self {
        match packet.map(u64::from_ne_bytes) {
            [0, ..] => Self::Ready,
            [1, errno, ..] => Self::Unprepared { errno: errno as i32 },
            [2, errno, ..] => Self::NotExecuted { errno: errno as i32 },
            [3, root, ..] => Self::Started { root: root as u32 },
            [4, code, elapsed, cpu, peak_bytes] => Self::Ended(ExitAndUsage {
                code: code as i32,
                elapsed: Duration::from_micros(elapsed),
                cpu: Duration::from_micros(cpu),
                peak_bytes,
            }),
            [6, child, ..] => Self::Outlived { child: child as u32 },
            _ => Self::InitKilled,
        }
    }

    pub fn unprepared(error: &io::Error) -> Self {
        Self::Unprepared { errno: error.raw_os_error().unwrap_or(libc::EINVAL) }
    }

    /// Sends it, with `fd` if there is one. It makes only system calls. If nobody listens, nobody needs it.
    pub fn send(self, socket: RawFd, fd: Option<RawFd>) {
        let mut packet = self.packet();
        let mut control = ControlBuffer::default();
        let mut data = libc::iovec { iov_base: packet.as_mut_ptr().cast(), iov_len: size_of::<Packet>() };
        // SAFETY: `control` is aligned for a header and large enough for one descriptor, and every buffer
        // outlives the call.
        unsafe {
            let mut message: libc::msghdr = std::mem::zeroed();
            message.msg_iov = &raw mut data;
            message.msg_iovlen = 1;
            if let Some(fd) = fd {
                message.msg_control = control.as_mut_ptr().cast();
                message.msg_controllen = libc::CMSG_SPACE(4) as _;
                let header = libc::CMSG_FIRSTHDR(&message);
                (*header).cmsg_level = libc::SOL_SOCKET;
                (*header).cmsg_type = libc::SCM_RIGHTS;
                (*header).cmsg_len = libc::CMSG_LEN(4) as _;
                libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(fd);
            }
            libc::sendmsg(socket, &message, libc::MSG_NOSIGNAL);
        }
    }

    /// The next one on `socket`, or nothing once that is closed. It makes only system calls.
    pub fn read(socket: RawFd) -> Option<Self> {
        let mut packet = Packet::default();
        let received =
            retrying(|| nix::sys::socket::recv(socket, packet.as_flattened_mut(), MsgFlags::MSG_WAITALL));
        (received.ok()? == size_of::<Packet>()).then(|| Self::of(packet))
    }

    /// The same, with the descriptor that came with it.
    pub fn read_with_descriptor(lifeline: &UnixStream) -> Option<(Self, Option<OwnedFd>)> {
        let mut packet = Packet::default();
        let mut control = nix::cmsg_space!(RawFd);
        let flags = MsgFlags::MSG_CMSG_CLOEXEC | MsgFlags::MSG_WAITALL;
        let (bytes, fd) = retrying(|| {
            let mut data = [IoSliceMut::new(packet.as_flattened_mut())];
            let message = recvmsg::<()>(lifeline.as_raw_fd(), &mut data, Some(&mut control), flags)?;
            let fd = match message.cmsgs()?.next() {
                Some(ControlMessageOwned::ScmRights(fds)) => fds.first().copied(),
                _ => None,
            };
            Ok((message.bytes, fd))
        })
        .ok()?;
        // SAFETY: the kernel has just made this descriptor for this process, and nothing else owns it.
        let fd = fd.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) });
        (bytes == size_of::<Packet>()).then(|| (Self::of(packet), fd))
    }
}
