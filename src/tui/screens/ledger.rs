//! Every claim, in the order of the record.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Span;
use ratatui::widgets::{Paragraph, Row, Wrap};

use super::pieces::{inert, is_orphan, listed, panel, status, table};
use crate::base::text::count;
use crate::tui::app::OpenCampaign;
use crate::tui::theme::Theme;
use crate::view::words::approval;

pub fn draw(frame: &mut Frame, area: Rect, theme: &Theme, campaign: &mut OpenCampaign) -> &'static str {
    let mut state = campaign.ledger;
    let claims = campaign.claims();
    let [top, bottom] = Layout::vertical([Constraint::Fill(1), Constraint::Length(4)]).areas(area);
    let name = claims.iter().map(|claim| claim.id.len() + 2).max().unwrap_or(0).clamp(5, 24);
    let standing = claims.iter().map(|claim| status(theme, claim).width()).max().unwrap_or(0).max(6);
    let widths = [name, 10, standing]
        .map(|width| Constraint::Length(width as u16))
        .into_iter()
        .chain([Constraint::Fill(1)]);
    let header = Row::new(["claim", "kind", "status", "relation"]).style(theme.muted);
    let table = table(theme, widths, true)
        .header(header)
        .block(panel(theme, format!("Ledger: {}", count(claims.len() as u64, "claim"))));
    listed(frame, top, table, claims, &mut state, |claim| {
        let orphan = if is_orphan(claims, claim) { "(orphan) " } else { "" };
        let marks: String =
            approval::marks(&claim.retractions).iter().map(|mark| format!("({mark}) ")).collect();
        let relation =
            format!("{marks}{orphan}{} {}", claim.relation, claim.parent_id.as_deref().unwrap_or_default());
        let name = Span::styled(
            format!("{} {}", claim.status.mark(), inert(&claim.id)),
            theme.of_status(&claim.status),
        );
        Row::new([name, inert(&claim.kind).into(), status(theme, claim), inert(&relation).into()])
    });
    if let Some(claim) = claims.get(state.selected().unwrap_or(0)) {
        frame.render_widget(
            Paragraph::new(inert(&claim.statement))
                .wrap(Wrap { trim: true })
                .block(panel(theme, inert(&claim.id))),
            bottom,
        );
    }
    campaign.ledger = state;
    "Enter claim  j/k move  Esc back  g go  ? help  q quit"
}
