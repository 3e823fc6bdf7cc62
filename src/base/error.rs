//! The one error type: a kind, a cause and a hint.

use std::fmt;
use std::io;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong, which decides how a caller should react.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is bad, or a rule refuses the request.
    Input,
    /// Another runner holds the campaign's lock.
    Locked,
    /// The record does not agree with itself.
    Damaged,
    /// The operating system refused a read, a write or a process.
    Io,
    /// Whoever was reading the output has gone away.
    ClosedPipe,
}

/// An error, with its cause and, where one is known, its remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// An error of `kind` whose cause is `message`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    pub(crate) fn input(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message).with_hint(hint)
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Says where it happened, in front of the cause.
    pub(crate) fn at(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// The cause and the remedy as one text, the form in which a driver reads a refusal.
    pub(crate) fn explained(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}\nnext: {hint}", self.message),
            None => self.message.clone(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let plain = Self::new(ErrorKind::Io, error.to_string());
        match error.kind() {
            io::ErrorKind::BrokenPipe => plain.with_kind(ErrorKind::ClosedPipe),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                plain.with_hint("free some space on that file system; nothing that was recorded is lost")
            }
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => {
                plain.with_hint("check the owner and the permissions of that path")
            }
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory | io::ErrorKind::IsADirectory => {
                plain.with_hint("check the path")
            }
            _ => plain,
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        io::Error::from(error).into()
    }
}

/// Adds the operation and the path to an operating system error.
pub trait Context<T> {
    /// Names what was being done, as in "cannot `verb` `path`".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::from(error.into()).at(format!("cannot {verb} {}", path.display())))
    }
}

/// Returns an input error, with a cause and a hint that are both format strings.
macro_rules! refuse {
    ($message:expr, $hint:expr $(,)?) => {
        return Err($crate::base::error::Error::input(format!($message), format!($hint)).into())
    };
}
pub(crate) use refuse;
