//! What each key does on each screen.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;

use super::app::{App, Overlay};
use super::command::{COMMANDS, Command, Screen};
use super::palette::Palette;
use super::screens::TABS;
use crate::base::limits::STATEMENT_BYTES;
use crate::base::text;
use crate::ops::directive::Directive;

const PAGE: isize = 10;

fn select(table: &mut TableState, step: isize, length: usize) {
    table.select(Some(
        table.selected().unwrap_or(0).saturating_add_signed(step).min(length.saturating_sub(1)),
    ));
}

impl App {
    fn press_in_palette(&mut self, mut palette: Palette, key: KeyEvent) {
        match key.code {
            KeyCode::Esc => return,
            KeyCode::Enter => {
                if let Some(item) = palette.matches().get(palette.selected) {
                    self.obey(item.command.clone());
                }
                return;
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

    fn press_in_form(&mut self, key: KeyEvent) {
        let focus = self.form.focus;
        let length = self.form.fields.len();
        match key.code {
            KeyCode::Tab | KeyCode::Down => self.form.focus = (focus + 1) % length,
            KeyCode::BackTab | KeyCode::Up => self.form.focus = (focus + length - 1) % length,
            KeyCode::Enter => match self.form.directive() {
                Some((dir, directive)) => self.give_typed(dir, directive),
                None => self.review(),
            },
            _ => Self::edit(self.form.input(), key),
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        self.notice = None;
        let name = match key.code {
            KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => {
                format!("Ctrl+{}", c.to_ascii_uppercase())
            }
            KeyCode::Char(c) => c.to_string(),
            other => other.to_string(),
        };
        let is_typing = self.screen() == Screen::Form && !name.starts_with("Ctrl+");
        let command = COMMANDS
            .iter()
            .find(|(_, bound, ..)| *bound == name && !is_typing)
            .map(|(command, ..)| command.clone());
        match (self.overlay.take(), command) {
            _ if name == "Ctrl+C" => self.obey(Command::Leave),
            (Some(Overlay::Palette(palette)), _) => self.press_in_palette(palette, key),
            (Some(Overlay::Jump), _) => COMMANDS
                .iter()
                .filter(|(_, _, jump, _)| *jump == name)
                .for_each(|(command, ..)| self.obey(command.clone())),
            (Some(Overlay::Confirm(dir)), _) if name.eq_ignore_ascii_case("y") => {
                self.give(dir, Directive::Cancel)
            }
            (Some(Overlay::Confirm(_)), _) => {}
            (None, Some(command)) => self.obey(command),
            (None, None) if key.code == KeyCode::Esc => self.back(),
            (None, None) if self.screen() == Screen::Form => self.press_in_form(key),
            (None, None) => self.navigate(key.code),
        }
    }

    pub fn paste(&mut self, text: &str) {
        let is_form = self.screen() == Screen::Form;
        let input = match &mut self.overlay {
            Some(Overlay::Palette(palette)) => &mut palette.query,
            None if is_form => self.form.input(),
            _ => return,
        };
        if input.value().len() + text.len() > STATEMENT_BYTES {
            self.notice = Some(format!("a field holds at most {STATEMENT_BYTES} bytes; nothing was pasted"));
            return;
        }
        let text = text::decode(text.as_bytes());
        let cursor = input.cursor();
        let value: String = input
            .value()
            .chars()
            .take(cursor)
            .chain(text.chars())
            .chain(input.value().chars().skip(cursor))
            .collect();
        *input = Input::new(value).with_cursor(cursor + text.chars().count());
    }

    fn edit(input: &mut Input, key: KeyEvent) {
        input.handle_event(&crossterm::event::Event::Key(key));
    }

    fn navigate(&mut self, code: KeyCode) {
        match code {
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::PageUp => self.step(-PAGE),
            KeyCode::PageDown => self.step(PAGE),
            KeyCode::Home => self.step(-isize::MAX),
            KeyCode::End => self.step(isize::MAX),
            KeyCode::Left | KeyCode::BackTab => self.turn(false),
            KeyCode::Right | KeyCode::Tab => self.turn(true),
            KeyCode::Enter => self.enter(),
            _ => {}
        }
    }

    /// Scrolling is clamped when it is drawn, where the height is known.
    fn step(&mut self, step: isize) {
        match (self.screen(), &mut self.campaign) {
            (Screen::Home, _) => select(&mut self.home, step, self.campaigns.as_ref().map_or(0, Vec::len)),
            (Screen::Page, _) => self.page.scroll = self.page.scroll.saturating_add_signed(step),
            (Screen::Run, Some(campaign)) => {
                let focus = campaign.focus;
                let length = campaign.trees()[campaign.focus].len();
                campaign.panels[focus + 1..].fill(TableState::new());
                select(&mut campaign.panels[focus], step, length);
            }
            (Screen::Ledger, Some(campaign)) => {
                let length = campaign.claims().len();
                select(&mut campaign.ledger, step, length);
            }
            (Screen::Claim, Some(campaign)) => {
                campaign.claim.scroll = campaign.claim.scroll.saturating_add_signed(step)
            }
            (Screen::Inspector, Some(campaign)) => {
                campaign.rewind = campaign.rewind.saturating_add_signed(-step)
            }
            _ => {}
        }
    }

    fn turn(&mut self, forward: bool) {
        let next =
            |at: usize, length: usize| (at + if forward { 1 } else { length.max(1) - 1 }) % length.max(1);
        match (self.screen(), &mut self.campaign) {
            (Screen::Page, _) => self.turn_output(forward),
            (Screen::Run, Some(campaign)) => {
                campaign.focus = next(campaign.focus, 1 + usize::from(!campaign.trees()[1].is_empty()))
            }
            (Screen::Claim, Some(campaign)) => {
                campaign.claim.plot = next(
                    campaign.claim.plot,
                    campaign.claim.detail.as_ref().map_or(0, |detail| detail.plots.len()),
                );
            }
            (Screen::Inspector, Some(campaign)) => {
                campaign.tab = next(campaign.tab, TABS.len());
                campaign.rewind = 0;
            }
            _ => {}
        }
    }

    fn enter(&mut self) {
        let claim = match (self.screen(), &self.campaign) {
            (Screen::Home, _) => return self.obey(Command::Go(Screen::Run)),
            (Screen::Page, _) if self.page.launches => return self.submit(),
            (Screen::Run, Some(campaign)) => campaign.trees()[campaign.focus]
                .get(campaign.panels[campaign.focus].selected().unwrap_or(0))
                .map(|branch| branch.claim),
            (Screen::Ledger, Some(campaign)) => {
                campaign.claims().get(campaign.ledger.selected().unwrap_or(0))
            }
            _ => None,
        };
        if let Some(id) = claim.map(|claim| claim.id.clone()) {
            self.open_claim(id);
        }
    }
}
