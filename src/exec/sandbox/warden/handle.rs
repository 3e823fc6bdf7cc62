//! The runner's hold on a warden.

use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::call::checked;
use super::confinement::Confinement;
use super::guard;
use super::message::{CommandDescription, Notice};
use crate::process::clock::awake;
use crate::process::identity::stat;

/// Where this process's arguments lie in its memory.
static COMMAND_LINE: LazyLock<Range<usize>> = LazyLock::new(|| {
    let fields = stat(std::process::id()).unwrap_or_default();
    let address = |at: usize| fields.get(at)?.parse().ok().filter(|address| *address != 0);
    address(45).zip(address(46)).map_or(0..0, |(start, end)| start..end)
});

/// Dropping it ends the warden and any command, and waits until they are gone.
pub struct Warden {
    pid: Pid,
    lifeline: UnixStream,
    /// Where seccomp puts its questions, if the confinement has any.
    pub listener: Option<Arc<OwnedFd>>,
    /// Whether it can take a further command once this one has ended.
    pub is_fit: bool,
}

/// A command that has begun.
pub struct Started {
    /// Every process of it lies below this one.
    pub root: u32,
    /// Its stdout and its stderr.
    pub pipes: [File; 2],
    /// How long the runner had been awake before it asked for the command.
    pub asked_at: Duration,
}

#[derive(Debug)]
pub enum NotStarted {
    /// The warden had left, and never saw the request.
    Absent,
    /// The warden was killed, and the command may have begun.
    Killed,
    Unprepared(io::Error),
    NotExecuted(io::Error),
}

impl From<io::Error> for NotStarted {
    fn from(error: io::Error) -> Self {
        Self::Unprepared(error)
    }
}

impl From<NotStarted> for io::Error {
    fn from(why: NotStarted) -> Self {
        match why {
            NotStarted::Absent | NotStarted::Killed => Self::other("the warden was killed"),
            NotStarted::Unprepared(error) | NotStarted::NotExecuted(error) => error,
        }
    }
}

impl Warden {
    pub fn start(mut confinement: impl Confinement) -> io::Result<Self> {
        let (lifeline, far_end) = UnixStream::pair()?;
        let command_line = COMMAND_LINE.clone();
        let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_SETMASK)?;
        // SAFETY: the child makes only system calls, for which `Confinement` vouches too, and never returns.
        let forked = unsafe {
            let forked = checked(libc::fork());
            if matches!(forked, Ok(0)) {
                guard::serve(far_end.as_raw_fd(), &mut confinement, command_line);
                libc::_exit(0);
            }
            forked
        };
        drop(far_end);
        let warden =
            forked.map(|pid| Self { pid: Pid::from_raw(pid), lifeline, listener: None, is_fit: true });
        mask.thread_set_mask()?;
        let mut warden = warden?;
        match Notice::read_with_descriptor(&warden.lifeline) {
            Some((Notice::Ready, listener)) => warden.listener = listener.map(Arc::new),
            Some((Notice::Unprepared { errno }, _)) => return Err(io::Error::from_raw_os_error(errno)),
            _ => return Err(NotStarted::Killed.into()),
        }
        Ok(warden)
    }

    pub fn pid(&self) -> u32 {
        self.pid.as_raw().unsigned_abs()
    }

    /// Returns once the command is executing. It inherits `extras`, unless its confinement closes them.
    pub fn launch(
        &mut self,
        launch: &CommandDescription,
        stdin: BorrowedFd,
        extras: &[BorrowedFd],
    ) -> Result<Started, NotStarted> {
        if launch.argv.is_empty() {
            return Err(io::Error::from(io::ErrorKind::InvalidInput).into());
        }
        let (stdout, into_stdout) = io::pipe()?;
        let (stderr, into_stderr) = io::pipe()?;
        let streams = [stdin, into_stdout.as_fd(), into_stderr.as_fd()];
        let fds: Vec<_> = streams.iter().chain(extras).map(AsRawFd::as_raw_fd).collect();
        self.is_fit = false;
        let asked_at = awake();
        launch.send(&self.lifeline, &fds).map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => NotStarted::Absent,
            _ => NotStarted::Unprepared(error),
        })?;
        drop([into_stdout, into_stderr]);
        match self.next_notice() {
            Some(Notice::Started { root }) => {
                self.is_fit = true;
                Ok(Started { root, asked_at, pipes: [stdout, stderr].map(|pipe| OwnedFd::from(pipe).into()) })
            }
            Some(Notice::NotExecuted { errno }) => {
                Err(NotStarted::NotExecuted(io::Error::from_raw_os_error(errno)))
            }
            Some(Notice::Unprepared { errno }) => Err(io::Error::from_raw_os_error(errno).into()),
            _ => Err(NotStarted::Killed),
        }
    }

    /// It is readable once the command's tree is gone, or the warden is.
    pub fn lifeline(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }

    /// Waits for what the warden says next. One that was killed says nothing.
    pub fn next_notice(&mut self) -> Option<Notice> {
        let notice = Notice::read(self.lifeline.as_raw_fd());
        self.is_fit &= notice.is_some();
        notice
    }

    /// Has the command's tree killed. The warden still tells of that end, and then leaves.
    pub fn dismiss(&mut self) {
        self.is_fit = false;
        let _ = self.lifeline.shutdown(Shutdown::Write);
    }
}

impl Drop for Warden {
    fn drop(&mut self) {
        self.dismiss();
        while waitpid(self.pid, None) == Err(nix::Error::EINTR) {}
    }
}
