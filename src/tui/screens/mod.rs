//! Drawing: the frame around every screen.

mod claim;
mod form;
mod home;
mod inspector;
mod ledger;
mod overlay;
mod pieces;
mod run;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Padding};

pub use self::inspector::TABS;
use self::pieces::{hints, panel, scrolled};
use super::app::App;
use super::command::Screen;
use super::theme::THEMES;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let theme = &THEMES[app.theme];
    let screen = app.screen();
    frame.render_widget(Block::new().style(theme.base), frame.area());
    let area = Block::new().padding(Padding::horizontal(1)).inner(frame.area());
    let [head, body, foot] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(area);
    let mut title = vec![Span::styled("inquest", theme.accent)];
    let keys = match (screen, &mut app.campaign) {
        (Screen::Form, _) => form::draw(frame, body, theme, &app.form, app.capabilities.as_deref()),
        (Screen::Page, _) => {
            let lines = app.page.lines.iter().map(|line| Line::raw(line.as_str())).collect();
            scrolled(frame, body, panel(theme, app.page.title), lines, &mut app.page.scroll);
            if app.page.launches {
                "Enter launch, detached  Esc edit  j/k scroll"
            } else if app.page.output.is_some() {
                "←/→ other trials  j/k scroll  Esc back  q quit"
            } else {
                "j/k scroll  Esc back  q quit"
            }
        }
        (Screen::Home, _) | (_, None) => home::draw(frame, body, theme, app),
        (_, Some(campaign)) => {
            title.push(format!(" · {}", campaign.name).into());
            match (screen, campaign.reading.clone()) {
                (_, None) => "reading…",
                (Screen::Ledger, Some(_)) => ledger::draw(frame, body, theme, campaign),
                (Screen::Claim, Some(_)) => claim::draw(frame, body, theme, campaign),
                (Screen::Inspector, Some(reading)) => inspector::draw(frame, body, theme, campaign, &reading),
                (_, Some(reading)) => run::draw(frame, body, theme, campaign, &reading),
            }
        }
    };
    frame.render_widget(Line::from(title), head);
    frame.render_widget(
        app.notice.as_deref().map_or_else(|| hints(theme, keys), |notice| Line::styled(notice, theme.accent)),
        foot,
    );
    overlay::draw(frame, body, theme, app);
}
