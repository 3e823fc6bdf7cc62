//! The form that starts a campaign. Its fields become the flags of a command, which is reviewed first.

use std::ffi::OsString;

use tui_input::Input;

pub struct Field {
    pub label: &'static str,
    pub hint: &'static str,
    /// Empty for the contract, which is no flag.
    flag: &'static str,
    pub input: Input,
}

pub struct Form {
    pub title: &'static str,
    pub fields: Vec<Field>,
    pub focus: usize,
    /// The campaign that it forks, if it does.
    pub parent: Option<std::path::PathBuf>,
}

const FIELDS: [(&str, &str, &str); 9] = [
    ("Hypothesis", "--hypothesis", "the statement to test"),
    ("Instruction", "--instruction", "guidance for the model; never part of the hypothesis"),
    ("Contract", "", "a file to start from; the other fields go over it"),
    ("Model", "--model", "its name on the server"),
    ("Base URL", "--base-url", "such as http://127.0.0.1:8080/v1"),
    ("Key variable", "--api-key-env", "the variable's name, never the key"),
    ("Capabilities", "--capability-directory", "a folder of your own"),
    ("Seconds", "--max-wall-seconds", "the budget of active time"),
    ("Tokens", "--max-tokens", "the budget of tokens"),
];

impl Form {
    pub fn launch() -> Self {
        let fields =
            FIELDS.iter().map(|&(label, flag, hint)| Field { label, hint, flag, input: Input::default() });
        Self { title: "New campaign", fields: fields.collect(), focus: 0, parent: None }
    }

    pub fn fork(parent: std::path::PathBuf) -> Self {
        let own = [
            ("From row", "--at", "the last row to share; by default the newest"),
            ("Actions", "--max-iterations", "the budget of actions"),
        ];
        let [row, actions] =
            own.map(|(label, flag, hint)| Field { label, hint, flag, input: Input::default() });
        let shared = Self::launch()
            .fields
            .into_iter()
            .filter(|field| !["Hypothesis", "Contract", "Capabilities"].contains(&field.label));
        Self {
            title: "Fork; an empty field is as in the parent",
            fields: [row].into_iter().chain(shared).chain([actions]).collect(),
            focus: 0,
            parent: Some(parent),
        }
    }

    pub fn input(&mut self) -> &mut Input {
        &mut self.fields[self.focus].input
    }

    /// `first`, and then a word for each field that is filled in.
    pub fn words(&self, first: Vec<OsString>) -> Vec<OsString> {
        let filled = self
            .fields
            .iter()
            .map(|field| (field.flag, field.input.value().trim()))
            .filter(|(_, value)| !value.is_empty());
        let (files, flags): (Vec<_>, Vec<_>) = filled.partition(|(flag, _)| flag.is_empty());
        let flags = flags.iter().map(|(flag, value)| format!("{flag}={value}").into());
        first
            .into_iter()
            .chain(flags)
            .chain(["--".into()])
            .chain(files.iter().map(|(_, path)| path.into()))
            .chain(self.parent.iter().map(OsString::from))
            .collect()
    }
}
