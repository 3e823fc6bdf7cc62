//! What an operator tells a campaign, and the lines with which every front end answers.

use std::path::Path;

use serde_json::json;

use super::announce::announce_stored;
use super::control;
use crate::base::error::{Error, Result, refuse};
use crate::base::limits::COST;
use crate::base::text::{literal, number};
use crate::base::units::{Size, Span};
use crate::contract::Budget;
use crate::ledger::event::{Extended, Pauser};
use crate::runner::services::Services;
use crate::view::campaign::reading;
use crate::view::campaign::snapshot::Phase;
use crate::view::words::rows;

/// The most actions or tokens that one addition may hold.
const MOST_ADDED: u64 = 1 << 50;

pub enum Directive {
    /// With `wait`, it is answered only once the runner has left.
    Pause {
        wait: bool,
    },
    Cancel,
    Steer(String),
    /// `request` is the row of the question that the operator was shown, if they were shown one.
    Approve {
        grants: bool,
        message: Option<String>,
        request: Option<u64>,
    },
    Extend(Extended),
}

/// What came of a directive.
#[derive(Default)]
pub struct Receipt {
    /// Inert text.
    pub lines: Vec<String>,
    /// Why the notification of a cancel failed.
    pub warning: Option<Error>,
    /// Whether the runner that was to pause has gone without doing so.
    pub is_incomplete: bool,
}

impl Receipt {
    fn saying(lines: impl IntoIterator<Item = String>) -> Self {
        Self { lines: lines.into_iter().map(|line| literal(&line)).collect(), ..Self::default() }
    }

    /// All of it, for a screen, which has no place apart for warnings.
    #[cfg(any(feature = "tui", feature = "web"))]
    pub fn into_lines(mut self) -> Vec<String> {
        self.lines.extend(self.warning.map(|error| literal(&format!("warning: {error}"))));
        self.lines
    }
}

pub fn parse_span(text: &str) -> Result<Span, String> {
    Span::try_from(json!(text))
}

pub fn parse_size(text: &str) -> Result<Size, String> {
    Size::try_from(json!(text))
}

pub fn parse_count(text: &str) -> Result<u64, String> {
    let count = text.parse().ok().filter(|count| (1..=MOST_ADDED).contains(count));
    count.ok_or_else(|| format!("give a whole number from 1 to {MOST_ADDED}, in digits alone"))
}

pub fn parse_cost(text: &str) -> Result<f64, String> {
    let cost = text.parse().ok().filter(|cost| *cost > 0.0 && *cost <= COST);
    cost.ok_or_else(|| format!("give a number above 0, and at most {COST}"))
}

/// What is added to a budget, and the new limits of one trial.
pub struct Amounts {
    pub wall: Option<Span>,
    pub actions: Option<u64>,
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    pub command: Option<Span>,
    pub memory: Option<Size>,
}

impl Directive {
    pub fn extend(Amounts { wall, actions, tokens, cost, command, memory }: Amounts) -> Self {
        Self::Extend(Extended {
            wall_ms: wall.map_or(0, |wall| wall.0.as_millis() as u64),
            actions: actions.unwrap_or(0),
            tokens: tokens.unwrap_or(0),
            cost: cost.unwrap_or(0.0),
            command,
            memory,
            raises_limits: command.is_some() || memory.is_some(),
            ..Extended::default()
        })
    }

    /// An addition as it is typed into a form, where a field may be empty.
    #[cfg_attr(not(any(feature = "tui", feature = "web")), expect(dead_code))]
    pub fn extend_typed(typed: [&str; 6]) -> Result<Self> {
        fn read<T>(name: &str, text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
            let refusal = |remedy| Error::input(format!("`{text}` is no amount of {name}"), remedy);
            (!text.is_empty()).then(|| parse(text).map_err(refusal)).transpose()
        }
        if typed.iter().all(|text| text.is_empty()) {
            refuse!("there is nothing to add", "give more time, actions, tokens or cost, or a new limit");
        }
        let [wall, actions, tokens, cost, command, memory] = typed;
        Ok(Self::extend(Amounts {
            wall: read("time", wall, parse_span)?,
            actions: read("actions", actions, parse_count)?,
            tokens: read("tokens", tokens, parse_count)?,
            cost: read("cost", cost, parse_cost)?,
            command: read("time", command, parse_span)?,
            memory: read("memory", memory, parse_size)?,
        }))
    }

    /// Carries it out on the campaign in `dir`.
    pub fn give(self, dir: &Path, services: &Services) -> Result<Receipt> {
        Ok(match self {
            Self::Pause { wait } => {
                control::pause(dir, services, wait)?;
                let phase = reading::snapshot(dir)?.phase;
                let line = if phase == Phase::Running { "pause requested" } else { phase.label() };
                Receipt { is_incomplete: phase == Phase::Incomplete, ..Receipt::saying([line.to_owned()]) }
            }
            Self::Cancel => {
                control::cancel(dir, services)?;
                let snapshot = reading::snapshot(dir)?;
                let warning = announce_stored(dir, &snapshot, &services.environment)?;
                let ending = format!("{} · {}", snapshot.phase_label, snapshot.headline);
                Receipt { warning, ..Receipt::saying([ending]) }
            }
            Self::Steer(advice) => {
                control::steer(dir, &advice)?;
                Receipt::saying(["advice queued for the next boundary".to_owned()])
            }
            Self::Approve { grants, message, request } => {
                let approved = control::approve(dir, grants, message.as_deref(), request, services)?;
                let word = if grants { "granted" } else { "denied" };
                let answer = format!("{word}: {}", approved.answered.question);
                Receipt::saying([answer].into_iter().chain(after_approval(dir, &approved)?))
            }
            Self::Extend(more) => {
                let limits = more.raises_limits.then(|| after_new_limits(&more));
                let budget = after_extension(control::extend(dir, more, services)?);
                Receipt::saying([budget].into_iter().chain(limits))
            }
        })
    }
}

fn after_extension(recorded: Option<Budget>) -> String {
    let Some(Budget { wall, actions, tokens, cost, .. }) = recorded else {
        return "the addition is queued; the runner records it when it next looks".to_owned();
    };
    let cost = cost.map(|cost| format!(", at a cost of {} at most", number(cost))).unwrap_or_default();
    format!("the budget is now {wall}, {actions} actions and {tokens} tokens{cost}")
}

fn after_new_limits(more: &Extended) -> String {
    let keys =
        more.command.map(|_| "`budget.command`").into_iter().chain(more.memory.map(|_| "`budget.memory`"));
    format!(
        "{}; what hit the old limit runs again when the campaign goes on; a later revision takes {} from the contract",
        rows::describe(
            &Extended { command: more.command, memory: more.memory, ..Extended::default() }.into()
        ),
        Vec::from_iter(keys).join(" and ")
    )
}

fn after_approval(dir: &Path, approved: &control::Approved) -> Result<Option<String>> {
    Ok(match &approved.next {
        _ if !approved.is_recorded => {
            Some("the answer is queued; the runner records it when it next looks".to_owned())
        }
        Some(next) => Some(format!("also waiting: {}", next.question)),
        None => {
            (reading::snapshot(dir)?.paused_by == Some(Pauser::Approval)).then(|| approved.way_on.clone())
        }
    })
}
