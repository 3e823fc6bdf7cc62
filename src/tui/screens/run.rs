//! One campaign: the answer, its claims, its budgets and its transcript.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Wrap};

use super::pieces::{inert, is_orphan, listed, panel, status, table};
use crate::base::text::clip;
use crate::process::identity::Liveness;
use crate::tui::app::OpenCampaign;
use crate::tui::feed::CampaignNews;
use crate::tui::theme::Theme;
use crate::view::campaign::overview::ClaimView;
use crate::view::campaign::snapshot::Snapshot;
use crate::view::campaign::tree::TreeRow;
use crate::view::words::rows;

fn name(claims: &[ClaimView], branch: &TreeRow) -> String {
    let orphan = if branch.prefix.is_empty() && is_orphan(claims, branch.claim) { " (orphan)" } else { "" };
    format!("{}{} {}{orphan}", branch.prefix, branch.claim.status.mark(), inert(&branch.claim.id))
}

fn vitals<'a>(theme: &Theme, snapshot: &Snapshot) -> Vec<Line<'a>> {
    let of = |most: Option<u64>| most.map(|most| format!(" of {most}")).unwrap_or_default();
    let tokens = if snapshot.token_usage.calls > 0 && snapshot.cost.is_none() {
        of(snapshot.configured_tokens)
    } else {
        String::new()
    };
    let mut lines = vec![Line::raw(format!(
        "{}{tokens} · {}{} actions",
        snapshot.spending(),
        snapshot.iterations,
        of(snapshot.configured_actions)
    ))];
    let elsewhere = snapshot.runner.host.as_ref().filter(|_| snapshot.runner.state == Liveness::Unknown);
    let facts = [
        snapshot.current_action.as_ref().map(|action| format!("action: {action}")),
        snapshot.progress.as_ref().map(|progress| format!("trials: {}", progress.describe())),
        snapshot.current_heartbeat().map(|beat| format!("heartbeat: {}", rows::awaited(beat))),
        Some(snapshot.cluster_lines().join("; ")).filter(|lines| !lines.is_empty()),
        snapshot.lineage.last().map(|from| rows::lineage(from).take(2).collect::<Vec<_>>().join("; ")),
        elsewhere.map(|host| format!("runner: unknown, since it was started on {host}")),
        snapshot.halt_reason(),
        snapshot.unsaid_question(),
    ];
    lines.extend(facts.iter().flatten().map(|fact| Line::raw(inert(fact))));
    // The question is often wider than the screen, and the way to answer it must not be cut off.
    if snapshot.approval.is_some() {
        let advice = "`inquest status` shows the whole question; `inquest approve [--deny]` answers it";
        lines.push(Line::styled(advice, theme.caution));
    }
    lines.extend(
        snapshot
            .warnings
            .last()
            .map(|warning| Line::styled(format!("warning: {}", inert(warning)), theme.caution)),
    );
    lines
}

pub fn draw(
    frame: &mut Frame,
    area: Rect,
    theme: &Theme,
    campaign: &mut OpenCampaign,
    reading: &CampaignNews,
) -> &'static str {
    let snapshot = &reading.snapshot;
    let mut states = campaign.panels;
    let trees = campaign.trees();
    let vitals = vitals(theme, snapshot);
    let most = usize::from(area.height / 4).max(2);
    let bars = usize::from(area.width).saturating_sub(24);
    let search = snapshot.improve.iter().flat_map(|search| search.lines(bars, usize::from(area.height / 12)));
    let search: Vec<Line> = search
        .map(|line| Line::raw(clip(&inert(&line), usize::from(area.width).saturating_sub(1)).into_owned()))
        .collect();
    let heights = [
        1,
        trees[0].len().min(most) + 1,
        trees[1].len().min(most - 1) + usize::from(!trees[1].is_empty()),
        4,
        search.len() + usize::from(!search.is_empty()),
        vitals.len() + 1,
    ];
    let heights =
        heights.map(|height| Constraint::Length(height as u16)).into_iter().chain([Constraint::Fill(1)]);
    let [answer, first, second, about, candidates, budget, transcript] =
        Layout::vertical(heights).areas(area);
    let phase = Span::styled(
        format!("{}{}", snapshot.phase_label, if reading.is_pausing { " (pause requested)" } else { "" }),
        theme.of_phase(snapshot.phase),
    );
    frame.render_widget(
        Line::from(vec![phase, format!(" · {}", inert(&snapshot.guarded_headline())).into()])
            .style(ratatui::style::Modifier::BOLD),
        answer,
    );

    let chosen = |panel: usize| {
        trees[panel].get(campaign.panels[panel].selected().unwrap_or(0)).map(|branch| branch.claim)
    };
    let titles = [
        "Hypotheses".to_owned(),
        format!("Validation of {}", chosen(0).map(|claim| inert(&claim.id)).unwrap_or_default()),
    ];
    let width = trees
        .iter()
        .flatten()
        .map(|branch| name(&snapshot.claims, branch).chars().count())
        .max()
        .unwrap_or(0)
        .min(32);
    let standing =
        trees.iter().flatten().map(|branch| status(theme, branch.claim).width()).max().unwrap_or(0);
    let room = usize::from(area.width).saturating_sub(width + standing + 7);
    for (at, (area, title)) in [first, second].into_iter().zip(titles).enumerate() {
        let widths =
            [Constraint::Length(width as u16), Constraint::Length(standing as u16), Constraint::Fill(1)];
        listed(
            frame,
            area,
            table(theme, widths, campaign.focus == at).block(panel(theme, title)),
            &trees[at],
            &mut states[at],
            |branch| {
                let claim = branch.claim;
                Row::new([
                    Span::styled(name(&snapshot.claims, branch), theme.of_status(&claim.status)),
                    status(theme, claim),
                    clip(&inert(&claim.detail()), room).into_owned().into(),
                ])
            },
        );
    }
    if let Some(claim) = chosen(campaign.focus) {
        let lines =
            vec![Line::raw(inert(&claim.statement)), Line::styled(inert(&claim.detail()), theme.muted)];
        frame.render_widget(
            Paragraph::new(lines).wrap(Wrap { trim: true }).block(panel(theme, inert(&claim.id))),
            about,
        );
    }
    frame.render_widget(Paragraph::new(search).block(panel(theme, "Candidates")), candidates);
    frame.render_widget(Paragraph::new(vitals).block(panel(theme, "Budget")), budget);
    let newest = reading
        .transcript
        .iter()
        .skip(reading.transcript.len().saturating_sub(transcript.height.saturating_sub(1).into()));
    // A number that is cut at the edge must not read as another.
    let newest: Vec<_> =
        newest.map(|line| clip(line, usize::from(transcript.width).saturating_sub(1))).collect();
    let lines: Vec<Line> = newest.iter().map(|line| super::inspector::dated(theme, line)).collect();
    frame.render_widget(Paragraph::new(lines).block(panel(theme, "Transcript")), transcript);
    campaign.panels = states;
    "Enter claim  o output  i inspect  p pause  r resume  c cancel  ? help  q quit"
}
