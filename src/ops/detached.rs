//! Starting a runner from a screen. It is `inquest` itself, so it goes on when the screen is left.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::base::text::{literal, lossy};

/// What a command printed, as inert lines to show as they are.
pub struct Printed {
    pub ok: bool,
    pub lines: Vec<String>,
}

/// Runs `program` in a process group of its own, where no Ctrl-C reaches it.
pub fn inquest(program: &Path, words: &[OsString]) -> Printed {
    let mut command = Command::new(program);
    command.args(words).env("NO_COLOR", "1").stdin(Stdio::null()).process_group(0);
    let (ok, bytes) = match command.output() {
        Ok(output) => (output.status.success(), [output.stdout, output.stderr].concat()),
        Err(error) => (false, format!("error: cannot run inquest: {error}").into_bytes()),
    };
    Printed { ok, lines: lossy(&bytes).lines().map(literal).collect() }
}

pub fn resume_words(dir: &Path) -> Vec<OsString> {
    vec!["resume".into(), "--detach".into(), "--".into(), dir.into()]
}

pub fn output_flag(dir: &Path) -> OsString {
    OsString::from_iter(["--output=".as_ref(), dir.as_os_str()])
}
