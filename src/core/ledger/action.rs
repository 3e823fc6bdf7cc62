//! The actions that a driver may ask for.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments;
use super::claim::{ClaimId, Kind, Relation};
use super::job::JobNumber;
use super::semantics::Semantics;
use crate::base::document::{Flaw, flaw, typed};
use crate::base::json::is_default;
use crate::base::limits::{ACTION_BYTES, ACTION_DEPTH};
use crate::base::long_integer;
use crate::base::path::RelPath;
use crate::base::text::{clip, named_enum};
use crate::evidence::cases::Case;
use crate::evidence::contract::Evidence;

named_enum! {
    /// Who asks for an action.
    DriverKind { Plan = "plan", Model = "model", Agent = "agent" }
}

/// An action, by the row of its intent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ActionId(pub u64);

/// How many of the actions, from the first, the earliest gate knew.
const FIRST_ACTIONS: usize = 10;

fn with_points_apart<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Box<Evidence>, D::Error> {
    let mut evidence = Box::<Evidence>::deserialize(deserializer)?;
    evidence.set_points_apart();
    Ok(evidence)
}

/// Declares each action once: its name, its arguments, and its place in [`Action`].
macro_rules! actions {
    ($($(#[$derived:meta])* $word:literal: $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        const NAMES: &[&str] = &[$($word),*];

        $(
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            $(#[$derived])*
            #[serde(deny_unknown_fields)]
            pub struct $name {
                $($(#[$meta])* pub $field: $type),*
            }
        )*

        #[derive(Clone, Debug, PartialEq)]
        pub enum Action {
            $($name($name)),*
        }

        fn parse(name: &str, arguments: &Value) -> Result<Action, Flaw> {
            let name = clip(name, 60);
            if NAMES.contains(&&*name) && arguments.as_str().is_some_and(long_integer::is_long) {
                return Err(Flaw { key: String::new(), error: long_integer::refusal() });
            }
            if NAMES.contains(&&*name) && !arguments.is_object() {
                flaw!(
                    "",
                    "the arguments of `{name}` are cut short, too large or not a JSON object, so it did not run",
                    "send it again; write a long file in smaller pieces"
                );
            }
            match &*name {
                $($word => typed(arguments).map(Action::$name),)*
                _ => {
                    let names = NAMES.join(", ");
                    flaw!("", "there is no action `{name}`; only the trials of a `commit` decide a claim", "use one of {names}")
                }
            }
        }
    };
}

actions! {
    "write": Write { path: RelPath, content: String }
    "edit": Edit { path: RelPath, old: String, new: String }
    "read": Read { path: RelPath, offset: Option<u64> }
    "list": List { path: Option<String> }
    "run": Run { command: Vec<String>, capability: Option<String>, #[serde(default)] background: bool }
    "skill": Skill { name: String }
    "propose": Propose { id: ClaimId, statement: String, parent: ClaimId, relation: Relation, kind: Option<Kind> }
    "commit": Commit {
        claim: ClaimId,
        #[serde(deserialize_with = "with_points_apart")]
        evidence: Box<Evidence>,
        #[serde(default, skip_serializing_if = "is_default")]
        background: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        dry_run: bool,
    }
    "withdraw": Withdraw { claim: ClaimId, reason: String }
    "finish": Finish {
        summary: String,
        #[serde(default)]
        give_up: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        candidate: Option<usize>,
    }
    "wait": Wait { job: Option<JobNumber> }
    "stop": Stop { job: JobNumber }
    "trials": Trials { claim: ClaimId, path: Option<RelPath> }
    "note": Note { text: String }
    "retract": Retract { claim: ClaimId, reason: String }
    #[derive(Default)]
    "submit": Submit {
        note: String,
        #[serde(default, skip_serializing_if = "Case::is_empty")]
        values: Case,
        #[serde(default, skip_serializing_if = "is_default")]
        background: bool,
        /// The plan's: how many entries of the search it had the results of.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        rests_on: Option<usize>,
        /// The plan's: a candidate that gets more effort or, with no `rests_on`, is measured afresh.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        again: Option<usize>,
    }
    "restore": Restore { candidate: Option<usize> }
    "draft": Draft { contract: String, explanation: String }
}

pub fn names(semantics: Semantics) -> &'static [&'static str] {
    if semantics.has_jobs() { NAMES } else { &NAMES[..FIRST_ACTIONS] }
}

/// An action as it was asked for, before anything is known about its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub action: String,
    /// An object, or else the text that could not be read as one.
    pub arguments: Value,
}

/// All that is wrong with the form of a request.
pub struct Malformed {
    pub flaws: Vec<Flaw>,
    /// The action with stand-ins for its faulty arguments, so that the sound ones can still be checked.
    pub salvaged: Option<Box<Action>>,
    /// The dotted keys of those arguments.
    pub replaced: Vec<String>,
}

impl Request {
    /// Arguments that are too large or too deep for a row are kept only as the start of their text. Of those
    /// with a whole number that JSON would round, only its digits are kept.
    pub fn new(action: String, arguments: Value) -> Self {
        let arguments = arguments::long_integer(&arguments).map_or(arguments, Value::String);
        let text = arguments.to_string();
        let fits = text.len() <= ACTION_BYTES && crate::base::json::depth(&arguments) <= ACTION_DEPTH;
        let arguments = if fits && arguments.is_object() {
            arguments
        } else {
            clip(arguments.as_str().unwrap_or(&text), 1000).into()
        };
        Self { action: clip(&action, 200).into_owned(), arguments }
    }

    /// Reads the form `{"action": NAME, ...}`.
    pub fn from_object(mut object: serde_json::Map<String, Value>) -> Option<Self> {
        let action = object.remove("action")?.as_str()?.to_owned();
        Some(Self::new(action, object.into()))
    }

    pub fn parse(&self) -> Result<Action, Malformed> {
        if let Ok(action) = parse(&self.action, &self.arguments) {
            return Ok(action);
        }
        let tidied = arguments::tidied(&self.arguments);
        let first = match parse(&self.action, &tidied) {
            Ok(action) => return Ok(action),
            Err(first) => first,
        };
        let survey = arguments::survey(&self.action, &tidied, |trial| parse(&self.action, trial).err());
        Err(match survey.filter(|survey| !survey.flaws.is_empty()) {
            Some(survey) => Malformed {
                salvaged: parse(&self.action, &survey.salvaged).ok().map(Box::new),
                flaws: survey.flaws,
                replaced: survey.replaced,
            },
            None => Malformed { flaws: vec![first], salvaged: None, replaced: Vec::new() },
        })
    }
}
