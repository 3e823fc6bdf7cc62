//! Writing to the terminal. Colour is dropped for a pipe and under NO_COLOR, and no write can panic.

use std::io::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::text::{inert_json, literal};

pub const BOLD: Style = Style::new().bold();

/// Prints a line to stdout.
pub fn say(text: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(anstream::stdout().lock(), "{}", text.as_ref())?)
}

/// Prints a line to stderr, if anyone is still there.
pub fn tell(text: impl AsRef<str>) {
    let _ = writeln!(anstream::stderr().lock(), "{}", text.as_ref());
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    Ok(writeln!(std::io::stdout().lock(), "{}", inert_json(&serde_json::to_string_pretty(value)?))?)
}

pub fn path(path: &Path) -> String {
    literal(&crate::base::text::lossy(path.as_os_str().as_encoded_bytes()))
}

pub fn complain(error: &Error) {
    if error.kind() != ErrorKind::ClosedPipe {
        let red = AnsiColor::Red.on_default().bold();
        tell(format!("{red}error:{red:#} {}", literal(&error.to_string())));
        if let Some(hint) = error.hint() {
            tell(format!("{BOLD}hint:{BOLD:#} {}", literal(hint)));
        }
    }
}

pub fn warn(error: &Error) {
    tell(format!("warning: {}", literal(&error.to_string())));
}
