//! The one error type: a kind, a cause, a hint and the error that it came from.

use std::fmt;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::phrase::{Phrase, phrase};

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
    message: Phrase,
    hint: Option<Box<Phrase>>,
    source: Underlying,
}

/// The typed error that another came from. Two errors that say the same are equal, whatever this is.
#[derive(Clone, Debug, Default)]
struct Underlying(Option<Arc<dyn std::error::Error + Send + Sync>>);

impl PartialEq for Underlying {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Underlying {}

// It is never changed once it is shared, so no panic can leave it half made.
impl UnwindSafe for Underlying {}
impl RefUnwindSafe for Underlying {}

impl Error {
    /// An error of `kind` whose cause is `message`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: Phrase::from(message.into()), hint: None, source: Underlying::default() }
    }

    #[doc(hidden)]
    pub fn caused_by(kind: ErrorKind, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        let plain = Self::new(kind, source.to_string());
        Self { source: Underlying(Some(Arc::new(source))), ..plain }
    }

    /// What the operating system said, if the error is its.
    #[doc(hidden)]
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        Some(self.source.0.as_ref()?.downcast_ref::<io::Error>()?.kind())
    }

    #[doc(hidden)]
    pub fn os_code(&self) -> Option<i32> {
        self.source.0.as_ref()?.downcast_ref::<io::Error>()?.raw_os_error()
    }

    #[doc(hidden)]
    pub fn is_disk_full(&self) -> bool {
        self.io_kind().is_some_and(is_disk_full)
    }

    /// What sort of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do about it.
    pub fn hint(&self) -> Option<&str> {
        Some(self.hint.as_deref()?)
    }

    #[doc(hidden)]
    pub fn input(message: impl Into<Phrase>, hint: impl Into<Phrase>) -> Self {
        Self { message: message.into(), ..Self::new(ErrorKind::Input, "") }.with_hint(hint)
    }

    /// The cause and the hint, for a front end to word.
    #[doc(hidden)]
    pub fn phrases(&self) -> (&Phrase, Option<&Phrase>) {
        (&self.message, self.hint.as_deref())
    }

    #[doc(hidden)]
    pub fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    #[doc(hidden)]
    pub fn damaged_by(source: serde_json::Error) -> Self {
        Self::caused_by(ErrorKind::Damaged, source)
    }

    #[doc(hidden)]
    pub fn with_hint(mut self, hint: impl Into<Phrase>) -> Self {
        self.hint = Some(Box::new(hint.into()));
        self
    }

    #[doc(hidden)]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// Says where it happened, in front of the cause.
    #[doc(hidden)]
    pub fn at(mut self, place: impl fmt::Display) -> Self {
        self.message = phrase![format!("{place}: "), self.message];
        self
    }

    /// The cause and the remedy in inert lines, as a command prints them.
    #[doc(hidden)]
    pub fn lines(&self) -> Vec<String> {
        let hint = self.hint().map(|hint| format!("hint: {hint}"));
        [format!("error: {self}")].into_iter().chain(hint).map(|line| super::text::literal(&line)).collect()
    }

    /// The cause and the remedy as one text, the form in which a driver reads a refusal.
    #[doc(hidden)]
    pub fn explained(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}\nnext: {hint}", self.message),
            None => self.message.to_string(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.0.as_deref()?)
    }
}

pub fn is_disk_full(kind: io::ErrorKind) -> bool {
    matches!(kind, io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// A path as people know it. One that leads through a folder which this process holds open gets that folder's name.
pub fn shown(path: &Path) -> PathBuf {
    let named = || {
        let mut parts = path.strip_prefix("/proc/self/fd").ok()?.components();
        let mut named = Path::new("/proc/self/fd").join(parts.next()?).read_link().ok()?;
        named.extend(parts);
        Some(named).filter(|named| named.is_absolute())
    };
    named().unwrap_or_else(|| path.to_owned())
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let kind = error.kind();
        let plain = Self::caused_by(ErrorKind::Io, error);
        match kind {
            io::ErrorKind::BrokenPipe => plain.with_kind(ErrorKind::ClosedPipe),
            _ if is_disk_full(kind) => {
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
        self.map_err(|error| Error::from(error.into()).at(format!("cannot {verb} {}", shown(path).display())))
    }
}

/// Returns an input error, with a cause and a hint that are both format strings.
///
/// A hint that names a command or a flag is a list of the parts of a [`Phrase`].
#[macro_export]
macro_rules! refuse {
    ($message:expr, [$($part:expr),+ $(,)?] $(,)?) => {
        return Err($crate::base::error::Error::input(format!($message), $crate::phrase![$($part),+]).into())
    };
    ($message:expr, $hint:expr $(,)?) => {
        return Err($crate::base::error::Error::input(format!($message), format!($hint)).into())
    };
}
pub use refuse;
