//! The palette: one search over commands, campaigns and claims.

use tui_input::Input;

use super::command::{COMMANDS, Command};
use crate::base::text::{clip, literal};
use crate::view::campaign::overview::ClaimView;
use crate::view::runs::history::ListedCampaign;

pub struct Item {
    pub kind: &'static str,
    pub label: String,
    pub command: Command,
}

pub struct Palette {
    pub query: Input,
    pub selected: usize,
    items: Vec<Item>,
}

impl Palette {
    pub fn new(campaigns: &[ListedCampaign], claims: &[ClaimView]) -> Self {
        let item = |kind, label: &str, command| Item { kind, label: literal(&clip(label, 200)), command };
        let commands = COMMANDS.iter().filter(|(command, ..)| *command != Command::Palette);
        let commands = commands.map(|(command, _, _, text)| item("command", text, command.clone()));
        let campaigns = campaigns.iter().map(|entry| {
            let hypothesis = entry.snapshot.as_ref().map_or("", |snapshot| &snapshot.hypothesis);
            item("campaign", &format!("{}: {hypothesis}", entry.name), Command::Open(entry.dir.clone()))
        });
        let claims = claims.iter().map(|claim| {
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
