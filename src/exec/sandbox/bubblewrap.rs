//! Starting a command under bubblewrap.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::socket::{MsgFlags, recv};

use super::endpoints::{self, Forwarder};
use super::warden::confinement::{Ids, Unconfined};
use super::warden::handle::{NotStarted, Started, Warden};
use super::warden::message::{CommandDescription, FIRST_EXTRA};
use super::warden::sweep;
use super::{names, overlay, seccomp, variables, visible};
use crate::exec::command::Invocation;

/// Where the working directory appears, so that no output depends on where the run is.
pub const DIRECTORY: &str = "/experiment";
pub const TEMPORARY: &str = "/tmp";

/// How long bubblewrap may take to name its first process.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct RunningSandbox {
    pub warden: Warden,
    pub started: Started,
    /// What bubblewrap says about the command.
    pub reports: UnixStream,
    pub forwarder: Option<Forwarder>,
}

/// Starts `bwrap` for this one command, under a warden of its own.
pub fn start(bwrap: &Path, invocation: &Invocation, stdin: BorrowedFd) -> Result<RunningSandbox, NotStarted> {
    let mut warden = match overlay::Mount::of(invocation)? {
        Some(overlay) => Warden::start(overlay)?,
        None => Warden::start(Unconfined)?,
    };
    let (reports, status) = UnixStream::pair()?;
    reports.set_nonblocking(true)?;
    let setting = &invocation.setting;
    let files = names::open(&endpoints::hosts(&setting.endpoints))?;
    // The command waits at this gate until its endpoints are there.
    let (gate, mut opener) = io::pipe()?;
    let is_gated = !setting.endpoints.is_empty();
    // The filter is far smaller than a pipe's buffer.
    let (filter, mut into_filter) = std::io::pipe()?;
    into_filter.write_all(&seccomp::NamespaceFilter::new()?.bytes())?;
    drop(into_filter);
    let extras: Vec<_> = [status.as_fd(), filter.as_fd()]
        .into_iter()
        .chain(files.iter().map(|(_, file)| file.as_fd()))
        .chain(is_gated.then(|| gate.as_fd()))
        .collect();
    let sources: Vec<_> = files.iter().map(|(path, _)| *path).zip(FIRST_EXTRA + 2..).collect();
    let mut argv = vec![OsString::from(bwrap)];
    if is_gated {
        argv.extend(["--block-fd".into(), (FIRST_EXTRA + extras.len() as RawFd - 1).to_string().into()]);
    }
    argv.extend(arguments(
        invocation,
        &visible::readable(&invocation.setting),
        [FIRST_EXTRA, FIRST_EXTRA + 1],
        &sources,
        Ids::current().is_root(),
    ));
    // Anyone can read the words of a command, so bubblewrap inherits the secrets and passes them on.
    let env = setting.secrets.values().iter().map(|(name, value)| (name.into(), value.into())).collect();
    let started =
        warden.launch(&CommandDescription { argv, env, ..variables::launch(invocation) }, stdin, &extras)?;
    drop(status);
    let mut running = RunningSandbox { warden, started, reports, forwarder: None };
    if let Some(pid) = is_gated.then(|| first_process(&running.reports)).transpose()?.flatten() {
        running.forwarder = Some(Forwarder::start(pid, &setting.endpoints)?);
        opener.write_all(b"\n")?;
    }
    Ok(running)
}

/// The first process of a sandbox, unless bubblewrap has failed. Its report is left to be read again.
fn first_process(reports: &UnixStream) -> io::Result<Option<i64>> {
    let start = Instant::now();
    let mut report = [0; 1024];
    while start.elapsed() < PATIENCE {
        match recv(reports.as_raw_fd(), &mut report, MsgFlags::MSG_PEEK) {
            Ok(0) => return Ok(None),
            Ok(length) if let Some(first) = Reports::read(&report[..length]).0.first() => {
                return Ok(first["child-pid"].as_i64());
            }
            _ => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Err(io::ErrorKind::TimedOut.into())
}

/// Root can change the kernel's settings with no capability, and bubblewrap leaves them writable.
pub fn kernel_cover(is_root: bool) -> Vec<OsString> {
    if is_root { ["--ro-bind", "/proc/sys", "/proc/sys"].map(OsString::from).into() } else { Vec::new() }
}

/// Bubblewrap reports on the descriptor `status`, and reads its filter and `files` from theirs. The command gets none.
fn arguments(
    invocation: &Invocation,
    readable: &[PathBuf],
    [status, filter]: [RawFd; 2],
    files: &[(&str, RawFd)],
    is_root: bool,
) -> Vec<OsString> {
    let mut words: Vec<OsString> = Vec::new();
    macro_rules! add {
        ($($word:expr),+) => { words.extend([$(OsString::from($word)),+]) };
    }
    add!("--unshare-all");
    // Bubblewrap exits when the command does, and its init would take the command's children along.
    if !invocation.awaits_children {
        add!("--die-with-parent");
    }
    add!("--new-session", "--cap-drop", "ALL");
    add!("--json-status-fd", status.to_string(), "--seccomp", filter.to_string());
    // These are for the command alone. A variable such as LD_PRELOAD must not act on bubblewrap itself.
    for (name, value) in variables::all(invocation, Path::new(DIRECTORY), Path::new(TEMPORARY), None) {
        if !invocation.setting.secrets.names.iter().any(|secret| name == **secret) {
            add!("--setenv", name, value);
        }
    }
    add!("--proc", "/proc", "--dev", "/dev");
    words.extend(kernel_cover(is_root));
    add!("--bind", &invocation.temporary, TEMPORARY, "--bind", &invocation.temporary, "/dev/shm");
    for device in super::devices::expand(&invocation.setting.devices) {
        // Bubblewrap makes its own /dev/ptmx, as a link that cannot be mounted over.
        if !device.ends_with("ptmx") {
            add!("--dev-bind", &device, &device);
        }
    }
    for (path, source) in files {
        add!("--file", source.to_string(), path);
    }
    for path in readable {
        // On most systems /bin and /lib are links into /usr, and a link is cheaper than a mount.
        match path.read_link().ok().filter(|target| Path::new("/").join(target).starts_with("/usr")) {
            Some(target) if path.parent() == Some(Path::new("/")) => add!("--symlink", target, path),
            _ => add!("--ro-bind", path, path),
        }
    }
    add!("--bind", overlay::view(invocation), DIRECTORY, "--chdir", DIRECTORY);
    // The root and /dev are tmpfs mounts, and what is written there would escape the limits.
    add!("--remount-ro", "/dev", "--remount-ro", "/", "--");
    words.extend(invocation.argv.iter().map(OsString::from));
    words
}

/// What bubblewrap has said about a command.
pub struct Reports(Vec<serde_json::Value>);

impl Reports {
    pub fn read(mut status: impl Read) -> Self {
        let mut reports = Vec::new();
        // The descriptor does not block, so this ends with an error once all is read.
        let _ = status.read_to_end(&mut reports);
        Self(serde_json::Deserializer::from_slice(&reports).into_iter().map_while(Result::ok).collect())
    }

    /// Whether the command itself ran. Only then is there an exit code.
    pub fn has_run(&self) -> bool {
        self.0.iter().any(|report| report["exit-code"].is_number())
    }

    /// Ends a sandbox that has lost its warden. The namespace shows that the PID is still that of its init.
    pub fn kill_init(&self) {
        let Some(first) = self.0.first() else { return };
        let Some(pid) = first["child-pid"].as_i64().and_then(|pid| i32::try_from(pid).ok()) else { return };
        let namespace = std::fs::metadata(format!("/proc/{pid}/ns/mnt")).ok().map(|found| found.ino());
        if namespace.is_some() && namespace == first["mnt-namespace"].as_u64() {
            sweep::kill(pid);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_argument_list_is_pinned() {
        let invocation = Invocation::probe(Path::new("/scratch"), ":");
        let words = arguments(&invocation, &["/opt/venv".into()], [6, 7], &[("/etc/hosts", 8)], true)
            .join(" ".as_ref());
        assert_eq!(
            words,
            "--unshare-all --die-with-parent --new-session --cap-drop ALL --json-status-fd 6 --seccomp 7 \
             --setenv HOME /tmp --setenv JOBLIB_TEMP_FOLDER /tmp --setenv TMPDIR /tmp --proc /proc --dev /dev \
             --ro-bind /proc/sys /proc/sys --bind /scratch /tmp --bind /scratch /dev/shm --file 8 /etc/hosts --ro-bind /opt/venv /opt/venv \
             --bind /scratch /experiment --chdir /experiment --remount-ro /dev --remount-ro / -- /bin/sh -c :"
        );
    }
}
