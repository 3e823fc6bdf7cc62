//! Who reads a message, and what each reader calls the operations and their arguments.

use crate::base::phrase::{Argument, Mention, Phrase};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    CommandLine,
    /// Someone who calls the package `inquest_lab`.
    Python,
}

impl Audience {
    pub fn word(self, phrase: &Phrase) -> String {
        match self {
            Self::CommandLine => phrase.to_string(),
            Self::Python => phrase.worded(in_python),
        }
    }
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
