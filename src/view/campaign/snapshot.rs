//! One campaign at one moment. Its JSON form is `status --json`.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::activity;
use super::answer;
use super::answer_text::AnswerText;
use super::claim_status::ClaimStatus;
use super::headline;
use super::job::JobView;
use super::overview::ClaimView;
use super::progress::Progress;
use super::revision;
use super::search::ImproveView;
use super::usage::{self, TokenUsage};
use crate::base::error::Result;
use crate::base::phrase::Phrase;
use crate::base::text::{count, literal, named_enum};
use crate::base::units::millis;
use crate::ledger::cluster::HostStanding;
use crate::ledger::event::{Ending, Heartbeat, Lineage, Pauser, Queue};
use crate::ledger::state::State;
use crate::process::identity::Liveness;
use crate::store::inbox::{self, Order};
use crate::store::pulse::Pulse;
use crate::store::record::{Fold, Record};
use crate::store::supervisor::Supervisor;
use crate::view::results::{logs, sweep_table};
use crate::view::words::approval::{self, ApprovalView};
use crate::view::words::route::RouteView;
use crate::view::words::{halt, rows, warning};

named_enum! {
    /// Where a campaign stands.
    #[derive(Default)]
    #[non_exhaustive]
    Phase {
        /// It has a manifest and no rows.
        #[default]
        Initialized = "initialized",
        /// A verified runner is alive.
        Running = "running",
        /// It has rows, no ending and no verified runner.
        Incomplete = "incomplete",
        /// Its runner left at a boundary, and it can be resumed.
        Paused = "paused",
        /// It met its completion policy.
        Completed = "completed",
        /// Its drivers stopped without an answer.
        Unresolved = "unresolved",
        /// A budget ran out first.
        BudgetExhausted = "budget_exhausted",
        /// The operator ended it.
        Cancelled = "cancelled",
        /// It could not go on.
        Failed = "failed",
    }
}

impl Phase {
    /// Whether the campaign is over for good.
    pub fn has_ended(self) -> bool {
        self >= Self::Completed
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Incomplete => "incomplete (no terminal report)",
            Self::Paused => "paused (action boundary)",
            Self::BudgetExhausted => "budget exhausted",
            other => other.name(),
        }
    }
}

impl From<Ending> for Phase {
    fn from(ending: Ending) -> Self {
        match ending {
            Ending::Completed => Self::Completed,
            Ending::Unresolved => Self::Unresolved,
            Ending::BudgetExhausted => Self::BudgetExhausted,
            Ending::Cancelled => Self::Cancelled,
            Ending::Failed => Self::Failed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct RunnerView {
    pub state: Liveness,
    pub pid: Option<u32>,
    pub host: Option<String>,
}

impl RunnerView {
    pub fn of(dir: &Path) -> Self {
        let (supervisor, state) = Supervisor::find(dir);
        let identity = supervisor.map(|supervisor| supervisor.identity);
        Self {
            state,
            pid: identity.as_ref().map(|identity| identity.pid),
            host: identity.map(|identity| identity.host),
        }
    }
}

/// The output of `inquest status --json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Snapshot {
    pub schema_version: u32,
    pub campaign_id: String,
    /// Its number among the campaigns that its directory has held, from 1.
    pub revision: u64,
    /// What kind of Simjecture record this is, if it is one. Its verdicts are imported and not recomputed.
    pub imported: Option<String>,
    pub phase: Phase,
    pub phase_label: String,
    /// Why the campaign ended or stands still.
    #[schemars(with = "Option<String>")]
    pub reason: Option<Phrase>,
    pub paused_by: Option<Pauser>,
    /// `pause` or `cancel`, where that is asked for and the runner has not yet obeyed.
    pub pending_order: Option<Order>,
    /// What waits for `inquest approve`.
    pub approval: Option<ApprovalView>,
    /// Whether the driver gave up on the campaign although it had its answer.
    pub disputed: bool,
    /// The root's status.
    #[schemars(with = "String")]
    pub verdict: ClaimStatus,
    /// The answer in a line.
    pub headline: String,
    pub hypothesis: String,
    /// The driver's closing words, which nothing has checked.
    pub driver_summary: Option<String>,
    /// The model or the agent that wrote the contract's evidence.
    pub drafted_by: Option<String>,
    /// The id of the campaign that `ask` has followed up.
    pub follows: Option<String>,
    pub runner: RunnerView,
    /// The digest of the last row.
    pub head: Option<String>,
    pub rows: u64,
    #[schemars(with = "Option<String>")]
    pub created_at: Option<Timestamp>,
    #[schemars(with = "Option<String>")]
    pub updated_at: Option<Timestamp>,
    /// Actions, and model turns that held none.
    pub iterations: u64,
    pub action_counts: BTreeMap<String, u64>,
    pub current_action: Option<String>,
    /// The driver's background jobs.
    pub jobs: Vec<JobView>,
    pub progress: Option<Progress>,
    pub latest_heartbeat: Option<Heartbeat>,
    /// Whether that heartbeat is of a wait that still goes on.
    pub heartbeat_is_current: bool,
    /// The campaign's tasks in a cluster, when its runner last looked.
    pub cluster: Option<Queue>,
    /// The machines of a Dask cluster, when its runner last looked.
    pub hosts: Vec<HostStanding>,
    pub elapsed_wall_seconds: f64,
    pub configured_wall_seconds: Option<f64>,
    pub configured_actions: Option<u64>,
    pub configured_tokens: Option<u64>,
    pub configured_cost: Option<f64>,
    pub token_usage: TokenUsage,
    /// What the models have cost, by their `price`. It is null until a call is made, and where one has no price.
    pub cost: Option<f64>,
    pub routes: Vec<RouteView>,
    /// The forks that led to this campaign, oldest first.
    pub lineage: Vec<Lineage>,
    pub warnings: Vec<String>,
    pub claims: Vec<ClaimView>,
    /// Null unless the contract has `[improve]`.
    pub improve: Option<ImproveView>,
    /// The answer in words, once the root has a verdict.
    #[serde(skip)]
    pub answer: Option<AnswerText>,
    /// What had changed since the revision before.
    #[serde(skip)]
    pub change: Option<String>,
    /// Each repair's statement and the counterexample, with their labels.
    #[serde(skip)]
    pub findings: Vec<(String, String)>,
    /// `drafted_by` and `follows`, in words.
    #[serde(skip)]
    pub origins: Vec<String>,
    /// The table of a sweep, in inert lines.
    #[serde(skip)]
    pub measured: Vec<String>,
    /// What the headline says beside the verdict.
    #[serde(skip)]
    pub reservations: Vec<String>,
    /// Why not all of the record could be read. It is among the warnings too.
    #[serde(skip)]
    pub damage: Option<String>,
    /// The command that shows the output of a trial that has failed.
    #[serde(skip)]
    pub logs_command: Option<Vec<String>>,
    /// The HTTP status with which a provider has paused the campaign.
    #[serde(skip)]
    pub refused_with: Option<u16>,
    /// Whether it has a model or an agent, called or not.
    #[serde(skip)]
    pub has_model: bool,
    /// The trials that claims have through `trials_of`. Each is also among those of the claim that ran it.
    #[serde(skip)]
    pub borrowed_trials: u64,
    /// Whether an imported record does not say how long it ran.
    #[serde(skip)]
    pub is_time_unknown: bool,
}

impl Snapshot {
    pub const SCHEMA_VERSION: u32 = 1;

    pub fn read(record: &Record) -> Result<Self> {
        let mut fold = record.fold_from_checkpoint(false)?;
        let mut snapshot = Self::refresh(record, &mut fold);
        if let Some(sweep) = fold.state.attempts.last().filter(|attempt| attempt.evidence.is_a_sweep()) {
            snapshot.measured =
                sweep_table::lines(record, sweep).unwrap_or_else(|error| vec![literal(&error.to_string())]);
        }
        Ok(snapshot)
    }

    /// Brings `fold` up to date. Damage becomes a warning beside what can still be read.
    pub fn refresh(record: &Record, fold: &mut Fold) -> Self {
        // The runner is looked at first, so that one which ends just now is not taken for dead mid-way.
        let runner = RunnerView::of(&record.dir);
        let damage = fold.catch_up().err();
        let mut snapshot = Self::of(record, &fold.state, runner);
        snapshot.head = Some(fold.cursor.head.to_string());
        snapshot.pending_order = inbox::order(&record.dir).filter(|_| snapshot.phase == Phase::Running);
        if let Some(pulse) = Pulse::after(&record.dir, fold.cursor.head) {
            snapshot.updated_at = Some(pulse.recorded_at);
            snapshot.elapsed_wall_seconds = pulse.active_ms as f64 / 1000.0;
            snapshot.latest_heartbeat = Some(pulse.heartbeat);
            snapshot.heartbeat_is_current = snapshot.phase == Phase::Running;
        }
        // A runner that began after it was looked for may be in the middle of a row.
        let is_torn =
            || record.has_bytes_after(fold.cursor) && RunnerView::of(&record.dir).state == Liveness::Dead;
        snapshot.damage = match damage {
            Some(error) => Some(error.to_string()),
            None => {
                (snapshot.runner.state == Liveness::Dead && is_torn() && fold.step() == Ok(None)).then(|| {
                    format!("the line after row {} is not whole, and is no part of the record", snapshot.rows)
                })
            }
        };
        snapshot.warnings.splice(..0, snapshot.damage.clone());
        snapshot
    }

    pub fn of(record: &Record, state: &State, runner: RunnerView) -> Self {
        let budget = record.manifest.budget.with(&state.extra);
        let recall = |stored: &str| halt::recall(state, budget.wall, stored);
        let (phase, reason) = match &state.ended {
            Some(ended) => (ended.phase.into(), Some(recall(&ended.reason))),
            None if runner.state == Liveness::Alive => (Phase::Running, None),
            None if state.rows == 0 => (Phase::Initialized, None),
            None => match &state.paused {
                Some(paused) if paused.by == Pauser::Approval => {
                    (Phase::Paused, Some(approval::pause_reason(state)))
                }
                Some(paused) => (Phase::Paused, Some(recall(&paused.reason))),
                None => (Phase::Incomplete, state.stopped.as_deref().map(recall)),
            },
        };
        let borrowers = state.attempts.iter().filter(|attempt| attempt.lender.is_some());
        let claims = revision::claims(state, record.manifest.revision.as_ref());
        Self {
            pending_order: None,
            answer: AnswerText::of_verdict(state, &claims, record.manifest.revision.as_ref()),
            schema_version: Self::SCHEMA_VERSION,
            campaign_id: record.manifest.campaign_id.clone(),
            revision: record.manifest.revision_number(),
            change: record.manifest.revision.as_ref().map(|revision| revision.change.clone()),
            measured: Vec::new(),
            imported: None,
            phase,
            phase_label: phase.label().to_owned(),
            reason,
            paused_by: state.paused.as_ref().filter(|_| phase == Phase::Paused).map(|paused| paused.by),
            latest_heartbeat: state.heartbeat.as_ref().map(|(_, beat)| beat.clone()),
            heartbeat_is_current: phase == Phase::Running
                && state.heartbeat.as_ref().is_some_and(|(seq, _)| *seq == state.rows),
            // Tasks on Dask, which alone has hosts, end with their runner.
            cluster: state
                .queue
                .clone()
                .filter(|_| phase == Phase::Running || !phase.has_ended() && state.hosts.is_empty()),
            hosts: state.hosts.clone(),
            approval: ApprovalView::waiting(state).filter(|_| state.awaits_operator() && !phase.has_ended()),
            disputed: state.is_disputed,
            jobs: if phase.has_ended() { Vec::new() } else { JobView::all(state) },
            verdict: state.verdict().into(),
            headline: headline::headline(state),
            hypothesis: state.charter.hypothesis.clone(),
            driver_summary: state.summary.clone().filter(|_| state.has_had_a_driver()),
            drafted_by: state.charter.drafted_by.clone(),
            follows: state.charter.forerunner.as_ref().map(|earlier| earlier.campaign_id.clone()),
            findings: answer::findings(state),
            origins: answer::origins(state),
            runner,
            head: None,
            rows: state.rows,
            created_at: Some(record.manifest.created_at),
            updated_at: state.updated_at,
            iterations: state.iterations,
            action_counts: state.action_counts.clone(),
            current_action: activity::current_action(state).filter(|_| !phase.has_ended()),
            elapsed_wall_seconds: state.active_ms as f64 / 1000.0,
            configured_wall_seconds: Some(budget.wall.0.as_secs_f64()),
            configured_actions: Some(budget.actions),
            configured_tokens: Some(budget.tokens),
            configured_cost: budget.cost,
            token_usage: TokenUsage::of(&state.tokens),
            cost: usage::cost(&state.tokens),
            routes: RouteView::all(state),
            lineage: state.lineage.clone(),
            warnings: warning::all(state),
            reservations: headline::reservations(state),
            damage: None,
            has_model: usage::has_model(record, state),
            borrowed_trials: borrowers.map(|attempt| attempt.trials().min(attempt.rule.planned)).sum(),
            is_time_unknown: false,
            progress: Progress::of(state, phase == Phase::Running).filter(|_| !phase.has_ended()),
            logs_command: logs::command(record, state),
            refused_with: state.paused.as_ref().and_then(|paused| paused.status),
            claims,
            improve: ImproveView::of(state),
        }
    }

    /// The answer in a line, with a word of warning if it rests on a part of the record alone.
    #[cfg(feature = "tui")]
    pub fn guarded_headline(&self) -> String {
        self.guarded(&self.headline)
    }

    pub fn guarded(&self, headline: &str) -> String {
        let mark = if self.damage.is_some() { "warning: the record is damaged · " } else { "" };
        format!("{mark}{headline}")
    }

    /// What an order that is not yet obeyed waits for.
    pub fn pending_note(&self) -> Option<&'static str> {
        Some(match self.pending_order? {
            Order::Pause => "a pause is pending: the work in flight ends first, and no more begins",
            Order::Cancel => "a cancel is pending: the work in flight is being stopped",
        })
    }

    /// The root's status for a list, with any retraction or dispute.
    pub fn qualified_verdict(&self) -> String {
        match self.reservations.join(", ") {
            none if none.is_empty() => self.verdict.to_string(),
            marks => format!("{} ({marks})", self.verdict),
        }
    }

    /// What waits for the operator, where the reason for a pause does not say so.
    pub fn unsaid_question(&self) -> Option<String> {
        let waiting = self.approval.as_ref().filter(|_| self.paused_by != Some(Pauser::Approval))?;
        Some(format!("waiting for `inquest approve`: {}", waiting.question))
    }

    /// Each retraction in a line, with its claim.
    pub fn retractions(&self) -> Vec<String> {
        let of = |claim: &ClaimView| {
            Vec::from_iter(claim.retractions.iter().map(|one| format!("{}: {}", claim.id, one.describe())))
        };
        self.claims.iter().flat_map(of).collect()
    }

    /// Who drafted it or what it follows, what a revision has changed, or where a fork came from and what its parents went on to decide.
    pub fn descent(&self) -> Vec<String> {
        let revision = self.change.iter().map(|change| format!("revision {}: {change}", self.revision));
        self.origins
            .iter()
            .cloned()
            .chain(revision)
            .chain(self.lineage.iter().flat_map(rows::lineage))
            .collect()
    }

    /// Why it stands still or has ended, unless it is complete.
    pub fn halt_reason(&self) -> Option<String> {
        let reason = self.reason.as_ref().filter(|_| self.phase != Phase::Completed)?;
        let by = self.paused_by.map(|by| format!("paused by {by}: ")).unwrap_or_default();
        Some(by + reason)
    }

    /// Its cluster's queue and workers, in inert lines.
    pub fn cluster_lines(&self) -> Vec<String> {
        let hosts = (!self.hosts.is_empty()).then(|| rows::hosts(&self.hosts)).into_iter().flatten();
        self.cluster.iter().map(rows::queue).chain(hosts.map(|line| format!("workers: {line}"))).collect()
    }

    /// The heartbeat of a wait that still goes on.
    pub fn current_heartbeat(&self) -> Option<&Heartbeat> {
        self.latest_heartbeat.as_ref().filter(|_| self.heartbeat_is_current)
    }

    /// The trials of all claims, each counted once.
    pub fn trials(&self) -> u64 {
        let of_claims: u64 = self.claims.iter().map(|claim| claim.evidence_count).sum();
        of_claims.saturating_sub(self.borrowed_trials)
    }

    /// "3.1 s of 10 min · 18 trials · no model".
    pub fn spending(&self) -> String {
        let span = |seconds: f64| millis((seconds * 1000.0) as u64);
        let budget =
            self.configured_wall_seconds.map(|seconds| format!(" of {}", span(seconds))).unwrap_or_default();
        let noun = if self.imported.is_some() { "evidence record" } else { "trial" };
        let trials = count(self.trials(), noun);
        let cost = usage::describe_cost(self.cost, self.configured_cost);
        let time = match self.is_time_unknown {
            true => "time unknown".to_owned(),
            false => format!("{}{budget}", span(self.elapsed_wall_seconds)),
        };
        format!("{time} · {trials} · {}{cost}", self.token_usage.describe(self.has_model))
    }
}
