//! One trial, in words.

use crate::base::error::{Error, ErrorKind};
use crate::base::text::clip;
use crate::evidence::check::Unusable;
use crate::evidence::contract::Evidence;
use crate::evidence::metrics;
use crate::evidence::outcome::Classification;
use crate::evidence::trial::{Interruption, Outcome, Role};
use crate::exec::backend::collect::{Judgement, Symptom};
use crate::exec::command::MachineFault;
use crate::ledger::event::Trial;

/// Why a trial has its outcome, unless that is a pass.
pub fn reason(evidence: &Evidence, judgement: &Judgement) -> Option<String> {
    let cause = match &judgement.classification {
        Classification::Pass => return None,
        Classification::Violation(check) | Classification::Ineligible(check) => format!("not {check}"),
        Classification::Failed(exit) => format!("the program {exit}"),
        Classification::NoResult => match &evidence.output {
            Some(path) => format!("the program left no result in `{path}`"),
            None => "no line of stdout is a JSON object".to_owned(),
        },
        Classification::Unusable(Unusable::Missing(metric)) => format!("the metric `{metric}` is missing"),
        Classification::Unusable(Unusable::NotFinite { metric, value }) => {
            format!("the metric `{metric}` is not finite ({value})")
        }
        Classification::Unusable(Unusable::Incomparable { check, value }) => {
            format!(
                "the metric `{}` is {}, which `{check}` cannot compare",
                check.metric,
                clip(&value.to_string(), 60)
            )
        }
    };
    let symptom = match &judgement.symptom {
        None => return Some(cause),
        Some(Symptom::Said(line)) => format!("stderr: {line}"),
        Some(Symptom::NoFile) => "there is no such file".to_owned(),
        Some(Symptom::EmptyFile) => "it is empty".to_owned(),
        Some(Symptom::NotCsv) => {
            "as CSV, it needs a header that names the checked metrics, and a whole last row".to_owned()
        }
        Some(Symptom::NotJson(error)) => format!("it is not a JSON object: {}", clip(error, 120)),
    };
    Some(format!("{cause} ({symptom})"))
}

/// Its role, for people, who should not take a step of shrinking for one of the cases.
pub fn purpose(trial: &Trial) -> &'static str {
    if trial.shrinking && trial.role == Role::Case { "shrink" } else { trial.role.name() }
}

/// Its metrics or, if it is invalid, the reason.
pub fn result(trial: &Trial) -> String {
    let found = trial.metrics.as_ref().filter(|_| trial.outcome != Outcome::Invalid);
    found.map(metrics::describe).or(trial.reason.clone()).unwrap_or_default()
}

pub fn interruption(cause: Interruption) -> &'static str {
    match cause {
        Interruption::Runner => "the runner stopped",
        Interruption::DiskFull => "the disk was full",
        Interruption::NoSandbox => "the sandbox could not start",
        Interruption::WardenKilled => "the process that guards the command was killed",
        Interruption::DataTouched => "a data set was written to",
        Interruption::Moved => "the run directory was moved",
        Interruption::Cluster => "the scheduler lost the task",
    }
}

/// The error of a command that cannot simply run its trial again.
pub fn fault(fault: &MachineFault) -> Error {
    let said = if fault.detail.is_empty() { String::new() } else { format!(" ({})", fault.detail) };
    Error::new(ErrorKind::Io, format!("a trial was interrupted, because {}{said}", interruption(fault.cause)))
        .with_hint("that says nothing about the program; try again")
}
