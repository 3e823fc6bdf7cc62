//! The palette: one search over commands, campaigns and claims.

use crossterm::event::{KeyCode, KeyEvent};
use tui_input::Input;

use super::app::{App, Overlay};
use super::command::{COMMANDS, Command};
use crate::base::text::{clip, literal};

pub struct Item {
    pub kind: &'static str,
    pub label: String,
    command: Command,
}

pub struct Palette {
    pub query: Input,
    pub selected: usize,
    items: Vec<Item>,
}

impl Palette {
    pub fn new(app: &App) -> Self {
        let item = |kind, label: &str, command| Item { kind, label: literal(&clip(label, 200)), command };
        let commands = COMMANDS.iter().filter(|(command, ..)| *command != Command::Palette);
        let commands = commands.map(|(command, _, _, text)| item("command", text, command.clone()));
        let campaigns = app.campaigns.iter().flatten().map(|entry| {
            let hypothesis = entry.snapshot.as_ref().map_or("", |snapshot| &snapshot.hypothesis);
            item("campaign", &format!("{}: {hypothesis}", entry.name), Command::Open(entry.dir.clone()))
        });
        let claims = app.campaign.iter().flat_map(|campaign| campaign.claims());
        let claims = claims.map(|claim| {
            item("claim", &format!("{}: {}", claim.id, claim.statement), Command::Claim(claim.id.clone()))
        });
        Self {
            query: Input::default(),
            selected: 0,
            items: commands.chain(campaigns).chain(claims).collect(),
        }
    }

    /// The items that hold every word of the query, those whose name starts with it first.
    pub fn matches(&self) -> Vec<&Item> {
        let query = self.query.value().trim().to_lowercase();
        let holds = |item: &&Item| {
            let text = format!("{} {}", item.kind, item.label).to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        let mut found: Vec<&Item> = self.items.iter().filter(holds).collect();
        found.sort_by_cached_key(|item| !item.label.to_lowercase().starts_with(&query));
        found
    }
}

impl App {
    pub fn press_in_palette(&mut self, mut palette: Palette, key: KeyEvent) {
        match key.code {
            KeyCode::Esc => return,
            KeyCode::Enter => {
                return palette
                    .matches()
                    .get(palette.selected)
                    .into_iter()
                    .for_each(|item| self.obey(item.command.clone()));
            }
            KeyCode::Up => palette.selected = palette.selected.saturating_sub(1),
            KeyCode::Down => {
                palette.selected = (palette.selected + 1).min(palette.matches().len().saturating_sub(1))
            }
            _ => {
                Self::edit(&mut palette.query, key);
                palette.selected = 0;
            }
        }
        self.overlay = Some(Overlay::Palette(palette));
    }
}
