//! The arguments that make bubblewrap's sandbox.

use std::ffi::OsString;
use std::io::Read;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};

use super::{overlay, variables};
use crate::exec::command::Invocation;

/// Where the working directory appears, so that no output depends on where the run is.
const DIRECTORY: &str = "/experiment";
const TEMPORARY: &str = "/tmp";

/// Bubblewrap reports on the descriptor `status` and copies `files` from theirs. The command gets none of those.
pub fn arguments(
    invocation: &Invocation,
    readable: &[PathBuf],
    status: RawFd,
    files: &[(&str, RawFd)],
) -> Vec<OsString> {
    let mut words: Vec<OsString> = Vec::new();
    macro_rules! add {
        ($($word:expr),+) => { words.extend([$(OsString::from($word)),+]) };
    }
    add!("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL");
    add!("--json-status-fd", status.to_string());
    // These are for the command alone. A variable such as LD_PRELOAD must not act on bubblewrap itself.
    for (name, value) in variables::all(invocation, Path::new(DIRECTORY), Path::new(TEMPORARY), None) {
        add!("--setenv", name, value);
    }
    add!("--proc", "/proc", "--dev", "/dev");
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

/// Whether the reports on `status` show that the command itself ran. Only then is there an exit code among them.
pub fn has_run(mut status: impl Read) -> bool {
    let mut reports = Vec::new();
    // The descriptor does not block, so this ends with an error once all is read.
    let _ = status.read_to_end(&mut reports);
    let reports = serde_json::Deserializer::from_slice(&reports).into_iter::<serde_json::Value>();
    reports.map_while(Result::ok).any(|report| report["exit-code"].is_number())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_argument_list_is_pinned() {
        let invocation = Invocation::probe(Path::new("/scratch"), ":");
        let words = arguments(&invocation, &["/opt/venv".into()], 7, &[("/etc/hosts", 8)]).join(" ".as_ref());
        assert_eq!(
            words,
            "--unshare-all --die-with-parent --new-session --cap-drop ALL --json-status-fd 7 \
             --setenv HOME /tmp --setenv JOBLIB_TEMP_FOLDER /tmp --setenv TMPDIR /tmp --proc /proc --dev /dev \
             --bind /scratch /tmp --bind /scratch /dev/shm --file 8 /etc/hosts --ro-bind /opt/venv /opt/venv \
             --bind /scratch /experiment --chdir /experiment --remount-ro /dev --remount-ro / -- /bin/sh -c :"
        );
    }
}
