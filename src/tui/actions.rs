//! Carrying out the dashboard's commands.

use std::path::{Path, PathBuf};

use super::app::{App, Lookup, Overlay, Page};
use super::command::{COMMANDS, Command, Screen};
use super::form::Form;
use super::leaderboard;
use super::palette::Palette;
use super::theme::THEMES;
use crate::base::error::Result;
use crate::base::text::literal;
use crate::contract::Contract;
use crate::ops::detached;
use crate::ops::directive::{Directive, Receipt};
use crate::ops::doctor::{self, Diagnosis, Facility, Health};
use crate::ops::source::Source;
use crate::runner::services::Services;
use crate::view::campaign::reading;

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
            Command::Go(screen) => self.on_target(|app, dir| {
                app.open(dir);
                app.go(screen);
            }),
            Command::Open(dir) => {
                self.open(dir);
                self.go(Screen::Run);
            }
            Command::Claim(id) => self.open_claim(id),
            Command::New => {
                self.fill_in(Form::launch());
                self.background.call(examine, |app, found| {
                    let is_ready = |found: &Diagnosis| {
                        found.kind == Facility::Capability && found.status == Health::Configured
                    };
                    let names: Vec<String> = found
                        .into_iter()
                        .flatten()
                        .filter(is_ready)
                        .map(|found| literal(&found.name))
                        .collect();
                    app.capabilities = Some(names.join(", "));
                });
            }
            Command::Fork => self.on_target(|app, dir| app.fill_in(Form::fork(dir))),
            Command::Leaderboard => {
                self.read(Page::awaiting("Leaderboard", Lookup::Leaderboard));
                let root = self.root.clone();
                self.background.call(
                    move |_| leaderboard::lines(&root),
                    |app, lines| app.page.fill(Lookup::Leaderboard, lines),
                );
            }
            Command::Doctor => {
                self.read(Page::awaiting("Doctor", Lookup::Doctor));
                self.background.call(examine, |app, found| {
                    let lines = found.map_or_else(|error| error.lines(), |found| doctor::lines(&found));
                    app.page.fill(Lookup::Doctor, lines);
                });
            }
            Command::Pause => self.on_target(|app, dir| app.give(dir, Directive::Pause { wait: false })),
            Command::Resume => self.on_target(Self::resume),
            Command::Cancel => self.overlay = self.target().map(Overlay::Confirm),
            Command::Approve => self.on_target(Self::ask_for_approval),
            Command::Extend => self.on_target(|app, dir| app.fill_in(Form::extend(dir))),
            Command::Steer => self.on_target(|app, dir| app.fill_in(Form::steer(dir))),
            Command::Output => self.on_target(Self::show_output),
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

    fn on_target(&mut self, act: impl FnOnce(&mut Self, PathBuf)) {
        if let Some(dir) = self.target() {
            act(self, dir);
        }
    }

    /// A refusal gets a page, since its hint may be long.
    fn tell(&mut self, outcome: Result<Receipt>) {
        match outcome.map(Receipt::into_lines) {
            Ok(lines) if lines.len() == 1 => self.notice = lines.into_iter().next(),
            Ok(lines) => self.read(Page::new("Done", lines)),
            Err(error) => self.read(Page::new("Refused", error.lines())),
        }
    }

    pub fn give(&mut self, dir: PathBuf, directive: Directive) {
        self.notice = Some("asking…".to_owned());
        self.background.call(move |services| directive.give(&dir, services), Self::tell);
    }

    /// Gives what a form says. The form stays, with what was typed, if that is refused.
    pub fn give_typed(&mut self, dir: PathBuf, directive: Result<Directive>) {
        self.notice = Some("asking…".to_owned());
        self.background.call(
            move |services| directive?.give(&dir, services),
            |app, outcome| {
                if outcome.is_ok() && app.screen() == Screen::Form {
                    app.form = Form::launch();
                    app.back();
                }
                app.tell(outcome);
            },
        );
    }

    fn ask_for_approval(&mut self, dir: PathBuf) {
        self.background.call(
            move |_| Ok((reading::snapshot(&dir)?.approval, dir)),
            |app, found| match found {
                Ok((Some(waiting), dir)) => app.fill_in(Form::approve(dir, &waiting)),
                Ok((None, _)) => app.notice = Some("nothing waits for approval".to_owned()),
                Err(error) => app.tell(Err(error)),
            },
        );
    }

    fn resume(&mut self, dir: PathBuf) {
        self.notice = Some("resuming…".to_owned());
        self.background.inquest(detached::resume_words(&dir), |app, printed| match printed.ok {
            true => app.notice = Some("resumed".to_owned()),
            false => app.read(Page::new("Refused", printed.lines)),
        });
    }

    /// What was typed into a form of the same kind is still there.
    fn fill_in(&mut self, form: Form) {
        if self.form.purpose != form.purpose {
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
    let source = Source::new(Contract::about(""), Path::new("."));
    doctor::examine(&source, services)
}
