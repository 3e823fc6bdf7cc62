//! Who reads a message, and what each reader calls the operations and their arguments.

use crate::base::phrase::{Argument, Mention, Operation, Phrase};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    CommandLine,
    /// Someone who calls the package `inquest_lab`.
    Python,
    /// Someone at the pages of `inquest web`.
    Browser,
}

/// Whoever starts the program for another audience sets this variable to `python` or `browser`.
pub const AUDIENCE: &str = "INQUEST_AUDIENCE";

impl Audience {
    pub fn word(self, phrase: &Phrase) -> String {
        match self {
            Self::CommandLine => phrase.to_string(),
            Self::Python => phrase.worded(in_python),
            Self::Browser => phrase.worded(in_a_browser),
        }
    }
}

fn in_a_browser(mention: Mention) -> String {
    let words = match mention {
        Mention::Operation(Operation::Resume) | Mention::ResumingLaunch => "Resume",
        Mention::Operation(Operation::Cancel) => "Cancel",
        Mention::Operation(Operation::Fork) => "Fork",
        Mention::Operation(Operation::Pause) => "Pause",
        Mention::Operation(Operation::Status) => "its page",
        Mention::OperationWith(Operation::Fork, Argument::At) => "Fork with “From row”",
        Mention::OperationWith(Operation::Fork, Argument::MaxTrials) => "Fork with “Trials to go on to”",
        Mention::Argument(Argument::At) => "“From row”",
        Mention::Argument(Argument::MaxTrials) => "“Trials to go on to”",
        Mention::Argument(Argument::Output) => "name",
        Mention::Argument(Argument::AcceptRuntimeChange) => "“Accept a changed runtime”",
        Mention::TurnOn(Argument::AcceptRuntimeChange) => "tick “Accept a changed runtime”",
        Mention::CapabilityDirectory => "the contract's `capability_directory`",
        Mention::Follow => "follow it on its page",
        Mention::GiveDriver => "fill in a model and its base URL",
        Mention::CommandLineOnly(_) => "",
        other => return other.to_string(),
    };
    words.to_owned()
}

fn in_python(mention: Mention) -> String {
    let keyword = |argument: Argument| argument.name().replace('-', "_");
    match mention {
        Mention::Operation(operation) => format!("`{operation}()`"),
        Mention::OperationWith(operation, argument) => {
            format!("`{operation}()` with `{}`", keyword(argument))
        }
        Mention::Argument(argument) => format!("`{}`", keyword(argument)),
        Mention::TurnOn(argument) => format!("pass `{}=True`", keyword(argument)),
        Mention::CapabilityDirectory => "the contract's `capability_directory`".to_owned(),
        Mention::ResumingLaunch => "`run()` with `resume=True`".to_owned(),
        Mention::Follow => "`wait()` for it".to_owned(),
        Mention::GiveDriver => "pass a `driver`".to_owned(),
        Mention::RunDirectoryExample => "such as the `output` of `run()`".to_owned(),
        Mention::CommandLineOnly(_) => String::new(),
    }
}
