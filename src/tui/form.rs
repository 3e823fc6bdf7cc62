//! The dashboard's forms. The fields of one that starts a campaign become the flags of a command, which is reviewed first.

use std::ffi::OsString;
use std::path::PathBuf;

use tui_input::Input;

use crate::base::error::{Error, Result};
use crate::ops::directive::Directive;
use crate::ops::settings::{
    ACTIONS, BASE_URL, CAPABILITIES, ContractSetting, FORK_ROW, HYPOTHESIS, INSTRUCTION, KEY_VARIABLE, MODEL,
    Syntax, TOKENS, WALL,
};
use crate::view::words::approval::ApprovalView;

pub struct Field {
    pub label: &'static str,
    pub hint: &'static str,
    /// The contract is no setting, and nor is a field of a form that starts no campaign.
    setting: Option<ContractSetting>,
    /// Whether it takes sentences, and so gets several lines.
    pub is_prose: bool,
    pub input: Input,
}

/// What a form is for, and on which campaign.
#[derive(PartialEq)]
pub enum Purpose {
    Launch,
    Fork(PathBuf),
    Steer(PathBuf),
    Extend(PathBuf),
    /// With the row of the request, and its question.
    Approve(PathBuf, u64, String),
}

pub struct Form {
    pub title: &'static str,
    pub fields: Vec<Field>,
    pub focus: usize,
    pub purpose: Purpose,
}

impl Field {
    fn new(label: &'static str, hint: &'static str) -> Self {
        Self { label, hint, setting: None, is_prose: false, input: Input::default() }
    }

    fn of(setting: ContractSetting) -> Self {
        let is_prose = setting.syntax == Syntax::Prose;
        Self { setting: Some(setting), is_prose, ..Self::new(setting.field.label, setting.field.hint) }
    }
}

impl Form {
    fn new(title: &'static str, purpose: Purpose, fields: Vec<Field>) -> Self {
        Self { title, fields, focus: 0, purpose }
    }

    pub fn launch() -> Self {
        let mut fields = Vec::from([HYPOTHESIS, INSTRUCTION].map(Field::of));
        fields.push(Field::new("Contract", "a file to start from; the other fields go over it"));
        fields.extend([MODEL, BASE_URL, KEY_VARIABLE, CAPABILITIES, WALL, TOKENS].map(Field::of));
        Self::new("New campaign", Purpose::Launch, fields)
    }

    pub fn fork(parent: PathBuf) -> Self {
        let fields = [FORK_ROW, INSTRUCTION, MODEL, BASE_URL, KEY_VARIABLE, WALL, TOKENS, ACTIONS]
            .map(Field::of)
            .into();
        Self::new("Fork; an empty field is as in the parent", Purpose::Fork(parent), fields)
    }

    pub fn steer(dir: PathBuf) -> Self {
        let advice = Field {
            is_prose: true,
            ..Field::new("Advice", "for the driver's next turn; it changes no claim")
        };
        Self::new("Steer", Purpose::Steer(dir), vec![advice])
    }

    pub fn extend(dir: PathBuf) -> Self {
        let fields = vec![
            Field::new("Time", "such as 2h"),
            Field::new("Actions", "how many more"),
            Field::new("Tokens", "how many more"),
            Field::new("Cost", "where the budget has one"),
            Field::new("Trial time", "the new limit, such as 30m"),
            Field::new("Trial memory", "the new limit, such as 16GiB"),
        ];
        Self::new("Extend the budget", Purpose::Extend(dir), fields)
    }

    pub fn approve(dir: PathBuf, waiting: &ApprovalView) -> Self {
        let fields = vec![
            Field::new("Answer", "grant or deny"),
            Field::new("Message", "your words, for the record and the driver"),
        ];
        Self::new("Approve", Purpose::Approve(dir, waiting.row, waiting.question.clone()), fields)
    }

    /// The campaign that it forks, if it does.
    pub fn parent(&self) -> Option<&PathBuf> {
        if let Purpose::Fork(parent) = &self.purpose { Some(parent) } else { None }
    }

    /// What it tells which campaign, unless it starts one.
    pub fn directive(&self) -> Option<(PathBuf, Result<Directive>)> {
        let typed = |at: usize| self.fields.get(at).map_or("", |field| field.input.value().trim());
        let (dir, directive) = match &self.purpose {
            Purpose::Launch | Purpose::Fork(_) => return None,
            Purpose::Steer(dir) => (dir, Ok(Directive::Steer(typed(0).to_owned()))),
            Purpose::Extend(dir) => (dir, Directive::extend_typed([0, 1, 2, 3, 4, 5].map(typed))),
            Purpose::Approve(dir, row, _) => {
                let answer = |grants| Directive::Approve {
                    grants,
                    message: Some(typed(1).to_owned()),
                    request: Some(*row),
                };
                let directive = match typed(0).to_lowercase().as_str() {
                    "grant" => Ok(answer(true)),
                    "deny" => Ok(answer(false)),
                    _ => Err(Error::input("that is no answer", "type grant or deny")),
                };
                (dir, directive)
            }
        };
        Some((dir.clone(), directive))
    }

    pub fn input(&mut self) -> &mut Input {
        &mut self.fields[self.focus].input
    }

    /// `first`, and then a word for each field that is filled in.
    pub fn words(&self, first: Vec<OsString>) -> Vec<OsString> {
        let mut words = first;
        let mut paths = Vec::new();
        for field in &self.fields {
            match (field.setting, field.input.value().trim()) {
                (_, "") => {}
                (Some(setting), text) => words.push(setting.flag_with(text).into()),
                (None, path) => paths.push(path.into()),
            }
        }
        words.push("--".into());
        words.extend(paths.into_iter().chain(self.parent().map(OsString::from)));
        words
    }
}
