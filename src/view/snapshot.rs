//! One campaign at one moment. Its JSON form is `status --json`.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::text::{count, named_enum};
use crate::base::units::millis;
use crate::ledger::event::Lineage;
use crate::ledger::event::Queue;
use crate::ledger::event::{Ending, Heartbeat, Pauser};
use crate::ledger::overview::{self, ClaimView, TokenUsage};
use crate::ledger::state::State;
use crate::process::identity::Liveness;
use crate::store::foreign;
use crate::store::record::{Fold, Record};
use crate::store::supervisor::Supervisor;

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
    /// What kind of Simjecture record this is, if it is one. Its verdicts are imported and not recomputed.
    pub imported: Option<String>,
    pub phase: Phase,
    pub phase_label: String,
    /// Why the campaign ended or stands still.
    pub reason: Option<String>,
    pub paused_by: Option<Pauser>,
    /// The root's status.
    pub verdict: String,
    /// The answer in a line.
    pub headline: String,
    pub hypothesis: String,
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
    pub latest_heartbeat: Option<Heartbeat>,
    /// Whether that heartbeat is of a wait that still goes on.
    pub heartbeat_is_current: bool,
    /// The running attempt's tasks in a cluster, when its runner last looked.
    pub cluster: Option<Queue>,
    pub elapsed_wall_seconds: f64,
    pub configured_wall_seconds: Option<f64>,
    pub configured_actions: Option<u64>,
    pub configured_tokens: Option<u64>,
    pub token_usage: TokenUsage,
    /// The forks that led to this campaign, oldest first.
    pub lineage: Vec<Lineage>,
    pub warnings: Vec<String>,
    pub claims: Vec<ClaimView>,
}

impl Snapshot {
    pub const SCHEMA_VERSION: u32 = 1;

    pub fn read(dir: &Path) -> Result<Self> {
        let record = match Record::open(dir) {
            Ok(record) => record,
            Err(error) => {
                return foreign::detect(dir).map(|kind| super::imported::read(dir, kind)).ok_or(error);
            }
        };
        Ok(Self::refresh(&record, &mut record.fold_from_checkpoint(false)?))
    }

    /// Brings `fold` up to date. Damage becomes a warning beside what can still be read.
    pub fn refresh(record: &Record, fold: &mut Fold) -> Self {
        // The runner is looked at first, so that one which ends just now is not taken for dead mid-way.
        let runner = RunnerView::of(&record.dir);
        let damage = fold.catch_up().err();
        let mut snapshot = Self::of(record, &fold.state, runner);
        snapshot.head = Some(fold.reader.cursor.head.to_string());
        snapshot.warnings.extend(damage.map(|error| error.to_string()));
        snapshot
    }

    pub fn of(record: &Record, state: &State, runner: RunnerView) -> Self {
        let (phase, reason) = match &state.ended {
            Some(ended) => (ended.phase.into(), Some(ended.reason.clone())),
            None if runner.state == Liveness::Alive => (Phase::Running, None),
            None if state.rows == 0 => (Phase::Initialized, None),
            None => match &state.paused {
                Some(paused) => (Phase::Paused, Some(paused.reason.clone())),
                None => (Phase::Incomplete, state.stopped.clone()),
            },
        };
        let budget = &record.manifest.budget;
        Self {
            schema_version: Self::SCHEMA_VERSION,
            campaign_id: record.manifest.campaign_id.clone(),
            imported: None,
            phase,
            phase_label: phase.label().to_owned(),
            reason,
            paused_by: state.paused.as_ref().filter(|_| phase == Phase::Paused).map(|paused| paused.by),
            latest_heartbeat: state.heartbeat.as_ref().map(|(_, beat)| beat.clone()),
            heartbeat_is_current: phase == Phase::Running
                && state.heartbeat.as_ref().is_some_and(|(seq, _)| *seq == state.rows),
            cluster: state.queue.clone().filter(|_| !phase.has_ended()),
            verdict: state.verdict().to_string(),
            headline: overview::headline(state),
            hypothesis: state.charter.hypothesis.clone(),
            runner,
            head: None,
            rows: state.rows,
            created_at: Some(record.manifest.created_at),
            updated_at: state.updated_at,
            iterations: state.iterations,
            action_counts: state.action_counts.clone(),
            current_action: state
                .pending
                .as_ref()
                .filter(|_| !phase.has_ended())
                .map(|pending| pending.request.describe()),
            elapsed_wall_seconds: state.active_ms as f64 / 1000.0,
            configured_wall_seconds: Some(budget.wall.0.as_secs_f64()),
            configured_actions: Some(budget.actions),
            configured_tokens: Some(budget.tokens),
            token_usage: TokenUsage::of(&state.tokens),
            lineage: state.lineage.clone(),
            warnings: state.warnings.clone(),
            claims: ClaimView::all(state),
        }
    }

    /// Where a fork came from, and what its parents went on to decide.
    pub fn descent(&self) -> Vec<String> {
        self.lineage.iter().flat_map(|from| from.lines()).collect()
    }

    /// "3.1 s of 10 min · 18 trials · no model".
    pub fn cost(&self) -> String {
        let span = |seconds: f64| millis((seconds * 1000.0) as u64);
        let budget =
            self.configured_wall_seconds.map(|seconds| format!(" of {}", span(seconds))).unwrap_or_default();
        let noun = if self.imported.is_some() { "evidence record" } else { "trial" };
        let trials = count(self.claims.iter().map(|claim| claim.evidence_count).sum(), noun);
        format!("{}{budget} · {trials} · {}", span(self.elapsed_wall_seconds), self.token_usage.describe())
    }
}
