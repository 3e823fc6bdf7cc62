//! Why a runner left, in words.

use super::{approval, trial, verdict};
use crate::base::phrase::{Argument, Mention, Operation, Phrase, phrase};
use crate::base::text::{count, number};
use crate::base::units::{Span, millis};
use crate::evidence::contract::Evidence;
use crate::evidence::trial::Interruption;
use crate::ledger::claim::Status;
use crate::ledger::event::Ending;
use crate::ledger::halt::{ClusterTrouble, Departure, Halt};
use crate::ledger::state::State;
use crate::store::layout::AGENT_LOG;
use crate::view::campaign::gain;
use crate::view::told::refusal;

const RESTORE: &str = "and repeat the launch with --resume";
const STALLED: &str = "were refused or brought nothing new";

/// The reason as the record holds it.
pub fn reason(state: &State, halt: &Halt) -> String {
    phrase_of(state, halt).into()
}

/// A stored reason with its mentions. A row holds only the text, so that must be just what a halt would say now.
pub fn recall(state: &State, wall: Span, stored: &str) -> Phrase {
    let with_mentions = [Halt::Operator, Halt::PlanOver(None), Halt::WallSpent(wall)];
    let mut phrases = with_mentions.iter().map(|halt| phrase_of(state, halt));
    phrases.find(|phrase| **phrase == *stored).unwrap_or_else(|| stored.into())
}

fn phrase_of(state: &State, halt: &Halt) -> Phrase {
    let plain = match halt {
        Halt::StartFailed => gain::standing(state).unwrap_or_default(),
        Halt::NoGain(cause) => no_gain(state, cause),
        _ if state.improvement().is_some() && state.is_answered() && halt.departure(true) == Departure::End(Ending::Completed) => {
            let has_gain = state.verdict() == Status::Supported;
            if has_gain { "the final test has confirmed a gain" } else { "the front is measured" }.to_owned()
        }
        Halt::DriverAbsent if state.takes_candidates() && !state.dialogue.has_guest => {
            "candidates need a driver: add a [model] or an [agent], or take it up with `inquest mcp` or `inquest serve`".to_owned()
        }
        Halt::Answered => "the completion policy is met".to_owned(),
        Halt::GaveUp => "the driver gave up".to_owned(),
        Halt::PlanOver(Some(blocked)) => refusal::explain(state, blocked).to_string(),
        Halt::PlanOver(None) => return plan_over(state),
        Halt::PlanRefused(told) => format!("the plan was {told}"),
        Halt::Cancelled => "the operator cancelled it".to_owned(),
        Halt::Revised => "the next revision took its place".to_owned(),
        Halt::WallSpent(wall) if state.awaits_final_test() => {
            let spent = format!("the wall budget of {wall} is spent before the final test is done; ");
            return phrase![spent, Operation::Fork, " goes on with it"];
        }
        Halt::WallSpent(wall) => format!("the wall budget of {wall} is spent"),
        Halt::DeadlinePassed(deadline) => format!("the deadline {deadline} has passed"),
        Halt::ActionsSpent(most) => format!("the budget of {most} actions is spent"),
        Halt::TokensSpent(most) => format!("the budget of {most} tokens is spent"),
        Halt::CostSpent(most) => format!("the cost budget of {} is spent", number(*most)),
        Halt::Operator => return phrase![Operation::Resume, ", or ", Mention::ResumingLaunch, ", goes on"],
        Halt::Approval => return approval::pause_reason(state),
        Halt::Intervention(number) => format!("intervention {number} of the launch contract asks for it"),
        Halt::ModelStalled(turns) => format!("the model has stalled: its last {turns} turns {STALLED}"),
        Halt::AgentStalled(actions) => format!("the agent has stalled: its last {actions} actions {STALLED}"),
        Halt::AgentLeft { times, code, last_words } => format!(
            "the agent left {times} times in a row with nothing done, last with code {code}; see {AGENT_LOG}; its last words: {last_words}"
        ),
        Halt::Provider { message, .. } => message.clone(),
        Halt::DataChanged(versions) => {
            let [then, now] = &**versions;
            format!(
                "{} has changed: it was {}, and is {}; restore it, {RESTORE}",
                relied_on(&then.name).0,
                then.label(),
                now.label()
            )
        }
        Halt::DataUnreadable(error) => format!("{error}; restore the data set, {RESTORE}"),
        Halt::Machine { claim, cause, detail } => {
            let what = match claim {
                Some(claim) => {
                    format!("the machine keeps interrupting the trials of `{claim}`, last because")
                }
                None => "the driver's command was interrupted, because".to_owned(),
            };
            let said = if detail.is_empty() { String::new() } else { format!(" ({detail})") };
            format!("{what} {}{said}; {}, and resume", trial::interruption(*cause), remedy(*cause))
        }
        Halt::DiskFull => format!("the disk stays full; {}, and resume", remedy(Interruption::DiskFull)),
        Halt::Cluster(scheduler, trouble) => cluster(scheduler, trouble),
        Halt::Signal(signal) => format!("the runner got {signal}"),
        Halt::DriverAbsent => {
            "its driver is an MCP client or a program, which must take it up again".to_owned()
        }
        Halt::ClientLeft => "the MCP client left, or a signal came".to_owned(),
        Halt::OwnerLeft => "the program that was driving it stopped before the end".to_owned(),
    };
    plain.into()
}

/// Why a campaign that only its contract drives has no answer, and the way on.
fn plan_over(state: &State) -> Phrase {
    let needs_more_trials = || {
        let latest = state.claims.first().and_then(|root| state.attempts_of(root).last());
        latest.is_some_and(|attempt| attempt.can_go_on_to(u64::MAX))
    };
    match state.verdict() {
        Status::Falsified => "the hypothesis is falsified, and no repair of it is supported; \
             add a [[claim]] that repairs it, or a [model] that looks for one, and run again"
            .into(),
        _ if state.charter.plan.evidence().any(Evidence::is_a_sweep) => "not every case was measured".into(),
        _ if needs_more_trials() => {
            phrase![
                "the trials ran out before they settled the hypothesis; ",
                Mention::OperationWith(Operation::Fork, Argument::MaxTrials),
                " goes on from them"
            ]
        }
        _ => "the contract's tests did not settle the hypothesis; \
             see why with `inquest explain`, mend that, and run again"
            .into(),
    }
}

fn no_gain(state: &State, cause: &Halt) -> String {
    let tried = count(state.candidates_tried(), "candidate");
    let why = match (state.final_test().and_then(verdict::standing), state.search.cut_for_ms, cause) {
        (Some((_, reason)), ..) => reason,
        (None, Some(reserve), _) if state.candidates_tried() == 0 => {
            format!(
                "a final test needs {}, which left no time for a candidate; raise `wall`",
                millis(reserve)
            )
        }
        (None, Some(reserve), _) => {
            format!(
                "none of {tried} was kept before only the {} that a final test needs were left",
                millis(reserve)
            )
        }
        (None, None, Halt::Answered | Halt::GaveUp) => format!("none of {tried} was kept"),
        (None, None, other) => format!("none of {tried} was kept, and {}", reason(state, other)),
    };
    format!("no confirmed gain: {why}")
}

/// What the record's runtime `name` is, and how to get it back.
pub fn relied_on(name: &str) -> (&'static str, &'static str) {
    match name.split_once(':') {
        Some(("data", _)) => ("a data set", "restore it"),
        Some(("code", _)) => ("an editable install", "restore its source, and put its Python first on PATH"),
        Some(("libraries", _)) => ("a folder of libraries", "restore it"),
        _ => ("the runtime", "put the original first on PATH (cron's PATH is short)"),
    }
}

fn remedy(cause: Interruption) -> &'static str {
    match cause {
        Interruption::DiskFull => "free some space",
        Interruption::NoSandbox => "see `inquest doctor` and `ulimit -u`",
        Interruption::DataTouched => "find what writes to it",
        _ => "find out whether the machine or the program does that",
    }
}

fn cluster(scheduler: &str, trouble: &ClusterTrouble) -> String {
    match trouble {
        ClusterTrouble::Refused(cause) => format!("{scheduler} refuses the jobs: {cause}"),
        ClusterTrouble::OutOfReach(cause) => format!("{scheduler} is out of reach: {cause}"),
        ClusterTrouble::Stuck(reason) => format!(
            "Slurm keeps the tasks pending for the reason {reason}, which waiting does not clear, so they were cancelled; \
             mend that at the site and resume, or fork with other settings"
        ),
        ClusterTrouble::TaskFailed(said) => format!("a Slurm task could not run its trials: {said}"),
        ClusterTrouble::NoFitWorker(cause) => {
            format!("no worker can run the trials: {cause}; mend that, and resume")
        }
        ClusterTrouble::Losses { index, times, cause: Some(cause), .. } => {
            format!(
                "{scheduler} lost {} {times} times, last because {cause}; mend that, and resume",
                lost(*index)
            )
        }
        ClusterTrouble::Losses { index, times, were_seen: true, .. } => {
            format!(
                "Slurm lost {} {times} times; choose a partition without preemption, or shorter trials",
                lost(*index)
            )
        }
        ClusterTrouble::Losses { index, times, .. } => format!(
            "Slurm took {} {times} times and never listed it; if the jobs go to another cluster, name it with --clusters in `options`",
            lost(*index)
        ),
    }
}

/// What is added to an ending's reason when its jobs could not be cancelled.
pub fn jobs_left(name: &str) -> String {
    format!("; Slurm could not be reached, so run `scancel --name={name}`")
}

fn lost(trial: Option<u64>) -> String {
    trial.map_or("a stage".to_owned(), |index| format!("trial {}", index + 1))
}
