//! Where a value came from, and why a metric has none.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text::named_enum;

named_enum! {
    /// What a program writes. `output` is the result file.
    Stream { Stdout = "stdout", Stderr = "stderr", File = "output" }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Place {
    pub stream: Stream,
    /// From 1.
    pub line: u64,
}

/// By the name of the metric.
pub type Places = BTreeMap<String, Place>;

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.stream, self.line)
    }
}

impl From<Place> for String {
    fn from(place: Place) -> Self {
        place.to_string()
    }
}

impl TryFrom<String> for Place {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parse = || {
            let (name, line) = text.split_once(':')?;
            let stream =
                [Stream::Stdout, Stream::Stderr, Stream::File].into_iter().find(|s| s.name() == name)?;
            Some(Self { stream, line: line.parse().ok()? })
        };
        parse().ok_or("a place is a stream and a line, as in stdout:3")
    }
}

/// What keeps some text from being a metric's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obscurity {
    /// An object is malformed or cut short.
    Broken,
    /// The output ends in the middle of what looks like a further result.
    Cut,
    /// A later step began, and gave no value.
    Unfinished,
    /// Text after the result gives the metric another value.
    Disagrees,
    /// An object without the metric follows the result.
    Afterword,
    /// Records under different labels give different values.
    Rivals,
    /// Records that a rank, a fold or a seed tells apart give different values.
    Apart,
    /// A line gives a value that `reduce` would leave out, since it is no record.
    Stray,
    /// There are too many records to reduce.
    Countless,
    /// The values to reduce have different units.
    Units,
    /// The last row of a table begins with `#`, and may be data.
    Commented,
    /// A list holds several results.
    Several,
    /// One record or header has the name twice.
    Twice,
    /// The name is there, but not in the result.
    Elsewhere,
    /// The value is not of the type that its checks need.
    Unreadable,
    /// A float cannot hold the number, and its check depends on what is lost.
    Inexact,
    /// The last row of a table has another width than its header.
    Ragged,
    /// The last row of a table has no value there.
    Blank,
    /// The rows of a table are not steps towards one result.
    Unordered,
    /// A comma may be a decimal mark or may group digits.
    Comma,
    /// A pattern captures only a part of a number.
    Partial,
    /// A pattern does not match a later line of the same form.
    Unmatched,
}

/// An obscurity at an offset of the text that is being read.
#[derive(Clone, Debug, PartialEq)]
pub struct PlacedObscurity {
    pub kind: Obscurity,
    pub metric: String,
    pub at: usize,
}

impl PlacedObscurity {
    pub fn new(kind: Obscurity, metric: &str, at: usize) -> Self {
        Self { kind, metric: metric.to_owned(), at }
    }
}

/// A snag as people are told of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Doubt {
    pub kind: Obscurity,
    pub metric: String,
    pub place: Place,
    pub quote: String,
}
