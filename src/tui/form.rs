//! The form that starts a campaign. Its fields become the flags of a command, which is reviewed first.

use std::ffi::OsString;

use crossterm::event::{KeyCode, KeyEvent};
use tui_input::Input;

use super::app::{App, Page, Screen};
use super::command::Command;
use crate::base::text;
use crate::runner::launch::campaign_id;
use crate::view::history;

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
    parent: Option<std::path::PathBuf>,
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
    fn words(&self, first: Vec<OsString>) -> Vec<OsString> {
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

impl App {
    /// What was typed into a form of the same kind is still there.
    pub fn fill_in(&mut self, form: Form) {
        if self.form.parent != form.parent {
            self.form = form;
        }
        self.leave_page();
        self.go(Screen::Form);
    }

    pub fn press_in_form(&mut self, key: KeyEvent) {
        let (focus, length) = (self.form.focus, self.form.fields.len());
        match key.code {
            KeyCode::Tab | KeyCode::Down => self.form.focus = (focus + 1) % length,
            KeyCode::BackTab | KeyCode::Up => self.form.focus = (focus + length - 1) % length,
            KeyCode::Enter => self.review(),
            _ => Self::edit(self.form.input(), key),
        }
    }

    fn review(&mut self) {
        if let Some(parent) = &self.form.parent {
            let filled = self.form.fields.iter().filter(|field| !field.input.value().trim().is_empty());
            let facts = [format!("{:14}{}", "Parent", history::name(&self.root, parent))]
                .into_iter()
                .chain(filled.map(|field| format!("{:14}{}", field.label, field.input.value())));
            let note = [
                "",
                "The parent stays as it is. The child gets a whole budget and fresh seeds, and inherits the alpha that the parent has spent.",
            ];
            let lines = facts.map(|line| text::literal(&line)).chain(note.map(String::from)).collect();
            return self.read(Page { launches: true, ..Page::new("Review the fork", lines) });
        }
        if self.form.fields.iter().all(|field| field.input.value().trim().is_empty()) {
            self.notice = Some("fill in a hypothesis and a model, or a contract".to_owned());
            return;
        }
        let words = self.form.words(vec!["check".into()]);
        self.notice = Some("checking…".to_owned());
        self.outside.inquest(words.clone(), move |app, printed| {
            // What is launched must be what was reviewed.
            if app.screen() == Screen::Form && app.form.words(vec!["check".into()]) == words {
                app.read(Page {
                    launches: printed.ok,
                    ..Page::new(if printed.ok { "Review the contract" } else { "Refused" }, printed.lines)
                });
            }
        });
    }

    pub fn submit(&mut self) {
        let dir = match campaign_id(jiff::Timestamp::now()) {
            Ok(id) => self.root.join(id),
            Err(error) => return self.notice = Some(format!("error: {error}")),
        };
        let output = OsString::from_iter(["--output=".as_ref(), dir.as_os_str()]);
        (self.page.launches, self.notice) = (false, Some("launching…".to_owned()));
        self.outside.inquest(
            self.form.words(vec![
                if self.form.parent.is_some() { "fork" } else { "run" }.into(),
                "--detach".into(),
                output,
            ]),
            move |app, printed| match printed.ok {
                true => {
                    (app.form, app.notice) =
                        (Form::launch(), Some("launched; it goes on after you quit".to_owned()));
                    app.obey(Command::Open(dir));
                }
                false => app.read(Page::new("Refused", printed.lines)),
            },
        );
    }
}
