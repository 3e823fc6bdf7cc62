//! What a driver is told about its actions.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{card, evidence, refusal, trial, verdict};
use crate::base::digest::Digest;
use crate::base::error::{Error, Result};
use crate::base::path::RelPath;
use crate::base::text;
use crate::base::units::Span;
use crate::evidence::cases;
use crate::evidence::trial::{Exit, Interruption, Outcome, Role};
use crate::ledger::attempt::Attempt;
use crate::ledger::claim::{ClaimId, Kind};
use crate::ledger::state::State;
use crate::store::record::Record;
use crate::store::trials::with_trials;

pub const FINISHED: &str = "the campaign is over";
pub const MODEL_TURN: &str = "the model took a turn";
pub const NOT_DONE: &str = "not done: the campaign ended or paused first";
pub const AGENT_TOOLS: &str = "Your actions are the tools of the MCP server `inquest`. Use no others: the workspace exists only through them.";

/// How many trials of each outcome a driver is shown after a commit.
const TRIALS_SHOWN: u32 = 8;

pub fn wrote(path: &RelPath, bytes: usize) -> String {
    format!("wrote {path} ({bytes} bytes)")
}

pub fn edited(path: &RelPath) -> String {
    format!("edited {path}")
}

pub fn proposed(id: &ClaimId, kind: Kind) -> String {
    format!("`{id}` is open, as a claim of kind {kind}")
}

pub fn withdrawn(id: &ClaimId) -> String {
    format!("`{id}` is withdrawn")
}

pub fn refused(error: &Error) -> String {
    format!("refused: {}", text::ends(&error.explained(), 2000))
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

/// The first few trials of each outcome, and where the first invalid one's output is.
#[derive(Default)]
struct TrialSummary {
    lines: Vec<String>,
    first_failure: Option<[Option<Digest>; 2]>,
}

impl TrialSummary {
    fn of(record: &Record, attempt: &Attempt) -> Result<Self> {
        let mut summary = Self::default();
        let mut shown = BTreeMap::<Outcome, u32>::new();
        with_trials(record, attempt, |trials| {
            for one in trials {
                let count = shown.entry(one.outcome).or_default();
                *count += 1;
                if *count <= TRIALS_SHOWN || matches!(one.role, Role::Control | Role::Baseline) {
                    let line = format!(
                        "{} {}: {}, {}",
                        one.role,
                        cases::describe(&one.case),
                        one.outcome,
                        trial::result(&one)
                    );
                    summary.lines.push(text::clip(&line, 240).into_owned());
                }
                if one.outcome == Outcome::Invalid {
                    summary.first_failure.get_or_insert([one.stdout, one.stderr]);
                }
            }
        })?;
        Ok(summary)
    }
}

/// What came of an attempt that has been decided, in about `room` bytes.
pub fn decided(record: &Record, state: &State, attempt: &Attempt, room: usize) -> Result<String> {
    let stored = |objects: [Option<Digest>; 2]| -> Result<String> {
        let [stdout, stderr] =
            objects.map(|digest| digest.map_or(Ok(Vec::new()), |digest| record.read_object(digest)));
        Ok(printed(&stdout?, &stderr?, room))
    };
    let summary = TrialSummary::of(record, attempt)?;
    let (word, reason) = verdict::standing(attempt).unwrap_or_default();
    let mut lines = vec![format!("attempt {} on `{}`: {word}: {reason}", attempt.number, attempt.claim)];
    lines.extend(attempt.card.iter().flat_map(card::gaps).map(|gap| format!("gap in {gap}")));
    lines.extend(attempt.evidence.cautions(&attempt.in_templates).iter().map(evidence::caution));
    lines.extend(attempt.level.and_then(|level| evidence::shortfall(&attempt.evidence, level)));
    lines.push(text::ends(&summary.lines.join("\n"), room / 2).into_owned());
    if let Some(built) = attempt.built.as_ref().filter(|built| !built.exit.succeeded()) {
        lines.push(format!("`setup` printed:{}", stored([built.stdout, built.stderr])?));
    }
    if let Some(output) = summary.first_failure {
        let output = text::ends(&stored(output)?, 1500).into_owned();
        lines.push(format!(
            "A trial holds only the inputs and `files`. The first invalid one printed:{output}"
        ));
    }
    lines.push(format!("next: {}", refusal::next_step(state)));
    Ok(lines.join("\n"))
}
