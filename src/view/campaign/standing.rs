//! Whether a campaign is at work, and what its operator should do next.

use serde::Serialize;

use super::snapshot::{Phase, Snapshot};
use crate::base::text::{command_line, count, named_enum};
use crate::ledger::event::Pauser;
use crate::process::identity::Liveness;
use crate::store::inbox::Order;

named_enum! {
    Condition { Running = "running", Waiting = "waiting", Paused = "paused", Dead = "dead", Answered = "answered", Ended = "ended" }
}

#[derive(Serialize)]
pub struct Standing {
    pub condition: Condition,
    pub sign: &'static str,
    pub title: &'static str,
    pub reason: Option<String>,
    /// What to do, and the command that does it.
    pub step: Option<&'static str>,
    pub command: Option<String>,
    /// Whether a page that has controls offers that step.
    pub has_a_button: bool,
}

impl Standing {
    /// `place` is how a command names the campaign.
    pub fn of(run: &Snapshot, place: &str) -> Self {
        let resume = |step| Some((step, "resume"));
        let (condition, title, next) = match run.phase {
            _ if run.approval.is_some() => (
                Condition::Waiting,
                "Waiting for approval",
                Some(("Grant it, or deny it with --deny:", "approve")),
            ),
            Phase::Running => match run.pending_order {
                Some(Order::Pause) => (Condition::Running, "Pausing", None),
                Some(Order::Cancel) => (Condition::Running, "Cancelling", None),
                None => (Condition::Running, "Running", None),
            },
            Phase::Completed => (Condition::Answered, "Completed", None),
            Phase::Cancelled => (Condition::Ended, "Cancelled", Some(("A fork goes on from here:", "fork"))),
            Phase::BudgetExhausted => {
                (Condition::Ended, "Out of budget", Some(("A fork goes on with a new budget:", "fork")))
            }
            Phase::Unresolved => {
                (Condition::Ended, "Ended without an answer", Some(("See what is missing:", "explain")))
            }
            Phase::Failed => (Condition::Ended, "Failed", Some(("See what went wrong:", "explain"))),
            _ if run.runner.state == Liveness::Unknown => (
                Condition::Waiting,
                "Started on another machine",
                resume("Its runner cannot be seen from here. If that is gone, take over:"),
            ),
            Phase::Paused => match run.paused_by {
                Some(Pauser::Outage | Pauser::Provider | Pauser::Equipment | Pauser::Stall) => {
                    (Condition::Paused, "Paused by a fault", resume("Once that is mended, go on:"))
                }
                _ => (Condition::Paused, "Paused", resume("Nothing runs until you go on:")),
            },
            Phase::Initialized => (Condition::Paused, "Not started", resume("Start it:")),
            Phase::Incomplete => (
                Condition::Dead,
                "Stopped: its runner is gone",
                resume("Nothing that was recorded is lost. Go on:"),
            ),
        };
        let sign = match condition {
            Condition::Running => "▶",
            Condition::Waiting => "?",
            Condition::Paused => "‖",
            Condition::Dead => "!",
            Condition::Answered | Condition::Ended => "■",
        };
        let next = next.filter(|_| run.imported.is_none());
        let command = |verb| {
            let more: &[&str] = if verb == "fork" { &["--output", "NEW"] } else { &[] };
            command_line(&[&["inquest", verb, place], more].concat())
        };
        let question = run.approval.as_ref().map(|waiting| waiting.question.clone());
        let reason = question.or(run.reason.clone().map(String::from)).filter(|_| {
            run.phase != Phase::Completed
                && (run.approval.is_some() || run.paused_by != Some(Pauser::Operator))
        });
        Self {
            condition,
            sign,
            title,
            reason: reason.or(run.pending_note().map(str::to_owned)),
            step: next.map(|(step, _)| step),
            has_a_button: next.is_some_and(|(_, verb)| verb != "explain"),
            command: next.map(|(_, verb)| command(verb)),
        }
    }
}

/// How far its trials have got. Only one that runs has any time left.
pub fn progress(run: &Snapshot) -> Option<String> {
    run.progress.as_ref().map(|progress| match run.phase {
        Phase::Running => format!("trials: {}", progress.describe()),
        _ => format!("trials: {} finished, {} invalid", progress.share(), progress.invalid),
    })
}

/// Why `run` should be looked at, if it should.
#[cfg_attr(not(feature = "web"), expect(dead_code))]
pub fn attention(run: &Snapshot) -> Option<String> {
    let invalid =
        run.progress.as_ref().filter(|_| run.improve.is_none()).map_or(0, |progress| progress.invalid);
    Some(match run.phase {
        _ if run.damage.is_some() => "its record is damaged".to_owned(),
        _ if run.imported.is_some() => return None,
        _ if run.approval.is_some() => "it waits for your answer".to_owned(),
        _ if run.disputed => "the driver disputes its answer".to_owned(),
        Phase::Incomplete if run.runner.state == Liveness::Dead => "it needs a resume".to_owned(),
        Phase::Paused if run.paused_by != Some(Pauser::Operator) => run.reason.clone()?.into(),
        Phase::Failed => run.reason.clone()?.into(),
        Phase::Running if invalid > 0 => format!("{} so far", count(invalid, "invalid trial")),
        _ => return None,
    })
}
