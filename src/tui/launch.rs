//! Reviewing a form, and launching what it says.

use super::app::{App, Page};
use super::command::{Command, Screen};
use super::form::Form;
use crate::base::text;
use crate::ops::detached::output_flag;
use crate::ops::launch::campaign_id;
use crate::view::runs::history;

impl App {
    pub fn review(&mut self) {
        if let Some(parent) = self.form.parent() {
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
        self.background.inquest(words.clone(), move |app, printed| {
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
        let output = output_flag(&dir);
        self.page.launches = false;
        self.notice = Some("launching…".to_owned());
        self.background.inquest(
            self.form.words(vec![
                if self.form.parent().is_some() { "fork" } else { "run" }.into(),
                "--detach".into(),
                output,
            ]),
            move |app, printed| match printed.ok {
                true => {
                    app.form = Form::launch();
                    app.notice = Some("launched; it goes on after you quit".to_owned());
                    app.obey(Command::Open(dir));
                }
                false => app.read(Page::new("Refused", printed.lines)),
            },
        );
    }
}
