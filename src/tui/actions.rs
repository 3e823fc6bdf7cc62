//! Carrying out the dashboard's commands.

use std::path::{Path, PathBuf};

use super::app::{App, Overlay, Page};
use super::command::{COMMANDS, Command, Screen};
use super::form::Form;
use super::palette::Palette;
use super::theme::THEMES;
use crate::base::document::typed;
use crate::base::error::{Error, Result};
use crate::base::text::literal;
use crate::ops::announce::announce_stored;
use crate::ops::control;
use crate::ops::doctor::{self, Diagnosis, Health};
use crate::ops::source::Source;
use crate::runner::services::Services;
use crate::view::reading;
use crate::view::snapshot::Phase;

const MOVES: [(&str, &str); 6] = [
    ("↑ ↓ j k", "move or scroll"),
    ("PgUp PgDn", "the same by pages; Home and End go to the ends"),
    ("← → Tab", "the next panel, tab or plot"),
    ("Enter", "open the campaign or the claim"),
    ("Esc", "go back"),
    ("", ""),
];

impl App {
    pub fn obey(&mut self, command: Command) {
        match command {
            Command::Go(Screen::Home) => self.go(Screen::Home),
            Command::Go(screen) => {
                if let Some(dir) = self.target() {
                    self.open(dir);
                    self.go(screen);
                }
            }
            Command::Open(dir) => {
                self.open(dir);
                self.go(Screen::Run);
            }
            Command::Claim(id) => self.open_claim(id),
            Command::New => {
                self.fill_in(Form::launch());
                self.outside.call(examine, |app, found| {
                    let is_ready =
                        |found: &Diagnosis| found.kind == "capability" && found.status == Health::Configured;
                    let names: Vec<String> = found
                        .into_iter()
                        .flatten()
                        .filter(is_ready)
                        .map(|found| literal(&found.name))
                        .collect();
                    app.capabilities = Some(names.join(", "));
                });
            }
            Command::Fork => self.target().into_iter().for_each(|dir| self.fill_in(Form::fork(dir))),
            Command::Leaderboard => {
                self.read(Page::new("Leaderboard", vec!["Looking…".to_owned()]));
                let root = self.root.clone();
                self.outside.spawn(move |outside| {
                    let lines = super::feed::leaderboards(&root);
                    outside.send(move |app| {
                        if app.page.title == "Leaderboard" {
                            app.page.lines = lines
                        }
                    });
                });
            }
            Command::Doctor => {
                self.read(Page::new("Doctor", vec!["Looking…".to_owned()]));
                self.outside.call(examine, |app, found| {
                    if app.page.title == "Doctor" {
                        app.page.lines =
                            found.map_or_else(|error| lines_of(&error), |found| doctor::lines(&found));
                    }
                });
            }
            Command::Pause => self.target().into_iter().for_each(|dir| self.pause(dir)),
            Command::Resume => self.target().into_iter().for_each(|dir| self.resume(dir)),
            Command::Cancel => self.overlay = self.target().map(Overlay::Confirm),
            Command::Theme => {
                self.theme = (self.theme + 1) % THEMES.len();
                self.notice = Some(format!("theme: {}", THEMES[self.theme].name));
            }
            Command::Palette => self.overlay = Some(Overlay::Palette(self.palette())),
            Command::Jump => self.overlay = Some(Overlay::Jump),
            Command::Help => {
                let keys = COMMANDS.iter().map(|(_, key, jump, text)| {
                    (if key.is_empty() { format!("g {jump}") } else { (*key).to_owned() }, *text)
                });
                let lines = MOVES
                    .iter()
                    .map(|(key, text)| ((*key).to_owned(), *text))
                    .chain(keys)
                    .map(|(key, text)| format!("{key:11}{text}"));
                self.read(Page::new("Help", lines.collect()));
            }
            Command::Leave => self.is_leaving = true,
        }
    }

    /// A refusal gets a page, since its hint may be long.
    fn tell(&mut self, outcome: Result<String>) {
        match outcome {
            Ok(text) => self.notice = Some(literal(&text)),
            Err(error) => self.read(Page::new("Refused", lines_of(&error))),
        }
    }

    fn pause(&mut self, dir: PathBuf) {
        self.notice = Some("asking for a pause…".to_owned());
        let pause = move |services: &Services| {
            control::pause(&dir, services, false)?;
            let phase = reading::snapshot(&dir)?.phase;
            Ok(if phase == Phase::Running { "pause requested" } else { phase.label() }.to_owned())
        };
        self.outside.call(pause, Self::tell);
    }

    pub fn cancel(&mut self, dir: PathBuf) {
        self.notice = Some("cancelling…".to_owned());
        let cancel = move |services: &Services| {
            control::cancel(&dir, services)?;
            let snapshot = reading::snapshot(&dir)?;
            let failure = announce_stored(&dir, &snapshot, &services.environment)?;
            Ok(format!(
                "{} · {}",
                snapshot.phase_label,
                failure.map_or(snapshot.headline, |error| error.to_string())
            ))
        };
        self.outside.call(cancel, Self::tell);
    }

    fn resume(&mut self, dir: PathBuf) {
        self.notice = Some("resuming…".to_owned());
        self.outside.inquest(
            vec!["resume".into(), "--detach".into(), "--".into(), dir.into()],
            |app, printed| match printed.ok {
                true => app.notice = Some("resumed".to_owned()),
                false => app.read(Page::new("Refused", printed.lines)),
            },
        );
    }

    /// What was typed into a form of the same kind is still there.
    fn fill_in(&mut self, form: Form) {
        if self.form.parent != form.parent {
            self.form = form;
        }
        self.leave_page();
        self.go(Screen::Form);
    }

    fn palette(&self) -> Palette {
        let claims = self.campaign.as_ref().map_or(&[][..], |campaign| campaign.claims());
        Palette::new(self.campaigns.as_deref().unwrap_or_default(), claims)
    }
}

fn examine(services: &Services) -> Result<Vec<Diagnosis>> {
    let source = Source::new(typed(&serde_json::json!({"hypothesis": ""}))?, Path::new("."));
    doctor::examine(&source, &services.environment)
}

fn lines_of(error: &Error) -> Vec<String> {
    let hint = error.hint().map(|hint| format!("hint: {hint}"));
    [format!("error: {error}")].into_iter().chain(hint).map(|line| literal(&line)).collect()
}
