//! The latest rows, sorted into the timeline, model calls and errors, and the controller's log.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::pieces::{inert, panel};
use crate::tui::app::OpenCampaign;
use crate::tui::feed::CampaignNews;
use crate::tui::theme::Theme;

pub const TABS: [&str; 5] = ["Timeline", "Model calls", "Errors", "Log", "Transcript"];
/// The tab that also has the warnings.
const ERRORS_TAB: usize = 2;

/// A row's line, with its time and number set back.
pub fn dated<'a>(theme: &Theme, line: &'a str) -> Line<'a> {
    let is_stamp = |c: char| c.is_ascii_digit() || c == ':' || c == ' ';
    let (stamp, rest) = line.split_at(line.find(|c| !is_stamp(c)).unwrap_or(0));
    Line::from(vec![Span::styled(stamp, theme.muted), Span::raw(rest)])
}

pub fn draw(
    frame: &mut Frame,
    area: Rect,
    theme: &Theme,
    campaign: &mut OpenCampaign,
    reading: &CampaignNews,
) -> &'static str {
    let [tabs, body] = Layout::vertical([Constraint::Length(2), Constraint::Fill(1)]).areas(area);
    let tab = |(at, name): (usize, &&str)| match at == campaign.tab {
        true => Span::styled(format!("[{name}]"), theme.selected),
        false => Span::styled(format!(" {name} "), theme.muted),
    };
    frame.render_widget(
        Paragraph::new(Line::from_iter(TABS.iter().enumerate().map(tab))).block(panel(theme, "Inspector")),
        tabs,
    );
    let rows =
        [&reading.timeline, &reading.calls, &reading.errors, &reading.log, &reading.transcript][campaign.tab];
    let mut lines: Vec<Line> = rows.iter().map(|line| dated(theme, line)).collect();
    let warnings = reading.snapshot.warnings.iter().filter(|_| campaign.tab == ERRORS_TAB);
    lines.extend(warnings.map(|warning| Line::styled(format!("warning: {}", inert(warning)), theme.caution)));
    lines.extend(lines.is_empty().then(|| Line::styled("Nothing among the latest rows.", theme.muted)));
    let text = Paragraph::new(lines).wrap(Wrap { trim: false });
    let hidden = text.line_count(body.width).saturating_sub(body.height.into()).min(u16::MAX.into());
    campaign.rewind = campaign.rewind.min(hidden);
    frame.render_widget(text.scroll(((hidden - campaign.rewind) as u16, 0)), body);
    "Tab next tab  j/k scroll  Esc back  g go  ? help  q quit"
}
