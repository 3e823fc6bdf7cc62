//! What is drawn over a screen: the palette, the menu of screens, and the question before a cancel.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Padding, Paragraph, Row, TableState, Wrap};

use super::form;
use super::pieces::{hints, inert, listed, table};
use crate::tui::app::{App, Overlay};
use crate::tui::command::COMMANDS;
use crate::tui::theme::Theme;
use crate::view::runs::history;

/// Draws a box, and returns its inside.
fn boxed(frame: &mut Frame, area: Rect, theme: &Theme, title: &str, height: usize) -> Rect {
    let area = area.centered(Constraint::Max(68), Constraint::Length(height as u16 + 2));
    let block = Block::bordered()
        .style(theme.base)
        .border_style(theme.accent)
        .title(format!(" {title} "))
        .padding(Padding::horizontal(1));
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    inside
}

pub fn draw(frame: &mut Frame, area: Rect, theme: &Theme, app: &App) {
    match &app.overlay {
        None => {}
        Some(Overlay::Jump) => {
            let screens = COMMANDS.iter().filter(|(_, _, jump, _)| !jump.is_empty());
            let lines: Vec<Line> = screens
                .map(|(_, _, jump, text)| {
                    Line::from(vec![Span::styled(*jump, theme.accent), format!("  {text}").into()])
                })
                .collect();
            let inside = boxed(frame, area, theme, "Go to", lines.len());
            frame.render_widget(Paragraph::new(lines), inside);
        }
        Some(Overlay::Confirm(dir)) => {
            let question = format!(
                "Cancel {}? It ends for good, with a report. A pause can be resumed.",
                inert(&history::name(&app.root, dir))
            );
            let inside = boxed(frame, area, theme, "Cancel", 4);
            frame.render_widget(
                Paragraph::new(vec![
                    question.into(),
                    Line::default(),
                    hints(theme, "y cancel it  n keep it"),
                ])
                .wrap(Wrap { trim: true }),
                inside,
            );
        }
        Some(Overlay::Palette(palette)) => {
            let [query, list] = Layout::vertical([Constraint::Length(2), Constraint::Fill(1)])
                .areas(boxed(frame, area, theme, "Palette", 14));
            frame.render_widget(form::typed(&palette.query, query.width.into(), true), query);
            let items = palette.matches();
            let mut state = TableState::new().with_selected(palette.selected);
            listed(
                frame,
                list,
                table(theme, [Constraint::Length(8), Constraint::Fill(1)], true),
                &items,
                &mut state,
                |item| Row::new([Span::styled(item.kind, theme.muted), Span::raw(item.label.as_str())]),
            );
        }
    }
}
