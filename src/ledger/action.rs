//! The actions that a driver may ask for.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::claim::{ClaimId, Kind, Relation};
use crate::base::document::typed;
use crate::base::error::{Result, refuse};
use crate::base::limits::ACTION_BYTES;
use crate::base::path::RelPath;
use crate::base::text::{clip, named_enum};
use crate::evidence::contract::Evidence;

named_enum! {
    /// Who asks for an action.
    DriverKind { Plan = "plan", Model = "model", Agent = "agent" }
}

/// An action, by the row of its intent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ActionId(pub u64);

pub const NAMES: [&str; 10] =
    ["write", "edit", "read", "list", "run", "skill", "propose", "commit", "withdraw", "finish"];

macro_rules! arguments {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        $(
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            #[serde(deny_unknown_fields)]
            pub struct $name {
                $($(#[$meta])* pub $field: $type),*
            }
        )*
    };
}

arguments! {
    Write { path: RelPath, content: String }
    Edit { path: RelPath, old: String, new: String }
    Read { path: RelPath, offset: Option<u64> }
    List { path: Option<String> }
    Run { command: Vec<String>, capability: Option<String> }
    Skill { name: String }
    Propose { id: ClaimId, statement: String, parent: ClaimId, relation: Relation, kind: Option<Kind> }
    Commit { claim: ClaimId, evidence: Box<Evidence> }
    Withdraw { claim: ClaimId, reason: String }
    Finish { summary: String, #[serde(default)] give_up: bool }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Write(Write),
    Edit(Edit),
    Read(Read),
    List(List),
    Run(Run),
    Skill(Skill),
    Propose(Propose),
    Commit(Commit),
    Withdraw(Withdraw),
    Finish(Finish),
}

/// An action as it was asked for, before anything is known about its arguments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub action: String,
    /// An object, or else the text that could not be read as one.
    pub arguments: Value,
}

impl Request {
    /// Arguments that are too large or too deep for a row are kept only as the start of their text.
    pub fn new(action: String, arguments: Value) -> Self {
        let text = arguments.to_string();
        let fits = text.len() <= ACTION_BYTES && crate::base::json::depth(&arguments) <= 32;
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

    pub fn parse(&self) -> Result<Action> {
        let (name, arguments) = (clip(&self.action, 60), &self.arguments);
        if NAMES.contains(&&*name) && !arguments.is_object() {
            refuse!(
                "the arguments of `{name}` are cut short, too large or not a JSON object, so it did not run",
                "send it again; write a long file in smaller pieces"
            );
        }
        Ok(match &*name {
            "write" => Action::Write(typed(arguments)?),
            "edit" => Action::Edit(typed(arguments)?),
            "read" => Action::Read(typed(arguments)?),
            "list" => Action::List(typed(arguments)?),
            "run" => Action::Run(typed(arguments)?),
            "skill" => Action::Skill(typed(arguments)?),
            "propose" => Action::Propose(typed(arguments)?),
            "commit" => Action::Commit(typed(arguments)?),
            "withdraw" => Action::Withdraw(typed(arguments)?),
            "finish" => Action::Finish(typed(arguments)?),
            _ => {
                let names = NAMES.join(", ");
                refuse!(
                    "there is no action `{name}`; only the trials of a `commit` decide a claim",
                    "use one of {names}"
                )
            }
        })
    }
}
