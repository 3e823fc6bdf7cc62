//! The pieces that screens share.

use ratatui::Frame;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, HighlightSpacing, Paragraph, Row, Table, TableState, Wrap};

use crate::base::text::{clip, literal};
use crate::tui::theme::Theme;
use crate::view::campaign::overview::ClaimView;

/// "key meaning" pairs that are two spaces apart, with the keys picked out.
pub fn hints(theme: &Theme, keys: &'static str) -> Line<'static> {
    let pair = |pair: &'static str| {
        let (key, meaning) = pair.split_once(' ').unwrap_or((pair, ""));
        [Span::styled(key, theme.accent), Span::styled(format!(" {meaning}  "), theme.muted)]
    };
    keys.split("  ").flat_map(pair).collect()
}

pub fn panel<'a>(theme: &Theme, title: impl std::fmt::Display) -> Block<'a> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(theme.muted)
        .title(Span::styled(format!("{title} "), theme.accent))
}

/// Other people's text, inert and no longer than a screen has use for.
pub fn inert(text: &str) -> String {
    literal(&clip(text, 2000))
}

pub fn status(theme: &Theme, claim: &ClaimView) -> Span<'static> {
    Span::styled(inert(&claim.graded_status()), theme.of_status(&claim.status))
}

/// Whether the claim names a parent that the record lacks.
pub fn is_orphan(claims: &[ClaimView], claim: &ClaimView) -> bool {
    claim
        .parent_id
        .as_ref()
        .map_or(claim.relation != "root", |parent| claims.iter().all(|other| other.id != *parent))
}

/// Wrapped lines from `scroll` on, which is pulled back if it is past the end.
pub fn scrolled(frame: &mut Frame, area: Rect, block: Block, lines: Vec<Line>, scroll: &mut usize) {
    let text = Paragraph::new(lines).wrap(Wrap { trim: false });
    let inner = block.inner(area);
    let hidden = text.line_count(inner.width).saturating_sub(inner.height.into()).min(u16::MAX.into());
    *scroll = hidden.min(*scroll);
    let more = Line::raw(if *scroll < hidden { " ↓ more" } else { "" }).right_aligned();
    frame.render_widget(text.scroll((*scroll as u16, 0)).block(block.title(more)), area);
}

/// A table of `items` with a selection. Only the rows in sight are made.
pub fn listed<'a, T>(
    frame: &mut Frame,
    area: Rect,
    table: Table<'a>,
    items: &'a [T],
    state: &mut TableState,
    row: impl Fn(&'a T) -> Row<'a>,
) {
    let selected = state.selected().unwrap_or(0).min(items.len().saturating_sub(1));
    let height = usize::from(area.height);
    let sight = selected.saturating_sub(height)..=selected + height;
    let rows = items
        .iter()
        .enumerate()
        .map(|(at, item)| if sight.contains(&at) { row(item) } else { Row::default() });
    state.select(Some(selected));
    frame.render_stateful_widget(table.rows(rows).highlight_spacing(HighlightSpacing::Always), area, state);
}

pub fn table<'a>(theme: &Theme, widths: impl IntoIterator<Item = Constraint>, has_keys: bool) -> Table<'a> {
    let table = Table::default().widths(widths).column_spacing(2);
    if has_keys {
        table.highlight_symbol("▸ ").row_highlight_style(theme.selected)
    } else {
        table.highlight_symbol("· ")
    }
}
