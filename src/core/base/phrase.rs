//! A sentence that knows where it names a command or a flag, so that each front end can use its own words there.

use std::fmt;
use std::ops::{Deref, Range};

use super::text::named_enum;

named_enum! {
    /// An operation that more than one front end offers, by its command's name.
    Operation { Ask = "ask", Best = "best", Cancel = "cancel", Fork = "fork", Pause = "pause", Resume = "resume", Status = "status" }
}

named_enum! {
    /// An argument that more than one front end offers, by its flag's name.
    Argument {
        AcceptRuntimeChange = "accept-runtime-change",
        Revise = "revise",
        At = "at",
        MaxTrials = "max-trials",
        Output = "output",
        Reuse = "reuse",
        Trust = "trust",
    }
}

/// Something that the reader can do or give. It is displayed as the command line and the record word it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mention {
    Operation(Operation),
    OperationWith(Operation, Argument),
    Argument(Argument),
    /// Turning on an argument that has no value.
    TurnOn(Argument),
    CapabilityDirectory,
    /// The launch again, with leave to lift a pause.
    ResumingLaunch,
    /// Following a campaign that runs.
    Follow,
    /// Giving a campaign a driver that its contract does not name.
    GiveDriver,
    /// Where the reader has seen a run directory.
    RunDirectoryExample,
    /// A clause about what only the command line offers.
    CommandLineOnly(&'static str),
}

impl fmt::Display for Mention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Operation(operation) => write!(f, "`inquest {operation}`"),
            Self::OperationWith(operation, argument) => write!(f, "`inquest {operation} --{argument}`"),
            Self::Argument(argument) => write!(f, "--{argument}"),
            Self::TurnOn(argument) => write!(f, "add --{argument}"),
            Self::CapabilityDirectory => f.write_str("--capability-directory"),
            Self::ResumingLaunch => f.write_str("the launch with --resume"),
            Self::Follow => f.write_str("follow it with `inquest watch`"),
            Self::GiveDriver => f.write_str("give --model and --base-url"),
            Self::RunDirectoryExample => f.write_str("as `inquest run` prints it"),
            Self::CommandLineOnly(clause) => f.write_str(clause),
        }
    }
}

/// A text in the command line's words, with the place of each mention in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Phrase {
    text: String,
    mentions: Box<[(Range<usize>, Mention)]>,
}

impl Phrase {
    pub fn then(mut self, next: impl Into<Self>) -> Self {
        let next = next.into();
        let start = self.text.len();
        let moved = next.mentions.iter().map(|(at, mention)| (start + at.start..start + at.end, *mention));
        self.mentions = self.mentions.into_iter().chain(moved).collect();
        self.text += &next.text;
        self
    }

    /// The text with `words` for each mention. All else stays as it is, whatever it looks like.
    pub fn worded(&self, words: impl Fn(Mention) -> String) -> String {
        let mut text = String::new();
        let mut done = 0;
        for (at, mention) in &self.mentions {
            text += &self.text[done..at.start];
            text += &words(*mention);
            done = at.end;
        }
        text + &self.text[done..]
    }
}

impl From<String> for Phrase {
    fn from(text: String) -> Self {
        Self { text, mentions: Box::default() }
    }
}

impl From<&str> for Phrase {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Mention> for Phrase {
    fn from(mention: Mention) -> Self {
        let text = mention.to_string();
        Self { mentions: Box::new([(0..text.len(), mention)]), text }
    }
}

impl From<Operation> for Phrase {
    fn from(operation: Operation) -> Self {
        Mention::Operation(operation).into()
    }
}

impl From<Argument> for Phrase {
    fn from(argument: Argument) -> Self {
        Mention::Argument(argument).into()
    }
}

impl From<Phrase> for String {
    fn from(phrase: Phrase) -> Self {
        phrase.text
    }
}

impl Deref for Phrase {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl serde::Serialize for Phrase {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

/// Joins texts and mentions into a [`Phrase`].
#[macro_export]
macro_rules! phrase {
    ($($part:expr),+ $(,)?) => {
        $crate::base::phrase::Phrase::default()$(.then($part))+
    };
}
pub use phrase;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mention_gets_other_words() {
        let inner = phrase!["choose another ", Argument::Output, ", or ", Operation::Fork];
        let whole = phrase!["é/another --output: ", inner];
        assert_eq!(&*whole, "é/another --output: choose another --output, or `inquest fork`");
        assert_eq!(whole.worded(|mention| mention.to_string()), *whole);
        assert_eq!(whole.worded(|_| "X".to_owned()), "é/another --output: choose another X, or X");
    }
}
