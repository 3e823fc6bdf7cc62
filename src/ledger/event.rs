//! The rows of the transcript.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::{Actor, Request};
use super::card::{Choice, Reply, Ruling};
use super::cases::Case;
use super::claim::ClaimId;
use super::evidence::{FileRef, Files};
use super::metrics::Metrics;
use super::rule::Decision;
use super::trial::{Exit, Outcome, Role};
use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::base::text::named_enum;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    /// The position in the transcript, from 1.
    pub seq: u64,
    pub prev: Digest,
    pub recorded_at: Timestamp,
    /// The campaign's active time so far, from a clock that never jumps.
    pub active_ms: u64,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Deserialize)]
struct Header<'a> {
    seq: u64,
    prev: Digest,
    recorded_at: Timestamp,
    active_ms: u64,
    kind: &'a str,
}

impl Row {
    pub fn parse(line: &[u8]) -> serde_json::Result<Self> {
        let Header { seq, prev, recorded_at, active_ms, kind } = serde_json::from_slice(line)?;
        Ok(Self { seq, prev, recorded_at, active_ms, event: Event::parse(kind, line)? })
    }
}

/// Declares each kind of row once: its name, its fields, and its place in [`Event`].
macro_rules! events {
    ($($(#[$meta:meta])* $name:ident = $kind:literal { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "kind")]
        pub enum Event {
            $(#[serde(rename = $kind)] $name($name)),*
        }

        impl Event {
            fn parse(kind: &str, line: &[u8]) -> serde_json::Result<Self> {
                match kind {
                    $($kind => serde_json::from_slice(line).map(Self::$name),)*
                    _ => Err(serde::de::Error::custom(format!("unknown kind of row `{kind}`"))),
                }
            }
        }

        $(
            $(#[$meta])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct $name {
                $($(#[$field_meta])* pub $field: $type),*
            }

            impl From<$name> for Event {
                fn from(event: $name) -> Self {
                    Self::$name(event)
                }
            }
        )*
    };
}

events! {
    /// A runner took the lock.
    Started = "started" { version: String, sandbox: String }
    /// A last line that was not whole has been moved into an object.
    Recovered = "recovered" { offset: u64, bytes: u64, tail: Digest }
    /// A long wait goes on. It also records the active time, in case the runner is killed.
    #[derive(Default, schemars::JsonSchema)]
    Heartbeat = "heartbeat" {
        /// What is waited for, such as `command`, `model` or `cluster`.
        waiting_for: String,
        elapsed_seconds: f64,
        stdout_bytes: u64,
        stderr_bytes: u64,
        cpu_seconds: f64,
        memory_bytes: u64,
    }
    /// The operator's words for the driver. They change no claim.
    Advice = "advice" { id: String, text: String }
    /// A request to a model failed. Without a wait, it is not tried again.
    Retry = "retry" { route: String, error: String, wait_ms: Option<u64>, usage: Option<Usage> }
    /// Trials that were started and have no result. They run again with their seeds.
    TrialsInterrupted = "trials_interrupted" { count: u64 }
    /// The runner left at a boundary.
    Paused = "paused" {
        by: Pauser,
        reason: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        intervention: Option<String>,
    }
    /// The runner left at once, on a signal.
    Stopped = "stopped" { reason: String }
/// The first use of a runtime.
    RuntimeUsed = "runtime" { runtime: Runtime }
    /// The model's context starts anew with this text, followed by the rows from `from_seq` on.
    Briefed = "briefing" { from_seq: u64, text: String }
/// A model's turn.
    Assistant = "assistant" { text: String, calls: Vec<Call>, exchange: Exchange }
    /// A word from the controller to the model.
    Notice = "notice" { text: String, about_stall: bool }
    /// The model is asked for actions in another form from here on.
    ProtocolChanged = "protocol" { protocol: Protocol, reason: String }
    /// The intent to act.
    Intent = "action" {
        actor: Actor,
        request: Request,
        /// For an `edit`, the file as it was, from which a resume can tell whether the edit was made.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        base: Option<Digest>,
    }
    /// The outcome of the action before it. An accepted `propose`, `withdraw` or `finish` takes effect here.
    #[derive(Default)]
    Acted = "result" {
        ok: bool,
        /// What the driver is told.
        text: String,
        /// Whether a crash or a stop cut a `run` short.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        interrupted: bool,
        /// Whether it only gave what a recent action gave.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        idle: bool,
/// Workspace files that changed; null for one that is gone.
        #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
        changes: BTreeMap<RelPath, Option<FileRef>>,
    }
    /// The files of the pending `commit` are sealed, and its attempt begins.
    Committed = "committed" { claim: ClaimId, attempt: u32, files: Files }
    /// The entropy from which the attempt's seeds follow.
    Seeded = "seeded" { entropy: Digest }
    /// The attempt's `setup` has run, and the files that it made are sealed.
Built = "setup" {
    exit: Exit,
    /// The most telling line that a failure printed.
    error: Option<String>,
    files: Files,
    stdout: Option<Digest>,
    stderr: Option<Digest>,
}
/// How many of the campaign's tasks a cluster holds.
#[derive(schemars::JsonSchema)]
Queue = "queue" { queued: u64, running: u64 }
/// The intent to run every trial below index `through`.
    TrialsStarted = "trials_started" { through: u64 }
    /// A trial's result.
    Trial = "trial" {
        claim: ClaimId,
        attempt: u32,
        index: u64,
        role: Role,
        case: Case,
        seed: u32,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        shrinking: bool,
        outcome: Outcome,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
        metrics: Option<Metrics>,
        exit: Exit,
        duration_ms: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stdout: Option<Digest>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stderr: Option<Digest>,
        /// The result file.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        output: Option<Digest>,
        /// The files that `keep` named, and how many more it named than there was room for.
#[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
kept: Files,
#[serde(default, skip_serializing_if = "Option::is_none")]
unkept: Option<u64>,
sandbox: String,
        runtime: String,
    }
    /// What the rule made of the trials. The fold accepts only the decision that it computes itself.
    Decided = "verdict" { claim: ClaimId, attempt: u32, decision: Decision, reason: String }
    /// The review skills for the attempt that was just decided.
    ReviewPlanned = "review_plan" { plan: Vec<Choice> }
    /// A reviewer's answer to one question.
    Answered = "review_answer" {
        skill: String,
        question: usize,
        answer: Reply,
        reason: String,
        citations: Vec<String>,
        exchange: Option<Exchange>,
    }
    /// What the answers add up to. The fold accepts only the ruling that it computes itself.
    Reviewed = "review" { ruling: Ruling }
/// What an agent's process did.
AgentNews = "agent" { event: AgentEvent, detail: String, usage: Option<Usage> }
/// The rows before this one are a copy of another campaign's. Budgets and seeds start anew here.
Forked = "forked" {
    lineage: Lineage,
    seed: u64,
    /// How many shares of `alpha` the parent had spent in all.
    statistical_attempts: u64,
    /// Whether an attempt that is under way goes on. Otherwise it is inconclusive.
    continues: bool,
    /// Workspace files that could not be put back.
    lost: Vec<String>,
}
/// The campaign is over.
    Ended = "ended" { phase: Ending, reason: String }
}

impl Event {
    /// The objects that this row refers to.
    pub fn objects(&self) -> Vec<Digest> {
        match self {
            Self::Committed(committed) => committed.files.values().map(|file| file.sha256).collect(),
            Self::Trial(trial) => [trial.stdout, trial.stderr, trial.output]
                .into_iter()
                .flatten()
                .chain(trial.kept.values().map(|file| file.sha256))
                .collect(),
            Self::Built(built) => {
                built.files.values().map(|file| file.sha256).chain(built.stdout).chain(built.stderr).collect()
            }
            Self::Recovered(recovered) => vec![recovered.tail],
            _ => Vec::new(),
        }
    }
}

named_enum! {
    /// How a campaign ended.
    Ending {
        Completed = "completed",
        Unresolved = "unresolved",
        BudgetExhausted = "budget_exhausted",
        Cancelled = "cancelled",
        Failed = "failed",
    }
}

named_enum! {
    /// How a model is asked for actions: as native tools, as JSON under a schema, or as JSON in plain text.
    #[derive(Default)]
    Protocol { #[default] Tools = "tools", Schema = "schema", Text = "text" }
}

named_enum! {
    /// Who or what paused a campaign. `provider` is a refusal that waiting will not mend.
    Pauser { Operator = "operator", Intervention = "intervention", Outage = "outage", Provider = "provider", Stall = "stall", Equipment = "equipment" }
}

named_enum! {
    /// One that exits `uncounted` has not reported its tokens.
    AgentEvent { Started = "started", Usage = "usage", Exited = "exited", ExitedUncounted = "exited_uncounted" }
}

/// Where a fork came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Lineage {
    pub parent_id: String,
    /// The last row that the two share, and its digest in the parent.
    pub seq: u64,
    pub parent_head: Digest,
    /// What the parent decided after that row.
    pub later_verdicts: Vec<String>,
}

impl Lineage {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let later = self.later_verdicts.iter().map(|verdict| format!("the parent went on to {verdict}"));
        [format!("forked from {} at row {}", self.parent_id, self.seq)].into_iter().chain(later)
    }
}

impl Trial {
    /// Its role, for people, who should not take a step of shrinking for one of the cases.
    pub fn purpose(&self) -> &'static str {
        if self.shrinking && self.role == Role::Case { "shrink" } else { self.role.name() }
    }
}
impl Paused {
    pub fn new(by: Pauser, reason: impl Into<String>) -> Self {
        Self { by, reason: reason.into(), intervention: None }
    }
}
/// The program behind a command's first word.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runtime {
    pub name: String,
    pub version: Option<String>,
    pub fingerprint: Digest,
}

impl Runtime {
    pub fn label(&self) -> String {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        format!("{}{version} ({})", self.name, self.fingerprint.short())
    }
}

/// An action in a model's reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The id of a native tool call. An action found in the text has none.
    pub id: Option<String>,
    pub request: Request,
}

/// Tokens as a provider counted them. The cached ones are among the prompt's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub cached_tokens: u64,
}

impl Usage {
    /// Combines each count with the same of `other`.
    pub fn join(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            prompt_tokens: combine(self.prompt_tokens, other.prompt_tokens),
            completion_tokens: combine(self.completion_tokens, other.completion_tokens),
            cached_tokens: combine(self.cached_tokens, other.cached_tokens),
        }
    }

    pub fn total(self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

/// What one request to a model cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub model: String,
    pub usage: Option<Usage>,
    /// Charged to the budget when the provider gives no usage.
    pub estimated_tokens: u64,
    pub latency_ms: u64,
    pub route: String,
    pub retries: u32,
}
