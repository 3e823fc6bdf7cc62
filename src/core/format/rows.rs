//! Each kind of row as it is stored. A field is never renamed or removed, and a new one has a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::verdict::StoredVerdict;
use crate::base::digest::Digest;
use crate::base::json::is_default;
use crate::base::path::RelPath;
use crate::base::units::{Size, Span};
use crate::evidence::arm_run::ArmRun;
use crate::evidence::cases::Case;
use crate::evidence::caution::TemplateNames;
use crate::evidence::domain::KnownViolation;
use crate::evidence::files::{FileRef, Files, Layout};
use crate::evidence::metrics::Metrics;
use crate::evidence::reading::place::Places;
use crate::evidence::stages::StageRun;
use crate::evidence::trial::{Exit, Interruption, Outcome, Role, Steered};
use crate::ledger::action::{DriverKind, Request};
use crate::ledger::approval::Consent;
use crate::ledger::budget::{Budget, Jobs};
use crate::ledger::card::{Answered, Choice, Opinion, Ruling};
use crate::ledger::circumstances::{Circumstances, ReusedFrom};
use crate::ledger::claim::{Approver, ClaimId};
use crate::ledger::cluster::{DaskCluster, HostStanding};
use crate::ledger::event::{
    self, AgentEvent, Call, Ending, Event, Lineage, NativeReply, Pauser, Runtime, StoredPicture,
};
use crate::ledger::job::JobNumber;
use crate::ledger::route::{Lesson, Protocol};
use crate::ledger::semantics::Semantics;
use crate::ledger::usage::{Exchange, Usage};

fn by_runner() -> Interruption {
    Interruption::Runner
}

/// Declares each kind once: its name, its stored type, and the event that it is converted from and to.
/// The fields under `optional` are left out while they have their default.
macro_rules! rows {
    ($($kind:literal: $stored:ident for $variant:ident($event:path) {
        $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)?
    } $(optional { $($optional:ident: $optional_type:ty),* $(,)? })?)*) => {
        #[derive(Serialize)]
        #[serde(tag = "kind")]
        pub enum StoredEvent {
            $(#[serde(rename = $kind)] $variant($stored),)*
            #[serde(rename = "verdict")]
            Decided(StoredVerdict),
        }

        impl From<Event> for StoredEvent {
            fn from(event: Event) -> Self {
                match event {
                    $(Event::$variant(event) => Self::$variant(event.into()),)*
                    Event::Decided(decided) => Self::Decided(decided.into()),
                }
            }
        }

        /// Reads the fields of a row of `kind`.
        pub fn parse(kind: &str, line: &[u8]) -> serde_json::Result<Event> {
            Ok(match kind {
                $($kind => Event::$variant(serde_json::from_slice::<$stored>(line)?.into()),)*
                "verdict" => Event::Decided(serde_json::from_slice::<StoredVerdict>(line)?.into()),
                _ => return Err(serde::de::Error::custom(format!("unknown kind of row `{kind}`"))),
            })
        }

        $(
            #[derive(Serialize, Deserialize)]
            pub struct $stored {
                $($(#[$meta])* $field: $type,)*
                $($(#[serde(default, skip_serializing_if = "is_default")] $optional: $optional_type,)*)?
            }

            impl From<$event> for $stored {
                fn from(event: $event) -> Self {
                    let $event { $($field,)* $($($optional,)*)? } = event;
                    Self { $($field,)* $($($optional,)*)? }
                }
            }

            impl From<$stored> for $event {
                fn from(stored: $stored) -> Self {
                    let $stored { $($field,)* $($($optional,)*)? } = stored;
                    Self { $($field,)* $($($optional,)*)? }
                }
            }
        )*
    };
}

rows! {
    "format": StoredFormat for FormatChanged(event::FormatChanged) { version: u32, semantics: Semantics }
    "started": StoredStart for Started(event::Started) { version: String, sandbox: String }
    "recovered": StoredRecovery for Recovered(event::Recovered) { offset: u64, bytes: u64, tail: Digest }
    "heartbeat": StoredHeartbeat for Heartbeat(event::Heartbeat) {
        waiting_for: String,
        elapsed_seconds: f64,
        stdout_bytes: u64,
        stderr_bytes: u64,
        cpu_seconds: f64,
        memory_bytes: u64,
    }
    "advice": StoredAdvice for Advice(event::Advice) { id: String, text: String }
    "extended": StoredExtension for Extended(event::Extended) { id: String, wall_ms: u64, actions: u64, tokens: u64 } optional { cost: f64, budget: Option<Box<Budget>>, jobs: Option<Jobs>, dask: Option<Box<DaskCluster>>, command: Option<Span>, memory: Option<Size>, raises_limits: bool }
    "retry": StoredRetry for Retry(event::Retry) {
        route: String,
        error: String,
        wait_ms: Option<u64>,
        usage: Option<Usage>,
    } optional { estimated_tokens: u64, cost: Option<f64> }
    "trials_interrupted": StoredInterruption for TrialsInterrupted(event::TrialsInterrupted) {
        count: u64,
        #[serde(default = "by_runner")]
        cause: Interruption,
    } optional { index: Option<u64>, setback: bool }
    "paused": StoredPause for Paused(event::Paused) {
        by: Pauser,
        reason: String,
    } optional { intervention: Option<String>, status: Option<u16> }
    "stopped": StoredStop for Stopped(event::Stopped) { reason: String }
    "runtime": StoredRuntime for RuntimeUsed(event::RuntimeUsed) { runtime: Runtime }
    "briefing": StoredBriefing for Briefed(event::Briefed) { from_seq: u64, text: String }
    "assistant": StoredTurn for Assistant(event::Assistant) { text: String, calls: Vec<Call>, exchange: Exchange } optional { reply: Option<NativeReply> }
    "notice": StoredNotice for Notice(event::Notice) { text: String, about_stall: bool } optional { news_through: Option<u64> }
    "protocol": StoredProtocol for ProtocolChanged(event::ProtocolChanged) { protocol: Protocol, reason: String } optional { route: Option<String> }
    "lesson": StoredLesson for Learned(event::Learned) { route: String, lesson: Lesson, reason: String } optional { window: Option<u64> }
    "action": StoredIntent for Intent(event::Intent) {
        actor: DriverKind,
        request: Request,
    } optional { base: Option<Digest> }
    "result": StoredResult for Acted(event::Acted) {
        ok: bool,
        text: String,
    } optional {
        interrupted: bool,
        idle: bool,
        changes: BTreeMap<RelPath, Option<FileRef>>,
        advice_through: Option<u64>,
        news_through: Option<u64>,
        job: Option<JobNumber>,
        picture: Option<StoredPicture>,
    }
    "job_stopped": StoredJobStop for JobStopped(event::JobStopped) { job: JobNumber }
    "job_ended": StoredJobEnd for JobEnded(event::JobEnded) {
        job: JobNumber,
        text: String,
    } optional { changes: BTreeMap<RelPath, Option<FileRef>> }
    "approval": StoredApproval for Approval(event::Approval) {
        request: u64,
        consent: Consent,
        by: Approver,
        message: Option<String>,
        text: String,
    } optional { exchange: Option<Exchange> }
    "committed": StoredCommit for Committed(event::Committed) { claim: ClaimId, attempt: u32, files: Files } optional {
        in_templates: TemplateNames,
        known: Vec<KnownViolation>,
        final_trials: Option<u64>,
        finalist: Option<usize>,
    }
    "seeded": StoredSeed for Seeded(event::Seeded) { entropy: Digest }
    "setup": StoredSetup for Built(event::Built) {
        exit: Exit,
        error: Option<String>,
        files: Files,
        stdout: Option<Digest>,
        stderr: Option<Digest>,
    } optional {
        layout: Option<Layout>,
        stage: Option<StageRun>,
        identity: Option<Digest>,
        reused_from: Option<String>,
        duration_ms: u64,
        was_resumed: bool,
        host: Option<String>,
    }
    "queue": StoredQueue for Queue(event::Queue) { queued: u64, running: u64 } optional { reason: Option<String> }
    "hosts": StoredHosts for Hosts(event::Hosts) { hosts: Vec<HostStanding> }
    "proposed": StoredProposal for Proposed(event::Proposed) { index: u64, case: Case }
    "paced": StoredPace for Paced(event::Paced) { is_short: bool, reserve_ms: u64 }
    "trials_started": StoredTrialStart for TrialsStarted(event::TrialsStarted) { through: u64 } optional { circumstances: Option<Circumstances> }
    "trial": StoredTrial for Trial(event::Trial) {
        claim: ClaimId,
        attempt: u32,
        index: u64,
        role: Role,
        case: Case,
        seed: u32,
        outcome: Outcome,
        metrics: Option<Metrics>,
        exit: Exit,
        duration_ms: u64,
        sandbox: String,
        runtime: String,
    } optional {
        shrinking: bool,
        steered: Option<Steered>,
        reason: Option<String>,
        stdout: Option<Digest>,
        stderr: Option<Digest>,
        output: Option<Digest>,
        judge_log: Option<Digest>,
        kept: Files,
        unkept: Option<u64>,
        places: Places,
        identity: Option<Digest>,
        reused_from: Option<ReusedFrom>,
        arm_order: Vec<String>,
        arms: Vec<ArmRun>,
        failed_stage: Option<u32>,
        is_cut: bool,
        was_resumed: bool,
        host: Option<String>,
    }
    "search_cut": StoredSearchCut for SearchCut(event::SearchCut) { reserve_ms: u64 }
    "review_plan": StoredReviewPlan for ReviewPlanned(event::ReviewPlanned) { plan: Vec<Choice> }
    "review_answer": StoredAnswer for Answered(Answered) {
        skill: String,
        question: usize,
        answer: Opinion,
        reason: String,
        citations: Vec<String>,
        exchange: Option<Exchange>,
    }
    "review": StoredRuling for Reviewed(event::Reviewed) { ruling: Ruling }
    "agent": StoredAgentNews for AgentNews(event::AgentNews) { event: AgentEvent, detail: String, usage: Option<Usage> }
    "forked": StoredFork for Forked(event::Forked) {
        lineage: Lineage,
        seed: u64,
        statistical_attempts: u64,
        continues: bool,
        lost: Vec<String>,
    } optional { max_trials: Option<u64> }
    "ended": StoredEnding for Ended(event::Ended) {
        phase: Ending,
        reason: String,
    } optional { reports: BTreeMap<String, Digest> }
}
