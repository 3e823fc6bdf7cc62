//! Writing to the terminal. Colour is dropped for a pipe and under NO_COLOR, and no write can panic.

use std::error::Error as _;
use std::io::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style};

use super::process::audience;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::phrase::Phrase;
use crate::base::text::{inert_json, literal};
use crate::ops::resume::OutsidePaths;
use crate::view::words::audience::Audience;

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

/// An inert line in the words of whoever reads it.
fn worded(phrase: &Phrase) -> String {
    literal(&audience().word(phrase))
}

pub fn complain(error: &Error) {
    if error.kind() == ErrorKind::ClosedPipe {
        return;
    }
    let (cause, hint) = error.phrases();
    let red = AnsiColor::Red.on_default().bold();
    tell(format!("{red}error:{red:#} {}", worded(cause)));
    if let Some(hint) = hint {
        tell(format!("{BOLD}hint:{BOLD:#} {}", worded(hint)));
    }
    // The package acts on this one error, and must not have to read its sentence.
    if audience() == Audience::Python && error.source().is_some_and(|source| source.is::<OutsidePaths>()) {
        tell("type: outside_paths");
    }
}

pub fn warn(error: &Error) {
    tell(format!("warning: {}", worded(error.phrases().0)));
}

pub fn note(phrase: &Phrase) {
    tell(format!("note: {}", worded(phrase)));
}
