//! What can happen in a campaign. How each event is stored is up to `format`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::action::{ActionId, DriverKind, Request};
use super::approval::Consent;
use super::budget::{Budget, Jobs};
use super::card::{Answered, Choice, Ruling};
use super::circumstances::{Circumstances, ReusedFrom};
use super::claim::{Approver, ClaimId};
use super::cluster::{DaskCluster, HostStanding};
use super::job::JobNumber;
use super::route::{Lesson, Protocol, ProviderKind};
use super::semantics::Semantics;
use super::usage::{Exchange, Usage};
use crate::base::digest::Digest;
use crate::base::path::RelPath;
use crate::base::text::named_enum;
use crate::base::units::{Size, Span};
use crate::evidence::arm_run::ArmRun;
use crate::evidence::cases::Case;
use crate::evidence::caution::TemplateNames;
use crate::evidence::contract::Evidence;
use crate::evidence::domain::KnownViolation;
use crate::evidence::files::{FileRef, Files, Layout};
use crate::evidence::metrics::Metrics;
use crate::evidence::reading::place::Places;
use crate::evidence::stages::StageRun;
use crate::evidence::trial::{Exit, Interruption, Outcome, Role, Spec, Steered};
use crate::rules::finding::{Decision, Finding, Objection};
use crate::rules::tally::Counts;

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// The position in the transcript, from 1.
    pub seq: u64,
    pub prev: Digest,
    pub recorded_at: Timestamp,
    /// The campaign's active time so far, from a clock that never jumps.
    pub active_ms: u64,
    /// The action that the event is part of.
    pub action: Option<ActionId>,
    /// That action's attempt, by its claim and its number, once it has one.
    pub attempt: Option<(ClaimId, u32)>,
    pub event: Event,
}

/// Declares each event once: its fields, and its place in [`Event`].
macro_rules! events {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum Event {
            $($name($name),)*
            Answered(Answered),
        }

        $(
            $(#[$meta])*
            #[derive(Clone, Debug, PartialEq)]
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

// Those that derive serde are also part of the state, and so of the checkpoint or of `status`.
events! {
    /// The rows from here on have this format, and are judged by these semantics.
    FormatChanged { version: u32, semantics: Semantics }
    /// A runner took the lock.
    Started { version: String, sandbox: String }
    /// A last line that was not whole has been moved into an object.
    Recovered { offset: u64, bytes: u64, tail: Digest }
    /// A long wait goes on. It also records the active time, in case the runner is killed.
    #[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
    Heartbeat {
        /// What is waited for, such as `command`, `model` or `cluster`.
        waiting_for: String,
        elapsed_seconds: f64,
        stdout_bytes: u64,
        stderr_bytes: u64,
        cpu_seconds: f64,
        memory_bytes: u64,
    }
    /// The operator's words for the driver. They change no claim.
    #[derive(Serialize, Deserialize)]
    Advice { id: String, text: String }
    /// The operator has added to the budget, or has put another `budget`, other `jobs` or another `dask` in place of the
    /// launch's.
    #[derive(Default, Serialize, Deserialize)]
    Extended {
        id: String,
        wall_ms: u64,
        actions: u64,
        tokens: u64,
        #[serde(default)]
        cost: f64,
        #[serde(default)]
        budget: Option<Box<Budget>>,
        #[serde(default)]
        jobs: Option<Jobs>,
        #[serde(default)]
        dask: Option<Box<DaskCluster>>,
        /// The time and the memory that a trial has at least from here on.
        #[serde(default)]
        command: Option<Span>,
        #[serde(default)]
        memory: Option<Size>,
        /// Whether a limit of a trial is higher than it was, so that the trials which a limit has ended run again.
        #[serde(default)]
        raises_limits: bool,
    }

    /// A request to a model failed. Without a wait, it is not tried again.
    Retry {
        route: String,
        error: String,
        wait_ms: Option<u64>,
        usage: Option<Usage>,
        /// What is charged for a reply that broke off before it gave its usage.
        estimated_tokens: u64,
        cost: Option<f64>,
    }
    /// Trials that were started have no result, and run again with their seeds. A setup counts as none.
    TrialsInterrupted {
        count: u64,
        /// The trial, unless they are all that a runner left.
        index: Option<u64>,
        cause: Interruption,
        /// Whether it is a new fault of the machine, of which an attempt may have only a few.
        setback: bool,
    }
    /// The runner left at a boundary.
    #[derive(Serialize, Deserialize)]
    Paused {
        by: Pauser,
        reason: String,
        intervention: Option<String>,
        /// The HTTP status with which a provider refused.
        status: Option<u16>,
    }
    /// The runner left at once, on a signal.
    Stopped { reason: String }
    /// The first use of a runtime.
    RuntimeUsed { runtime: Runtime }
    /// The model's context starts anew with this text, followed by the rows from `from_seq` on.
    #[derive(Serialize, Deserialize)]
    Briefed { from_seq: u64, text: String }
    /// A model's turn.
    Assistant { text: String, calls: Vec<Call>, exchange: Exchange, reply: Option<NativeReply> }
    /// A word from the controller to the model.
    Notice {
        text: String,
        about_stall: bool,
        /// The row of the last piece of news that it holds.
        news_through: Option<u64>,
    }
    /// A route asks for actions in another form from here on. A row that names none means the first.
    ProtocolChanged { protocol: Protocol, reason: String, route: Option<String> }
    /// A route has learned something else about its server.
    Learned { route: String, lesson: Lesson, reason: String, window: Option<u64> }
    /// The intent to act.
    Intent {
        actor: DriverKind,
        request: Request,
        /// For an `edit`, the file as it was, from which a resume can tell whether the edit was made.
        base: Option<Digest>,
    }
    /// An action's outcome. An accepted `propose`, `withdraw`, `note`, `retract` or `finish` takes effect here.
    #[derive(Default)]
    Acted {
        ok: bool,
        /// What the driver is told.
        text: String,
        /// Whether a `run` was cut short by no fault of its own.
        interrupted: bool,
        /// Whether it only gave what a recent action gave.
        idle: bool,
        /// Workspace files that changed; none for one that is gone.
        changes: BTreeMap<RelPath, Option<FileRef>>,
        /// The row of the last advice that goes to an outside driver with this outcome.
        advice_through: Option<u64>,
        /// The row of the last piece of news that its text holds.
        news_through: Option<u64>,
        /// The job as which the action goes on.
        job: Option<JobNumber>,
        picture: Option<StoredPicture>,
    }
    /// The driver has asked for a job's end.
    JobStopped { job: JobNumber }
    /// A background job's outcome, which is news for the driver.
    JobEnded { job: JobNumber, text: String, changes: BTreeMap<RelPath, Option<FileRef>> }
    /// An answer to the request for approval that the row `request` made.
    #[derive(Serialize, Deserialize)]
    Approval {
        request: u64,
        consent: Consent,
        by: Approver,
        message: Option<String>,
        /// What the driver is told.
        text: String,
        exchange: Option<Exchange>,
    }
    /// The files of a `commit` or of a candidate are sealed, and its attempt begins.
    Committed {
        claim: ClaimId,
        attempt: u32,
        files: Files,
        in_templates: TemplateNames,
        /// The violations of earlier attempts that lie in its domain. It tries them first.
        known: Vec<KnownViolation>,
        /// For a final test, the trials that `wall` has room for.
        final_trials: Option<u64>,
        /// The candidate that the optimiser has chosen for it.
        finalist: Option<usize>,
    }
    /// The entropy from which the attempt's seeds follow.
    Seeded { entropy: Digest }
    /// The attempt's `setup` or one of its stages has run, and the files that it made are sealed.
    #[derive(Default, Serialize, Deserialize)]
    Built {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stage: Option<StageRun>,
        /// The same for two of these if all that they can see is.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        identity: Option<Digest>,
        /// The campaign in which it really ran.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reused_from: Option<String>,
        #[serde(default)]
        duration_ms: u64,
        /// Whether it went on from a checkpoint.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        was_resumed: bool,
        /// The machine of a cluster on which it ran.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        host: Option<String>,
        exit: Exit,
        /// The most telling line that a failure printed.
        error: Option<String>,
        files: Files,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        layout: Option<Layout>,
        stdout: Option<Digest>,
        stderr: Option<Digest>,
    }
    /// How many of the campaign's tasks a cluster holds.
    #[derive(Default, Serialize, Deserialize, schemars::JsonSchema)]
    Queue {
        queued: u64,
        running: u64,
        /// Why the queued ones wait, in the scheduler's word.
        reason: Option<String>,
    }
    /// The machines of a cluster, as its runner has found them.
    Hosts { hosts: Vec<HostStanding> }
    /// The case of the probe at `index`. The fold checks that it lies in the domain, and does not work it out again.
    Proposed { index: u64, case: Case }
    /// An attempt holds back its further probes or its shrinking, since the trials that its verdict needs take the time
    /// that is left, or it takes them up again.
    Paced { is_short: bool, reserve_ms: u64 }
    /// The intent to run every trial below index `through`.
    TrialsStarted {
        through: u64,
        /// What they run under, if the record does not say so yet.
        circumstances: Option<Circumstances>,
    }
    /// A trial's result.
    Trial {
        claim: ClaimId,
        attempt: u32,
        index: u64,
        role: Role,
        case: Case,
        seed: u32,
        shrinking: bool,
        steered: Option<Steered>,
        outcome: Outcome,
        reason: Option<String>,
        metrics: Option<Metrics>,
        exit: Exit,
        duration_ms: u64,
        stdout: Option<Digest>,
        stderr: Option<Digest>,
        /// The result file, or a judge's result.
        output: Option<Digest>,
        /// What else a judge printed.
        judge_log: Option<Digest>,
        /// The files that `keep` named, and how many more it named than there was room for.
        kept: Files,
        unkept: Option<u64>,
        sandbox: String,
        runtime: String,
        /// Where each checked metric was read.
        places: Places,
        /// The same for two trials if all that they can see is.
        identity: Option<Digest>,
        reused_from: Option<ReusedFrom>,
        /// The order that was drawn for its arms, and what each did.
        arm_order: Vec<String>,
        arms: Vec<ArmRun>,
        /// The stage that it needed and that failed. The exit and the streams are then that stage's.
        failed_stage: Option<u32>,
        /// Whether the middle of a long stream is left out. The rest gives the same metrics.
        is_cut: bool,
        /// Whether it, or a stage before it, went on from a checkpoint.
        was_resumed: bool,
        /// The machine of a cluster on which it ran.
        host: Option<String>,
    }
    /// What the rule made of the trials. The fold accepts only what it computes itself, and never reads `reason`.
    Decided { claim: ClaimId, attempt: u32, decision: Decision, grounds: Option<Grounds>, reason: String }
    /// The search of an improvement campaign ends, since its final test needs the time that is left.
    SearchCut { reserve_ms: u64 }
    /// The review skills for the attempt that was just decided.
    ReviewPlanned { plan: Vec<Choice> }
    /// What the answers add up to. The fold accepts only the ruling that it computes itself.
    Reviewed { ruling: Ruling }
    /// What an agent's process did.
    AgentNews { event: AgentEvent, detail: String, usage: Option<Usage> }
    /// The rows before this one are a copy of another campaign's. Budgets and seeds start anew here.
    Forked {
        lineage: Lineage,
        seed: u64,
        /// How many shares of `alpha` the parent had spent in all.
        statistical_attempts: u64,
        /// Whether the attempts in flight go on. Otherwise they are inconclusive.
        continues: bool,
        /// Workspace files that could not be put back.
        lost: Vec<String>,
        /// The `max_trials` with which the undecided sequential attempts go on.
        max_trials: Option<u64>,
    }
    /// The campaign is over.
    #[derive(Serialize, Deserialize)]
    Ended {
        phase: Ending,
        reason: String,
        /// The object that holds each derived file as it was worded then.
        reports: BTreeMap<String, Digest>,
    }
}

impl Budget {
    pub fn with(&self, extra: &Extended) -> Self {
        let base = extra.budget.as_deref().unwrap_or(self);
        Self {
            wall: Span(base.wall.0.saturating_add(std::time::Duration::from_millis(extra.wall_ms))),
            actions: base.actions.saturating_add(extra.actions),
            tokens: base.tokens.saturating_add(extra.tokens),
            cost: base.cost.map(|cost| cost + extra.cost),
            command: base.command.max(extra.command),
            memory: base.memory.max(extra.memory),
            ..base.clone()
        }
    }
}

impl Built {
    pub fn objects(&self) -> impl Iterator<Item = Digest> {
        self.files.values().map(|file| file.sha256).chain(self.stdout).chain(self.stderr)
    }

    /// A pipe or a script can hide a failure from the exit code.
    pub fn has_failed(&self) -> bool {
        !self.exit.succeeded() || self.error.is_some()
    }
}

impl From<Answered> for Event {
    fn from(answered: Answered) -> Self {
        Self::Answered(answered)
    }
}

impl Event {
    /// The objects that this row refers to.
    pub fn objects(&self) -> Vec<Digest> {
        let of = |files: &Files| files.values().map(|file| file.sha256).collect::<Vec<_>>();
        match self {
            Self::Committed(committed) => of(&committed.files),
            Self::Trial(trial) => [trial.stdout, trial.stderr, trial.output, trial.judge_log]
                .into_iter()
                .flatten()
                .chain(of(&trial.kept))
                .collect(),
            Self::Built(built) => built.objects().collect(),
            Self::Acted(acted) => acted.picture.iter().map(|picture| picture.object).collect(),
            Self::Recovered(recovered) => vec![recovered.tail],
            Self::Ended(ended) => ended.reports.values().copied().collect(),
            _ => Vec::new(),
        }
    }
}

impl Trial {
    pub fn spec(&self) -> Spec {
        Spec {
            index: self.index,
            role: self.role,
            case: self.case.clone(),
            seed: self.seed,
            shrinking: self.shrinking,
            steered: self.steered,
            arm_order: self.arm_order.clone(),
        }
    }

    /// Its case and the seed that its program got, if it is a case that was a violation.
    pub fn as_violation(&self) -> Option<KnownViolation> {
        let listed = self.case.get("seed").and_then(|seed| u32::try_from(seed.0.as_u64()?).ok());
        (self.outcome == Outcome::Violation && self.role == Role::Case)
            .then(|| KnownViolation { case: self.case.clone(), seed: listed.unwrap_or(self.seed) })
    }

    /// The metrics that it is read for under `evidence`.
    pub fn checked(&self, evidence: &Evidence) -> Metrics {
        let criteria = evidence.criteria_at(self.role, self.index);
        self.metrics.as_ref().map(|found| criteria.checked(found)).unwrap_or_default()
    }
}

/// What a verdict's row holds of its finding, beside the decision.
#[derive(Clone, Debug, PartialEq)]
pub struct Grounds {
    pub code: String,
    pub objection: Option<Objection>,
    pub counts: Counts,
    /// The value, and the ends of its interval.
    pub estimate: Option<[f64; 3]>,
}

impl From<&Finding> for Grounds {
    fn from(finding: &Finding) -> Self {
        Self {
            code: finding.ground.code().to_owned(),
            objection: finding.objection,
            counts: finding.counts,
            estimate: finding.estimate.as_ref().map(|found| [found.value, found.low, found.high]),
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
    /// Who or what paused a campaign. `provider` is a refusal that waiting will not mend.
    Pauser { Operator = "operator", Intervention = "intervention", Outage = "outage", Provider = "provider", Stall = "stall", Equipment = "equipment", Approval = "approval" }
}

named_enum! {
    /// One that exits `uncounted` has not reported its tokens.
    AgentEvent { Started = "started", Usage = "usage", Exited = "exited", ExitedUncounted = "exited_uncounted" }
}

/// A model's message as its server gave it, with any reasoning. A stream is put together first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NativeReply {
    pub provider: ProviderKind,
    pub message: serde_json::Value,
}

/// A workspace file that a driver was shown as a picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredPicture {
    pub media_type: String,
    pub object: Digest,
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

impl Heartbeat {
    pub fn waiting_for(what: &str) -> Self {
        Self { waiting_for: what.to_owned(), ..Self::default() }
    }

    /// What the running commands have used together, if there are any.
    pub fn of_commands(commands: impl Iterator<Item = Self>) -> Option<Self> {
        let mut sum = None;
        for one in commands {
            let sum = sum.get_or_insert_with(|| Self::waiting_for("command"));
            sum.stdout_bytes += one.stdout_bytes;
            sum.stderr_bytes += one.stderr_bytes;
            sum.cpu_seconds += one.cpu_seconds;
            sum.memory_bytes += one.memory_bytes;
        }
        sum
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
