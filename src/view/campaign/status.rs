//! A snapshot for a terminal, the answer first.

use anstyle::{AnsiColor, Style};

use super::answer_text::{AnswerText, ESTIMATES_LISTED};
use super::claim_status::ClaimStatus;
use super::gain::TunedValue;
use super::snapshot::{Phase, Snapshot};
use super::{answer, tree};
use crate::base::text::{clip, command_line, literal};
use crate::evidence::cases;
use crate::ledger::statement;
use crate::process::identity::Liveness;
use crate::view::words::{estimate, rows};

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

/// `words` under a dim label, with any further lines indented to the first.
fn labelled(label: &str, words: &[String]) -> Vec<String> {
    let line = |(at, words): (usize, &String)| match at {
        0 => format!("{DIM}{label}:{DIM:#} {}", literal(&clip(words, 800))),
        _ => format!("{:width$}  {}", "", literal(&clip(words, 300)), width = label.chars().count()),
    };
    words.iter().filter(|words| !words.is_empty()).enumerate().map(line).collect()
}

/// A row for each claim, with its estimates below it. That of the root leaves out what `answer` has said.
fn claim_rows(snapshot: &Snapshot, answer: Option<&AnswerText>) -> Vec<String> {
    let mut lines = Vec::new();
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
        let start = format!("{prefix}{style}{mark}{style:#} {id:width$} {style}");
        if answer.is_some() && claim.parent_id.is_none() {
            lines.push(format!("{start}{status}{style:#}"));
            continue;
        }
        lines.push(format!(
            "{start}{status:status_width$}{style:#}  {}",
            literal(&clip(&claim.detail(), 800))
        ));
        let indent = prefix.replace('├', "│").replace('└', " ");
        let answers = claim.answers.iter().take(ESTIMATES_LISTED).map(cases::describe);
        lines.extend(answers.map(|line| format!("{indent}    {}", literal(&clip(&line, 300)))));
        if claim.estimates.len() > usize::from(claim.estimate.is_some()) {
            let listed = estimate::lines(&claim.estimates, ESTIMATES_LISTED, &claim.bounds).into_iter();
            lines
                .extend(listed.map(|line| format!("{indent}    {DIM}{}{DIM:#}", literal(&clip(&line, 300)))));
        }
    }
    lines
}

pub fn render(snapshot: &Snapshot) -> String {
    render_with(snapshot, Vec::new())
}

/// The same with the lines of a `figure` below the answer.
pub fn render_with(snapshot: &Snapshot, figure: Vec<String>) -> String {
    // A sweep's table is its answer.
    let answer = snapshot.answer.as_ref().filter(|_| snapshot.measured.is_empty());
    let headline = snapshot.guarded(answer.map_or(&snapshot.headline, |answer| &answer.headline));
    let mut lines = vec![format!("{BOLD}{} · {}{BOLD:#}", snapshot.phase_label, literal(&headline))];
    lines.extend(snapshot.pending_note().map(str::to_owned));
    lines.extend(snapshot.halt_reason().map(|reason| literal(&reason)));
    lines.extend(snapshot.unsaid_question().map(|question| literal(&question)));
    let noun = if statement::is_a_question(&snapshot.hypothesis) { "question" } else { "hypothesis" };
    let label = if snapshot.measured.is_empty() { format!("{DIM}{noun}:{DIM:#} ") } else { String::new() };
    lines.push(format!("{label}{}", literal(&clip(&snapshot.hypothesis, 400))));
    if let Some(answer) = answer {
        let values = answer.values.iter().map(TunedValue::describe);
        let listed = answer.estimates.iter().cloned().chain(values);
        lines
            .extend(labelled("answer", &Vec::from_iter([answer.sentence.clone()].into_iter().chain(listed))));
    }
    let findings = snapshot.findings.iter();
    lines.extend(findings.map(|(label, text)| format!("{DIM}{label}:{DIM:#} {}", literal(&clip(text, 400)))));
    let has_figure = !figure.is_empty();
    lines.extend(has_figure.then(String::new).into_iter().chain(figure));
    if let Some(answer) = answer {
        lines.extend(has_figure.then(String::new));
        lines.extend(labelled("scope", answer.scope.as_slice()));
        lines.extend(labelled("basis", std::slice::from_ref(&answer.basis)));
    }
    lines.extend(snapshot.driver_summary.iter().flat_map(|words| own_words(words)));
    let has_tree = answer.is_none() || snapshot.claims.len() > 1;
    for block in [snapshot.measured.clone(), if has_tree { claim_rows(snapshot, answer) } else { Vec::new() }]
    {
        lines.extend(block.first().map(|_| String::new()).into_iter().chain(block));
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
    lines.extend(snapshot.cluster_lines());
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
