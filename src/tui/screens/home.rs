//! Recent campaigns, with phase and verdict.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Wrap};

use super::pieces::{inert, listed, panel, table};
use crate::tui::app::App;
use crate::tui::theme::Theme;
use crate::view::runs::history::ListedCampaign;

fn row<'a>(theme: &Theme, entry: &ListedCampaign) -> Row<'a> {
    let Ok(found) = &entry.snapshot else {
        return Row::new([Span::raw(inert(&entry.name)), Span::styled("unreadable", theme.bad)]);
    };
    let verdict = format!(
        "{} {}{}",
        found.verdict.mark(),
        inert(&found.qualified_verdict()),
        if found.imported.is_some() { " (imported)" } else { "" }
    );
    let phase = Span::styled(found.phase.name(), theme.of_phase(found.phase));
    Row::new([
        inert(&entry.name).into(),
        phase,
        Span::styled(verdict, theme.of_status(&found.verdict)),
        inert(&found.hypothesis).into(),
    ])
}

pub fn draw(frame: &mut Frame, area: Rect, theme: &Theme, app: &mut App) -> &'static str {
    let block = panel(theme, "Campaigns");
    let Some(entries) = app.campaigns.as_ref().filter(|entries| !entries.is_empty()) else {
        let none = format!(
            "There is no campaign in {}. Press n to start one.",
            inert(&app.root.display().to_string())
        );
        frame.render_widget(
            Paragraph::new(if app.campaigns.is_some() { &none } else { "Looking…" })
                .wrap(Wrap { trim: true })
                .block(block),
            area,
        );
        return "n new  Ctrl+P palette  ? help  q quit";
    };
    let [top, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(6)]).areas(area);
    let snapshots = || entries.iter().flat_map(|entry| &entry.snapshot);
    let widths = [
        entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0).clamp(8, 25),
        snapshots().map(|found| found.phase.name().len()).max().unwrap_or(0).max(10),
        snapshots()
            .map(|found| if found.imported.is_some() { 22 } else { found.qualified_verdict().len() + 2 })
            .fold(11, usize::max)
            .min(36),
    ];
    let widths =
        widths.map(|width| Constraint::Length(width as u16)).into_iter().chain([Constraint::Fill(1)]);
    let header = Row::new(["campaign", "phase", "verdict", "hypothesis"]).style(theme.muted);
    listed(
        frame,
        top,
        table(theme, widths, true).header(header).block(block),
        entries,
        &mut app.home,
        |entry| row(theme, entry),
    );
    if let Some(entry) = entries.get(app.home.selected().unwrap_or(0)) {
        let lines = match &entry.snapshot {
            Err(error) => vec![Line::styled(inert(&error.to_string()), theme.bad)],
            Ok(found) => vec![
                inert(&format!("{} · {}", found.phase_label, found.guarded_headline())).into(),
                Line::styled(found.spending(), theme.muted),
                inert(&found.hypothesis).into(),
            ],
        };
        frame.render_widget(
            Paragraph::new(lines).wrap(Wrap { trim: true }).block(panel(theme, inert(&entry.name))),
            bottom,
        );
    }
    "Enter open  n new  p pause  r resume  c cancel  g go  ? help  q quit"
}
