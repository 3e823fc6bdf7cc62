//! A snapshot for a terminal, the answer first.

use anstyle::{AnsiColor, Style};

use super::claim_status::ClaimStatus;
use super::snapshot::{Phase, Snapshot};
use super::{answer, tree};
use crate::base::text::{clip, command_line, literal};
use crate::evidence::cases;
use crate::ledger::statement;
use crate::process::identity::Liveness;
use crate::view::words::{estimate, rows};

const ESTIMATES_LISTED: usize = 16;
const BARS_SHOWN: usize = 60;
const KEPT_LISTED: usize = 5;
const PROSE_BYTES: usize = 2000;
const PROSE_LINES: usize = 20;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

fn status_style(status: &ClaimStatus) -> Style {
    match status {
        ClaimStatus::Supported => AnsiColor::Green.on_default(),
        ClaimStatus::Falsified => AnsiColor::Red.on_default(),
        ClaimStatus::Open => AnsiColor::Yellow.on_default(),
        _ => DIM,
    }
}

/// A driver's prose. Each line has a bar in front, so that none can pass for one of Inquest's.
pub fn own_words(words: &str) -> Vec<String> {
    let words = clip(words.trim(), PROSE_BYTES);
    let mut all = words.lines().map(|line| format!("{DIM}>{DIM:#} {}", literal(line.trim_end())));
    let mut lines = vec![format!("{DIM}{}:{DIM:#}", answer::OWN_WORDS)];
    lines.extend(all.by_ref().take(PROSE_LINES));
    lines.extend(all.next().map(|_| format!("{DIM}>{DIM:#} …")));
    lines
}

pub fn render(snapshot: &Snapshot) -> String {
    let mut lines =
        vec![format!("{BOLD}{} · {}{BOLD:#}", snapshot.phase_label, literal(&snapshot.guarded_headline()))];
    lines.extend(snapshot.halt_reason().map(|reason| literal(&reason)));
    lines.extend(snapshot.unsaid_question().map(|question| literal(&question)));
    let noun = if statement::is_a_question(&snapshot.hypothesis) { "question" } else { "hypothesis" };
    let label = if snapshot.measured.is_empty() { format!("{DIM}{noun}:{DIM:#} ") } else { String::new() };
    lines.push(format!("{label}{}", literal(&clip(&snapshot.hypothesis, 400))));
    let findings = snapshot.findings.iter();
    lines.extend(findings.map(|(label, text)| format!("{DIM}{label}:{DIM:#} {}", literal(&clip(text, 400)))));
    lines.extend(snapshot.driver_summary.iter().flat_map(|words| own_words(words)));
    lines.push(String::new());
    lines.extend(snapshot.measured.iter().cloned());
    lines.extend((!snapshot.measured.is_empty()).then(String::new));
    let branches = tree::branches(&snapshot.claims, |_| true);
    let name_width = branches.iter().map(|b| b.prefix.chars().count() + b.claim.id.len()).max().unwrap_or(0);
    let status_width =
        snapshot.claims.iter().map(|claim| literal(&claim.graded_status()).len()).max().unwrap_or(0);
    for tree::TreeRow { claim, prefix } in branches {
        let style = status_style(&claim.status);
        let mark = claim.status.mark();
        let width = name_width - prefix.chars().count();
        let id = literal(&claim.id);
        let status = literal(&claim.graded_status());
        let detail = literal(&clip(&claim.detail(), 800));
        lines.push(format!(
            "{prefix}{style}{mark}{style:#} {id:width$} {style}{status:status_width$}{style:#}  {detail}"
        ));
        let indent = prefix.replace('├', "│").replace('└', " ");
        let answers = claim.answers.iter().take(ESTIMATES_LISTED).map(cases::describe);
        lines.extend(answers.map(|line| format!("{indent}    {}", literal(&clip(&line, 300)))));
        if claim.estimates.len() > usize::from(claim.estimate.is_some()) {
            let listed = estimate::lines(&claim.estimates, ESTIMATES_LISTED).into_iter();
            lines
                .extend(listed.map(|line| format!("{indent}    {DIM}{}{DIM:#}", literal(&clip(&line, 300)))));
        }
    }
    if let Some(search) = snapshot.improve.as_ref().filter(|search| !search.history.is_empty()) {
        lines.push(String::new());
        lines.extend(search.lines(BARS_SHOWN, KEPT_LISTED).iter().map(|line| literal(line)));
    }
    lines.push(format!("\n{}", snapshot.spending()));
    let runner = &snapshot.runner;
    match (runner.state, runner.pid, &runner.host) {
        _ if snapshot.phase.has_ended() => {}
        (Liveness::Alive, Some(pid), _) => lines.push(format!("runner: pid {pid}")),
        (Liveness::Unknown, _, Some(host)) => {
            lines.push(format!("runner: unknown, since it was started on {}", literal(host)))
        }
        _ if snapshot.phase == Phase::Incomplete && snapshot.current_action.is_some() => {
            lines.push("runner: none; `inquest resume` goes on with this:".to_owned())
        }
        _ => {}
    }
    lines.extend(snapshot.current_action.iter().map(|action| format!("action: {}", literal(action))));
    lines.extend(snapshot.progress.iter().map(|progress| format!("trials: {}", progress.describe())));
    lines.extend(snapshot.current_heartbeat().map(|beat| format!("heartbeat: {}", rows::heartbeat(beat))));
    lines.extend(snapshot.cluster.as_ref().map(rows::queue));
    lines.extend(snapshot.retractions().iter().map(|line| literal(line)));
    lines.extend(snapshot.descent().iter().map(|line| literal(line)));
    lines.extend(snapshot.warnings.iter().map(|warning| format!("warning: {}", literal(warning))));
    lines.extend(
        snapshot
            .logs_command
            .iter()
            .map(|words| format!("the whole output: {}", literal(&command_line(words)))),
    );
    lines.join("\n")
}
