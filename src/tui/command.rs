//! What the dashboard can be asked to do. The keys, the help, the palette and the `g` menu share this list.

use std::ffi::OsString;
use std::path::PathBuf;

use super::app::{App, Overlay, Page, Screen};
use super::form::Form;
use super::palette::Palette;
use super::theme::THEMES;

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Go(Screen),
    New,
    Open(PathBuf),
    Claim(String),
    Pause,
    Resume,
    Cancel,
    Doctor,
    Fork,
    Leaderboard,
    Theme,
    Palette,
    Jump,
    Help,
    Leave,
}

/// Each command with its key, its key after `g`, and its description.
pub const COMMANDS: [(Command, &str, &str, &str); 16] = [
    (Command::Go(Screen::Home), "", "h", "home: recent campaigns"),
    (Command::Go(Screen::Run), "", "r", "run: hypotheses, budgets and transcript"),
    (Command::Go(Screen::Ledger), "v", "v", "ledger: every claim, in its durable order"),
    (Command::Go(Screen::Inspector), "i", "i", "inspector: timeline, model calls, errors, log"),
    (Command::New, "n", "n", "new campaign"),
    (Command::Fork, "f", "f", "fork: go on from any row, with a new budget"),
    (Command::Leaderboard, "", "l", "leaderboard of the evaluations here"),
    (Command::Doctor, "", "d", "doctor: sandboxes, back ends, providers, capabilities"),
    (Command::Pause, "p", "", "pause at the next boundary"),
    (Command::Resume, "r", "", "resume, detached"),
    (Command::Cancel, "c", "", "cancel, after a confirmation"),
    (Command::Jump, "g", "", "jump to a screen"),
    (Command::Palette, "Ctrl+P", "", "palette of commands, campaigns and claims"),
    (Command::Theme, "Ctrl+T", "", "theme: dark, light, high contrast"),
    (Command::Help, "?", "?", "help"),
    (Command::Leave, "q", "", "quit; campaigns go on"),
];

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
                self.outside.inquest(vec!["doctor".into(), "--json".into()], |app, printed| {
                    let found: Vec<serde_json::Value> =
                        serde_json::from_str(&printed.lines.concat()).unwrap_or_default();
                    let ready = found
                        .iter()
                        .filter(|found| found["kind"] == "capability" && found["status"] == "configured");
                    app.capabilities =
                        Some(ready.filter_map(|found| found["name"].as_str()).collect::<Vec<_>>().join(", "));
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
            Command::Doctor => self.show_output("Doctor", vec!["doctor".into()]),
            Command::Pause => {
                self.target().into_iter().for_each(|dir| self.control(&["pause"], dir, "asking for a pause…"))
            }
            Command::Resume => self
                .target()
                .into_iter()
                .for_each(|dir| self.control(&["resume", "--detach"], dir, "resuming…")),
            Command::Cancel => self.overlay = self.target().map(Overlay::Confirm),
            Command::Theme => {
                self.theme = (self.theme + 1) % THEMES.len();
                self.notice = Some(format!("theme: {}", THEMES[self.theme].name));
            }
            Command::Palette => self.overlay = Some(Overlay::Palette(Palette::new(self))),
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

    /// Runs a command, and shows what it prints unless the operator has moved on.
    fn show_output(&mut self, title: &'static str, words: Vec<OsString>) {
        self.read(Page::new(title, vec!["Looking…".to_owned()]));
        self.outside.inquest(words, move |app, printed| {
            if app.page.title == title {
                app.page.lines = printed.lines;
            }
        });
    }

    /// Runs a control command on `dir`. A refusal gets a page, since its hint may be long.
    pub fn control(&mut self, verb: &[&str], dir: PathBuf, meanwhile: &str) {
        self.notice = Some(meanwhile.to_owned());
        let resumes = verb.contains(&"resume");
        let words = verb.iter().chain(&["--"]).map(OsString::from).chain([dir.into()]).collect();
        self.outside.inquest(words, move |app, printed| match printed.ok {
            true => {
                app.notice =
                    if resumes { Some("resumed".to_owned()) } else { printed.lines.into_iter().next() }
            }
            false => app.read(Page::new("Refused", printed.lines)),
        });
    }
}
