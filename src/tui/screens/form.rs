//! A form.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};
use tui_input::Input;

use super::pieces::panel;
use crate::base::text::literal;
use crate::tui::form::{Form, Purpose};
use crate::tui::theme::Theme;

/// The part of a field around its cursor that fits into `room` cells.
pub fn typed(input: &Input, room: usize, has_cursor: bool) -> Line<'static> {
    let cursor = if has_cursor { input.cursor() } else { 0 };
    let start = cursor.saturating_sub(room * 3 / 4);
    let part = |from: usize, count: usize| {
        literal(&input.value().chars().skip(from).take(count).collect::<String>())
    };
    Line::from(vec![
        Span::raw(part(start, cursor - start)),
        Span::raw(if has_cursor { "▏" } else { "" }),
        Span::raw(part(cursor, room)),
    ])
}

pub fn draw(
    frame: &mut Frame,
    area: Rect,
    theme: &Theme,
    form: &Form,
    capabilities: Option<&str>,
) -> &'static str {
    let block = panel(theme, form.title);
    let heights = form.fields.iter().map(|field| Constraint::Length(if field.is_prose { 4 } else { 1 }));
    let rows = Layout::vertical(heights.chain([Constraint::Fill(1)])).split(block.inner(area));
    frame.render_widget(block, area);
    if let Some(rest) = rows.last().filter(|_| form.purpose == Purpose::Launch) {
        let installed =
            format!("\n  Installed capabilities: {}", capabilities.map_or("looking…".to_owned(), literal));
        frame.render_widget(Paragraph::new(installed).style(theme.muted), *rest);
    }
    if let (Some(rest), Purpose::Approve(_, _, question)) = (rows.last(), &form.purpose) {
        frame.render_widget(
            Paragraph::new(format!("\n{}", literal(question))).wrap(Wrap { trim: false }),
            *rest,
        );
    }
    for (at, (field, row)) in form.fields.iter().zip(rows.iter()).enumerate() {
        let [label, value] = Layout::horizontal([Constraint::Length(16), Constraint::Fill(1)]).areas(*row);
        let has_keys = at == form.focus;
        let value = Rect { height: value.height.min(3), ..value };
        let (mark, style) = if has_keys { ("▸", theme.accent) } else { (" ", theme.base) };
        frame.render_widget(Line::styled(format!("{mark} {}", field.label), style), label);
        let mut line = typed(&field.input, value.area() as usize, has_keys);
        line.extend(field.input.value().is_empty().then(|| Span::styled(field.hint, theme.muted)));
        frame.render_widget(Paragraph::new(line).wrap(Wrap { trim: false }), value);
    }
    match form.purpose {
        Purpose::Launch | Purpose::Fork(_) => "Tab next field  Enter review  Esc back",
        _ => "Tab next field  Enter send  Esc back",
    }
}
