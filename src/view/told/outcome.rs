//! What a driver is told about its actions.

use std::time::Duration;

use super::by_case::CaseSummary;
use super::refusal;
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::limits::{COPIED_FILES, NOTEBOOK_BYTES};
use crate::base::path::RelPath;
use crate::base::text;
use crate::base::units::Span;
use crate::evidence::trial::{Exit, Interruption};
use crate::ledger::action::{Finish, Propose};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{ClaimId, Kind, Relation};
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::view::results::logs;
use crate::view::words::{card, estimate, evidence, trial, verdict};

pub const FINISHED: &str = "the campaign is over";
pub const MODEL_TURN: &str = "the model took a turn";
pub const NOT_DONE: &str = "not done: the campaign ended or paused first";
pub const AWAITING_OPERATOR: &str = "The campaign is paused for approval, which only the operator can give. Tell your user. It takes actions again once that answer is in.";
pub const AGENT_TOOLS: &str = "Your actions are the tools of the MCP server `inquest`. Use no others: the workspace exists only through them.";

const PROBLEMS_SHOWN: usize = 20;

pub fn wrote(path: &RelPath, bytes: usize) -> String {
    format!("wrote {path} ({bytes} bytes)")
}

pub fn edited(path: &RelPath) -> String {
    format!("edited {path}")
}

pub fn proposed(proposal: &Propose, kind: Kind) -> String {
    let Propose { id, parent, relation, .. } = proposal;
    let mut text = format!("`{id}` is open, as a claim of kind {kind}");
    if *relation == Relation::PartOf {
        text +=
            &format!("; its verdict will decide nothing of `{parent}`, which needs a `commit` of its own");
    }
    text
}

pub fn withdrawn(id: &ClaimId) -> String {
    format!("`{id}` is withdrawn")
}

pub fn refused(problems: &[Error]) -> String {
    let explained = |error: &Error| text::ends(&error.explained(), 2000).into_owned();
    if let [only] = problems {
        return format!("refused: {}", explained(only));
    }
    let listed = (1..)
        .zip(problems)
        .take(PROBLEMS_SHOWN)
        .map(|(number, error)| format!("\n{number}. {}", explained(error)));
    format!("refused: {} things are wrong; mend them all{}", problems.len(), listed.collect::<String>())
}

pub fn finished(state: &State, finish: &Finish) -> String {
    let is_disputed = finish.give_up && state.answer().is_some();
    format!("{FINISHED}{}", if is_disputed { ", and its answer is marked as disputed" } else { "" })
}

pub fn noted(state: &State, note: &str) -> String {
    let bytes = note.len() + state.notebook.iter().map(String::len).sum::<usize>();
    format!(
        "noted{}",
        if bytes > NOTEBOOK_BYTES { "; the notebook is full, so its oldest notes are dropped" } else { "" }
    )
}

pub fn picture(path: &RelPath, width: usize, height: usize) -> String {
    format!("{path} is a picture of {width} by {height} pixels")
}

/// An action's `text` among what has happened beside it, in the order of time.
pub fn with_news(text: &str, state: &State) -> String {
    let began = state.foreground().next().map_or(0, |pending| pending.id.0);
    let (earlier, later) = state.news.split_at(state.news.partition_point(|news| news.row < began));
    let [earlier, later] = [earlier, later].map(|all| all.iter().map(|news| news.text.as_str()));
    let parts = earlier.chain([text]).chain(later);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn interrupted(cause: Interruption) -> String {
    format!(
        "interrupted: {} while this command ran, and it was not started again. Its output is lost, and files that it \
         wrote may be partial.\nnext: check them, and `run` it again if you need it",
        trial::interruption(cause)
    )
}

pub fn advice(text: &str) -> String {
    format!("Advice from the operator (it changes no claim):\n{text}")
}

/// `things` are a model's turns or an agent's actions.
pub fn stalling(things: &str) -> String {
    format!(
        "Your last {things} were all refused or brought nothing new. Change course, or the campaign will be paused as stalled."
    )
}

/// A word to a model that has stalled, or whose reply held no action.
pub fn notice(state: &State, about_stall: bool) -> String {
    let matter = match about_stall {
        true => stalling("turns"),
        false => "That reply held no action, or more than one. Call a tool, or reply with one JSON object {\"action\": NAME, ...}.".to_owned(),
    };
    format!("{matter} Next: {}.", refusal::next_step(state))
}

/// As much of a command's output as fits into `room` bytes.
pub fn printed(stdout: &[u8], stderr: &[u8], room: usize) -> String {
    let streams: Vec<_> =
        [("stdout", stdout), ("stderr", stderr)].into_iter().filter(|(_, bytes)| !bytes.is_empty()).collect();
    let room = room / streams.len().max(1);
    streams
        .iter()
        .map(|(name, bytes)| format!("\n{name}:\n{}", text::ends(text::lossy(bytes).trim_end(), room)))
        .collect()
}

pub fn ran(exit: Exit, duration: Duration, printed: &str, changed: &[RelPath]) -> String {
    let mut said = format!("the command {exit} after {}{printed}", Span(duration));
    if !changed.is_empty() {
        let names: Vec<&str> = changed.iter().take(10).map(RelPath::as_str).collect();
        said += &format!(
            "\nchanged {}: {}",
            text::count(changed.len() as u64, "file"),
            text::clip(&names.join(", "), 400)
        );
    }
    said
}

/// How many of the trials' files went into the workspace.
#[derive(Clone, Copy, Default)]
pub struct Copied {
    pub files: usize,
    pub left_out: usize,
}

/// The result of `trials`, in about `room` bytes.
pub fn trials(
    record: &Record,
    latest: &Attempt,
    folder: &str,
    copied: Copied,
    room: usize,
) -> Result<String> {
    let standing = verdict::standing(latest)
        .map_or("still running".to_owned(), |(word, reason)| format!("{word}: {reason}"));
    let mut lines = vec![
        format!("attempt {} on `{}`: {standing}", latest.number, latest.claim),
        CaseSummary::of(record, latest)?.describe(room),
        format!(
            "wrote {folder}/trials.csv and {folder}/trials.json, with every trial of every attempt; the columns include attempt, role, seed, outcome, case.NAME and metrics.NAME"
        ),
    ];
    if copied.files > 0 {
        let files = text::count(copied.files as u64, "file");
        lines.push(format!(
            "copied {files} to {folder}/ATTEMPT/TRIAL/: what `keep` named, and the output of invalid trials"
        ));
    }
    if copied.left_out > 0 {
        lines.push(format!(
            "{} more found no room in the workspace, or lie past the first {COPIED_FILES}",
            copied.left_out
        ));
    }
    Ok(lines.join("\n"))
}

/// What came of an attempt that has been decided, in about `room` bytes.
pub fn decided(record: &Record, state: &State, attempt: &Attempt, room: usize) -> Result<String> {
    let stored = |objects: [Option<Digest>; 2]| -> Result<String> {
        let [stdout, stderr] = objects.map(|digest| logs::recorded(record, digest));
        Ok(printed(&stdout?, &stderr?, room))
    };
    let summary = CaseSummary::of(record, attempt)?;
    let (word, reason) = verdict::standing(attempt).unwrap_or_default();
    let mut lines = vec![format!("attempt {} on `{}`: {word}: {reason}", attempt.number, attempt.claim)];
    lines.extend(attempt.card.iter().flat_map(card::gaps).map(|gap| format!("gap in {gap}")));
    lines.extend(attempt.evidence.cautions(&attempt.in_templates).iter().map(evidence::caution));
    lines.extend(attempt.level.and_then(|level| evidence::shortfall(&attempt.evidence, level)));
    lines.push(text::clip(&estimate::of_attempt(attempt).join("\n"), room / 4).into_owned());
    lines.retain(|line| !line.is_empty());
    lines.push(summary.describe(room / 2));
    if let Some(built) = attempt.failed_setup() {
        lines.push(format!("`setup` printed:{}", stored([built.stdout, built.stderr])?));
    }
    if let Some(output) = summary.first_failure {
        let output = text::ends(&stored(output)?, 1500).into_owned();
        let likely_cause =
            if attempt.is_a_slip() { "A trial holds only the inputs and `files`. " } else { "" };
        lines.push(format!("{likely_cause}The first invalid one printed:{output}"));
    }
    lines.push(format!("next: {}", refusal::next_step(state)));
    Ok(lines.join("\n"))
}
