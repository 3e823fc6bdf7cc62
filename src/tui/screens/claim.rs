//! One claim: its facts, its case card, and its trials against the threshold.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::canvas::{self, Canvas};

use super::pieces::{inert, panel, scrolled, status};
use crate::base::text::{count, exact, literal, measurement};
use crate::tui::app::OpenCampaign;
use crate::tui::theme::Theme;
use crate::view::plots::axis;
use crate::view::plots::plot::{Mark, Plot, Point, Stroke};

fn sign(theme: &Theme, mark: Mark) -> (&'static str, Style) {
    match mark {
        Mark::Ineligible => ("·", theme.muted),
        Mark::Pass => ("o", theme.good),
        Mark::Measured => ("o", theme.accent),
        Mark::Violation => ("x", theme.bad),
        Mark::Elsewhere => ("+", theme.bad),
        Mark::Discarded => ("·", theme.muted),
        Mark::Kept => ("o", theme.good.bold()),
        Mark::Invalid => ("!", theme.caution.bold()),
        Mark::Control => ("c", theme.caution),
        Mark::Counterexample => ("X", theme.bad.bold()),
    }
}

fn stroke(theme: &Theme, stroke: Stroke) -> (&'static str, Style) {
    match stroke {
        Stroke::Fit => ("─", theme.muted),
        Stroke::Best => ("─", theme.good),
        Stroke::Interval => ("~", theme.muted),
        Stroke::Bounds => ("│", theme.caution),
        Stroke::FirstOrder => ("█", theme.muted),
        Stroke::Total => ("░", theme.muted),
        Stroke::Claimed => ("╌", theme.accent),
    }
}

fn chart(frame: &mut Frame, area: Rect, theme: &Theme, plot: &Plot, title: String) {
    let [x, y] = plot.axes();
    let block = panel(theme, title);
    let [upper, under, legend] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(1), Constraint::Length(1)])
            .areas(block.inner(area));
    // The labels need as many digits as the axis is narrow beside its values.
    let digits = if y.is_log { 0.0 } else { (y.high.abs() / (y.high - y.low)).log10() };
    let width = (digits as usize + 6).clamp(10, 24);
    let columns = Layout::horizontal([Constraint::Length(width as u16), Constraint::Fill(1)]).spacing(1);
    let [scale, field] = columns.areas(upper);
    let [_, under] = columns.areas(under);
    frame.render_widget(block, area);
    let paint = |context: &mut canvas::Context| {
        plot.thresholds.iter().for_each(|value| {
            context.print(x.low, y.place(*value), Span::styled("╌".repeat(field.width.into()), theme.accent))
        });
        for curve in &plot.curves {
            let (mark, style) = stroke(theme, curve.stroke);
            for pair in plot.trace(curve).windows(2) {
                let from = pair[0];
                let to = pair[1];
                let columns = (to.0 - from.0).abs() / (x.high - x.low) * f64::from(field.width);
                let rows = (to.1 - from.1).abs() / (y.high - y.low) * f64::from(field.height);
                let steps = columns.max(rows).ceil().max(1.0) as u16;
                for share in (0..=steps).map(|step| f64::from(step) / f64::from(steps)) {
                    context.print(
                        from.0 + share * (to.0 - from.0),
                        from.1 + share * (to.1 - from.1),
                        Span::styled(mark, style),
                    );
                }
            }
        }
        let (mark, style) = sign(theme, Mark::Invalid);
        plot.invalid.iter().for_each(|at| context.print(x.place(*at), y.low, Span::styled(mark, style)));
        for kind in Mark::ALL {
            let (mark, style) = sign(theme, kind);
            let points = plot.points.iter().filter(|point| point.mark() == kind);
            points.for_each(|point| {
                context.print(x.place(point.x), y.place(point.y), Span::styled(mark, style))
            });
        }
    };
    let paper = theme.base.bg.unwrap_or_default();
    frame.render_widget(
        Canvas::default()
            .background_color(paper)
            .x_bounds([x.low, x.high])
            .y_bounds([y.low, y.high])
            .paint(paint),
        field,
    );
    let extent = |of: fn(&Point) -> f64| {
        plot.points
            .iter()
            .map(of)
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
    };
    let (low, high) = extent(|point| point.y);
    let heights: Vec<f64> = [low, high].into_iter().chain(plot.thresholds.iter().copied()).collect();
    let label = |context: &mut canvas::Context| {
        for (at, (height, text)) in heights.iter().zip(axis::distinct(&heights)).enumerate() {
            let (text, style) = if at < 2 { (text, theme.muted) } else { (exact(*height), theme.accent) };
            context.print(0.0, y.place(*height), Span::styled(format!("{text:>width$}"), style));
        }
    };
    let labels = Canvas::default().background_color(paper).x_bounds([0.0, 1.0]).y_bounds([y.low, y.high]);
    frame.render_widget(labels.paint(label), scale);
    let (low, high) = extent(|point| point.x);
    let reach = match plot.x_names.is_empty() {
        true => format!("from {} to {}", measurement(low), measurement(high)),
        false => literal(&plot.x_names.join(", ")),
    };
    let logs: String = [(x, "; log x"), (y, "; log y")]
        .iter()
        .filter(|(axis, _)| axis.is_log)
        .map(|(_, note)| *note)
        .collect();
    let across =
        format!("{} {reach}{logs}{}", literal(&plot.x_label), if plot.is_thinned { "; thinned" } else { "" });
    frame.render_widget(Line::styled(across, theme.muted).centered(), under);
    let keys = plot
        .marks()
        .into_iter()
        .map(|kind| (sign(theme, kind).0, kind.name(), sign(theme, kind).1))
        .chain((!plot.thresholds.is_empty()).then_some(("╌", "threshold", theme.accent)))
        .chain(
            plot.strokes()
                .into_iter()
                .map(|kind| (stroke(theme, kind).0, kind.name(), stroke(theme, kind).1)),
        );
    frame.render_widget(
        Line::from_iter(
            keys.map(|(mark, meaning, style)| Span::styled(format!("{mark} {meaning}  "), style)),
        )
        .centered(),
        legend,
    );
}

pub fn draw(frame: &mut Frame, area: Rect, theme: &Theme, campaign: &mut OpenCampaign) -> &'static str {
    let opened = &campaign.claim;
    let mut scroll = campaign.claim.scroll;
    let Some(claim) = campaign.claims().iter().find(|claim| claim.id == opened.id) else { return "Esc back" };
    let fact = |key: &str, value: &str| {
        Line::from(vec![Span::styled(format!("{key:10}"), theme.muted), inert(value).into()])
    };
    let parent = claim.parent_id.as_ref().map(|parent| format!(" · parent {parent}")).unwrap_or_default();
    let mut lines = vec![
        Line::raw(literal(&claim.statement)),
        Line::from(vec![Span::styled("status    ", theme.muted), status(theme, claim)]),
        fact("reason", &claim.detail()),
        fact("kind", &format!("{} · relation {}{parent}", claim.kind, claim.relation)),
        fact(
            "evidence",
            &format!("{}, {}", count(claim.contract_count, "contract"), count(claim.evidence_count, "trial")),
        ),
    ];
    if let Some(detail) = &opened.detail {
        lines.extend(
            (!detail.card.is_empty())
                .then(|| Line::styled("Case card; the reasons are a model's prose", theme.accent)),
        );
        lines.extend(detail.card.iter().map(|line| Line::raw(format!("- {}", inert(line)))));
        lines.extend(detail.facts.iter().map(|(key, value)| fact(key, value)));
    }
    let plots = opened.detail.as_ref().map_or(&[][..], |detail| &detail.plots);
    let text =
        if plots.is_empty() { area.height } else { (lines.len() as u16 + 2).min(area.height * 9 / 20) };
    let [top, bottom] = Layout::vertical([Constraint::Length(text), Constraint::Fill(1)]).areas(area);
    scrolled(frame, top, panel(theme, format!("Claim {}", inert(&claim.id))), lines, &mut scroll);
    if let Some(plot) = plots.get(opened.plot) {
        chart(
            frame,
            bottom,
            theme,
            plot,
            format!("Plot {} of {}: {}", opened.plot + 1, plots.len(), inert(&plot.checks.join(", "))),
        );
    }
    campaign.claim.scroll = scroll;
    "j/k scroll  Tab next plot  Esc back  g go  ? help  q quit"
}
